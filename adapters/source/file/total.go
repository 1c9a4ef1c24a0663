package file

import (
	"cmp"
	"context"
	"math"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// Total implements total.Table. A link can lead to any file, since all are in memory.
func (t *table) Total(ctx context.Context, r total.Request) (total.Answer, error) {
	run := &totalRun{ctx: ctx, snapshots: map[*table]*snapshot{}}
	root, tally := run.scope(t), total.NewTally(r)
	where, add := root.test(r.Where), root.adder(r, tally)
	matched, found := 0, false
	visit := func() bool {
		if where() {
			found = true
			if err := add(); err != nil {
				run.fail(driver.Localf("%w", err))
			}
		}
		return false
	}
	for _, root.row = range root.byKey {
		if run.stopped() {
			break
		}
		found = false
		if root.some(root.joins, visit); found {
			matched++
		}
	}
	if run.err != nil {
		return total.Answer{}, run.err
	}
	return total.Answer{Rows: tally.Rows(), Matched: matched}, nil
}

// A totalRun is one total. It keeps its first error, and stops there.
type totalRun struct {
	ctx       context.Context
	snapshots map[*table]*snapshot // so that each file is read in one version
	steps     int
	err       error
}

func (r *totalRun) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *totalRun) stopped() bool {
	if r.steps++; r.steps%4096 == 0 {
		r.fail(r.ctx.Err())
	}
	return r.err != nil
}

// noRow is the row of a link that found none.
const noRow = math.MaxUint32

// A scope is a table, with the row of it that is in hand and the links that are joined to it.
// Conditions and columns become functions that read the rows in hand.
type scope struct {
	*totalRun
	*snapshot
	row   uint32
	joins []*join // each after the one that it starts from
}

// scope starts at a table, which is nil if it is no file's.
func (r *totalRun) scope(t *table) *scope {
	if t != nil && r.snapshots[t] == nil && r.err == nil {
		r.snapshots[t], r.err = t.snapshot(r.ctx)
	}
	s := r.snapshots[t]
	if s == nil || !s.unique {
		r.fail(driver.ErrCannot)
		s = &snapshot{contents: new(contents)}
	}
	return &scope{totalRun: r, snapshot: s}
}

// read returns a reader of a field of the row in hand.
func (s *scope) read(name string) func() record.Value {
	field := s.field(name)
	return func() record.Value {
		if s.row == noRow {
			return record.Value{}
		}
		v := field(s.row)
		if v.Held() && !v.Scalar() {
			s.fail(driver.ErrCannot)
		}
		return v
	}
}

// column returns a reader of a column. For values that are to be ordered, it refuses a column that a search could not sort.
func (s *scope) column(c total.Column, ordered bool) func() record.Value {
	at := s.follow(c.Via)
	if ordered {
		s.fail(at.checkOrderable(query.Search{Sort: []query.Sort{{Field: c.Field}}}))
	}
	return at.read(c.Field)
}

// readers reads several columns into one slice, which it reuses.
func readers(columns []func() record.Value) func() []record.Value {
	values := make([]record.Value, len(columns))
	return func() []record.Value {
		for i, read := range columns {
			values[i] = read()
		}
		return values
	}
}

// adder returns a function that gives the tally the rows in hand.
func (s *scope) adder(r total.Request, tally *total.Tally) func() error {
	var by []func() record.Value
	for _, grouping := range r.By {
		by = append(by, s.column(grouping.Column, grouping.Bucket.Shape() != ""))
	}
	names := readers(by)
	var tests []func() bool
	var values []func() []record.Value
	for _, m := range r.Measures {
		var columns []func() record.Value
		for _, c := range m.Columns {
			columns = append(columns, s.column(c, m.Op != total.Count && m.Op != total.CountDistinct || !m.Of.IsPath()))
		}
		tests, values = append(tests, s.test(m.Where)), append(values, readers(columns))
	}
	return func() error {
		g, err := tally.Group(names())
		for i := 0; i < len(tests) && err == nil; i++ {
			if tests[i]() {
				err = g.Add(i, values[i](), 1)
			}
		}
		return err
	}
}

// A join is a link, ready to be followed from the row in hand.
type join struct {
	link     *total.Link
	to       *scope
	index    *index
	from, on func() record.Value
	where    func() bool
}

