package total

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Unit is a kind of period.
type Unit string

// The units, each with the text that names one of its buckets.
const (
	Year    Unit = "year"    // 2024
	Quarter Unit = "quarter" // 2024-Q1
	Month   Unit = "month"   // 2024-01
	Week    Unit = "week"    // 2024-W05, by ISO 8601
	Day     Unit = "day"     // 2024-01-31
	Weekday Unit = "weekday" // Monday
	Hour    Unit = "hour"    // of the day: 00 to 23
)

// Units lists them all.
var Units = []Unit{Year, Quarter, Month, Week, Day, Weekday, Hour}

// A Bucket puts several values in one group: times by a Unit, or numbers in bands
// of a Width. The zero Bucket leaves values as they are.
type Bucket struct {
	Unit  Unit
	Width record.Value // a band is named by the number at which it starts, a multiple of this
}

// ErrBucket is the error of ParseBucket.
var ErrBucket = errors.New("write year, quarter, month, week, day, weekday or hour, or the width of a band as a number above zero")

// ParseBucket reads a unit's name in any case, or a width as a number or as text.
func ParseBucket(by record.Value) (Bucket, error) {
	if unit := Unit(strings.ToLower(by.Reveal())); slices.Contains(Units, unit) {
		return Bucket{Unit: unit}, nil
	}
	var width apd.Decimal
	if readNumber(&width, by) != nil || width.Sign() <= 0 {
		return Bucket{}, ErrBucket
	}
	return Bucket{Width: numberValue(&width)}, nil
}

// Shape names b without its width: a unit, "band" or "".
func (b Bucket) Shape() string {
	if b.Width.Held() {
		return "band"
	}
	return string(b.Unit)
}

// Of returns the name of the bucket that v is in. Null and absent values are in null.
func (b Bucket) Of(v record.Value) (record.Value, error) {
	switch {
	case !v.Held():
		return record.NullValue(), nil
	case !v.Scalar():
		return v, ErrNotScalar
	case b.Width.Held():
		return b.band(v)
	case b.Unit == "":
		return v, nil
	}
	t, ok := query.Instant(v.Reveal())
	if !ok {
		return v, ErrNotTime
	}
	return record.StringValue(b.Unit.name(t.UTC())), nil
}

// dayNames remembers the bucket of each date, since parsing times is most of the cost of grouping by them.
type dayNames map[string]record.Value

// bucket is b.Of.
func (names dayNames) bucket(b Bucket, v record.Value) (record.Value, error) {
	const day, most = len(time.DateOnly), 20_000
	text := v.Reveal()
	if b.Unit == "" || b.Unit == Hour || len(text) < day || !plainClock(text[day:]) {
		return b.Of(v)
	}
	if name, ok := names[text[:day]]; ok {
		return name, nil
	}
	name, err := b.Of(v)
	if err == nil && len(names) < most {
		names[strings.Clone(text[:day])] = name
	}
	return name, err
}

// plainClock reports whether what follows a date is nothing, or a valid "T15:04:05" in UTC.
func plainClock(text string) bool {
	const least, most = "T00:00:00", "T29:59:59"
	if len(text) != len(most) && (len(text) != len(most)+1 || text[len(most)] != 'Z') {
		return text == ""
	}
	for i := 1; i < len(most); i++ {
		if text[i] < least[i] || text[i] > most[i] {
			return false
		}
	}
	return (text[0] == 'T' || text[0] == ' ') && text[1:3] < "24"
}

func (b Bucket) band(v record.Value) (record.Value, error) {
	var n, width apd.Decimal
	if err := cmp.Or(readNumber(&n, v), readNumber(&width, b.Width)); err != nil {
		return v, err
	}
	if cut, _ := quotient(&n, &n, &width, 0); cut && n.Negative {
		n.Coeff.Add(&n.Coeff, apd.NewBigInt(1))
	}
	_, _ = exact.Mul(&n, &n, &width)
	return numberValue(&n), nil
}

func (u Unit) name(t time.Time) string {
	switch u {
	case Year:
		return t.Format("2006")
	case Quarter:
		return t.Format("2006-Q") + strconv.Itoa(int(t.Month()+2)/3)
	case Month:
		return t.Format("2006-01")
	case Week:
		year, week := t.ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	case Day:
		return t.Format(time.DateOnly)
	case Weekday:
		return t.Weekday().String()
	}
	return t.Format("15")
}

var weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}

// Order is the sort order of two results of Of: that of query.Sort, with null last
// in both directions, except that weekdays run from Monday to Sunday.
func (b Bucket) Order(x, y record.Value, descending bool) int {
	if b.Unit == Weekday && x.Held() && y.Held() {
		x = record.NumberValue(strconv.Itoa(slices.Index(weekdays, x.Reveal())))
		y = record.NumberValue(strconv.Itoa(slices.Index(weekdays, y.Reveal())))
	}
	return query.Sort{Descending: descending}.Order(x, y)
}
