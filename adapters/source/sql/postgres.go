package sql

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"scrim/pipeline/model/query"
)

type postgres struct{}

var postgresClasses = map[string]class{
	"int2": classInteger, "int4": classInteger, "int8": classInteger,
	"numeric": classDecimal, "money": classDecimal, "float4": classFloat32, "float8": classFloat64,
	"bool": classBool, "uuid": classUUID, "bytea": classBinary,
	"date": classDate, "timestamp": classTimestamp, "timestamptz": classInstant,
}

func (postgres) quote(name string) string { return quoteWith(`"`, name) }
func (postgres) placeholder(n int) string { return "$" + strconv.Itoa(n) }

func (postgres) nullsLast(expression string, descending bool) string {
	return expression + direction(descending) + " NULLS LAST"
}

func (d postgres) column(def definition, declared query.Column) *column {
	name := d.quote(def.name)
	if def.collation == "encoded" {
		return encodedColumn(name, declared.Document && strings.HasPrefix(def.native, "_"))
	}
	def.native, _, _ = strings.Cut(def.native, "(") // a numeric's precision
	c := &column{class: postgresClasses[def.native], native: name, read: name, narrow: def.collation == "narrow"}
	c.nestable = def.native == "json" || def.native == "jsonb" || strings.HasPrefix(def.native, "_")
	switch def.native {
	case "text", "varchar":
		c.text = name
	case "bpchar", "citext": // the padding of char(n) is no part of its value
		c.text, c.read = name+"::text", name+"::text"
	case "int2", "int4", "int8", "uuid", "date":
		c.text = name + "::text"
	case "money":
		c.native, c.read = name+"::numeric", name+"::numeric"
	case "numeric", "float4", "float8":
		c.specials = []string{"NaN", "Infinity", "-Infinity"}
	case "timestamptz": // the session keeps the database's zone, on which views may rely
		c.read = name + " AT TIME ZONE 'UTC'"
	case "bool", "bytea", "timestamp":
	case "inet":
		c.text = "abbrev(" + name + ")"
		c.native, c.read = c.text, c.text
	default:
		c.text = name + "::text"
		c.native, c.read = c.text, c.text
	}
	if declared.Document && c.nestable {
		c.read = "to_json(" + name + ")"
	}
	if c.class.temporal() {
		c.specials = []string{"infinity", "-infinity"}
	}
	switch {
	case c.text == "":
	case c.narrow:
		c.bytes = "convert_to(" + c.text + ", 'UTF8')"
	case def.collation == "bytewise": // naming a collation, even an equal one, would rule out the index
		c.bytes = c.text
	default:
		c.text = "(" + c.text + ` COLLATE "C")`
		c.bytes = c.text
	}
	c.kind = c.class.kind()
	return c
}

// encodedColumn reads a type whose text would carry names past the scan, as word stems or in hexadecimal.
// A leading zero byte makes it binary that is no text, of which only a digest is released.
func encodedColumn(name string, list bool) *column {
	binary := func(value string) string { return "(decode('00', 'hex') || convert_to(" + value + "::text, 'UTF8'))" }
	c := &column{class: classBinary, kind: query.TypeString, native: binary(name), read: binary(name)}
	if list {
		digest := "'" + digestPrefix + "' || left(encode(sha256(" + binary("item") + "), 'hex'), " + strconv.Itoa(2*digestBytes) + ")"
		c.read = "CASE WHEN " + name + " IS NOT NULL THEN to_json(ARRAY(SELECT " + digest +
			" FROM (SELECT unnest(" + name + ") AS item) AS list)) END"
	}
	return c
}

// postgresType is the type to give parameters, where the column's own is too small.
func postgresType(c *column, values ...cell) string {
	if c.class != classInteger {
		return ""
	}
	for _, v := range values {
		if _, err := strconv.ParseInt(string(v.Data), 10, 64); err != nil {
			return "::numeric"
		}
	}
	return "::int8"
}

func postgresText(c *column, v cell) string {
	if c.class == classBinary {
		return `\x` + hex.EncodeToString(v.Data)
	}
	if c.class == classInstant && !slices.Contains(c.specials, string(v.Data)) {
		return string(v.Data) + " +00"
	}
	return string(v.Data)
}

func (postgres) value(s *statement, c *column, v cell) string {
	return s.bind(postgresText(c, v)) + postgresType(c, v)
}

func (postgres) text(s *statement, c *column, text string) string {
	if c.narrow {
		return s.bind([]byte(text))
	}
	return s.bind(text)
}

var arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (postgres) in(s *statement, c *column, values []cell) string {
	array := []byte{'{'}
	for _, v := range values {
		array = append(append(append(array, '"'), arrayEscaper.Replace(postgresText(c, v))...), '"', ',')
	}
	array[len(array)-1] = '}'
	parameter := s.bind(string(array))
	if cast := postgresType(c, values...); cast != "" {
		parameter += cast + "[]"
	} else if c.uniqueKey && c.read == c.native && c.class == classText {
		parameter += "::text[]"
	}
	if _, cast, typed := strings.Cut(parameter, "::"); c.uniqueKey && typed {
		// Hiding the array's length lets PostgreSQL keep one plan instead of planning each batch.
		parameter = "(SELECT " + parameter + ")::" + cast
	}
	return c.native + " = ANY(" + parameter + ")"
}