func (s *scope) join(link *total.Link) *join {
	target, _ := driver.Target(link).(*table)
	j := &join{link: link, to: s.scope(target), from: s.read(link.From)}
	j.on, j.where = j.to.read(link.On), j.to.test(link.Where)
	if i := slices.Index(j.to.names, link.On); i < 0 || slices.Contains(j.to.columns[i].kinds, record.Object) {
		s.fail(driver.ErrCannot)
	}
	if s.err == nil {
		j.index, s.err = j.to.index(link.On).wait(s.ctx)
	}
	return j
}

// follow joins the links that have not been joined, and returns where they lead.
func (s *scope) follow(via []*total.Link) *scope {
	at := s
	for _, link := range via {
		i := slices.IndexFunc(s.joins, func(j *join) bool { return j.link == link })
		if i < 0 {
			i, s.joins = len(s.joins), append(s.joins, at.join(link))
		}
		at = s.joins[i].to
	}
	return at
}

// some takes in hand each row that the link finds, until visit returns true.
func (j *join) some(visit func() bool) bool {
	from := j.from()
	if !from.Scalar() {
		return false
	}
	for _, position := range j.index.find(from) {
		j.to.row = j.to.byKey[position]
		on := j.on()
		if j.to.stopped() || !on.Scalar() || !on.Equal(from) && record.ID(on) != record.ID(from) {
			continue
		}
		if j.to.some(j.to.joins, j.where) && visit() {
			return true
		}
	}
	return false
}

// some takes in hand each combination of the rows that joins find, as LEFT JOIN does, until visit returns true.
func (s *scope) some(joins []*join, visit func() bool) bool {
	if len(joins) == 0 {
		return visit()
	}
	found := false
	done := joins[0].some(func() bool {
		found = true
		return s.some(joins[1:], visit)
	})
	if found {
		return done
	}
	joins[0].to.row = noRow
	return s.some(joins[1:], visit)
}

func (s *scope) test(c total.Condition) func() bool {
	switch {
	case c.Group():
		return s.group(c)
	case c.Link != nil:
		j := s.follow(c.Column.Via).join(c.Link)
		inner := &scope{totalRun: s.totalRun, snapshot: j.to.snapshot}
		where := inner.group(total.Condition{Conditions: c.Conditions})
		passes := func() bool {
			inner.row = j.to.row
			return inner.some(inner.joins, where)
		}
		return func() bool { return j.some(passes) == (c.Operator == total.Any) }
	case c.Other != nil:
		value, other := s.column(c.Column, true), s.column(*c.Other, true)
		return func() bool { return c.Holds(value(), other()) }
	}
	at, f := s.follow(c.Column.Via), query.Filter{Operator: c.Operator, Field: c.Column.Field, Value: c.Value}
	s.fail(at.checkOrderable(query.Search{Where: f}))
	value := at.read(f.Field)
	return func() bool { return f.Holds(value()) }
}

func (s *scope) group(c total.Condition) func() bool {
	var parts []func() bool
	for _, part := range c.Conditions {
		parts = append(parts, s.test(part))
	}
	decisive := c.Operator == query.Or
	decide := func(parts []func() bool) bool {
		return slices.ContainsFunc(parts, func(part func() bool) bool { return part() == decisive }) == decisive
	}
	if !isList(c) {
		return func() bool { return decide(parts) }
	}
	// Only the operands in a value's own bucket can equal it.
	x, buckets := &index{starts: make([]uint32, 2*len(parts))}, map[int][]func() bool{}
	for i, part := range c.Conditions {
		buckets[x.bucket(part.Value)] = append(buckets[x.bucket(part.Value)], parts[i])
	}
	value := s.column(c.Conditions[0].Column, false)
	return func() bool {
		v := value()
		return v.Scalar() && decide(buckets[x.bucket(v)])
	}
}

// isList reports whether c asks that one column has one of many values, or none of them.
func isList(c total.Condition) bool {
	operators := []query.Operator{query.Ne}
	if c.Operator == query.Or {
		operators = []query.Operator{query.Eq, query.Is}
	}
	return len(c.Conditions) > 3 && !slices.ContainsFunc(c.Conditions, func(part total.Condition) bool {
		first := c.Conditions[0].Column
		return !slices.Contains(operators, part.Operator) || part.Other != nil ||
			part.Column.Field != first.Field || !slices.Equal(part.Column.Via, first.Via)
	})
}
