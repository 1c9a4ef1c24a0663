package sql

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

var booleans = []cell{{storedInteger, []byte("0")}, {storedInteger, []byte("1")}}

// members returns the values of c whose record.ID is one of ids. An id that the
// column cannot hold has none, and so never reaches the database.
func (c *column) members(ids []string) []cell {
	values := make([]cell, 0, len(ids))
	for _, id := range ids {
		switch c.class {
		case classText:
			for _, text := range driver.Spellings(id) {
				if storable(text) {
					values = append(values, textCell(text))
				}
			}
		case classUUID:
			if record.IsUUID(id) && id == strings.ToLower(id) {
				values = append(values, textCell(id))
			}
		case classBinary:
			values = append(values, c.blobs(driver.Spellings(id))...)
		case classBool:
			if i := slices.Index([]string{"false", "true"}, id); i >= 0 {
				values = append(values, booleans[i])
			} else if _, err := strconv.ParseInt(id, 10, 8); c.loose && err == nil && id != "0" && id != "1" && record.IsNumber(id) {
				values = append(values, cell{storedInteger, []byte(id)})
			}
		default:
			if slices.Contains(c.specials, id) {
				values = append(values, textCell(id))
			} else if pivot, ok := c.nearest(id); ok {
				if v, _ := c.released(pivot); record.ID(v) == id {
					values = append(values, pivot)
				}
			}
		}
	}
	return values
}

// nearest returns a value of c's type with no other between it and the operand.
func (c *column) nearest(operand string) (cell, bool) {
	if c.class.temporal() {
		t, ok := query.Instant(operand)
		layout := "2006-01-02 15:04:05.999999"
		if c.class == classDate {
			layout = time.DateOnly
		}
		t = t.UTC()
		return textCell(t.Format(layout)), ok && t.Year() >= 1 && t.Year() <= 9999
	}
	if !c.class.numeric() || !record.IsNumber(operand) {
		return cell{}, false
	}
	if c.class == classFloat32 || c.class == classFloat64 {
		bits := 64
		if c.class == classFloat32 {
			bits = 32
		}
		f, err := strconv.ParseFloat(operand, bits)
		return floatCell(f), err == nil
	}
	if _, err := strconv.ParseInt(operand, 10, 64); err == nil && operand != "-0" {
		return cell{storedInteger, []byte(operand)}, true
	}
	// Every database takes a decimal with 35 digits before the point and 30 after.
	var d, whole apd.Decimal
	if _, _, err := d.SetString(operand); err != nil {
		return cell{}, false
	}
	d.Reduce(&d)
	if c.class == classInteger {
		d.Modf(&whole, nil)
		d.Reduce(&whole)
	}
	if d.Exponent < -30 || d.NumDigits()+int64(d.Exponent) > 35 {
		return cell{}, false
	}
	if n, err := d.Int64(); err == nil {
		return cell{storedInteger, strconv.AppendInt(nil, n, 10)}, true
	}
	return textCell(d.Text('f')), true
}

func floatCell(f float64) cell { return cell{storedFloat, strconv.AppendFloat(nil, f, 'g', -1, 64)} }

// bracket returns two SQLite numbers between which lies every value that is
// released as the given number.
func bracket(number string) (low, high cell) {
	f, _ := strconv.ParseFloat(number, 64) // out of range is an infinity, which serves
	if math.Abs(f) < 1<<53 {
		return floatCell(f), floatCell(f)
	}
	return floatCell(math.Nextafter(f, math.Inf(-1))), floatCell(math.Nextafter(f, math.Inf(1)))
}

// days returns two dates between which lies, as text, every spelling of a time
// near t, whatever its zone.
func days(t time.Time) (low, high string, ok bool) {
	t = t.UTC()
	return t.AddDate(0, 0, -1).Format(time.DateOnly), t.AddDate(0, 0, 2).Format(time.DateOnly),
		t.Year() > 0 && t.Before(time.Date(9999, 12, 29, 0, 0, 0, 0, time.UTC))
}
