package sql

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"scrim/pipeline/model/query"
)

type mysql struct{}

// maxSortLength is each session's max_sort_length.
const maxSortLength = 1024

// shortText matches the types whose values fit maxSortLength: those of at most 255 characters.
var shortText = regexp.MustCompile(`^((var)?char\((1?\d?\d|2[0-4]\d|25[0-5])\)|tinytext|enum|time|uuid|inet)`)

var mysqlClasses = map[string]class{
	"tinyint": classInteger, "smallint": classInteger, "mediumint": classInteger, "int": classInteger, "bigint": classInteger,
	"year": classInteger, "bit": classInteger, "decimal": classDecimal, "float": classFloat32, "double": classFloat64,
	"date": classDate, "datetime": classTimestamp, "timestamp": classInstant,
	"binary": classBinary, "varbinary": classBinary, "tinyblob": classBinary, "blob": classBinary,
	"mediumblob": classBinary, "longblob": classBinary,
	"geometry": classBinary, "point": classBinary, "linestring": classBinary, "polygon": classBinary, "multipoint": classBinary,
	"multilinestring": classBinary, "multipolygon": classBinary, "geometrycollection": classBinary, "geomcollection": classBinary,
	"vector": classBinary,
}

func (mysql) quote(name string) string { return quoteWith("`", name) }
func (mysql) placeholder(int) string   { return "?" }

func (mysql) nullsLast(expression string, descending bool) string {
	if descending {
		return expression + " DESC"
	}
	return expression + " IS NULL, " + expression
}

func (d mysql) column(def definition, declared query.Column) *column {
	base, _, _ := strings.Cut(strings.TrimPrefix(def.native, "unsigned "), "(")
	base, _, _ = strings.Cut(base, " ")
	name := d.quote(def.name)
	c := &column{class: mysqlClasses[base], native: name, nestable: base == "json"}
	switch base {
	case "binary":
		c.width, _ = strconv.Atoi(strings.Trim(def.native, "binary()")) // a query does not tell it
	case "bit", "year": // which compare by rules of their own
		c.native = "(" + name + " + 0)"
	case "enum", "set", "time", "json":
		c.native = "CONVERT(" + name + " USING utf8mb4)"
	}
	c.read = c.native
	flag := strings.HasPrefix(def.native, "tinyint(1)") || def.native == "bit(1)"
	if c.class == classInteger && (declared.Type == query.TypeBoolean || flag && declared.Type == "") {
		c.class, c.loose = classBool, true
	}
	switch c.class {
	case classText:
		c.text = "CONVERT(" + c.native + " USING utf8mb4)"
		c.bytes = "CAST(" + c.text + " AS BINARY)"
		if !shortText.MatchString(def.native) {
			c.sortedBytes = maxSortLength - 4 // the rest holds the length
		}
	case classInteger: // the sum drops ZEROFILL's padding
		c.text = "CONVERT(" + c.native + " + 0 USING utf8mb4)"
	case classDate:
		c.text, c.specials = "CONVERT("+c.native+" USING utf8mb4)", []string{"0000-00-00"}
	}
	c.narrow = c.class == classText && def.collation == "narrow"
	c.kind = c.class.kind()
	return c
}

// value casts numbers, which MySQL would otherwise compare with text as floats.
func (mysql) value(s *statement, c *column, v cell) string {
	argument := v.argument()
	if _, isInt := argument.(int64); !isInt && (c.class == classDecimal || c.class == classInteger) {
		digits := string(v.Data)
		if !strings.Contains(digits, ".") {
			return "CAST(" + s.bind(digits) + " AS DECIMAL(65, 0))"
		}
		return "CAST(" + s.bind(digits) + " AS DECIMAL(65, 30))"
	}
	if c.class == classBinary {
		return "UNHEX(" + s.bind(hex.EncodeToString(v.Data)) + ")"
	}
	if v.As == storedBytes {
		argument = string(v.Data)
	}
	return s.bind(argument)
}

func (mysql) text(s *statement, _ *column, text string) string {
	return "CAST(" + s.bind(text) + " AS BINARY)"
}

func (d mysql) in(s *statement, c *column, values []cell) string {
	return c.native + " IN " + list(values, func(v cell) string { return d.value(s, c, v) })
}

func (d mysql) test(s *statement, c *column, f query.Filter) condition {
	return s.testTyped(c, f, d.like)
}

func (mysql) like(s *statement, c *column, f query.Filter) condition {
	return s.likeASCII(c, f, "LOWER("+c.text+") COLLATE utf8mb4_bin", "LENGTH("+c.text+") <> CHAR_LENGTH("+c.text+")")
}

func (mysql) catalog() catalogQueries {
	const table = ` WHERE table_schema = ? AND table_name = ?`
	return catalogQueries{
		relations: `SELECT table_schema, table_name, table_type = 'VIEW', table_schema <=> DATABASE(), 1, table_schema <> COALESCE(DATABASE(), table_schema)
			FROM information_schema.tables WHERE table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') ORDER BY 1, 2`,
		columns: `SELECT column_name, column_type, is_nullable = 'NO', IF(character_set_name <> 'utf8mb4', 'narrow', '')
			FROM information_schema.columns` + table + ` ORDER BY ordinal_position`,
		indexes: `SELECT index_name, column_name, non_unique = 0, index_name = 'PRIMARY'
			FROM information_schema.statistics` + table + ` AND index_type IN ('BTREE', 'HASH') ORDER BY index_name, seq_in_index`,
		foreignKeys: `SELECT constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
			FROM information_schema.key_column_usage` + table + ` AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position`,
	}
}
