package sql

import (
	"context"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
)

// catalogQueries ask a database about itself. All but the first take a schema
// and a table, and all give "1" for true.
type catalogQueries struct {
	relations   string // schema, name, is a view, is found without its schema, is worth listing, is in another database
	columns     string // name, type, not null, collation
	indexes     string // index, column ("" for an expression), unique, primary; in order
	foreignKeys string // constraint, column, schema, table, column; in order
}

// A definition is a column as the catalog has it.
type definition struct {
	name, native string
	required     bool
	collation    string // "bytewise" orders by code point; "narrow" cannot hold all of Unicode; "encoded" has text that no scan can read
}

type relation struct {
	schema, name                     string
	view, visible, listed, elsewhere bool
}

func (r relation) location() spec.Location {
	if r.visible {
		return spec.Location{Table: r.name}
	}
	return spec.Location{Schema: r.schema, Table: r.name}
}

func (db *Database) relations(ctx context.Context) ([]relation, error) {
	rows, err := db.strings(ctx, db.dialect.catalog().relations)
	relations := make([]relation, len(rows))
	for i, r := range rows {
		relations[i] = relation{r[0], r[1], r[2] == "1", r[3] == "1", r[4] == "1", r[5] == "1"}
	}
	return relations, err
}

// find resolves a table's name, which may be written as "schema.table".
func find(relations []relation, at spec.Location) (relation, bool) {
	var names []string
	candidates := slices.DeleteFunc(slices.Clone(relations), func(r relation) bool {
		return at.Schema == "" && !r.visible || at.Schema != "" && !strings.EqualFold(r.schema, at.Schema)
	})
	for _, r := range candidates {
		names = append(names, r.schema+"."+r.name)
		if at.Schema == "" {
			names[len(names)-1] = r.name
		}
	}
	if i := driver.FindName(names, strings.TrimPrefix(at.Schema+"."+at.Table, ".")); i >= 0 {
		return candidates[i], true
	}
	if schema, name, ok := strings.Cut(at.Table, "."); ok && at.Schema == "" && schema != "" {
		return find(relations, spec.Location{Schema: schema, Table: name})
	}
	return relation{}, false
}

// A survey is what the catalog says of one location.
type survey struct {
	relation // zero for a declared query
	from     string
	columns  []definition
	primary  []string
	unique   [][]string
	indexed  []string
}

func (db *Database) survey(ctx context.Context, at spec.Location) (s survey, err error) {
	if at.Query != "" {
		s.from = "(" + strings.TrimRight(at.Query, "; \t\r\n") + "\n) AS declared"
		s.columns, err = db.engine.columnsOf(ctx, "SELECT * FROM "+s.from+" LIMIT 0")
		return s, err
	}
	relations, err := db.relations(ctx)
	if err != nil {
		return s, err
	}
	var found bool
	if s.relation, found = find(relations, at); !found {
		return s, driver.Localf("no such table or view %q; check table, schema and the user's grants", at.Table)
	}
	s.from = db.dialect.quote(s.schema) + "." + db.dialect.quote(s.name)
	rows, err := db.strings(ctx, db.dialect.catalog().columns, s.schema, s.name)
	if err != nil {
		return s, err
	}
	for _, r := range rows {
		s.columns = append(s.columns, definition{r[0], strings.ToLower(r[1]), r[2] == "1", r[3]})
	}
	rows, err = db.strings(ctx, db.dialect.catalog().indexes, s.schema, s.name)
	for _, index := range groups(rows) {
		columns := pluck(index, 1)
		s.indexed = append(s.indexed, columns[0])
		if index[0][2] == "1" && !slices.Contains(columns, "") {
			s.unique = append(s.unique, columns)
		}
		if index[0][3] == "1" {
			s.primary = columns
		}
	}
	return s, err
}

// groups splits rows where their first cell changes.
func groups(rows [][]string) (all [][][]string) {
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], row)
	}
	return all
}

func pluck(rows [][]string, column int) []string {
	cells := make([]string, len(rows))
	for i, row := range rows {
		cells[i] = row[column]
	}
	return cells
}

// Locations implements driver.Catalog.
func (db *Database) Locations(ctx context.Context) ([]driver.Listing, error) {
	relations, err := db.relations(ctx)
	var locations []driver.Listing
	for _, r := range relations {
		if r.listed {
			locations = append(locations, driver.Listing{Location: r.location(), In: r.schema, View: r.view, Elsewhere: r.elsewhere})
		}
	}
	return locations, err
}

// Describe implements driver.Catalog.
func (db *Database) Describe(ctx context.Context, at spec.Location) (driver.Description, error) {
	s, err := db.survey(ctx, at)
	d := driver.Description{View: s.view, PrimaryKey: s.primary, Unique: s.unique}
	for _, def := range s.columns {
		c := db.dialect.column(def, query.Column{})
		d.Columns = append(d.Columns, driver.Column{
			Name: def.name, Type: c.kind, Native: def.native, Document: c.nestable,
			Required: def.required, Indexed: slices.Contains(s.indexed, def.name),
		})
	}
	if err == nil && at.Query == "" {
		d.ForeignKeys, err = db.foreignKeys(ctx, s.relation)
	}
	return d, err
}

func (db *Database) foreignKeys(ctx context.Context, of relation) ([]driver.ForeignKey, error) {
	rows, err := db.strings(ctx, db.dialect.catalog().foreignKeys, of.schema, of.name)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	relations, err := db.relations(ctx)
	var keys []driver.ForeignKey
	for _, key := range groups(rows) {
		if to, ok := find(relations, spec.Location{Schema: key[0][2], Table: key[0][3]}); ok {
			keys = append(keys, driver.ForeignKey{Columns: pluck(key, 1), To: to.location(), References: pluck(key, 4)})
		}
	}
	return keys, err
}
