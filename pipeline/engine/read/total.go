package read

import (
	"cmp"
	"errors"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
	"scrim/pipeline/privacy/pseudonym"
)

// A totaller works out one total. Every value that it groups by or measures is as the caller
// would be shown it, so a total tells nothing that paging would not.
type totaller struct {
	*tester
	asked    *engine.Total
	request  total.Request // with only what a Tally needs, until push adds the rest
	groups   []*policy.Reach
	measures []measure
	// figures says for each group and measure how to release a value that is not its own released form.
	figures map[figureKey]golden.Figure
}

type figureKey struct {
	leaf     *policy.Leaf
	released string
}

// A measure is an engine.Measure that has an Op.
type measure struct {
	filter  *query.Filter
	reaches []*policy.Reach
	grain   []policy.Step // to the record that it takes once
}

// Total puts a page of groups, with their measures, in the reply.
func (r *Session) Total(asked *engine.Total) error {
	t := &totaller{tester: &r.tester, asked: asked}
	if err := t.plan(); err != nil || r.Facts.Incomparable {
		return err
	}
	if may, err := r.mayGuess(); !may {
		return err
	}
	entities := t.entities()
	for _, e := range entities {
		r.list(e, e.Views[0])
	}
	answer, err := t.push()
	if errors.Is(err, total.ErrCannot) {
		answer, err = t.stream()
	}
	// A total that lacks a source's rows or values would still look like one.
	r.Facts.Undecided, r.Facts.Incomparable = r.Facts.Undecided || r.anyDown(), r.Facts.Incomparable || err != nil
	if r.stopped() || r.Facts.Incomparable || r.Facts.Unsupported {
		return nil
	}
	r.Facts.Totalled = answer.Matched
	t.release(answer.Rows)
	if len(r.Set.Figures) == 0 {
		return nil
	}
	for _, e := range entities {
		r.Set.Totalled = append(r.Set.Totalled, e.Index)
	}
	return nil
}

func (t *totaller) plan() error {
	for _, g := range t.asked.Groups {
		reach := t.Entity.Reach(g.Path)
		grouping := total.Grouping{Subject: reach.Subject() != nil}
		if g.By.Held() {
			grouping.Bucket, _ = total.ParseBucket(g.By) // as authorize did
		}
		t.groups, t.request.By = append(t.groups, reach), append(t.request.By, grouping)
	}
	err := t.resolve(t.Entity, &t.asked.Search.Filter)
	for i := range t.asked.Measures {
		asked := &t.asked.Measures[i]
		if asked.Op == "" {
			continue
		}
		m, request := measure{filter: &asked.Filter}, total.Measure{Op: asked.Op}
		if asked.Of != "" {
			o := t.operand(t.Entity, asked.Of)
			m.grain, _ = policy.Grain(o.Reaches)
			m.reaches, request.Of, request.Subject = o.Reaches, o.Expression, o.Reaches[0].Subject() != nil
		}
		t.measures, t.request.Measures = append(t.measures, m), append(t.request.Measures, request)
		err = cmp.Or(err, t.resolve(t.Entity, m.filter))
	}
	return err
}

// reaches returns every path that is grouped by or measured.
func (t *totaller) reaches() []*policy.Reach {
	all := slices.Clone(t.groups)
	for _, m := range t.measures {
		all = append(all, m.reaches...)
	}
	return all
}

// entities returns those whose values the total is made of, the call's own first.
func (t *totaller) entities() []*policy.Entity {
	entities := []*policy.Entity{t.Entity}
	for _, reach := range t.reaches() {
		if !slices.Contains(entities, reach.Entity) {
			entities = append(entities, reach.Entity)
		}
	}
	return entities
}

// A line is one group: its values as the caller will see them, and as the tally gave them.
type line struct{ shown, raw, rank []record.Value }

// release applies having, the sort and the page to the groups.
func (t *totaller) release(rows [][]record.Value) {
	columns, search := t.asked.Columns(), t.asked.Search
	value := t.columnReader(columns)
	lines := make([]line, 0, len(rows))
	for _, row := range rows {
		l := t.line(row, value)
		if !t.asked.Having.Matches(func(test *query.Filter) bool { return columnsHold(test, l.shown, value) }) {
			continue
		}
		for _, by := range search.Sort {
			l.rank = append(l.rank, value(by.Field, l.shown))
		}
		lines = append(lines, l)
	}
	buckets := make([]total.Bucket, len(search.Sort))
	for i, by := range search.Sort {
		if at := slices.Index(columns[:len(t.groups)], by.Field); at >= 0 {
			buckets[i] = t.request.By[at].Bucket
		}
	}
	slices.SortFunc(lines, func(a, b line) (order int) {
		for i := 0; order == 0 && i < len(buckets); i++ {
			order = buckets[i].Order(a.rank[i], b.rank[i], search.Sort[i].Descending)
		}
		for i := 0; order == 0 && i < len(t.groups); i++ {
			order = t.request.By[i].Bucket.Order(a.shown[i], b.shown[i], false)
		}
		return order
	})
	search.Paging.Counted(&t.Set, len(lines))
	t.Set.Counted = true
	for _, l := range lines[min(search.Paging.Offset, len(lines)):min(search.Paging.End(), len(lines))] {
		t.Set.Figures = append(t.Set.Figures, t.figuresOf(l))
	}
}

// A columnReader gives the value of a column, or of arithmetic on columns, in a row.
type columnReader func(text string, row []record.Value) record.Value

