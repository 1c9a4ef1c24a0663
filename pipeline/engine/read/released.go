package read

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A caller's tests and sorts act on PUBLIC values as they are released, while a source can
// only test what it holds. This file says how far the two agree.

// seen returns a cell's value as a caller's test sees it.
func (r *tester) seen(c golden.Cell, test *query.Filter) record.Value {
	if query.Regular(c.Value) || !r.Access.Grant(c.Field.Record.Entity).TestsReleased(c.Field) {
		return c.Value
	}
	switch textRange := test != nil && test.Operator.Ranges() && !isQuantity(test.Value); {
	case textRange && leadsKey(c.Field):
		return r.public.Ranged(c, test.Value.Reveal())
	case test == nil || textRange || r.quotes(test.Value):
		return r.public.Released(c)
	}
	return r.public.Kept(c)
}

// leadsKey reports whether a field is its record's key, or the first part of it. Callers page by
// ranges of that, which must be left to the source's index.
func leadsKey(f *policy.Field) bool {
	return len(f.Record.Key) > 0 && slices.Equal(f.Record.Key[0], f.Path)
}

// isQuantity reports whether an operand is a number or a time. No text with a stand-in is more or less than one.
func isQuantity(operand record.Value) bool {
	_, isTime := query.Instant(operand.Reveal())
	return isTime || operand.Kind() != record.String
}

func (r *tester) quotes(operand record.Value) bool {
	quotes, known := r.quoting[operand.Reveal()]
	if !known {
		if r.quoting == nil {
			r.quoting = map[string]bool{}
		}
		quotes = r.public.Quotes(operand.Reveal())
		r.quoting[operand.Reveal()] = quotes
	}
	return quotes
}

// An agreement says how a source's test of its own values relates to the same test of released ones.
type agreement uint8

const (
	agreesNot      agreement = iota // it may miss a match
	agreesAtLeast                   // it finds every match, and perhaps more
	agreesEntirely                  // it finds the matches
)

// agreement compares a caller's test with the source's, whatever the field holds.
func (r *tester) agreement(test query.Filter, f *policy.Field) agreement {
	e, operator := f.Record.Entity, test.Operator
	if !operator.TakesValue() || !r.Access.Grant(e).TestsReleased(f) {
		return agreesEntirely
	}
	quotes := r.quotes(test.Value)
	switch equality := operator == query.Eq || operator == query.Ne; {
	case equality && !quotes && r.public.Fixed(e, record.StringValue(test.Value.Reveal())):
		return agreesEntirely
	case operator.Ranges() && !isQuantity(test.Value) && !leadsKey(f), operator.Negative(), quotes && !operator.Ranges():
		return agreesNot
	}
	return agreesAtLeast
}

// lookThrough asks the source for a field's distinct values in the rows that pass where. If
// none of them can be changed on release, the source may test and sort the field itself.
func (p *planner) lookThrough(f *policy.Field, where query.Filter) {
	_, asked := p.unchanged[f]
	if asked || !p.Access.Grant(f.Record.Entity).TestsReleased(f) {
		return
	}
	p.unchanged = with(p.unchanged, f, p.inspect(f, where, func(v record.Value) bool { return p.public.Fixed(f.Record.Entity, v) }))
}

// inspect is query.Inspector.Every for a field.
func (r *tester) inspect(f *policy.Field, where query.Filter, test func(record.Value) bool) (all bool) {
	if inspector, ok := r.from.Tables[f.Record].(query.Inspector); ok && f.Path.Column() != "" {
		r.ask(f.Record, func(query.Table) (_ int, err error) {
			all, err = inspector.Every(r.Ctx, f.Path.Column(), where, test)
			return 0, err
		})
	}
	return all
}

// settle looks through those fields of a search for which the source could then do more of the work.
func (f *finder) settle(clauses []clause) {
	wanted := agreesAtLeast
	if f.literal && (f.paging.Total || f.paging.Offset > maxBatch) && (len(f.entity.Records) == 1 || f.view.Instance != nil) {
		wanted = agreesEntirely
	}
	var doubted []*policy.Field
	f.narrow.Leaves(func(test *query.Filter) {
		if !test.Plain() {
			return
		}
		for _, field := range leafOf(f.entity, test).Fields {
			if f.agreement(*test, field) < wanted {
				doubted = append(doubted, field)
			}
		}
	})
	for _, by := range f.order {
		if l := f.entity.Leaf(by.Field); l != nil && l.Attribute != nil && len(f.view.Choices[l.Attribute.Index].Records) == 1 {
			doubted = append(doubted, l.Fields...)
		}
	}
	if doubted == nil || len(f.plan(clauses).where) == 0 {
		return
	}
	for _, field := range doubted {
		if f.view.Instance == nil || f.view.Instance == field.Record {
			where, _ := f.within(field.Record, clauses)
			f.lookThrough(field, where)
		}
	}
}
