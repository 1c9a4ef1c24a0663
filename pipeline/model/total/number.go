// Package total defines what a total means, once for every kind of source, and
// what the fetch stage may ask of a source that can total by itself.
//
// Arithmetic is decimal and exact, except that a quotient, an average and a number
// of days are rounded to Places decimals, halves away from zero. Every number
// that it gives is spelled as record.Reduce has it: 2.5, never 2.50. Times are
// read by query.Instant, and so taken in UTC. No error holds a value or typed text.
package total

import (
	"errors"

	"github.com/cockroachdb/apd/v3"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Places is the number of decimals to which a division is rounded.
const Places = 12

// maxDigits is the longest that a number may be when written out. It covers every float64.
const maxDigits = 400

// The errors of values that cannot be totalled. Such a value is never skipped.
var (
	ErrNotNumber = errors.New("a value is not a number, or has more than 400 digits")
	ErrNotTime   = errors.New("a value is not an ISO 8601 date or time")
	ErrNotScalar = errors.New("a value is a list or an object")
)

// exact never rounds. Its operations fail only beyond an exponent of 100,000,
// which maxDigits and maxOperands rule out.
var exact = apd.BaseContext

// readNumber reads a number, or text that is a JSON number.
func readNumber(d *apd.Decimal, v record.Value) error {
	text := v.Reveal()
	if v.Kind() == record.Number && readShort(d, text) {
		return nil
	}
	if len(text) > 2*maxDigits || !record.IsNumber(text) {
		return ErrNotNumber
	}
	_, _, err := d.SetString(text)
	if err != nil || d.Exponent < -maxDigits || d.NumDigits()+int64(d.Exponent) > maxDigits {
		return ErrNotNumber
	}
	return nil
}

// readShort reads a JSON number that has no exponent and fits 64 bits, several times quicker than apd.
func readShort(d *apd.Decimal, text string) bool {
	if len(text) > 18 {
		return false
	}
	coefficient, sign, exponent := int64(0), int64(1), 0
	for i := range len(text) {
		switch c := text[i]; c {
		case '-':
			sign = -1
		case '.':
			exponent = i + 1 - len(text)
		case 'e', 'E':
			return false
		default:
			coefficient = coefficient*10 + int64(c-'0')
		}
	}
	d.SetFinite(sign*coefficient, int32(exponent))
	return true
}

func numberValue(d *apd.Decimal) record.Value {
	var reduced apd.Decimal
	reduced.Reduce(d)
	return record.NumberValue(reduced.Text('f'))
}

// quotient sets d to the size of a/b, cut to a number of decimals, with the sign of a/b.
// It returns whether anything was cut, and whether that was at least half a unit.
func quotient(d, a, b *apd.Decimal, places int32) (cut, half bool) {
	var top, bottom, scale, rest apd.BigInt
	top.Set(&a.Coeff)
	bottom.Set(&b.Coeff)
	shift, shifted := int64(a.Exponent-b.Exponent+places), &top
	if shift < 0 {
		shift, shifted = -shift, &bottom
	}
	shifted.Mul(shifted, scale.Exp(apd.NewBigInt(10), apd.NewBigInt(shift), nil))
	d.Negative, d.Exponent = a.Negative != b.Negative, -places
	d.Coeff.QuoRem(&top, &bottom, &rest)
	return rest.Sign() != 0, rest.Add(&rest, &rest).Cmp(&bottom) >= 0
}

// divide sets d to a/b, rounded to Places. b is not zero.
func divide(d, a, b *apd.Decimal) {
	if _, half := quotient(d, a, b, Places); half {
		d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
	}
}

// daysBetween sets d to the time from one value to another, in days of 24 hours.
func daysBetween(d *apd.Decimal, from, to record.Value) error {
	start, isStart := query.Instant(from.Reveal())
	end, isEnd := query.Instant(to.Reveal())
	if !isStart || !isEnd {
		return ErrNotTime
	}
	var seconds apd.Decimal
	_, _ = exact.Add(&seconds, apd.New(end.Unix()-start.Unix(), 0), apd.New(int64(end.Nanosecond()-start.Nanosecond()), -9))
	divide(d, &seconds, apd.New(24*60*60, 0))
	return nil
}
