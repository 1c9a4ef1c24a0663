package read

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A place is where a match comes in a page's order. It shares no memory with the match's rows.
type place struct {
	id string
	by []record.Value // the values to sort by, and last what breaks ties
	// subject is nil far into a result, where the page is read again at the end.
	subject *Subject
}

func (p place) size() int {
	size := int(unsafe.Sizeof(p)) + len(p.id)
	for _, v := range p.by {
		size += int(unsafe.Sizeof(v)) + len(v.Reveal())
	}
	return size
}

// tieBreaker returns what orders subjects that nothing else does: the key or, if its order would tell of a protected field, the pseudonym.
func (r *tester) tieBreaker(e *policy.Entity, s *Subject) record.Value {
	if r.Access.Key(e) == policy.KeyOpen {
		return s.key
	}
	return record.StringValue(r.public.Minter.Identity(s.Person(e)).ID())
}

func (r *tester) placeOf(e *policy.Entity, s *Subject, rank []record.Value) place {
	p := place{id: strings.Clone(s.ID.Reveal()), by: make([]record.Value, 0, len(rank)+1), subject: s}
	for _, v := range rank {
		p.by = append(p.by, v.Clone())
	}
	p.by = append(p.by, r.tieBreaker(e, s).Clone())
	return p
}

func sortPlaces(places []place, order []query.Sort) {
	slices.SortFunc(places, func(a, b place) int {
		for i, by := range order {
			if n := by.Order(a.by[i], b.by[i]); n != 0 {
				return n
			}
		}
		return cmp.Or(compareKeys(a.by[len(order)], b.by[len(order)]), strings.Compare(a.id, b.id))
	})
}

// sortBy puts subjects of the default view in the order of a page.
func (r *tester) sortBy(e *policy.Entity, subjects []*Subject, order []query.Sort) {
	places := make([]place, len(subjects))
	for i, s := range subjects {
		places[i] = place{s.ID.Reveal(), append(r.rank(s, e, e.Views[0], order), r.tieBreaker(e, s)), s}
	}
	sortPlaces(places, order)
	for i, p := range places {
		subjects[i] = p.subject
	}
}

// takeBest looks at every candidate, and keeps those that can still be on the page.
func (f *finder) takeBest(m *merge) {
	start, end := f.paging.Offset, f.paging.End()
	light := end > maxBatch
	var best []place
	trim := func() {
		sortPlaces(best, f.order)
		cut := min(end, len(best))
		for _, p := range best[cut:] {
			f.keep(-p.size())
		}
		best = slices.Delete(best, cut, len(best))
	}
	for batch := m.take(maxBatch); len(batch) > 0 && !f.stopped(); batch = m.take(maxBatch) {
		for _, match := range f.matching(batch) {
			p := f.placeOf(f.entity, match.Subject, match.rank)
			if light {
				p.subject = nil
			}
			best = append(best, p)
			f.count(match.Subject)
			f.keep(p.size())
		}
		if len(best) > end+end/2+maxBatch {
			trim()
		}
	}
	if f.stopped() {
		return
	}
	trim()
	for _, p := range best[min(start, len(best)):] {
		f.page = append(f.page, cmp.Or(p.subject, newSubject(f.entity, p.id)))
	}
	if light {
		f.page = f.again(f.page)
	}
}
