package query

import (
	"context"
	"strings"

	"scrim/pipeline/model/record"
)

// IrregularDigits is the length from which a whole number could be a card's.
const IrregularDigits = 12

// Regular reports whether a value is too plain to hide anything: null, a boolean, an ISO
// date or time, a fraction or a short number. In a PUBLIC field it is always released as it is.
func Regular(v record.Value) bool {
	text := v.Reveal()
	switch v.Kind() {
	case record.Number:
		return len(strings.TrimPrefix(text, "-")) < IrregularDigits || strings.ContainsAny(text, ".eE")
	case record.String:
		_, isTime := Instant(text)
		return isTime
	}
	return v.Kind() < record.Array
}

// An Inspector is a Table that can look through a field's values faster than it can give its rows.
type Inspector interface {
	// Every reports whether test holds for each of a field's values that is not Regular, in at
	// least the rows that pass where. It also says no if that cannot be told cheaply.
	Every(ctx context.Context, field string, where Filter, test func(record.Value) bool) (bool, error)
}

// MostInspected is the number of distinct values at which an Inspector may give up.
const MostInspected = 100_000
