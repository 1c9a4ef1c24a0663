package read

import (
	"errors"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// freeBytes is how large a source's answer may be before the call must have its turn at the shared memory.
const freeBytes = 16 << 20

// A pusher restates a total for one source. That works when each entity has one record, and
// the source holds just what the caller would be shown; otherwise cannot is set.
type pusher struct {
	*tester
	cannot bool
	// doubted has the PUBLIC fields that must turn out to be released as they are.
	doubted []*policy.Field
}

// A join is the links of one table, so that each is made once.
type join map[linkKey]*total.Link

type linkKey struct {
	from *total.Link
	step policy.Step
}

// push has the source work out the total. It returns total.ErrCannot if the subjects must be read instead.
func (t *totaller) push() (total.Answer, error) {
	p := &pusher{tester: t.tester}
	request, from := t.restate(p), p.record(t.Entity)
	if p.cannot || len(t.guesses) > 0 || t.View != t.Entity.Views[0] && t.View.Instance == nil ||
		slices.ContainsFunc(p.doubted, func(f *policy.Field) bool { return !t.neverChanged(f) }) {
		return total.Answer{}, total.ErrCannot
	}
	request.MaxBytes = freeBytes
	answer, err := t.askTotal(from, request)
	if errors.Is(err, total.ErrTooLarge) {
		request.MaxBytes = allowance.PerCall / 2
		t.keep(request.MaxBytes)
		answer, err = t.askTotal(from, request)
	}
	t.Facts.TooLarge = t.Facts.TooLarge || errors.Is(err, total.ErrTooLarge)
	switch {
	case t.stopped() || t.anyDown():
		return total.Answer{}, nil
	case err != nil || !t.labelsAreReleased(answer.Rows):
		return total.Answer{}, total.ErrCannot
	}
	return answer, nil
}

// askTotal gives the source as long as the call has. An error of package total is no failure of the source.
func (r *tester) askTotal(from *policy.Record, request total.Request) (answer total.Answer, err error) {
	err = total.ErrCannot // unless it is asked
	r.ask(from, func(table query.Table) (int, error) {
		answer, err = total.Ask(query.Patient(r.Ctx), table, request)
		for _, own := range []error{total.ErrCannot, total.ErrTooLarge, total.ErrNotNumber, total.ErrNotTime, total.ErrNotScalar} {
			if errors.Is(err, own) {
				return 0, nil
			}
		}
		return answer.Matched, err
	})
	return answer, err
}

func (t *totaller) restate(p *pusher) total.Request {
	links := join{}
	request := total.Request{By: slices.Clone(t.request.By), Measures: slices.Clone(t.request.Measures)}
	request.Where = total.Condition{Conditions: []total.Condition{
		p.visible(links, t.Entity), p.condition(links, t.Entity, &t.asked.Search.Filter, true),
	}}
	for i, reach := range t.groups {
		p.require(!reach.Many())
		var f *policy.Field
		request.By[i].Column, f = p.shown(links, reach)
		if request.By[i].Bucket.Width.Held() { // what is no time is refused either way, and labels are checked afterwards
			p.doubt(f)
		}
	}
	// The join has a row for each record at the end of the longest chain that leads to many.
	var finest []policy.Step
	for _, m := range t.measures {
		if len(m.grain) > len(finest) {
			finest = m.grain
		}
	}
	p.require(!slices.ContainsFunc(finest, func(step policy.Step) bool { return !step.Backward }))
	for i, m := range t.measures {
		p.measure(links, &request.Measures[i], m, finest)
	}
	return request
}

func (p *pusher) measure(links join, request *total.Measure, m measure, finest []policy.Step) {
	if request.Of == nil && len(finest) > 0 {
		m.reaches = []*policy.Reach{{Entity: p.Entity, Leaf: p.Entity.Key}}
		request.Op, request.Of, request.Subject = total.CountDistinct, total.Path("id"), true
	}
	takesRepeats := request.Op == total.CountDistinct || request.Op == total.Min || request.Op == total.Max
	p.require(policy.Shared(m.grain, finest) == len(m.grain) && (takesRepeats || len(m.grain) == len(finest)))
	m.filter.Leaves(func(test *query.Filter) { p.require(len(finest) == 0 || !test.Relational()) })
	request.Where = p.condition(links, p.Entity, m.filter, true)
	for _, reach := range m.reaches {
		column, f := p.shown(links, reach)
		request.Columns = append(request.Columns, column)
		if request.Op != total.Count || !request.Of.IsPath() {
			p.doubt(f)
		}
	}
}

func (p *pusher) require(ok bool) { p.cannot = p.cannot || !ok }

func (p *pusher) doubt(f *policy.Field) {
	if f != nil && f.Class == policy.Public && !slices.Contains(p.doubted, f) {
		p.doubted = append(p.doubted, f)
	}
}

// record returns an entity's one record.
func (p *pusher) record(e *policy.Entity) *policy.Record {
	p.require(len(e.Records) == 1 && len(p.from.Overrides.Overrides(e.Name)) == 0)
	return e.Records[0]
}

// field returns the source's name for a field or the key, and the field unless it is the key.
func (p *pusher) field(e *policy.Entity, l *policy.Leaf) (string, *policy.Field) {
	from := p.record(e)
	if l == e.Key {
		p.require(len(from.Key) == 1)
		return from.Key[0].Column(), nil
	}
	f := l.Fields[0]
	p.require(f.Path.Column() != "" && f.Layout == "" && f.Local == nil)
	return f.Path.Column(), f
}

// shown returns the column at the end of a path, which must hold ids or values that are released as they are.
func (p *pusher) shown(links join, reach *policy.Reach) (total.Column, *policy.Field) {
	p.require(reach.Subject() != nil || p.Access.Grant(reach.Entity).Measures(reach.Leaf))
	name, f := p.field(reach.Entity, reach.Leaf)
	column := total.Column{Field: name}
	var last *total.Link
	for _, step := range reach.Steps {
		key := linkKey{last, step}
		if links[key] == nil {
			links[key] = p.link(step)
			links[key].Where = p.visible(join{}, step.To)
		}
		last = links[key]
		column.Via = append(column.Via, last)
	}
	return column, f
}

func (p *pusher) link(step policy.Step) *total.Link {
	here, there := step.Leaf, step.To.Key
	if step.Backward {
		here, there = step.From.Key, step.Leaf
	}
	link := &total.Link{To: p.from.Tables[p.record(step.To)], Many: step.Backward}
	link.From, _ = p.field(step.From, here)
	link.On, _ = p.field(step.To, there)
	return link
}

// visible returns the caller's row rules for an entity.
func (p *pusher) visible(links join, e *policy.Entity) (some total.Condition) {
	for _, rules := range p.Access.Grant(e).Rows {
		some.Operator, some.Conditions = query.Or, append(some.Conditions, p.rules(links, e, rules))
	}
	return some
}

func (p *pusher) rules(links join, e *policy.Entity, rules []policy.RowRule) (all total.Condition) {
	for _, rule := range rules {
		all.Conditions = append(all.Conditions, p.condition(links, e, new(rule.Filter(&p.Caller)), false))
		if target := rule.Leaf.Target(); len(rule.Parent) > 0 {
			parent := total.Condition{Operator: query.Some, Link: p.link(policy.Step{From: e, To: target, Leaf: rule.Leaf})}
			parent.Conditions = []total.Condition{p.rules(join{}, target, rule.Parent)}
			all.Conditions = append(all.Conditions, parent)
		}
	}
	return all
}

// condition restates a filter: the caller's, which is of released values, or a row rule.
func (p *pusher) condition(links join, e *policy.Entity, filter *query.Filter, callers bool) total.Condition {
	c := total.Condition{Operator: filter.Operator, Value: filter.Value}
	switch {
	case filter.Group():
		for i := range filter.Conditions {
			c.Conditions = append(c.Conditions, p.condition(links, e, &filter.Conditions[i], callers))
		}
	case filter.Relational():
		c = p.exists(p.stepsOf(e, filter), &filter.Conditions[0])
		c.Operator = filter.Operator
	case filter.Computed:
		p.require(filter.Other != "")
		if !p.cannot {
			c.Column, c.Other = p.compared(links, e, filter.Field, filter.Other), new(p.compared(links, e, filter.Other, filter.Field))
		}
	default:
		var f *policy.Field
		c.Column.Field, f = p.field(e, leafOf(e, filter))
		p.require(filter.Operator == query.Is || slices.Contains(query.Tests, filter.Operator))
		if callers && f != nil && p.agreement(*filter, f) != agreesEntirely {
			p.doubt(f)
		}
	}
	return c
}

// compared returns one of two columns that are tested against each other.
func (p *pusher) compared(links join, e *policy.Entity, text, other string) total.Column {
	o := p.operand(e, text)
	p.require(o.IsPath() && o.Reaches[0].Subject() == p.operand(e, other).Reaches[0].Subject())
	column, f := p.shown(links, o.Reaches[0])
	p.doubt(f)
	return column
}

func (p *pusher) exists(steps []policy.Step, filter *query.Filter) total.Condition {
	links, target := join{}, steps[0].To
	c := total.Condition{Operator: query.Some, Link: p.link(steps[0]), Conditions: []total.Condition{p.visible(links, target)}}
	if len(steps) > 1 {
		c.Conditions = append(c.Conditions, p.exists(steps[1:], filter))
	} else {
		c.Conditions = append(c.Conditions, p.condition(links, target, filter, true))
	}
	return c
}

// labelsAreReleased reports whether the values that a source grouped by are those that the caller would be shown.
func (t *totaller) labelsAreReleased(rows [][]record.Value) bool {
	for i, reach := range t.groups {
		if reach.Subject() != nil || t.asked.Groups[i].By.Held() || reach.Leaf.Fields[0].Class != policy.Public {
			continue
		}
		var suspects []record.Value
		for _, row := range rows {
			if !t.public.Fixed(reach.Entity, row[i]) {
				suspects = append(suspects, row[i])
			}
		}
		if !t.noneChanged(reach.Leaf.Fields[0], suspects) {
			return false
		}
	}
	return true
}

// neverChanged reports whether a PUBLIC field is released as it is on every subject that the caller may see.
func (r *tester) neverChanged(f *policy.Field) bool {
	var suspects []record.Value
	listed := r.inspect(f, query.Filter{}, func(v record.Value) bool {
		if !r.public.Fixed(f.Record.Entity, v) {
			suspects = append(suspects, v.Clone())
		}
		return true
	})
	return listed && r.noneChanged(f, suspects)
}

// noneChanged reads the subjects on which a field has one of some values, and reports whether all are released as they are.
func (r *tester) noneChanged(f *policy.Field, suspects []record.Value) bool {
	if len(suspects) == 0 {
		return true
	}
	const mostListed = 200
	e, where := f.Record.Entity, query.Filter{Operator: query.Or}
	for _, v := range suspects {
		where.Conditions = append(where.Conditions, query.Filter{Operator: query.Eq, Field: f.Leaf.Name, Value: v})
	}
	finder := r.newFinder(e, e.Views[0], new(query.Filter))
	if len(suspects) <= mostListed {
		finder.also = where
	}
	return finder.each(func(subjects []*Subject) bool {
		return !slices.ContainsFunc(subjects, func(s *Subject) bool {
			cells := s.Cells(nil, e, e.Views[0], f.Leaf)
			return len(cells) > 0 && !r.public.Released(cells[0]).Equal(cells[0].Value)
		})
	})
}

// countedBySource has a source count the matches of a search that wants nothing else, and reports whether it did.
// It is for filters on relations: a search can count others by itself.
func (r *tester) countedBySource(f *finder) bool {
	plain := true
	f.narrow.Leaves(func(test *query.Filter) { plain = plain && test.Plain() })
	if plain || !f.literal || f.paging.Limit > 0 {
		return false
	}
	t := &totaller{tester: r, asked: &engine.Total{Search: engine.Search{Filter: *f.narrow}}, measures: []measure{{filter: new(query.Filter)}}}
	t.request.Measures = []total.Measure{{Op: total.Count}}
	answer, err := t.push()
	f.matches, r.Facts.Undecided = answer.Matched, r.Facts.Undecided || r.anyDown()
	return err == nil
}
