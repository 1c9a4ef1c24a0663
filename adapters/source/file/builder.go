package file

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"scrim/adapters/source/driver"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// maxRows and maxBytes keep positions within 32 bits.
const (
	maxRows  = math.MaxInt32
	maxBytes = math.MaxInt32
)

// A builder gathers the rows of any format.
type builder struct {
	ctx    context.Context
	layout query.Layout // with no columns, the format declares all that it finds
	limit  int

	count     int
	columns   []*growing
	documents *growing
	// untyped says that cells come as text, so a column of numbers has to be recognised.
	untyped bool
}

type growing struct {
	query.Column
	text  []byte
	ends  []uint32
	kinds []record.Kind
}

func (g *growing) add(kind record.Kind, text string) {
	g.text = append(g.text, text...)
	g.ends, g.kinds = append(g.ends, uint32(len(g.text))), append(g.kinds, kind)
}

func (g *growing) finish() column {
	return column{string(g.text), slices.Clone(g.ends), slices.Clone(g.kinds)}
}

// declare adds a column, which the rows so far do not have.
func (b *builder) declare(c query.Column) {
	b.columns = append(b.columns, &growing{Column: c, ends: make([]uint32, b.count), kinds: make([]record.Kind, b.count)})
}

// full reports whether to stop reading.
func (b *builder) full() bool { return b.count >= b.limit || b.count%1024 == 0 && b.ctx.Err() != nil }

// addCells adds a row of a table, in the order of the declared columns.
func (b *builder) addCells(where string, line int, cells []record.Value) error {
	for i, g := range b.columns {
		v, problem := cells[i], ""
		switch {
		case v.Reveal() == "":
			v = record.NullValue()
		case !utf8.ValidString(v.Reveal()):
			problem = `is not UTF-8; save the file as "CSV UTF-8"`
		case g.Document:
			problem = "is a cell, which can have no fields inside it; use JSON lines for nested data"
		default:
			v, problem = convert(v, g.Type)
		}
		if problem != "" {
			return driver.Localf("%s %d: column %q %s", where, line, g.Name, problem)
		}
		g.add(v.Kind(), v.Reveal())
	}
	b.count++
	return nil
}

func (b *builder) finish() (*contents, error) {
	c := &contents{count: b.count}
	for i, g := range b.columns {
		column := g.finish()
		if b.untyped && g.Type == "" {
			recogniseNumbers(&column, slices.Contains(b.layout.Key, g.Name))
		}
		c.names, c.columns, b.columns[i] = append(c.names, g.Name), append(c.columns, column), nil
	}
	if b.documents != nil {
		lines := b.documents.finish()
		c.documents = &lines
	}
	return c, b.ctx.Err()
}

// recogniseNumbers makes a column numeric if every cell is written as JSON would
// write a number. A key must be whole, or 1.1 and 1.10 would be one subject.
func recogniseNumbers(c *column, isKey bool) {
	for row, kind := range c.kinds {
		if text := c.cell(uint32(row)); kind != record.Null && (!record.IsNumber(text) || isKey && strings.ContainsAny(text, ".eE")) {
			return
		}
	}
	for row, kind := range c.kinds {
		if kind == record.String {
			c.kinds[row] = record.Number
		}
	}
}
