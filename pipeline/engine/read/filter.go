package read

import (
	"errors"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

var nothing = query.Filter{Operator: query.Or}

// A tester applies the caller's own tests to subjects.
type tester struct {
	loader
	public  golden.Public
	quoting map[string]bool // what public.Quotes said of each operand

	related  related
	routes   map[*query.Filter][]policy.Step
	operands map[operandKey]engine.Operand
	verdicts map[verdict]bool

	guesses map[*query.Filter]bool // those not yet shown to be right
	reserve func(guesses int) (bool, error)
	guessed bool // reserve agreed
}

// released looks up what a pseudonym or token stands for in the call's case.
func (r *tester) released(text string) (entry pseudonym.Entry, ok bool, err error) {
	handle, ok := pseudonym.Handle(text)
	if !ok {
		return entry, false, nil
	}
	switch entry, err = r.Case.Resolve(r.Ctx, handle); {
	case errors.Is(err, pseudonym.ErrAmbiguous):
		r.Facts.Ambiguous = true
		return pseudonym.Entry{}, true, nil
	case errors.Is(err, pseudonym.ErrUnknown):
		return entry, false, nil
	}
	return entry, true, err
}

// Identify returns the id that a caller means: their text, unless that is a
// pseudonym of this case. One that is not of a subject of e gives "".
func (r *tester) Identify(e *policy.Entity, typed record.Value) (string, error) {
	entry, ok, err := r.released(typed.Reveal())
	switch {
	case !ok && r.Access.Key(e) == policy.KeyClosed:
		return "", nil
	case !ok:
		return record.ID(typed), nil
	case entry.Kind != pseudonym.KindSubject || entry.Scope != e.Name || entry.About != "":
		return "", err
	}
	return entry.Value, err
}

// resolve rewrites a caller's dates, ids and tokens in terms of what they stand for, and notes the guesses.
func (r *tester) resolve(e *policy.Entity, filter *query.Filter) (err error) {
	filter.Leaves(func(test *query.Filter) {
		if err == nil {
			err = r.resolveTest(e, test)
		}
	})
	return err
}

func (r *tester) resolveTest(e *policy.Entity, test *query.Filter) error {
	if test.Relational() {
		steps := r.stepsOf(e, test)
		return r.resolve(steps[len(steps)-1].To, &test.Conditions[0])
	}
	if test.Computed {
		return nil
	}
	l, grant := leafOf(e, test), r.Access.Grant(e)
	test.Value = l.Operand(*test)
	switch equal, unequal := test.Operator == query.Eq, test.Operator == query.Ne; {
	case test.Operator.Ranges():
		r.Facts.Incomparable = r.Facts.Incomparable || !r.fits(l, test.Value)
	case (equal || unequal) && pseudonym.IsToken(test.Value.Reveal()) && grant.Tokenised(l):
		entry, _, err := r.released(test.Value.Reveal())
		if !slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return f.TokenScope() == entry.Scope }) {
			entry.Value = ""
		}
		restate(test, entry.Value, query.SameToken, query.OtherToken)
		return err
	case equal && l.IsKey(), (equal || unequal) && (l == e.Key || l.Target() != nil):
		return r.resolveID(e, l, test)
	case equal && l.Identifies(e) != nil && r.Access.Key(e) == policy.KeyClosed:
		*test = nothing
		return nil
	}
	if test.Operator.TakesValue() && grant.Protected(l) {
		r.guess(test)
	}
	return nil
}

// restate makes an EQ or NE a test of what its operand stands for, which is "" if that is nothing.
func restate(test *query.Filter, meaning string, same, other query.Operator) {
	switch test.Value = record.StringValue(meaning); {
	case test.Operator == query.Eq && meaning == "":
		*test = nothing
	case test.Operator == query.Eq:
		test.Operator = same
	case meaning == "":
		test.Operator = query.IsNotNull
	default:
		test.Operator = other
	}
}

