package read

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A clause is a filter on the values of one view: the caller's, or row rules.
type clause struct {
	filter query.Filter
	view   *policy.View
	// callers says that the filter is the caller's, and so of released values.
	callers bool
}

// A plan says where to look for candidates. A golden value is some source's
// value, so whatever is true of it is true in that source: each source is asked
// for what it can tell, and fetch decides on the whole subject afterwards.
type plan struct {
	where map[*policy.Record]query.Filter
	ids   []string
	cost  int
	// exact says that the one search is the whole test.
	exact bool
}

// What a search is expected to cost.
const (
	costIndexed     = 1
	costScan        = 1 << 10
	costEverything  = 1 << 22
	costUnsupported = 1 << 40
)

// A planner plans the search of one entity.
type planner struct {
	*tester
	entity      *policy.Entity
	view        *policy.View
	unsupported map[*policy.Record]bool
	unchanged   map[*policy.Field]bool // what lookThrough found, of the rows that this search can match
}

func (p *planner) plan(clauses []clause) plan {
	best := p.all(clauses)
	only := p.view.Instance
	if len(p.entity.Records) == 1 {
		only = p.entity.Records[0]
	}
	if only == nil || len(best.where) == 0 {
		return best
	}
	where, exact := p.within(only, clauses)
	return plan{where: map[*policy.Record]query.Filter{only: where}, exact: exact && only.Join == nil}
}

// all plans a conjunction: its cheapest part finds the candidates, and each
// source also applies the parts that it alone decides.
func (p *planner) all(clauses []clause) plan {
	best := p.everything()
	for _, c := range clauses {
		if other := p.any(c); other.cost < best.cost {
			best = other
		}
	}
	for from, where := range best.where {
		also, _ := p.within(from, clauses)
		best.where[from] = and(where, also)
	}
	return best
}

func (p *planner) any(c clause) plan {
	if !c.filter.Group() {
		return p.test(c)
	}
	parts := make([]clause, len(c.filter.Conditions))
	for i, condition := range c.filter.Conditions {
		parts[i] = clause{condition, c.view, c.callers}
	}
	if c.filter.Operator != query.Or {
		return p.all(parts)
	}
	union := plan{where: map[*policy.Record]query.Filter{}}
	for _, part := range parts {
		one := p.any(part)
		union.ids, union.cost = append(union.ids, one.ids...), union.cost+one.cost
		for from, where := range one.where {
			union.where[from] = query.Filter{Operator: query.Or, Conditions: append(union.where[from].Conditions, where)}
		}
	}
	return union
}

func (p *planner) test(c clause) plan {
	l, test := leafOf(p.entity, &c.filter), c.filter
	switch {
	case !test.Plain() || !c.view.Has(l):
		return p.everything()
	case test.Operator == query.Among && len(test.IDs) == 0:
		return plan{}
	case l == p.entity.Key && test.Operator == query.Among:
		return plan{ids: slices.Collect(maps.Keys(test.IDs)), cost: costIndexed + 1}
	case l == p.entity.Key && test.Operator == query.Is:
		return plan{ids: []string{test.Value.Reveal()}}
	case l == p.entity.Key, test.Operator == query.IsNull: // null also means having no row at all
		return p.everything()
	}
	result := plan{where: map[*policy.Record]query.Filter{}}
	for _, from := range c.view.Choices[l.Attribute.Index].Records {
		if f := l.In(from); f != nil {
			cost := costScan
			if test.Operator == query.Eq || test.Operator == query.Is || test.Operator == query.Among {
				cost = costIndexed
			}
			result.where[from], _ = p.translate(c, f)
			if result.where[from].Operator == query.IsNotNull {
				cost = costScan
			}
			result.cost += p.costOf(from, cost)
		}
	}
	return result
}

// everything lists the ids in each source that has the entity's own key.
func (p *planner) everything() plan {
	result := plan{where: map[*policy.Record]query.Filter{}}
	for _, from := range p.entity.Records {
		if from.Join != nil {
			from = from.Join.Via
		}
		if _, listed := result.where[from]; !listed {
			result.where[from], result.cost = query.Filter{}, result.cost+p.costOf(from, costEverything)
		}
	}
	return result
}

func (p *planner) costOf(from *policy.Record, cost int) int {
	if p.unsupported[from] {
		return costUnsupported
	}
	return cost
}

