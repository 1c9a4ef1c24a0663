package read

import (
	"slices"
	"strings"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// This file tests and orders subjects by what their relations lead to, and by arithmetic.

// mostNarrowing is the most related subjects whose ids are used to narrow a search.
const mostNarrowing = 5000

// A verdict is remembered so that a path which fans out and back is not walked again and again.
type verdict struct {
	subject *Subject
	test    *query.Filter
	left    int // steps
}

// stepsOf returns the steps of a test of a relation of e.
func (r *tester) stepsOf(e *policy.Entity, test *query.Filter) []policy.Step {
	steps, ok := r.routes[test]
	if !ok {
		steps = policy.StepsOf(e.Route(test.Field))
		r.routes = with(r.routes, test, steps)
	}
	return steps
}

type operandKey struct {
	entity *policy.Entity
	text   string
}

// operand returns a path or arithmetic that authorize has accepted.
func (r *tester) operand(e *policy.Entity, text string) engine.Operand {
	o, ok := r.operands[operandKey{e, text}]
	if !ok {
		o, _ = engine.ParseOperand(e, text)
		r.operands = with(r.operands, operandKey{e, text}, o)
	}
	return o
}

// with adds an entry to a map that may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// prepare follows every relation that a filter and an order need, from some subjects.
// What a source that is down would have given could change any answer, so then there is none.
func (r *tester) prepare(e *policy.Entity, view *policy.View, subjects []*Subject, filter *query.Filter, order []query.Sort) {
	followed := false
	follow := func(text string) {
		for _, reach := range r.operand(e, text).Reaches {
			r.follow(subjects, reach.Steps, view)
			followed = followed || len(reach.Steps) > 0
		}
	}
	filter.Leaves(func(test *query.Filter) {
		switch {
		case test.Relational():
			steps := r.stepsOf(e, test)
			target := steps[len(steps)-1].To
			r.prepare(target, target.Views[0], r.follow(subjects, steps, view), &test.Conditions[0], nil)
			followed = true
		case test.Other != "":
			follow(test.Other)
			fallthrough
		case test.Computed:
			follow(test.Field)
		}
	})
	for _, by := range order {
		follow(by.Field)
	}
	r.Facts.Undecided = r.Facts.Undecided || followed && r.anyDown()
}

// relates reports whether a test of a relation is true of a subject, with only some of its steps left to take.
func (r *tester) relates(s *Subject, view *policy.View, test *query.Filter, steps []policy.Step) bool {
	return r.leadsToMatch(s, view, test, steps) == (test.Operator == query.Some)
}

func (r *tester) leadsToMatch(s *Subject, view *policy.View, test *query.Filter, steps []policy.Step) bool {
	if len(steps) == 0 {
		e := r.Policy.Entities[s.Entity]
		return r.passes(s, e, e.Views[0], &test.Conditions[0])
	}
	to, key := s.next(steps[0], view), verdict{s, test, len(steps)}
	found, known := r.verdicts[key]
	if !known {
		found = slices.ContainsFunc(to, func(other *Subject) bool { return r.leadsToMatch(other, nil, test, steps[1:]) })
	}
	if !known && len(to) > 1 {
		r.verdicts = with(r.verdicts, key, found)
	}
	return found
}

// computes reports whether a test of arithmetic, or of two fields, is true. at gives the subject at the end of a path.
func (r *tester) computes(e *policy.Entity, view *policy.View, test *query.Filter, at func(*policy.Reach) *Subject) bool {
	against := query.Filter{Operator: test.Operator, Value: test.Value}
	if test.Other != "" {
		if against.Value = r.compute(r.operand(e, test.Other), view, at); !against.Value.Held() {
			return false
		}
	}
	return against.Holds(r.compute(r.operand(e, test.Field), view, at))
}

// compute returns an operand's value. Arithmetic on something that is no number gives null.
func (r *tester) compute(o engine.Operand, view *policy.View, at func(*policy.Reach) *Subject) record.Value {
	var room [4]record.Value
	values := room[:0]
	for _, reach := range o.Reaches {
		v := r.first(at(reach), reach, view)
		if target := reach.Subject(); target != nil && v.Held() {
			v = record.StringValue(r.public.Minter.Identity(pseudonym.Person{Entity: target.Name, ID: record.ID(v)}).ID())
		}
		values = append(values, v)
	}
	v, _ := o.Eval(values)
	return v
}

// first returns the first of values, or an absent value.
func (r *tester) first(s *Subject, reach *policy.Reach, view *policy.View) record.Value {
	var one [1]record.Value
	if values := r.values(one[:0], s, reach, view); len(values) > 0 {
		return values[0]
	}
	return record.Value{}
}

// values appends what the subject at the end of a path, which may be nil, holds there: ids as they are,
// and all else as it is released, with dates in ISO form. view is that of the path's start.
func (r *tester) values(dst []record.Value, s *Subject, reach *policy.Reach, view *policy.View) []record.Value {
	if s == nil {
		return dst
	}
	if reach.Leaf == reach.Entity.Key {
		return append(dst, s.ID)
	}
	var one [1]golden.Cell
	for _, c := range s.Cells(one[:0], reach.Entity, reach.View(view), reach.Leaf) {
		dst = append(dst, r.shown(c, r.public.Minter))
	}
	return dst
}

// shown is one of values, with the stand-ins of a minter.
func (r *tester) shown(c golden.Cell, m golden.Minter) record.Value {
	action := r.Access.Grant(c.Field.Record.Entity).Action(c.Field)
	switch {
	case c.Field.Target != nil:
		return c.Value
	case action == policy.Pass && c.Field.Class == policy.Public:
		return c.Field.Ordinal(r.public.ReleasedBy(m, c))
	case action == policy.Pass, c.Blank():
		return c.Field.Ordinal(c.Value)
	}
	return record.StringValue(golden.Secret{Cell: c, Action: action, Namespace: c.Field.Namespace}.StandIn(m))
}

// rank returns the values that a subject is sorted by.
func (r *tester) rank(s *Subject, e *policy.Entity, view *policy.View, order []query.Sort) (rank []record.Value) {
	for _, by := range order {
		o := r.operand(e, by.Field)
		if !o.IsPath() {
			rank = append(rank, r.compute(o, view, func(reach *policy.Reach) *Subject { return s.end(reach.Steps, view) }))
			continue
		}
		var v record.Value
		if reach, end := o.Reaches[0], s.end(o.Reaches[0].Steps, view); end != nil {
			var one [1]golden.Cell
			for _, c := range end.Cells(one[:0], reach.Entity, reach.View(view), reach.Leaf) {
				v = c.Field.Ordinal(r.seen(c, nil))
			}
		}
		rank = append(rank, v)
	}
	return rank
}

// narrowing returns what the subjects' own fields must meet for a filter's tests of relations to hold. It looks for
// the related subjects first, and gives up on a test if they are many or cannot be searched for.
func (r *tester) narrowing(e *policy.Entity, view *policy.View, filter *query.Filter) query.Filter {
	switch {
	case filter.Operator == query.Some && !always(filter.Conditions[0]):
		return r.leadingTo(r.stepsOf(e, filter), view, &filter.Conditions[0])
	case !filter.Group():
		return query.Filter{}
	}
	var all query.Filter
	some := query.Filter{Operator: query.Or}
	for i := range filter.Conditions {
		part := r.narrowing(e, view, &filter.Conditions[i])
		if filter.Operator == query.Or && always(part) {
			return part
		}
		all, some.Conditions = and(all, part), append(some.Conditions, part)
	}
	if filter.Operator == query.Or {
		return some
	}
	return all
}

// leadingTo returns a test of a subject's own id or ref, which holds if some steps lead from it to one that passes a filter.
func (r *tester) leadingTo(steps []policy.Step, view *policy.View, filter *query.Filter) query.Filter {
	step := steps[0]
	if len(steps) > 1 {
		filter = new(r.leadingTo(steps[1:], nil, filter))
	}
	if always(*filter) || view != nil && !step.Backward && !view.Has(step.Leaf) {
		return query.Filter{}
	}
	own := query.Filter{Operator: query.Among, Field: step.Leaf.Name, IDs: map[string]bool{}}
	there := step.To.Key
	if step.Backward {
		own.Field, there = step.From.Key.Name, step.Leaf
	}
	f := r.newFinder(step.To, step.To.Views[0], filter)
	whole := f.each(func(matches []*Subject) bool {
		for _, s := range matches {
			for _, id := range s.allRefs(nil, step.To, f.view, there) {
				own.IDs[strings.Clone(id)] = true
			}
		}
		return f.matches <= mostNarrowing
	})
	if !whole {
		r.Facts.Unsupported = false // its subjects can still be read by id
		return query.Filter{}
	}
	return own
}