func (r *tester) resolveID(e *policy.Entity, l *policy.Leaf, test *query.Filter) error {
	target := l.Identifies(e)
	if l.Target() == nil {
		test.Field = e.Key.Name
	}
	id, err := r.Identify(target, test.Value)
	if id != "" && id == record.ID(test.Value) {
		r.guessID(target, test)
	}
	restate(test, id, query.Is, query.IsNot)
	return err
}

// leafOf returns the field that a test names, which resolve may have made the key.
func leafOf(e *policy.Entity, test *query.Filter) *policy.Leaf {
	if test.Field == e.Key.Name {
		return e.Key
	}
	return e.Leaf(test.Field)
}

// A cellTest says whether one test is true of one value.
type cellTest func(*query.Filter, golden.Cell) bool

// meets reports whether a filter is true of a subject's values in a view.
func (s *Subject) meets(e *policy.Entity, view *policy.View, filter *query.Filter) bool {
	return filter.Matches(func(test *query.Filter) bool { return s.has(&s.Subject, e, view, test, holds) })
}

// passes is meets for the caller's own filter, which sees values as they are released, and whose relations
// have been followed. Where rows share the subject's key, any one of them can pass it.
func (r *tester) passes(s *Subject, e *policy.Entity, view *policy.View, filter *query.Filter) bool {
	for reading := range s.Readings() {
		if filter.Matches(func(test *query.Filter) bool {
			switch {
			case test.Relational():
				return r.relates(s, view, test, r.stepsOf(e, test))
			case test.Computed:
				return r.computes(e, view, test, func(reach *policy.Reach) *Subject { return s.end(reach.Steps, view) })
			}
			return s.has(reading, e, view, test, r.holds)
		}) {
			return true
		}
	}
	return false
}

// has reports whether a test of one of the subject's own fields is true of one of its readings.
func (s *Subject) has(reading *golden.Subject, e *policy.Entity, view *policy.View, test *query.Filter, holds cellTest) bool {
	l := leafOf(e, test)
	if l == e.Key {
		key := golden.Cell{Value: s.ID}
		if s.key.Scalar() {
			key.Value = s.key
		}
		return holds(test, key)
	}
	if !view.Has(l) { // the ref of a relation
		view = e.Views[0]
	}
	var one [1]golden.Cell
	cells := reading.Cells(one[:0], e, view, l)
	if len(cells) == 0 {
		return test.Operator == query.IsNull
	}
	return query.Any(test.Operator, cells, func(c golden.Cell) bool { return holds(test, c) })
}

// holds is the cellTest of a caller's filter.
func (r *tester) holds(test *query.Filter, c golden.Cell) bool {
	if c.Field != nil && test.Operator.TakesValue() {
		raw := c.Value
		c.Value = r.seen(c, test)
		switch {
		case test.Operator.Positive() == query.SameToken && r.Access.Grant(c.Field.Record.Entity).Action(c.Field) != policy.Tokenise:
			return test.Operator.Negative()
		case test.Operator.Compares() && c.Value.Reveal() != raw.Reveal() && isQuantity(test.Value):
			return test.Operator == query.Ne
		}
	}
	held := holds(test, c)
	if held != test.Operator.Negative() {
		delete(r.guesses, test)
	}
	return held
}

// holds is the cellTest of a row rule, which sees values as the sources hold them.
func holds(test *query.Filter, c golden.Cell) bool {
	switch {
	case test.Operator.Positive() == query.SameToken:
		return (c.Key() == test.Value.Reveal()) == (test.Operator == query.SameToken)
	case test.Operator.Compares() && c.Field != nil:
		return test.Holds(c.Field.Ordinal(c.Value))
	}
	return test.Holds(c.Value)
}

// fits reports whether a range can be tested: a field that is a number or a date
// in every source needs an operand that is one too.
func (r *tester) fits(l *policy.Leaf, operand record.Value) bool {
	_, isDate := query.Instant(operand.Reveal())
	return slices.ContainsFunc(l.Fields, func(f *policy.Field) bool {
		switch r.typeOf(f) {
		case query.TypeInteger, query.TypeNumber:
			return record.IsNumber(operand.Reveal())
		case query.TypeDate, query.TypeDateTime:
			return isDate
		}
		return true
	})
}
