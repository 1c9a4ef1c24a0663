package file

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// maxBytes keeps positions within 32 bits.
const maxBytes = math.MaxInt32

// A builder gathers the rows of any format.
type builder struct {
	ctx    context.Context
	layout query.Layout // with no columns, the format declares all that it finds

	count     int
	columns   []*growing
	documents *growing
	separator rune    // of delimited text
	from1904  bool    // a workbook counts its days from then
	lines     []int32 // where in the file each row of cells is
	keyless   int     // rows left out
}

type growing struct {
	query.Column
	isKey bool
	text  []byte
	ends  []uint32
	kinds []record.Kind
}

func (g *growing) add(kind record.Kind, text string) {
	g.text = append(g.text, text...)
	g.ends, g.kinds = append(g.ends, uint32(len(g.text))), append(g.kinds, kind)
}

func (g *growing) finish() column {
	return column{text: string(g.text), ends: slices.Clone(g.ends), kinds: slices.Clone(g.kinds)}
}

// declare adds a column, which the rows so far do not have.
func (b *builder) declare(c query.Column) {
	b.columns = append(b.columns, &growing{
		Column: c, isKey: slices.Contains(b.layout.Key, c.Name), ends: make([]uint32, b.count), kinds: make([]record.Kind, b.count),
	})
}

// full reports whether to stop reading.
func (b *builder) full() bool { return b.count%1024 == 0 && b.ctx.Err() != nil }

// addCells adds a row of a table, in the order of the declared columns. A row
// without a key, such as one of units or notes, is no record.
func (b *builder) addCells(line int, cells []record.Value) error {
	for i, g := range b.columns {
		if text := strings.TrimSpace(cells[i].Reveal()); g.isKey && text == "" {
			b.keyless++
			return nil
		} else if g.isKey {
			cells[i] = driver.Scalar(cells[i].Kind(), text)
		}
	}
	for i, g := range b.columns {
		switch v := cells[i]; {
		case v.Reveal() == "":
			g.add(record.Null, "")
		case !utf8.ValidString(v.Reveal()):
			return b.fault(line, g, `is not UTF-8; save the file as "CSV UTF-8"`)
		case g.Document:
			return b.fault(line, g, "is a cell, which can have no fields inside it; use JSON lines for nested data")
		default:
			g.add(v.Kind(), v.Reveal())
		}
	}
	b.count, b.lines = b.count+1, append(b.lines, int32(line))
	return nil
}

func (b *builder) fault(line int, g *growing, problem string) error {
	return driver.Localf("%s: column %q %s", b.where(line), g.Name, problem)
}

// where names a line as the file's editor would.
func (b *builder) where(line int) string {
	if b.separator == 0 {
		return "row " + strconv.Itoa(line)
	}
	return "line " + strconv.Itoa(line)
}

func (b *builder) finish() (*contents, error) {
	c := new(contents)
	if b.documents != nil {
		lines := b.documents.finish()
		c.documents = &lines
	} else {
		c.totals = b.dropTotals()
	}
	for i, g := range b.columns {
		column := g.finish()
		switch {
		case b.documents != nil:
		case g.Type == "":
			column = column.recognised(g.isKey, b.separator)
		default:
			typed, row, problem := column.declared(g.Type, g.isKey, b.from1904)
			if column = typed; problem != "" {
				return nil, b.fault(int(b.lines[row]), g, problem)
			}
		}
		c.names, c.columns, b.columns[i] = append(c.names, g.Name), append(c.columns, column), nil
	}
	c.count, c.keyless = b.count, b.keyless
	if b.layout.Keyless() {
		c.addRowIDs(b.layout)
	}
	return c, b.ctx.Err()
}
