package read

import (
	"cmp"
	"maps"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

const maxBatch = 1024

// A finder fills one page. It draws candidates from the sources, loads them by
// key in batches, and tests their golden values, until the page is full; if the
// sources cannot give them in the page's order, it looks at all and keeps the best.
type finder struct {
	planner
	paging engine.Paging
	// narrow is what sources are asked for. judge decides, and gives the values
	// to order by under order.
	narrow *query.Filter
	judge  func(*Subject) (rank []record.Value, ok bool)
	order  []query.Sort
	// literal says that judge does nothing but evaluate narrow, and order is of fields.
	literal bool
	// also is known to be true, as the sources hold them, of the subjects that matter.
	also query.Filter

	page    []*Subject
	matches int
	surplus int // rows of the matches that share their key with another
}

func (f *finder) count(s *Subject) { f.matches, f.surplus = f.matches+1, f.surplus+s.Surplus() }

// Find makes a page of the subjects that meet a filter the roots of the reply, with the ends of the paths among some fields.
func (r *Session) Find(search *engine.Search, fields []string) error {
	if err := r.resolve(r.Entity, &search.Filter); err != nil {
		return err
	}
	f := r.newFinder(r.Entity, r.View, &search.Filter)
	f.order, f.paging = search.Sort, search.Paging
	return r.releasePage(f, fields)
}

// mayFilter resolves a filter of the call's entity, and reports whether the sources may be read for it.
func (r *Session) mayFilter(filter *query.Filter) (bool, error) {
	if err := r.resolve(r.Entity, filter); err != nil || r.Facts.Incomparable {
		return false, err
	}
	return r.mayGuess()
}

// newFinder returns a finder of the subjects that pass a filter which has been resolved.
func (r *tester) newFinder(e *policy.Entity, view *policy.View, filter *query.Filter) *finder {
	f := &finder{planner: planner{tester: r, entity: e, view: view}, narrow: filter, literal: true}
	f.judge = func(s *Subject) ([]record.Value, bool) {
		if !r.passes(s, e, view, filter) {
			return nil, false
		}
		return r.rank(s, e, view, f.order), true
	}
	return f
}

func (r *Session) releasePage(f *finder, fields []string) error {
	if r.Facts.Incomparable {
		return nil
	}
	if may, err := r.mayGuess(); !may {
		return err
	}
	r.list(f.entity, f.view)
	if !r.countedBySource(f) {
		f.run()
	}
	paths := r.followPaths(f.entity, f.view, f.page, fields)
	r.Set.Reserve(len(f.page))
	for _, s := range f.page {
		r.Set.Roots = append(r.Set.Roots, r.tree(s, paths, f.view, nil, 0))
	}
	f.paging.Counted(&r.Set, f.matches)
	if f.paging.Total {
		r.Set.Surplus = f.surplus
	}
	return nil
}

// clauses returns all that a subject must meet, and whether that is the whole test.
func (f *finder) clauses() (clauses []clause, whole bool) {
	if whole = f.literal; !always(*f.narrow) {
		clauses = append(clauses, clause{*f.narrow, f.view, true})
	}
	if !always(f.also) {
		clauses = append(clauses, clause{f.also, f.view, false})
	}
	roles := query.Filter{Operator: query.Or}
	for _, rules := range f.Access.Grant(f.entity).Rows {
		var all query.Filter
		for _, rule := range rules {
			all, whole = and(all, rule.Filter(&f.Caller)), whole && len(rule.Parent) == 0
		}
		roles.Conditions = append(roles.Conditions, all)
	}
	if len(roles.Conditions) > 0 {
		clauses = append(clauses, clause{roles, f.entity.Views[0], false})
	}
	return clauses, whole
}

// overridden returns the subjects for which a steward changed a field that the
// search depends on. No source knows those values.
func (f *finder) overridden(clauses []clause) (ids []string) {
	overrides := f.from.Overrides.Overrides(f.entity.Name)
	if len(overrides) == 0 {
		return nil
	}
	used := map[string]bool{}
	for _, c := range clauses {
		c.filter.Leaves(func(test *query.Filter) { used[test.Field] = true })
	}
	for _, by := range f.order {
		used[by.Field] = true
	}
	for id, list := range overrides {
		for _, o := range list {
			if slices.ContainsFunc(o.Changes, func(c task.Change) bool { return used[c.Field] }) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// open starts the searches. If a source turns out to have none, it plans again without it.
func (f *finder) open(clauses []clause, whole bool) *merge {
	for f.unsupported = map[*policy.Record]bool{}; ; {
		p := f.plan(clauses)
		ids := distinct(append(p.ids, f.overridden(clauses)...))
		m := &merge{tables: f.tables, entity: f.entity}
		alone := len(p.where) == 1 && len(ids) == 0
		sort, sortable := f.sortIn(p, alone)
		for _, from := range slices.SortedFunc(maps.Keys(p.where), func(a, b *policy.Record) int {
			return cmp.Or(a.Index-b.Index, a.SourceIndex-b.SourceIndex)
		}) {
			s := &stream{from: from, search: query.Search{Where: p.where[from], Sort: sort, AnyKeyOrder: alone}}
			switch s.search.Limit = min(f.paging.End()+1, maxPage); {
			case !sortable:
				s.search.Limit = maxBatch
			case p.exact && whole && alone:
				s.search.Limit, s.search.Skip, s.search.Count = f.paging.Limit+1, f.paging.Offset, f.paging.Total
			}
			m.streams = append(m.streams, s)
		}
		inParallel(len(m.streams), func(i int) { f.advance(m.streams[i]) })

		known := len(f.unsupported)
		for _, s := range m.streams {
			if s.unsupported {
				f.unsupported[s.from] = true
			}
		}
		if len(f.unsupported) == known {
			m.arrange(ids, sortable, len(sort) > 0)
			return m
		}
		f.Facts.Unsupported = false
	}
}

// sortIn restates the page's order for the sources, if they can produce it.
func (f *finder) sortIn(p plan, alone bool) (sort []query.Sort, ok bool) {
	if !f.literal || len(f.order) > 0 && !alone || f.Access.Key(f.entity) != policy.KeyOpen {
		return nil, false
	}
	for _, by := range f.order {
		l := f.entity.Leaf(by.Field)
		if l == nil || l.Attribute == nil {
			return nil, false
		}
		holders := f.view.Choices[l.Attribute.Index].Records
		field := l.In(holders[0])
		if _, searched := p.where[holders[0]]; len(holders) > 1 || !searched || field == nil || !f.sortsAsReleased(field) {
			return nil, false
		}
		sort = append(sort, query.Sort{Field: field.Path.Column(), Descending: by.Descending})
	}
	return sort, true
}

// sortsAsReleased reports whether a source's order of a field is that of its released values.
func (f *finder) sortsAsReleased(field *policy.Field) bool {
	return field.Layout == "" && field.Path.Column() != "" && (f.unchanged[field] || !f.Access.Grant(f.entity).TestsReleased(field))
}

// arrange adds the ids known beforehand, and works out whether merging the
// streams gives the page's order.
func (m *merge) arrange(ids []string, sortable, byFields bool) {
	m.inStep = len(m.streams) > 0
	kind := record.Absent
	for _, s := range m.streams {
		if s.failed {
			continue
		}
		m.inStep = m.inStep && s.first.Sorted && (s.first.Unique || !byFields)
		if c := m.head(s); c != nil {
			m.inStep = m.inStep && (kind == record.Absent || kind == c.key.Kind()) && (c.key.Scalar() || len(ids) == 0)
			kind = c.key.Kind()
		}
	}
	if len(ids) > 0 {
		m.inStep = m.inStep && kind != record.Absent
		m.streams = append(m.streams, &stream{queue: listed(ids, kind)})
	}
	m.ordered = m.inStep && sortable
	if len(m.streams) > 1 || len(m.streams) == 1 && (!m.streams[0].first.Unique || m.streams[0].from.Join != nil) {
		m.seen = new(idSet)
	}
}

// start plans the search, and reads the first page of each source.
func (f *finder) start() (m *merge, clauses []clause) {
	clauses, whole := f.clauses()
	if f.plan(clauses).cost >= costScan {
		if narrowing := f.narrowing(f.entity, f.view, f.narrow); !always(narrowing) {
			clauses = append(clauses, clause{narrowing, f.view, false})
		}
	}
	f.settle(clauses)
	return f.open(clauses, whole), clauses
}

// each visits all matches, a batch at a time and in any order, and reports whether it came to their end.
func (f *finder) each(visit func([]*Subject) (more bool)) bool {
	f.literal = false // so that no order or count is asked for
	m, _ := f.start()
	var matches []*Subject
	for batch := m.take(maxBatch); len(batch) > 0 && !f.Facts.Unsupported; batch = m.take(maxBatch) {
		matches = matches[:0]
		for _, match := range f.matching(batch) {
			matches = append(matches, match.Subject)
			f.count(match.Subject)
		}
		if f.stopped() || !visit(matches) {
			return false
		}
	}
	return !f.stopped() && !f.Facts.Unsupported && !f.Facts.Incomparable && !f.anyDown()
}

func (f *finder) run() {
	m, clauses := f.start()
	if f.Facts.Unsupported || f.Facts.Incomparable {
		return
	}
	if m.ordered {
		// With nothing to test, a listed id is a match without being loaded.
		untested := len(clauses) == 0 && !slices.ContainsFunc(m.streams, func(s *stream) bool { return s.from == nil || s.from.Index < 0 })
		f.takeInOrder(m, untested)
	} else {
		f.takeBest(m)
	}
	// With no source left to search, an empty page would be no answer at all.
	answered := len(m.streams) == 0 || slices.ContainsFunc(m.streams, func(s *stream) bool { return s.from != nil && !s.failed })
	f.Facts.Missing = !answered && (len(f.page) == 0 || len(m.streams) == 1 && m.streams[0].failed) && f.anyDown()
}

func (r *tables) anyDown() bool {
	return slices.ContainsFunc(r.sources, func(s source) bool { return s.down() })
}

// A ranked is a matching subject, with what it is ordered by.
type ranked struct {
	*Subject
	rank []record.Value
}

// matching loads a batch of candidates and returns those that match, in order.
func (f *finder) matching(batch []*Subject) []ranked {
	f.fill(f.entity, batch, f.needs(f.entity, f.view))
	batch = f.visible(f.entity, f.view, batch)
	f.forget(mostKnown)
	f.prepare(f.entity, f.view, batch, f.narrow, f.order)
	matches := make([]ranked, 0, len(batch))
	for _, s := range batch {
		if rank, ok := f.judge(s); ok {
			matches = append(matches, ranked{s, rank})
		}
	}
	return matches
}

// again returns those of some subjects that still match, once they have been loaded.
func (f *finder) again(subjects []*Subject) (matches []*Subject) {
	for _, match := range f.matching(subjects) {
		matches = append(matches, match.Subject)
	}
	return matches
}

func (r *tables) stopped() bool { return r.Ctx.Err() != nil || r.Facts.Undecided || r.Facts.TooLarge }

func (f *finder) takeInOrder(m *merge, untested bool) {
	start, end := f.paging.Offset, f.paging.End()
	counted := m.streams[0].first.Exact && m.streams[0].search.Count
	if m.streams[0].first.Exact {
		f.matches = m.streams[0].search.Skip
	}
	for size := 0; !f.stopped() && (f.matches <= end || f.paging.Total && !counted); {
		edge := end + 1
		if untested && f.matches < start {
			edge = start
		}
		if size = min(maxBatch, max(edge-f.matches, 2*size)); untested && f.matches < edge {
			size = min(size, edge-f.matches)
		}
		batch := m.take(size)
		if len(batch) == 0 {
			break
		}
		if untested && (f.matches < start || f.matches >= end) {
			f.matches += len(batch)
			continue
		}
		for _, match := range f.matching(batch) {
			if start <= f.matches && f.matches < end {
				f.page = append(f.page, match.Subject)
			}
			f.count(match.Subject)
		}
	}
	if untested {
		f.surplus = m.repeats
	}
	if counted {
		f.matches = m.streams[0].first.Total
	}
}
