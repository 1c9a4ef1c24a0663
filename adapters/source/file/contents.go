package file

import (
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// contents holds a file by columns, in a few large blocks that the garbage
// collector need not look into.
type contents struct {
	count     int
	keyless   int    // rows left out
	totals    string // how the last row showed itself to be totals, if it was left out
	names     []string
	columns   []column
	documents *column // each line, if the file has JSON lines
	rowIDs    bool    // the last column is query.RowID
}

// A column is the text of its cells, end to end. A cell of the kind Object is
// an object or array that has to be read from its document.
type column struct {
	text    string
	ends    []uint32
	kinds   []record.Kind
	unclear string // why its numbers or dates were left as text, if they were
	plain   bool   // those are in standard form, so only their order is in doubt
}

func (c *column) cell(row uint32) string {
	if row == 0 {
		return c.text[:c.ends[0]]
	}
	return c.text[c.ends[row-1]:c.ends[row]]
}

func (c *column) value(row uint32) record.Value { return driver.Scalar(c.kinds[row], c.cell(row)) }

// kind returns the type that all the column's values have, if they have one.
func (c *column) kind() (all query.Type) {
	for row, kind := range c.kinds {
		var one query.Type
		switch text := c.cell(uint32(row)); kind {
		case record.Absent, record.Null:
			continue
		case record.Bool:
			one = query.TypeBoolean
		case record.Number:
			if one = query.TypeInteger; strings.ContainsAny(text, ".eE") {
				one = query.TypeNumber
			}
		case record.String:
			if _, isTime := query.Instant(text); !isTime {
				return query.TypeString
			} else if one = query.TypeDate; strings.Contains(text, ":") {
				one = query.TypeDateTime
			}
		default:
			return ""
		}
		switch both := []query.Type{all, one}; {
		case all == "" || all == one:
			all = one
		case slices.Contains(both, query.TypeInteger) && slices.Contains(both, query.TypeNumber):
			all = query.TypeNumber
		case slices.Contains(both, query.TypeDate) && slices.Contains(both, query.TypeDateTime):
			all = query.TypeDateTime
		default:
			return query.TypeString
		}
	}
	return all
}

func (c *column) distinct() bool {
	seen := map[string]bool{}
	for row := range c.kinds {
		id := strings.TrimSpace(record.ID(c.value(uint32(row)))) // as a key's cells are read
		seen[id] = true
		if id == "" || len(seen) <= row {
			return false
		}
	}
	return true
}

// field returns a reader of one field in every row.
func (c *contents) field(name string) func(row uint32) record.Value {
	fromDocument := func(row uint32) record.Value { return driver.Field(c.document(row), name) }
	i := slices.Index(c.names, name)
	switch {
	case i < 0 && c.documents == nil:
		return func(uint32) record.Value { return record.Value{} }
	case i < 0:
		return fromDocument
	}
	column := &c.columns[i]
	return func(row uint32) record.Value {
		if column.kinds[row] == record.Object {
			return fromDocument(row)
		}
		return column.value(row)
	}
}

func (c *contents) document(row uint32) record.Value {
	v, _ := record.Parse([]byte(c.documents.cell(row))) // it was parsed when the file was read
	return v
}

// addRowIDs adds the column query.RowID.
func (c *contents) addRowIDs(layout query.Layout) {
	var g growing
	ids := driver.NewRowIDs(layout)
	for row := range c.each {
		g.add(record.String, ids.Next(row))
	}
	c.names, c.columns, c.rowIDs = append(c.names, query.RowID), append(c.columns, g.finish()), true
}

// each yields every row.
func (c *contents) each(yield func(record.Value) bool) {
	for row := range uint32(c.count) {
		if !yield(c.rows([]uint32{row})[0]) {
			return
		}
	}
}

func (c *contents) all() []uint32 {
	rows := make([]uint32, c.count)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

func (c *contents) rows(numbers []uint32) []record.Value {
	rows := make([]record.Value, len(numbers))
	values := make([]record.Value, 0, len(numbers)*len(c.columns))
	for i, row := range numbers {
		if c.documents != nil {
			rows[i] = c.document(row)
			if c.rowIDs {
				rows[i] = driver.WithRowID(rows[i], c.columns[len(c.columns)-1].cell(row))
			}
			continue
		}
		for j := range c.columns {
			values = append(values, c.columns[j].value(row))
		}
		rows[i], values = record.ObjectValue(c.names, slices.Clip(values)), values[len(values):]
	}
	return rows
}
