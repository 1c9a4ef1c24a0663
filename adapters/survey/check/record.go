package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	"scrim/adapters/source"
	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A recordCheck compares one declared record with what its source holds.
type recordCheck struct {
	*probe
	record *policy.Record
	at     source.Location
	layout query.Layout

	values map[*policy.Shape][]record.Value // the sample, by where it is declared
	seen   map[string]bool                  // findings, since each row would repeat them
}

func (c *recordCheck) report(fault bool, kind Kind, path policy.Path, message string) {
	f := Finding{Fault: fault, Kind: kind, Source: c.Name, Entity: c.record.Entity.Name, Field: path.String(), Message: message}
	if id := string(kind) + " " + f.Field + " " + message; !c.seen[id] {
		c.seen[id], c.findings = true, append(c.findings, f)
	}
}

func (c *recordCheck) run(ctx context.Context) error {
	c.values, c.seen = map[*policy.Shape][]record.Value{}, map[string]bool{}
	settings, _ := c.cfg.Sources.Get(c.Name)
	columnar := settings.DSN != "" || settings.Type == spec.SQLite || settings.Type == spec.File && spec.FormatOf(settings.Path) != spec.JSONLines
	if columnar {
		if err := c.checkColumns(ctx); err != nil || len(c.layout.Key) == 0 {
			return err
		}
	}
	rows, err := c.sample(ctx)
	if err != nil {
		return err
	}
	c.Sampled += len(rows)
	c.walk(c.record.Shape, nil, rows)
	if len(rows) > 0 {
		c.checkPresence(columnar)
	}
	c.checkReleased()
	return nil
}

// checkColumns compares the declared columns with the source's own list, and
// takes those that are gone out of the layout so that the rest can be sampled.
func (c *recordCheck) checkColumns(ctx context.Context) error {
	at, err := c.locate(ctx)
	if err != nil {
		return err
	}
	description, err := c.source.Describe(ctx, at)
	if err != nil {
		return err
	}
	var names []string
	for _, column := range description.Columns {
		names = append(names, column.Name)
	}
	declared := make([]bool, len(names))
	var unindexed []string
	c.layout.Columns = slices.DeleteFunc(c.layout.Columns, func(column query.Column) bool {
		i := driver.FindName(names, column.Name)
		if i >= 0 {
			declared[i] = true
			if !description.Columns[i].Indexed && !description.View && at.Query == "" && c.searched(column.Name) {
				unindexed = append(unindexed, column.Name)
			}
			return false
		}
		c.report(true, FieldGone, policy.Path{column.Name}, "is declared, but the source has no such column, so reading this record fails; rename or remove it")
		c.layout.Lookups = slices.DeleteFunc(c.layout.Lookups, func(name string) bool { return name == column.Name })
		if slices.Contains(c.layout.Key, column.Name) {
			c.layout.Key = nil
		}
		return true
	})
	// A file that has lost its header has somebody's record for one.
	headings := c.Type != string(spec.File) || classify.Headings(names)
	for i, name := range names {
		if !declared[i] && c.record.Index >= 0 {
			if !headings || c.Type == string(spec.File) && !classify.Printable(name) {
				name = withheld
			}
			c.report(false, Unclassified, policy.Path{name}, "has no class, so it is never read; declare it to release it")
		}
	}
	c.reportIndexes(unindexed)
	return nil
}

// locate finds the sheet of a record that names none: the one with most of its columns.
func (c *recordCheck) locate(ctx context.Context) (source.Location, error) {
	if c.Type != string(spec.File) || c.at.Sheet != "" {
		return c.at, nil
	}
	sheets, err := c.source.Locations(ctx)
	if len(sheets) < 2 {
		return c.at, err
	}
	best, most := c.at, 0
	for _, at := range sheets {
		description, _ := c.source.Describe(ctx, at) // a sheet of something else need not be readable
		held := 0
		for _, column := range description.Columns {
			if slices.ContainsFunc(c.layout.Columns, func(d query.Column) bool { return strings.EqualFold(d.Name, column.Name) }) {
				held++
			}
		}
		if held > most {
			best, most = at, held
		}
	}
	return best, nil
}

