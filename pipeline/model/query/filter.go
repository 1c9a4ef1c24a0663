// Package query defines what a filter and a sort order mean, once for every
// kind of source, and what the fetch stage may ask of a source.
//
// A source only narrows the candidates. Filter.Matches has the last word.
package query

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/model/record"
)

// Operator joins conditions or tests a field.
type Operator string

// The operators that a caller can write.
const (
	And           Operator = "AND"
	Or            Operator = "OR"
	Eq            Operator = "EQ"
	Ne            Operator = "NE"
	Gt            Operator = "GT"
	Lt            Operator = "LT"
	Ge            Operator = "GE"
	Le            Operator = "LE"
	Contains      Operator = "CONTAINS"
	NotContains   Operator = "NOT_CONTAINS"
	BeginsWith    Operator = "BEGINS_WITH"
	NotBeginsWith Operator = "NOT_BEGINS_WITH"
	EndsWith      Operator = "ENDS_WITH"
	NotEndsWith   Operator = "NOT_ENDS_WITH"
	IsNull        Operator = "IS_NULL"
	IsNotNull     Operator = "IS_NOT_NULL"
)

// Operators that only Scrim writes.
const (
	// Is holds when the field's record.ID is the operand.
	Is Operator = "IS"
	// Resembles narrows a search that ignores accents and punctuation, which
	// databases cannot do. It holds for all text that is not pure ASCII, and for
	// text that contains the operand's space-separated parts in order, in any case.
	Resembles Operator = "RESEMBLES"
)

// Tests lists the fourteen operators that test a field.
var Tests = []Operator{
	Eq, Ne, Gt, Lt, Ge, Le, Contains, NotContains,
	BeginsWith, NotBeginsWith, EndsWith, NotEndsWith, IsNull, IsNotNull,
}

// Choices lists the operators that a row rule can use.
func (Operator) Choices() []Operator { return Tests }

// Ranges reports whether the test asks which of two values comes first.
func (o Operator) Ranges() bool { return o == Gt || o == Lt || o == Ge || o == Le }

// Compares reports whether the test uses Compare.
func (o Operator) Compares() bool { return o == Eq || o == Ne || o.Ranges() }

// Negative reports whether the test holds where its operand is not found.
func (o Operator) Negative() bool {
	return o == Ne || o == NotContains || o == NotBeginsWith || o == NotEndsWith
}

// TakesValue reports whether a test has an operand.
func (o Operator) TakesValue() bool { return o != IsNull && o != IsNotNull }

// A Filter is a test of one field, or a group of filters. The zero Filter
// matches everything; an OR of nothing matches nothing.
type Filter struct {
	Operator   Operator
	Field      string
	Value      record.Value // a scalar, or absent for the null tests
	Conditions []Filter
}

// Group reports whether f joins conditions instead of testing a field.
func (f Filter) Group() bool { return f.Operator == "" || f.Operator == And || f.Operator == Or }

// Leaves calls visit for each test in f, in order.
func (f *Filter) Leaves(visit func(*Filter)) {
	if !f.Group() {
		visit(f)
	}
	for i := range f.Conditions {
		f.Conditions[i].Leaves(visit)
	}
}

// Matches evaluates f, asking test about each leaf. For a plain record, test
// is leaf.Holds of the field's value.
func (f *Filter) Matches(test func(leaf *Filter) bool) bool {
	if !f.Group() {
		return test(f)
	}
	decisive := f.Operator == Or
	for i := range f.Conditions {
		if f.Conditions[i].Matches(test) == decisive {
			return decisive
		}
	}
	return !decisive
}

// Holds reports whether the test f is true of v.
//
// Null and absent values pass IS_NULL and nothing else, the negative tests
// included. The six text tests ignore case and take every character literally.
// The others use Compare, and fail where it finds the two incomparable, except
// NE. An array is tested as Any says; an empty one is null.
func (f *Filter) Holds(v record.Value) bool {
	if v.Kind() == record.Array && len(v.Items()) > 0 {
		return Any(f.Operator, v.Items(), f.Holds)
	}
	if !v.Scalar() {
		return f.Operator == IsNull
	}
	switch f.Operator {
	case IsNull, IsNotNull:
		return f.Operator == IsNotNull
	case Is:
		return record.ID(v) == f.Value.Reveal()
	case Resembles:
		return resembles(v.Reveal(), f.Value.Reveal())
	case Contains, NotContains:
		return strings.Contains(lower(v), lower(f.Value)) == (f.Operator == Contains)
	case BeginsWith, NotBeginsWith:
		return strings.HasPrefix(lower(v), lower(f.Value)) == (f.Operator == BeginsWith)
	case EndsWith, NotEndsWith:
		return strings.HasSuffix(lower(v), lower(f.Value)) == (f.Operator == EndsWith)
	}
	order, ok := Compare(v, f.Value)
	switch {
	case !ok:
		return f.Operator == Ne
	case order < 0:
		return f.Operator == Ne || f.Operator == Lt || f.Operator == Le
	case order > 0:
		return f.Operator == Ne || f.Operator == Gt || f.Operator == Ge
	}
	return f.Operator == Eq || f.Operator == Ge || f.Operator == Le
}

// Any reports whether a test is true of several values: of one of them or, if it
// is negative, of them all, so that NE is the opposite of EQ.
func Any[T any](o Operator, values []T, holds func(T) bool) bool {
	if o.Negative() {
		return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
	}
	return slices.ContainsFunc(values, holds)
}

func lower(v record.Value) string { return strings.Map(unicode.ToLower, composed(v.Reveal())) }

func resembles(text, parts string) bool {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return true
	}
	text = strings.ToLower(text)
	for part := range strings.FieldsSeq(strings.ToLower(parts)) {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}
