package read

import (
	"errors"
	"slices"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

const maxPage = 5000

// A stream is the candidates that one search of one record yields, a page at a
// time. Without a record, it is a list of ids that were known beforehand.
type stream struct {
	from   *policy.Record
	search query.Search
	first  query.Page // without its rows
	queue  []candidate
	last   string // the id of the candidate last taken

	more, failed, unsupported bool
}

type candidate struct {
	id       string
	key      record.Value
	document record.Value // absent unless it is all that the record holds of the subject
}

// advance reads the stream's next page.
func (r *tables) advance(s *stream) {
	var page query.Page
	s.failed = !r.ask(s.from, func(t query.Table) (n int, err error) {
		page, err = t.Search(r.Ctx, s.search)
		s.unsupported = errors.Is(err, query.ErrSearchUnsupported)
		return len(page.Rows), err
	})
	if s.search.After == "" {
		s.first = page
		s.first.Rows, s.first.Sorted = nil, page.Sorted && s.from.Join == nil
	}
	s.more = !s.failed && page.Next != ""
	s.search.After, s.search.Limit = page.Next, min(maxPage, max(4*s.search.Limit, 256))

	if s.from.Join != nil {
		ids, ok := r.idsOf(s.from, page.Rows)
		s.queue, s.failed, s.more = append(s.queue, listed(ids, record.String)...), s.failed || !ok, s.more && ok
		return
	}
	s.queue = append(make([]candidate, 0, len(s.queue)+len(page.Rows)), s.queue...)
	for _, document := range page.Rows {
		c := candidate{id: keyOf(s.from, document), key: sortKey(s.from, document)}
		if page.Unique && s.from.Index >= 0 {
			c.document = document
		}
		if c.id != "" { // a row without a key is no subject's
			s.queue = append(s.queue, c)
		}
	}
}

// listed returns ids as candidates, in the order of keys of some kind.
func listed(ids []string, kind record.Kind) []candidate {
	queue := make([]candidate, len(ids))
	for i, id := range ids {
		if queue[i] = (candidate{id: id, key: record.StringValue(id)}); kind == record.Number && record.IsNumber(id) {
			queue[i].key = record.NumberValue(id)
		}
	}
	slices.SortFunc(queue, func(a, b candidate) int { return compareKeys(a.key, b.key) })
	return queue
}

// head returns the stream's next candidate without taking it, or nil at its end.
func (r *tables) head(s *stream) *candidate {
	for len(s.queue) == 0 && s.more && r.Ctx.Err() == nil {
		r.advance(s)
	}
	if len(s.queue) == 0 {
		return nil
	}
	return &s.queue[0]
}

// A merge draws each subject once from several streams.
type merge struct {
	*tables
	entity  *policy.Entity
	streams []*stream
	// ordered says that subjects come in the order of the reply.
	ordered bool
	// inStep says that all streams are in one order, so that a subject's rows come together.
	inStep bool
	seen   *idSet // nil where a repeat can only follow at once
	last   string
	// repeats counts the candidates whose key the one before them in their stream had too.
	repeats int
}

// readAhead advances, all at once, the streams that are merged in step and may run out within n subjects.
func (m *merge) readAhead(n int) {
	if !m.inStep || len(m.streams) < 2 || n < maxBatch {
		return
	}
	short := slices.DeleteFunc(slices.Clone(m.streams), func(s *stream) bool { return !s.more || len(s.queue) >= n })
	inParallel(len(short), func(i int) { m.advance(short[i]) })
}

// take returns up to n subjects, with whatever rows the streams already gave.
func (m *merge) take(n int) []*Subject {
	m.readAhead(n)
	subjects := make([]*Subject, 0, n)
	for len(subjects) < n && !m.Facts.TooLarge {
		var least *candidate
		for _, s := range m.streams {
			if c := m.head(s); c != nil && (least == nil || compareKeys(c.key, least.key) < 0) {
				if least = c; !m.inStep {
					break
				}
			}
		}
		if least == nil {
			break
		}
		id := least.id
		repeated := m.remember(id)
		var next *Subject
		if !repeated && id != m.last {
			next = newSubject(m.entity, id)
			subjects = append(subjects, next)
		}
		for _, s := range m.streams {
			if len(s.queue) > 0 && s.queue[0].id == id {
				if document := s.queue[0].document; next != nil && document.Held() {
					next.attach(s.from, document)
					next.have.add(s.from)
				}
				if s.last == id {
					m.repeats++
				}
				s.queue, s.last = s.queue[1:], id
			}
		}
		m.last = id
	}
	return subjects
}

// remember reports whether an id has come before.
func (m *merge) remember(id string) bool {
	if m.seen == nil {
		return false
	}
	if m.seen.add(id) {
		m.keep(bytesPerID)
		return false
	}
	return true
}

func compareKeys(a, b record.Value) int {
	if a.Kind() == record.Array && b.Kind() == record.Array {
		return slices.CompareFunc(a.Items(), b.Items(), query.Sort{}.Order)
	}
	return query.Sort{}.Order(a, b)
}
