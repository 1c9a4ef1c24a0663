package query

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"scrim/audit/timetext"
	"scrim/pipeline/model/record"
)

// A Sort orders records by one field. Nulls come last in both directions.
type Sort struct {
	Field      string
	Descending bool
}

// Compare orders a field's value against a filter's operand, both scalars.
//
// If either is a number, both must read as numbers, and compare by value. If
// either is a boolean, both must read as one (true, false, 1, 0). Two texts
// that are both ISO dates or times compare as instants. Other texts are equal
// when they differ only in Unicode form, and otherwise order by code point.
func Compare(value, operand record.Value) (order int, ok bool) {
	a, b := value.Reveal(), operand.Reveal()
	switch {
	case value.Kind() == record.Bool || operand.Kind() == record.Bool:
		x, y := Truth(value), Truth(operand)
		return cmp.Compare(x, y), x >= 0 && y >= 0
	case value.Kind() == record.Number || operand.Kind() == record.Number:
		if !record.IsNumber(a) || !record.IsNumber(b) {
			return 0, false
		}
		return record.CompareNumbers(a, b), true
	case composed(a) == composed(b):
		return 0, true
	}
	return compareText(a, b), true
}

// Order is the sort order of two values under s: numbers by value, then
// booleans, then text as Compare has it, and last whatever is not held.
func (s Sort) Order(a, b record.Value) int {
	if !a.Scalar() || !b.Scalar() {
		return cmp.Compare(rank(a), rank(b))
	}
	order := cmp.Compare(rank(a), rank(b))
	switch {
	case order != 0:
	case a.Kind() == record.Number:
		order = record.CompareNumbers(a.Reveal(), b.Reveal())
	default:
		order = compareText(a.Reveal(), b.Reveal())
	}
	if s.Descending {
		return -order
	}
	return order
}

func rank(v record.Value) int {
	switch v.Kind() {
	case record.Number:
		return 0
	case record.Bool:
		return 1
	case record.String:
		return 2
	}
	return 3
}

func compareText(a, b string) int {
	if x, ok := Instant(a); ok {
		if y, ok := Instant(b); ok {
			return x.Compare(y)
		}
	}
	return strings.Compare(a, b)
}

func composed(text string) string { return norm.NFC.String(text) }

// Truth reads a scalar as a boolean: 1, 0, or -1 when it is neither.
func Truth(v record.Value) int {
	switch strings.ToLower(v.Reveal()) {
	case "true", "1":
		return 1
	case "false", "0":
		return 0
	}
	return -1
}

// Instant reads an ISO 8601 date, or date and time, for comparison only:
// a date is its midnight, and a time without a zone is in UTC.
func Instant(text string) (time.Time, bool) { return timetext.Moment(text, time.UTC) }
