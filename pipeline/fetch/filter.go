package fetch

import (
	"errors"
	"slices"

	"scrim/pipeline/cases"
	"scrim/pipeline/golden"
	"scrim/pipeline/policy"
	"scrim/pipeline/pseudonym"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// sameToken holds for a value whose normal form is the operand.
const sameToken query.Operator = "SAME_TOKEN"

var nothing = query.Filter{Operator: query.Or}

// released looks up what a pseudonym or token stands for in the call's case.
func (r *reader) released(text string) (entry cases.Entry, ok bool, err error) {
	handle, ok := pseudonym.Handle(text)
	if !ok {
		return entry, false, nil
	}
	switch entry, err = r.call.Case.Resolve(r.ctx, handle); {
	case errors.Is(err, cases.ErrAmbiguous):
		r.facts.Ambiguous = true
		return cases.Entry{}, true, nil
	case errors.Is(err, cases.ErrUnknown):
		return entry, false, nil
	}
	return entry, true, err
}

// identify returns the id that a caller means: their text, unless that is a
// pseudonym of this case. One that is not of a subject of e gives "".
func (r *reader) identify(e *policy.Entity, typed record.Value) (string, error) {
	entry, ok, err := r.released(typed.Reveal())
	switch {
	case !ok:
		return record.ID(typed), nil
	case entry.Kind != pseudonym.KindSubject || entry.Scope != e.Name || entry.About != "":
		return "", err
	}
	return entry.Value, err
}

// resolve rewrites a caller's dates, ids and tokens in terms of what they stand for.
func (r *reader) resolve(e *policy.Entity, filter *query.Filter) (err error) {
	filter.Leaves(func(test *query.Filter) {
		l, operand := leafOf(e, test), test.Value.Reveal()
		switch test.Value = l.Operand(*test); {
		case test.Operator.Ranges():
			r.facts.Incomparable = r.facts.Incomparable || !r.fits(l, test.Value)
		case test.Operator != query.Eq || err != nil:
		case pseudonym.IsToken(operand) && l != e.Key && l.Target() == nil:
			var entry cases.Entry
			var known bool
			entry, known, err = r.released(operand)
			if known && slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return f.TokenScope() == entry.Scope }) {
				test.Operator, test.Value = sameToken, record.StringValue(entry.Value)
			} else if r.call.Access.Grant(e).Search(l) == policy.SearchNone {
				*test = nothing
			}
		case l.IsKey() || l.Target() != nil:
			target := l.Target()
			if target == nil {
				target, test.Field = e, e.Key.Name
			}
			var id string
			id, err = r.identify(target, test.Value)
			if test.Operator, test.Value = query.Is, record.StringValue(id); id == "" {
				*test = nothing
			}
		}
	})
	return err
}

// leafOf returns the field that a test names, which resolve may have made the key.
func leafOf(e *policy.Entity, test *query.Filter) *policy.Leaf {
	if test.Field == e.Key.Name {
		return e.Key
	}
	return e.Leaf(test.Field)
}

// meets reports whether a filter is true of a subject's values in a view.
func (s *subject) meets(e *policy.Entity, view *policy.View, filter *query.Filter) bool {
	return filter.Matches(func(test *query.Filter) bool {
		l := leafOf(e, test)
		if l == e.Key {
			if s.key.Scalar() {
				return test.Holds(s.key)
			}
			return test.Holds(s.ID)
		}
		var one [1]golden.Cell
		cells := s.Cells(one[:0], e, view, l)
		if len(cells) == 0 {
			return test.Operator == query.IsNull
		}
		return query.Any(test.Operator, cells, func(c golden.Cell) bool { return holds(test, c) })
	})
}

func holds(test *query.Filter, c golden.Cell) bool {
	switch {
	case test.Operator == sameToken:
		return c.Key() == test.Value.Reveal()
	case test.Operator.Compares():
		return test.Holds(c.Field.Ordinal(c.Value))
	}
	return test.Holds(c.Value)
}

// fits reports whether a range can be tested: a field that is a number or a date
// in every source needs an operand that is one too.
func (r *reader) fits(l *policy.Leaf, operand record.Value) bool {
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