func (t *totaller) columnReader(columns []string) columnReader {
	parsed := map[string]*total.Expression{}
	var values []record.Value
	return func(text string, row []record.Value) record.Value {
		if parsed[text] == nil {
			parsed[text], _ = engine.ParseColumns(text, columns[:len(row)]) // as authorize did
		}
		values = values[:0]
		for _, name := range parsed[text].Paths {
			values = append(values, row[slices.Index(columns, name)])
		}
		v, err := parsed[text].Eval(values)
		t.Facts.Incomparable = t.Facts.Incomparable || err != nil
		return v
	}
}

func columnsHold(test *query.Filter, row []record.Value, value columnReader) bool {
	against := query.Filter{Operator: test.Operator, Value: test.Value}
	if test.Other != "" {
		against.Value = value(test.Other, row)
	}
	return (test.Other == "" || against.Value.Held()) && against.Holds(value(test.Field, row))
}

// line gives subjects their pseudonyms, and works out the measures that are of other columns.
func (t *totaller) line(row []record.Value, value columnReader) line {
	l := line{raw: row, shown: append(make([]record.Value, 0, len(t.groups)+len(t.asked.Measures)), row[:len(t.groups)]...)}
	for i, reach := range t.groups {
		if target := reach.Subject(); target != nil && row[i].Held() {
			l.shown[i] = record.StringValue(t.public.Minter.Identity(pseudonym.Person{Entity: target.Name, ID: row[i].Reveal()}).ID())
		}
	}
	measured := row[len(t.groups):]
	for _, m := range t.asked.Measures {
		if m.Op == "" {
			l.shown = append(l.shown, value(m.Of, l.shown))
		} else {
			l.shown, measured = append(l.shown, measured[0]), measured[1:]
		}
	}
	return l
}

func (t *totaller) figuresOf(l line) []golden.Figure {
	figures := make([]golden.Figure, len(l.shown))
	for i, reach := range t.groups {
		switch target := reach.Subject(); {
		case target != nil && l.raw[i].Held():
			figures[i].Person = pseudonym.Person{Entity: target.Name, ID: l.raw[i].Reveal()}
		case t.asked.Groups[i].By.Held():
			figures[i].Value = l.raw[i]
		default:
			figures[i] = t.figure(reach, l.raw[i])
		}
	}
	measures := t.measures
	for i, asked := range t.asked.Measures {
		at := len(t.groups) + i
		figures[at].Value = l.shown[at]
		if asked.Op == "" {
			continue
		}
		if (asked.Op == total.Min || asked.Op == total.Max) && t.operand(t.Entity, asked.Of).IsPath() {
			figures[at] = t.figure(measures[0].reaches[0], l.shown[at])
		}
		measures = measures[1:]
	}
	return figures
}

// figure returns what gives a released value of a field.
func (t *totaller) figure(reach *policy.Reach, released record.Value) golden.Figure {
	if !released.Held() {
		return golden.Figure{Value: released}
	}
	if f, ok := t.figures[figureKey{reach.Leaf, released.Reveal()}]; ok {
		return f
	}
	grant := t.Access.Grant(reach.Entity)
	i := slices.IndexFunc(reach.Leaf.Fields, func(f *policy.Field) bool { return grant.Action(f) == policy.Pass })
	return golden.Figure{Entity: reach.Entity.Index, Field: reach.Leaf.Fields[max(i, 0)].Index + 1, Value: released}
}

// mentions is a golden.Minter that notes what it has made.
type mentions struct {
	minter  *pseudonym.Minter
	entries []pseudonym.Entry
}

func (m *mentions) Identity(p pseudonym.Person) pseudonym.Identity {
	identity := m.minter.Identity(p)
	m.entries = append(m.entries, identity.Entry(p))
	return identity
}

func (m *mentions) Token(scope, value string) string {
	token := m.minter.Token(scope, value)
	m.entries = append(m.entries, pseudonym.Entry{Handle: token, Kind: pseudonym.KindToken, Scope: scope, Value: value})
	return token
}

// noted is values for a value that may go into the reply. It remembers how each that was changed came about.
func (t *totaller) noted(dst []record.Value, s *Subject, reach *policy.Reach) []record.Value {
	if s == nil || reach.Subject() != nil {
		return t.values(dst, s, reach, t.View)
	}
	var one [1]golden.Cell
	for _, c := range s.Cells(one[:0], reach.Entity, reach.View(t.View), reach.Leaf) {
		v := t.shown(c, t.public.Minter)
		dst = append(dst, v)
		if v.Reveal() == c.Value.Reveal() {
			continue
		}
		if _, known := t.figures[figureKey{reach.Leaf, v.Reveal()}]; !known {
			t.note(c, v)
		}
	}
	return dst
}

func (t *totaller) note(c golden.Cell, released record.Value) {
	f := golden.Figure{Entity: c.Subject.Entity, Field: c.Field.Index + 1, Value: c.Value.Clone()}
	switch t.Access.GrantAt(f.Entity).Action(c.Field) {
	case policy.Pass:
		made := &mentions{minter: t.public.Minter}
		f.Value, f.Mentions = t.shown(c, made), made.entries
	case policy.Pseudonymise:
		f.Person = c.Person()
	}
	t.figures = with(t.figures, figureKey{c.Field.Leaf, released.Reveal()}, f)
	const bytesEach = 200
	t.keep(bytesEach + 2*len(c.Value.Reveal()))
}
