package read

import (
	"cmp"
	"math/rand/v2"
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

func comparePlaces(a, b place, order []query.Sort) int {
	for i, by := range order {
		if n := by.Order(a.by[i], b.by[i]); n != 0 {
			return n
		}
	}
	return cmp.Or(compareKeys(a.by[len(order)], b.by[len(order)]), strings.Compare(a.id, b.id))
}

func sortPlaces(places []place, order []query.Sort) {
	slices.SortFunc(places, func(a, b place) int { return comparePlaces(a, b, order) })
}

// settlePlace puts the right place at one index of an order, with the earlier ones before it and the later ones after (quickselect).
func settlePlace(places []place, index int, order []query.Sort) {
	dice := rand.New(rand.NewPCG(1, 1))
	for index >= 0 && index < len(places) {
		last, before, pivot := len(places)-1, 0, dice.IntN(len(places))
		places[pivot], places[last] = places[last], places[pivot]
		for i := range last {
			if comparePlaces(places[i], places[last], order) < 0 {
				places[i], places[before] = places[before], places[i]
				before++
			}
		}
		if places[before], places[last] = places[last], places[before]; index <= before {
			places = places[:before]
		} else {
			places, index = places[before+1:], index-before-1
		}
	}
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

// A ranking keeps the first so many of the matches that it is offered, in a finder's order.
type ranking struct {
	*finder
	most   int
	places []place
	full   bool // a match must beat the place at most-1
}

// light says that the ranking keeps no rows, so its page must be read again.
func (r *ranking) light() bool { return r.paging.End() > maxBatch }

func (r *ranking) offer(match ranked) {
	if r.full && len(r.order) > 0 && (r.most == 0 || r.order[0].Order(match.rank[0], r.places[r.most-1].by[0]) > 0) {
		return
	}
	p := r.placeOf(r.entity, match.Subject, match.rank)
	if r.light() {
		p.subject = nil
	}
	r.places = append(r.places, p)
	if r.keep(p.size()); len(r.places) > r.most+r.most/2+maxBatch {
		r.trim()
	}
}

// trim drops the places beyond the most, and puts the last of the others at their end.
func (r *ranking) trim() {
	settlePlace(r.places, r.most-1, r.order)
	r.full = len(r.places) >= r.most
	r.drop(min(r.most, len(r.places)))
}

func (r *ranking) drop(from int) {
	for _, p := range r.places[from:] {
		r.keep(-p.size())
	}
	r.places = slices.Delete(r.places, from, len(r.places))
}

// takeBest looks at every candidate, and keeps those that can still be on the page. If they turn out to be many, it tries takeLeading.
func (f *finder) takeBest(m *merge) {
	best := &ranking{finder: f, most: f.paging.End()}
	for batches := 0; !f.stopped(); batches++ {
		if batches == batchesBeforeLeading && f.takeLeading(m) {
			return
		}
		batch := m.take(maxBatch)
		if len(batch) == 0 {
			best.trim()
			f.takePage(best)
			return
		}
		for _, match := range f.matching(batch) {
			best.offer(match)
			f.count(match.Subject)
		}
	}
}

// takePage fills the page from a ranking that has been trimmed.
func (f *finder) takePage(best *ranking) {
	settlePlace(best.places, f.paging.Offset, f.order)
	page := best.places[min(f.paging.Offset, len(best.places)):]
	sortPlaces(page, f.order)
	for _, p := range page[:min(f.paging.Limit, len(page))] {
		f.page = append(f.page, cmp.Or(p.subject, newSubject(f.entity, p.id)))
	}
	if best.light() {
		f.page = f.again(f.page)
	}
}
