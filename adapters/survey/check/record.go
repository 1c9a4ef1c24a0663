package check

import (
	"context"
	"slices"
	"strings"

	"scrim/adapters/source"
	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// A recordCheck compares one declared record with what its source holds.
type recordCheck struct {
	*probe
	record *policy.Record
	at     source.Location
	layout query.Layout

	cells bool // its rows are those of a CSV file or a workbook

	rows   int
	places map[*policy.Shape]*place
	seen   map[string]bool // findings, since each row would repeat them
}

// A place is what the rows hold where one shape is declared.
type place struct {
	present, scalar bool
	screen          classify.Screen
	days            classify.DayNumbers
	profile         classify.Profile
}

func (c *recordCheck) report(fault bool, kind Kind, path policy.Path, message string) {
	f := Finding{Fault: fault, Kind: kind, Source: c.Name, Entity: c.record.Entity.Name, Field: path.String(), Message: message}
	if id := string(kind) + " " + f.Field + " " + message; !c.seen[id] {
		c.seen[id], c.findings = true, append(c.findings, f)
	}
}

func (c *recordCheck) run(ctx context.Context) error {
	c.places, c.seen = map[*policy.Shape]*place{}, map[string]bool{}
	settings, _ := c.cfg.Sources.Get(c.Name)
	columnar := settings.Columnar()
	c.cells = columnar && settings.Type == spec.File
	if columnar {
		if err := c.checkColumns(ctx); err != nil || len(c.layout.Key) == 0 {
			return err
		}
	}
	err := c.readRows(ctx)
	if err != nil || c.rows == 0 {
		return err
	}
	c.Sampled += c.rows
	c.checkPresence(columnar)
	c.checkReleased()
	c.checkDayNumbers()
	c.listDoubts()
	return nil
}

// checkColumns compares the declared columns with the source's own list, and
// takes those that are gone out of the layout so that the rest can be sampled.
func (c *recordCheck) checkColumns(ctx context.Context) error {
	var wanted []string
	for _, column := range c.layout.Columns {
		wanted = append(wanted, column.Name)
	}
	at, err := c.source.Locate(ctx, c.at, wanted)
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
			c.report(false, Unclassified, policy.Path{name}, "has no class, so it is never read; declare it to release it, or run scrim check --add")
		}
	}
	c.reportIndexes(unindexed)
	return c.checkKey(ctx, at, description, names)
}

// checkKey tests a key of one column against every row.
func (c *recordCheck) checkKey(ctx context.Context, at source.Location, d driver.Description, names []string) error {
	if len(c.layout.Key) != 1 || c.layout.Keyless() || c.record.Index < 0 {
		return nil
	}
	i := driver.FindName(names, c.layout.Key[0])
	if i < 0 {
		return nil
	}
	unique, err := c.source.Identifies(ctx, at, d, names[i])
	if err == nil && !unique {
		c.report(false, WeakKey, c.record.Key[0], "is the key, but some rows share it, and are one subject, or lack it, and are left out; "+
			"to make each row a record, remove key")
	}
	return err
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

// checkPresence lists the parts of documents that no sampled one has.
func (c *recordCheck) checkPresence(columnar bool) {
	for _, key := range c.record.Key {
		if !c.layout.Keyless() && !c.place(shapeAt(c.record.Shape, key)).scalar {
			c.report(true, FieldGone, key, "is the key, but no sampled record has it")
		}
	}
	for _, f := range c.record.Fields {
		if !c.place(shapeAt(c.record.Shape, f.Path)).present && !f.IsKey() && (!columnar || len(f.Path) > 1) {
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
		if !releasedAsItIs(f) {
			continue
		}
		switch what := c.place(shapeAt(c.record.Shape, f.Path)).screen.Personal(); {
		case what == "":
		case f.Action == policy.Pass:
			c.report(false, Personal, f.Path, "is released on purpose, and some rows seem to hold "+what)
		default:
			c.report(true, Personal, f.Path,
				"is PUBLIC, but some rows seem to hold "+what+"; give it another class or, to release it all the same, add action: pass")
		}
	}
}

func releasedAsItIs(f *policy.Field) bool {
	return f.Class == policy.Public && (f.Action == "" || f.Action == policy.Pass)
}

// checkDayNumbers finds the dates that a spreadsheet wrote as numbers.
func (c *recordCheck) checkDayNumbers() {
	for _, f := range c.record.Fields {
		if c.cells && f.Type == "" && classify.NamesADate(f.Path[0]) && c.place(shapeAt(c.record.Shape, f.Path)).days.Found() {
			c.report(true, DayNumbers, f.Path,
				"seems to hold a spreadsheet's day numbers, such as 45322; add type: date to read them as dates, or type: number")
		}
	}
}
