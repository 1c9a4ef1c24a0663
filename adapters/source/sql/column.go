package sql

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A class is a family of column types that are read and compared alike.
type class uint8

const (
	classText class = iota
	classUUID
	classBinary
	classInteger
	classDecimal
	classFloat32
	classFloat64
	classBool
	classDate
	classTimestamp // without a zone
	classInstant   // with one; read in UTC
	classDocument
	classDynamic // SQLite: each value has a type of its own
)

func (c class) numeric() bool  { return c >= classInteger && c <= classFloat64 }
func (c class) temporal() bool { return c >= classDate && c <= classInstant }

func (c class) kind() query.Type {
	switch {
	case c == classInteger:
		return query.TypeInteger
	case c.numeric():
		return query.TypeNumber
	case c == classBool:
		return query.TypeBoolean
	case c == classDate:
		return query.TypeDate
	case c.temporal():
		return query.TypeDateTime
	}
	return query.TypeString
}

// A column holds the SQL expressions for one declared column.
type column struct {
	name  string // as declared
	class class
	kind  query.Type
	// sortedBytes, unless 0, is how much of a value the database looks at when it sorts.
	sortedBytes int

	native string // what an index covers
	read   string // what is selected
	text   string // the released text, where SQL can produce it
	bytes  string // the same, compared by code point

	required  bool
	short     bool     // its type holds no long whole number
	keys      bool     // it holds ids: its own table's, or those that a relation follows
	width     int      // of binary data that is padded with zeros
	narrow    bool     // native cannot be compared with text outside ASCII
	loose     bool     // a boolean that can hold other integers
	nestable  bool     // its type is JSON or an array
	specials  []string // values that are no number or date, such as NaN, and are released as text
	affinity  affinity
	uniqueKey bool // a lookup is certain to use a unique index
}

// storage is how a driver delivered a cell, or is to bind one.
type storage uint8

const (
	storedNull storage = iota
	storedText
	storedInteger
	storedFloat
	storedBytes
)

// A cell is one value as the database writes it. Cursors hold them as JSON.
type cell struct {
	As   storage
	Data []byte
}

func textCell(text string) cell { return cell{storedText, []byte(text)} }

// argument returns v as a database/sql driver takes it.
func (v cell) argument() any {
	switch v.As {
	case storedInteger:
		if n, err := strconv.ParseInt(string(v.Data), 10, 64); err == nil {
			return n
		}
	case storedFloat:
		f, _ := strconv.ParseFloat(string(v.Data), 64) // written by strconv
		return f
	case storedBytes:
		return append([]byte{}, v.Data...)
	}
	return string(v.Data)
}

// render appends the released text of v, and returns its kind: Object stands
// for JSON that has yet to be parsed.
func (c *column) render(dst []byte, v cell) ([]byte, record.Kind, error) {
	switch {
	case v.As == storedNull:
		return dst, record.Null, nil
	case c.class == classBinary, v.As == storedBytes && c.class == classDynamic:
		return c.appendBytes(dst, v.Data), record.String, nil
	case c.kind == query.TypeBoolean && len(v.Data) == 1 && (c.class == classBool || v.As == storedInteger) && strings.IndexByte("01tf", v.Data[0]) >= 0:
		return strconv.AppendBool(dst, v.Data[0] == '1' || v.Data[0] == 't'), record.Bool, nil
	case c.class == classFloat32:
		return appendFloat(dst, v.Data, 32)
	case c.class == classFloat64, v.As == storedFloat:
		return appendFloat(dst, v.Data, 64)
	case c.class.numeric(), v.As == storedInteger:
		if last := v.Data[len(v.Data)-1]; last < '0' || last > '9' {
			return append(dst, v.Data...), record.String, nil
		}
		return append(dst, unpadded(v.Data)...), record.Number, nil
	case !utf8.Valid(v.Data):
		return dst, 0, driver.Localf("column %q holds text that is not valid UTF-8; mend the row or the database's encoding", c.name)
	case c.class == classDocument:
		return append(dst, v.Data...), record.Object, nil
	case c.kind == query.TypeDateTime || c.kind == query.TypeDate:
		return c.appendTime(dst, v.Data), record.String, nil
	}
	return append(dst, v.Data...), record.String, nil
}

// unpadded drops the zeros that MySQL's ZEROFILL puts before a number.
func unpadded(digits []byte) []byte {
	for len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		digits = digits[1:]
	}
	return digits
}

func appendFloat(dst, digits []byte, bits int) ([]byte, record.Kind, error) {
	switch f, _ := strconv.ParseFloat(string(digits), bits); {
	case math.IsNaN(f):
		return append(dst, "NaN"...), record.String, nil
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...), record.String, nil
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...), record.String, nil
	default:
		return jsontext.AppendFloat(dst, f, bits), record.Number, nil
	}
}

// appendTime writes a date and time with ISO 8601's "T", and "Z" only for a
// type that has a zone.
func (c *column) appendTime(dst, text []byte) []byte {
	const day = len("2006-01-02")
	if len(text) < len("2006-01-02 15:04") || text[day] != ' ' || text[day+3] != ':' {
		return append(dst, text...)
	}
	clock := text[day+1:]
	if c.class != classDynamic && bytes.IndexByte(clock, '.') > 0 { // MySQL pads the fraction to the column's precision
		clock = bytes.TrimSuffix(bytes.TrimRight(clock, "0"), []byte("."))
	}
	dst = append(append(append(dst, text[:day]...), 'T'), clock...)
	if c.class == classInstant {
		dst = append(dst, 'Z')
	}
	return dst
}

// released returns v as a row would hold it.
func (c *column) released(v cell) (record.Value, error) {
	text, kind, err := c.render(nil, v)
	if err != nil {
		return record.Value{}, err
	}
	return c.value(kind, string(text))
}

func (c *column) value(kind record.Kind, text string) (record.Value, error) {
	if kind != record.Object {
		return driver.Scalar(kind, text), nil
	}
	v, err := record.Parse([]byte(text))
	if err != nil {
		return v, driver.Localf("column %q: %w", c.name, err)
	}
	return v, nil
}