// within returns what one record's rows must meet for all clauses to hold, and
// whether that is also enough.
func (p *planner) within(from *policy.Record, clauses []clause) (where query.Filter, exact bool) {
	// Under other rules than precedence, the values may come from different rows.
	if from.Index < 0 || slices.ContainsFunc(p.view.Choices, func(c *policy.Choice) bool { return c != nil && c.Rule != policy.Precedence }) {
		if len(p.entity.Records) > 1 || len(clauses) != 1 || clauses[0].filter.Group() {
			return query.Filter{}, false
		}
	}
	exact = true
	for _, c := range clauses {
		part, whole := p.local(from, c)
		where, exact = and(where, part), exact && whole
	}
	return where, exact
}

func (p *planner) local(from *policy.Record, c clause) (where query.Filter, exact bool) {
	filter, view := c.filter, c.view
	if filter.Group() {
		where, exact = query.Filter{Operator: filter.Operator}, true
		for _, condition := range filter.Conditions {
			part, whole := p.local(from, clause{condition, view, c.callers})
			where.Conditions, exact = append(where.Conditions, part), exact && whole
		}
		return where, exact
	}
	l := leafOf(p.entity, &filter)
	if !filter.Plain() || !view.Has(l) || filter.Operator == query.IsNot {
		return query.Filter{}, false
	}
	if l == p.entity.Key {
		if from.Join != nil || len(from.Key) != 1 {
			return query.Filter{}, false
		}
		filter.Field = from.Key[0].Column()
		return filter, true
	}
	if holders := view.Choices[l.Attribute.Index].Records; len(holders) != 1 || holders[0] != from || l.In(from) == nil {
		return query.Filter{}, false
	}
	return p.translate(c, l.In(from))
}

// translate restates a test for the source of a field, weakening it where it must.
func (p *planner) translate(c clause, f *policy.Field) (where query.Filter, exact bool) {
	test, agreement := c.filter, agreesEntirely
	if c.callers && !p.unchanged[f] {
		agreement = p.agreement(test, f)
	}
	test.Field = f.Path.Column()
	switch {
	case test.Field == "":
		return query.Filter{}, false
	case !test.Operator.TakesValue():
		return test, true
	case test.Operator == query.SameToken:
		test.Operator, test.Value = query.Resembles, record.StringValue(traces(test.Value.Reveal(), f.Namespace))
		return test, false
	case f.Local != nil && test.Operator == query.Is:
		keys, ok := p.heldAs(f, []string{test.Value.Reveal()})
		if unmapped, is := strings.CutPrefix(test.Value.Reveal(), f.Local.Source+":"); is {
			keys = append(keys, unmapped)
		}
		where = query.Filter{Operator: query.Or}
		for _, key := range keys {
			where.Conditions = append(where.Conditions, query.Filter{Operator: query.Is, Field: test.Field, Value: record.StringValue(key)})
		}
		p.Facts.Undecided = p.Facts.Undecided || !ok
		return where, false
	case f.Local != nil, f.Layout != "", agreement == agreesNot, test.Operator == query.IsNot, test.Operator == query.OtherToken:
		return query.Filter{Operator: query.IsNotNull, Field: test.Field}, false
	}
	return test, agreement == agreesEntirely
}

// traces returns what every spelling of a normal form contains, as the operand
// of query.Resembles.
func traces(key string, namespace normalise.Namespace) string {
	switch namespace {
	case normalise.Phone:
		number, ok := normalise.ParsePhone(key, normalise.Form{Namespace: namespace})
		if !ok {
			return ""
		}
		const subscriber = 6 // digits that no prefix or country code can be part of
		return strings.Join(strings.Split(number.National[max(0, len(number.National)-subscriber):], ""), " ")
	case normalise.Email:
		mailbox, _, _ := strings.Cut(key, "@")
		return strings.Join(words(mailbox), " ")
	}
	return ""
}

// words returns the runs of ASCII letters and digits in folded text.
func words(folded string) []string {
	return strings.FieldsFunc(folded, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func always(f query.Filter) bool {
	return f.Group() && f.Operator != query.Or && len(f.Conditions) == 0
}

func and(a, b query.Filter) query.Filter {
	switch {
	case always(a):
		return b
	case always(b):
		return a
	}
	return query.Filter{Operator: query.And, Conditions: []query.Filter{a, b}}
}
