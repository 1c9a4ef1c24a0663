package read

import (
	"errors"
	"slices"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A golden value is some source's value. So if each source that holds a field gives its leading rows in that field's order,
// a subject that none of them has given comes after the last row of one of them. This file finds an early page in that way
// (Fagin's threshold algorithm), without reading the rest.

const (
	// batchesBeforeLeading is how much of a search is read first. A search that ends by then is cheaper than a sort in each source.
	batchesBeforeLeading = 8
	// mostLeading is about how many leading rows a source is asked for before all are read after all. It may sort its table again for each page.
	mostLeading = 4 * maxPage
)

// A leader is the rows of one record, in the order of a field.
type leader struct {
	from   *policy.Record
	search query.Search
	more   bool
	field  *policy.Field
	last   []record.Value // the field and the key of the last row so far
}

// takeLeading fills the page from the sources' leading rows, and reports whether it could. all is the search of every candidate.
func (f *finder) takeLeading(all *merge) bool {
	clauses, _ := f.clauses()
	leaders := f.leaders(clauses)
	if leaders == nil {
		return false
	}
	best, taken := &ranking{finder: f, most: f.paging.End() + 1}, map[string]bool{}
	defer best.drop(0)
	offer := func(ids []string) {
		ids = slices.DeleteFunc(distinct(ids), func(id string) bool { return taken[id] })
		for some := range slices.Chunk(ids, maxBatch) {
			for _, match := range f.matching(newSubjects(f.entity, some)) {
				best.offer(match)
			}
		}
		for _, id := range ids {
			taken[id] = true
		}
	}
	offer(f.overridden(clauses))
	for asked := 0; len(leaders) > 0 && asked < mostLeading && !f.stopped(); {
		asked += leaders[0].search.Limit
		ids, ok := f.advanceLeaders(leaders)
		if offer(ids); !ok || f.anyDown() {
			return false
		}
		best.trim()
		// Subjects with no value come last, and need not be in any leader.
		held := best.full && best.places[best.most-1].by[0].Scalar()
		leaders = slices.DeleteFunc(leaders, func(l *leader) bool { return !l.more || held && f.passed(l, best.places[best.most-1], all) })
		if held && len(leaders) == 0 {
			f.matches = best.most // which shows that there is a next page
			f.takePage(best)
			return true
		}
	}
	return false
}

// leaders returns a search of each record that holds the first field of the page's order, or nil if they would not find the page.
func (f *finder) leaders(clauses []clause) (leaders []*leader) {
	if !f.literal || len(f.order) == 0 || f.paging.Total || f.paging.End() > mostLeading/2 {
		return nil
	}
	l := f.entity.Leaf(f.order[0].Field)
	if l == nil || l.Attribute == nil {
		return nil
	}
	for _, from := range f.view.Choices[l.Attribute.Index].Records {
		field := l.In(from)
		if field == nil || field.Local != nil || from.Join != nil || f.unsupported[from] {
			return nil
		}
		where, _ := f.within(from, clauses)
		if f.lookThrough(field, where); !f.sortsAsReleased(field) {
			return nil
		}
		sort := []query.Sort{{Field: field.Path.Column(), Descending: f.order[0].Descending}}
		search := query.Search{Where: where, Sort: sort, Limit: min(maxPage, max(maxBatch, 2*f.paging.End()))}
		leaders = append(leaders, &leader{from: from, search: search, field: field})
	}
	return leaders
}

// advanceLeaders reads the next page of each leader, and returns their ids. It reports whether all came in order.
func (f *finder) advanceLeaders(leaders []*leader) (ids []string, ok bool) {
	pages := make([]query.Page, len(leaders))
	inParallel(len(leaders), func(i int) {
		f.ask(leaders[i].from, func(t query.Table) (n int, err error) {
			pages[i], err = t.Search(f.Ctx, leaders[i].search)
			if errors.Is(err, query.ErrSearchUnsupported) || errors.Is(err, query.ErrIncomparable) {
				return 0, nil // fetch can still sort what the source cannot
			}
			return len(pages[i].Rows), err
		})
	})
	for i, l := range leaders {
		page := pages[i]
		if !page.Sorted || !page.Unique || page.Next != "" && len(page.Rows) == 0 {
			return nil, false
		}
		for _, row := range page.Rows {
			ids = append(ids, keyOf(l.from, row))
		}
		if l.more = page.Next != ""; l.more {
			row := page.Rows[len(page.Rows)-1]
			l.last = []record.Value{row.At(l.field.Path...), sortKey(l.from, row)}
		}
		l.search.After, l.search.Limit = page.Next, maxPage
	}
	return ids, true
}

// passed reports whether every subject that a leader has yet to give comes after a place, if the leader's value is its golden one.
func (f *finder) passed(l *leader, p place, all *merge) bool {
	if n := f.order[0].Order(p.by[0], l.last[0]); n != 0 {
		return n < 0
	}
	// The sources break ties by the key. So does the page, if it has no other order, and all of them type the key alike.
	byKey := len(f.order) == 1 && f.Access.Key(f.entity) == policy.KeyOpen && all.inStep && p.by[1].Kind() == l.last[1].Kind()
	return byKey && l.last[1].Scalar() && compareKeys(p.by[1], l.last[1]) <= 0
}