// searched reports whether calls look for rows by a column. Of a key of several
// columns, only the first needs an index to start with it.
func (c *recordCheck) searched(name string) bool {
	member := c.record.Shape.Member(name, 0)
	if len(c.layout.Key) > 0 && c.layout.Key[0] == name || slices.Contains(c.layout.Lookups, name) {
		return true
	}
	f := member.Shape.Field
	return f != nil && (f.Search != "" && f.Search != policy.SearchNone || f.Search == "" && f.Class == policy.Public)
}

// reportIndexes names each column that was made searchable on purpose, and puts
// the PUBLIC ones, which all are, on one line.
func (c *recordCheck) reportIndexes(columns []string) {
	var public []string
	for _, name := range columns {
		if f := c.record.Shape.Member(name, 0).Shape.Field; f != nil && f.Search == "" && f.Class == policy.Public && !f.IsKey() {
			public = append(public, name)
		} else {
			c.report(false, NoIndex, policy.Path{name}, "is searched by but has no index, so each search reads the whole table")
		}
	}
	if public != nil {
		c.report(false, NoIndex, nil, "a filter on these PUBLIC fields reads the whole table, as they have no index: "+strings.Join(public, ", "))
	}
}

// sample reads rows as calls do.
func (c *recordCheck) sample(ctx context.Context) (rows []record.Value, _ error) {
	table, err := c.source.Table(c.at, c.layout)
	if err != nil {
		return nil, err
	}
	ctx = query.Patient(ctx)
	ids := c.options.IDs[c.record.Entity.Name]
	if len(ids) > 0 {
		if rows, err = table.Lookup(ctx, []query.Match{{Field: c.layout.Key[0], IDs: ids}}, max(c.options.Rows, DefaultRows)); err != nil {
			return nil, err
		} else if len(rows) == 0 {
			c.report(false, NotSampled, nil, "has no record with the id given")
		}
	}
	search := query.Search{Limit: c.options.Rows, AnyKeyOrder: true}
	for wanted := len(rows) + c.options.Rows; len(rows) < wanted; {
		page, err := table.Search(ctx, search)
		if errors.Is(err, query.ErrSearchUnsupported) {
			if len(ids) == 0 {
				c.report(false, NotSampled, nil, "cannot be searched, so its fields were not checked; name a subject with --id "+c.record.Entity.Name+"=ID")
			}
			break
		} else if err != nil {
			return nil, err
		}
		rows, search.After = append(rows, page.Rows[:min(len(page.Rows), wanted-len(rows))]...), page.Next
		if page.Next == "" {
			break
		}
	}
	return rows, nil
}

// checkPresence lists the parts of documents that no sampled one has.
func (c *recordCheck) checkPresence(columnar bool) {
	for _, key := range c.record.Key {
		if !slices.ContainsFunc(c.values[shapeAt(c.record.Shape, key)], record.Value.Scalar) {
			c.report(true, FieldGone, key, "is the key, but no sampled record has it")
		}
	}
	for _, f := range c.record.Fields {
		if shape := shapeAt(c.record.Shape, f.Path); len(c.values[shape]) == 0 && !f.IsKey() && (!columnar || len(f.Path) > 1) {
			c.report(false, FieldGone, f.Path, "is declared, but no sampled record has it; it may be gone, or only rare")
		}
	}
}

func shapeAt(shape *policy.Shape, path policy.Path) *policy.Shape {
	for _, step := range path {
		if step == policy.Each {
			shape = shape.Element
		} else {
			shape = shape.Member(step, 0).Shape
		}
	}
	return shape
}

// checkReleased looks at the fields that are released as they are.
func (c *recordCheck) checkReleased() {
	for _, f := range c.record.Fields {
		if f.Class != policy.Public || f.Action != "" && f.Action != policy.Pass {
			continue
		}
		switch what := classify.Personal(c.values[shapeAt(c.record.Shape, f.Path)]); {
		case what == "":
		case f.Action == policy.Pass:
			c.report(false, Personal, f.Path, "is released on purpose, and its sample seems to hold "+what)
		default:
			c.report(true, Personal, f.Path, "is PUBLIC, but its sample seems to hold "+what+"; give it another class or, to release it all the same, add action: pass")
		}
	}
}
