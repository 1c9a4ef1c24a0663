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
	// In and NotIn become groups of Eq and Ne before anything is read.
	In    Operator = "IN"
	NotIn Operator = "NOT_IN"
	// Some and None ask whether a relation leads to a subject that meets the one condition. No source is given them.
	Some Operator = "ANY"
	None Operator = "NONE"
)

// Operators that only Scrim writes.
const (
	// Is holds when the field's record.ID is the operand.
	Is Operator = "IS"
	// Among holds when it is one of the filter's IDs.
	Among Operator = "AMONG"
	// SameToken holds for a value whose normal form is the operand. No source is given it, nor these two opposites.
	SameToken  Operator = "SAME_TOKEN"
	OtherToken Operator = "OTHER_TOKEN"
	IsNot      Operator = "IS_NOT"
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
func (o Operator) Negative() bool { return o.Positive() != o }

// Positive returns the opposite of a negative test, and any other as it is.
func (o Operator) Positive() Operator {
	switch o {
	case Ne:
		return Eq
	case IsNot:
		return Is
	case OtherToken:
		return SameToken
	case NotContains, NotBeginsWith, NotEndsWith:
		return o[len("NOT_"):]
	}
	return o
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
	IDs        map[string]bool // of Among

	// Computed says that Field is a path or arithmetic, to be tested against Value or, if it is set, Other.
	Computed bool
	Other    string
	// OnPath says that a test of a relation stands for a test of a path.
	OnPath bool
}

// Relational reports whether f tests a relation.
func (f *Filter) Relational() bool { return f.Operator == Some || f.Operator == None }

// Plain reports whether the test f is of one of the entity's own fields, against a value.
func (f *Filter) Plain() bool { return !f.Computed && !f.Relational() }

// Group reports whether f joins conditions instead of testing a field.
func (f Filter) Group() bool { return f.Operator == "" || f.Operator == And || f.Operator == Or }

// Leaves calls visit for each test in f, in order, and not for those inside a test of a relation.
func (f *Filter) Leaves(visit func(*Filter)) {
	if !f.Group() {
		visit(f)
		return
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
	case IsNot:
		return record.ID(v) != f.Value.Reveal()
	case Among:
		return f.IDs[record.ID(v)]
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
