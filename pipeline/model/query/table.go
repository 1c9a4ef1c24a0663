package query

import (
	"context"
	"errors"
	"strings"

	"scrim/pipeline/model/record"
)

// A Table is one entity's records in one source. Its methods are safe for
// concurrent use and stop the source's work when ctx ends. Their errors hold no
// value, id, operand, host or credential, so they can be logged.
//
// A row is an object. A source of documents returns each one whole, so that an
// undeclared field is noticed; a source of columns reads only those declared.
// Fields are named as the source names them, with "." between the levels of a
// document.
type Table interface {
	// Lookup returns at least every row that satisfies all of by, in a stable
	// order. No match is no rows and no error. With more than limit rows it
	// returns ErrTooManyRows.
	Lookup(ctx context.Context, by []Match, limit int) ([]record.Value, error)

	// Search returns the next page of a superset of the rows that match.
	Search(ctx context.Context, s Search) (Page, error)

	// Types says what the source knows of its declared fields' types. It may be
	// remembered, and is empty for a source with no schema.
	Types(ctx context.Context) (map[string]Type, error)
}

// A Match holds for a row when the record.ID of its field is one of IDs.
type Match struct {
	Field string
	IDs   []string
}

// A Search asks for one page of candidates.
type Search struct {
	// Where may be weakened in any way: a test that the source cannot make, or
	// cannot make with Filter.Holds' meaning, counts as true.
	Where Filter
	// Sort is followed by the key, ascending, under Sort.Order.
	Sort []Sort
	// AnyKeyOrder lets text keys follow the source's own collation, if that is
	// stable, so that its index can be used.
	AnyKeyOrder bool
	// Limit is the wanted size of the page, which the source may miss either way.
	Limit int
	// After is the Next of the page before, of the same search; "" at first.
	After string
	// Skip and Count are offers that a source takes up, on the first page only,
	// by setting Page.Exact.
	Skip  int
	Count bool
}

// A Page is part of the answer to a Search.
type Page struct {
	Rows []record.Value
	// Next continues the search, and is "" on the last page. It may hold raw data.
	Next string
	// Sorted says that the pages come in the order asked for.
	Sorted bool
	// Unique says that no two rows of the table share a key. Without it, pages
	// need only show each matching key once, since fetch loads its rows again.
	Unique bool
	// Exact says that the pages hold the matching rows and no others, Sorted and
	// Unique, less the first Skip, and that Total counts them all if Count was set.
	Exact bool
	Total int
}

// Type is the data type of a field, as agents are told it.
type Type string

// The types. Dates and times are ISO 8601 text.
const (
	TypeString   Type = "string"
	TypeInteger  Type = "integer"
	TypeNumber   Type = "number"
	TypeBoolean  Type = "boolean"
	TypeDate     Type = "date"
	TypeDateTime Type = "datetime"
)

// Choices lists the types.
func (Type) Choices() []Type {
	return []Type{TypeString, TypeInteger, TypeNumber, TypeBoolean, TypeDate, TypeDateTime}
}

// Errors with a meaning of their own to fetch. A Table may wrap them.
var (
	// ErrSearchUnsupported: the table can only be read by its key.
	ErrSearchUnsupported = errors.New("the source has no way to search this record")
	// ErrIncomparable: a field's values cannot be sorted, or tested for a range.
	ErrIncomparable = errors.New("the field's values have no order")
	// ErrTooManyRows: a Lookup matched more rows than its limit.
	ErrTooManyRows = errors.New("the lookup matched too many rows")
	// ErrCircuitOpen: the source was not asked, because it has been failing.
	ErrCircuitOpen = errors.New("the source's circuit breaker is open")
	// ErrOverLimit: the source was not asked, because it is at its concurrency cap.
	ErrOverLimit = errors.New("the source is at its concurrency limit")
)

type patienceKey struct{}

// Patient marks ctx as that of a background job, whose own deadline replaces
// each source's timeout.
func Patient(ctx context.Context) context.Context {
	return context.WithValue(ctx, patienceKey{}, true)
}

// IsPatient reports whether ctx came from Patient.
func IsPatient(ctx context.Context) bool { return ctx.Value(patienceKey{}) != nil }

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