func (d postgres) test(s *statement, c *column, f query.Filter) condition {
	return s.testTyped(c, f, d.like)
}

func (postgres) like(s *statement, c *column, f query.Filter) condition {
	lowered := "lower(" + c.text + ` COLLATE "C")`
	if c.narrow {
		return s.likeASCII(c, f, lowered, c.text+` COLLATE "C" ~ '[^\x01-\x7f]'`)
	}
	notASCII := "octet_length(" + c.text + ") <> length(" + c.text + ")"
	if f.Operator == query.Resembles {
		return s.likeASCII(c, f, lowered, notASCII)
	}
	// Only the letters of the operand need lowering, and translate does that as Go would.
	p := patternOf(f)
	upper, lower := capitals(p.like)
	translated := "translate(normalize(" + c.text + "), " + s.bind(upper) + ", " + s.bind(lower) + `) COLLATE "C"`
	return exactly(p.on("CASE WHEN "+notASCII+" THEN "+translated+" ELSE "+lowered+" END", s.bind(p.like)))
}

// capitals pairs each character that lowers to one in text with that character.
func capitals(text string) (upper, lower string) {
	from, to := []rune{'İ'}, []rune{'i'} // which case folding leaves out
	for _, r := range text {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if unicode.ToLower(other) == r {
				from, to = append(from, other), append(to, r)
			}
		}
	}
	return string(from), string(to)
}

const postgresRelation = `(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2)`

// postgresBase follows the type a.atttypid through any domains to its base, and tells whether
// that is a search vector or holds one, or holds bytes, in an array or a composite.
const postgresBase = `LATERAL (WITH RECURSIVE part(oid, whole) AS (
		SELECT a.atttypid, true UNION
		SELECT inside, part.whole AND t.typtype = 'd' FROM part JOIN pg_type t ON t.oid = part.oid,
			unnest(ARRAY[t.typbasetype, t.typelem] || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)) inside)
	SELECT max(typname::text) FILTER (WHERE whole AND typtype <> 'd') AS name,
		bool_or(typname IN ('tsvector', 'tsquery') OR typname = 'bytea' AND NOT whole) AS encoded
	FROM part JOIN pg_type t ON t.oid = part.oid) base`

// postgresResultTypes gives the id, and the name and collation as in a definition, of each of an array of types.
const postgresResultTypes = `SELECT a.atttypid, base.name,
	CASE WHEN base.encoded THEN 'encoded' WHEN current_setting('server_encoding') <> 'UTF8' THEN 'narrow' END
	FROM unnest($1::oid[]) a(atttypid), ` + postgresBase

func (postgres) catalog() catalogQueries {
	return catalogQueries{
		// A table that inherits all its columns is a partition of the older kind.
		relations: `SELECT n.nspname, c.relname, (c.relkind IN ('v', 'm'))::int, pg_table_is_visible(c.oid)::int,
			(NOT c.relispartition AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
				AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attinhcount = 0 AND NOT attisdropped)
				AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))::int, 0
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2`,
		columns: `SELECT a.attname,
			CASE WHEN a.atttypid = 'numeric'::regtype THEN format_type(a.atttypid, a.atttypmod) ELSE base.name END, a.attnotnull::int,
			CASE WHEN base.encoded THEN 'encoded'
				WHEN pg_encoding_to_char(d.encoding) <> 'UTF8' THEN 'narrow'
				WHEN o.collname IN ('C', 'POSIX', 'C.utf8', 'ucs_basic', 'pg_c_utf8') THEN 'bytewise'
				WHEN o.collname = 'default' AND CASE coalesce(to_jsonb(d) ->> 'datlocprovider', 'c')
					WHEN 'c' THEN d.datcollate ~* '^(C|POSIX|C\.utf-?8)$' WHEN 'b' THEN true END THEN 'bytewise' END
			FROM pg_attribute a CROSS JOIN ` + postgresBase + `
			LEFT JOIN pg_collation o ON o.oid = a.attcollation JOIN pg_database d ON d.datname = current_database()
			WHERE a.attrelid = ` + postgresRelation + ` AND a.attnum > 0 AND NOT a.attisdropped
			AND has_column_privilege(a.attrelid, a.attnum, 'SELECT') ORDER BY a.attnum`,
		// A unique index does not cover the tables that inherit from this one.
		indexes: `SELECT i.indexrelid, a.attname, (i.indisunique AND NOT (c.relhassubclass AND c.relkind = 'r'))::int, i.indisprimary::int
			FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n)
			LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
			WHERE i.indrelid = ` + postgresRelation + ` AND i.indisvalid AND i.indpred IS NULL AND k.n <= i.indnkeyatts ORDER BY 1, k.n`,
		foreignKeys: `SELECT f.oid, a.attname, n.nspname, c.relname, b.attname
			FROM pg_constraint f CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY k(here, there, n)
			JOIN pg_attribute a ON a.attrelid = f.conrelid AND a.attnum = k.here
			JOIN pg_attribute b ON b.attrelid = f.confrelid AND b.attnum = k.there
			JOIN pg_class c ON c.oid = f.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE f.contype = 'f' AND f.conparentid = 0 AND f.conrelid = ` + postgresRelation + ` ORDER BY 1, k.n`,
	}
}
