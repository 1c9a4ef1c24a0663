package read

import (
	"cmp"
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A counter totals subjects as they are read. Like an SQL join, it binds each chain of relations
// that lead to many to one record at a time, so groups and measures that share one speak of the same record.
type counter struct {
	*totaller
	tally *total.Tally
	err   error

	root   *Subject
	bound  []binding
	labels []record.Value
	values []record.Value
	// taken has the records that a measure has taken for a group: of this root, or of all
	// if another root can lead to the same record.
	takenHere, takenEver map[taking]struct{}
	repeats              bool // a root can come to one group twice
}

// A binding says which subject a path is at, for now. It is nil if the path leads nowhere.
type binding struct {
	steps   []policy.Step
	subject *Subject
}

type taking struct {
	group   *total.Group
	measure int
	id      string
}

// stream reads every subject that passes the filter, with all that the total needs of its relations.
func (t *totaller) stream() (total.Answer, error) {
	c := &counter{
		totaller: t, tally: total.NewTally(t.request), labels: make([]record.Value, len(t.groups)),
		takenHere: map[taking]struct{}{}, takenEver: map[taking]struct{}{}, repeats: slices.ContainsFunc(t.groups, (*policy.Reach).Many),
	}
	f, reaches, held := t.newFinder(t.Entity, t.View, &t.asked.Search.Filter), t.reaches(), 0
	f.each(func(matches []*Subject) bool {
		for _, reach := range reaches {
			t.countSurplus(t.follow(matches, reach.Steps, t.View), len(reach.Steps) > 0)
		}
		for _, m := range t.measures {
			t.prepare(t.Entity, t.View, matches, m.filter, nil)
		}
		for _, c.root = range matches {
			clear(c.takenHere)
			c.group(0)
		}
		const bytesEach = 64
		now := c.tally.Size() + bytesEach*len(c.takenEver)
		t.keep(now - held)
		held = now
		return c.err == nil
	})
	t.Set.Surplus += f.surplus
	if c.err != nil || t.stopped() {
		return total.Answer{}, c.err
	}
	return total.Answer{Rows: c.tally.Rows(), Matched: f.matches}, nil
}

// countSurplus notes the rows that share a key among related subjects, once for each subject.
func (t *totaller) countSurplus(subjects []*Subject, areRelated bool) {
	for _, s := range subjects {
		if areRelated && !s.counted {
			t.Set.Surplus, s.counted = t.Set.Surplus+s.Surplus(), true
		}
	}
}

// from returns the subject from which a path goes on, by the longest binding that it begins with, and the steps left.
func (c *counter) from(steps []policy.Step) (s *Subject, view *policy.View, left []policy.Step) {
	s, view, left = c.root, c.View, steps
	for _, b := range c.bound {
		if len(steps)-len(b.steps) < len(left) && policy.Shared(b.steps, steps) == len(b.steps) {
			s, view, left = b.subject, nil, steps[len(b.steps):]
		}
	}
	return s, view, left
}

// at returns the subject at the end of a path, all of whose steps to many are bound.
func (c *counter) at(reach *policy.Reach) *Subject {
	s, view, left := c.from(reach.Steps)
	if s == nil {
		return nil
	}
	return s.end(left, view)
}

// bind calls visit once for each way to bind some steps. Where they lead nowhere, it does so once with nil.
func (c *counter) bind(steps []policy.Step, visit func()) {
	s, view, left := c.from(steps)
	if len(left) == 0 || s == nil {
		visit()
		return
	}
	to := s.next(left[0], view)
	if len(to) == 0 {
		to = nowhere
	}
	for _, other := range to {
		c.bound = append(c.bound, binding{steps[:len(steps)-len(left)+1], other})
		c.bind(steps, visit)
		c.bound = c.bound[:len(c.bound)-1]
	}
}

var nowhere = []*Subject{nil}

// group finds the root's values for the groupings from the i-th on, and measures it in each group that they make.
func (c *counter) group(i int) {
	if i == len(c.groups) {
		g, err := c.tally.Group(c.labels)
		c.err = cmp.Or(c.err, err, c.Ctx.Err())
		for m := 0; m < len(c.measures) && c.err == nil; m++ {
			c.bind(c.measures[m].grain, func() { c.measure(g, m) })
		}
		return
	}
	c.bind(c.groups[i].Spread(), func() {
		var one [1]record.Value
		labels := c.noted(one[:0], c.at(c.groups[i]), c.groups[i])
		if len(labels) == 0 {
			labels = append(labels, record.NullValue())
		}
		for _, c.labels[i] = range labels {
			if c.err == nil {
				c.group(i + 1)
			}
		}
	})
}

// measure gives the record that is bound to a measure of a group, unless it has taken that one.
func (c *counter) measure(g *total.Group, i int) {
	m := &c.measures[i]
	s, _, _ := c.from(m.grain)
	if s == nil || !m.filter.Matches(c.holdsHere) || c.taken(taking{g, i, s.ID.Reveal()}, m.grain) {
		return
	}
	if len(m.reaches) == 1 { // which may be an array
		c.values = c.valuesOf(c.values[:0], i, m.reaches[0])
		for j := range c.values {
			c.err = cmp.Or(c.err, g.Add(i, c.values[j:j+1], 1))
		}
		return
	}
	c.values = c.values[:0]
	for _, reach := range m.reaches {
		c.values = append(c.values, c.first(c.at(reach), reach, c.View))
	}
	c.err = cmp.Or(c.err, g.Add(i, c.values, 1))
}

func (c *counter) valuesOf(dst []record.Value, measure int, reach *policy.Reach) []record.Value {
	if op := c.request.Measures[measure].Op; op == total.Min || op == total.Max {
		return c.noted(dst, c.at(reach), reach)
	}
	return c.tester.values(dst, c.at(reach), reach, c.View)
}

func (c *counter) taken(t taking, grain []policy.Step) bool {
	if len(grain) == 0 && !c.repeats {
		return false
	}
	taken := c.takenHere
	if slices.ContainsFunc(grain, func(step policy.Step) bool { return !step.Backward }) {
		taken, t.id = c.takenEver, strings.Clone(t.id)
	}
	before := len(taken)
	taken[t] = struct{}{}
	return len(taken) == before
}

// holdsHere tests a condition of a measure's filter. A path through a bound record is of that record.
func (c *counter) holdsHere(test *query.Filter) bool {
	if !test.Relational() {
		return c.passes(c.root, c.Entity, c.View, test)
	}
	steps := c.stepsOf(c.Entity, test)
	s, view, left := c.from(steps)
	switch {
	case len(left) == 0 && !test.OnPath: // ANY or NONE of that very relation asks about all its records
		return c.relates(c.root, c.View, test, steps)
	case s == nil:
		return test.Operator == query.None
	}
	return c.relates(s, view, test, left)
}
