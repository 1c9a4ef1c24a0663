package index

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"scrim/audit/event"
)

// remembered is how many ended calls one generation of a Matcher holds.
const remembered = 50_000

// An Entry is a stored event, with what its call's first event said.
type Entry struct {
	Index  int64
	Line   []byte
	Event  *event.Event
	Origin *Origin // empty when the first event is not at hand
}

// A Matcher applies a filter to events as they pass, in order. It is how each
// event comes to be selected by its call's principal, case and tool.
type Matcher struct {
	filter Filter
	// These hold only the calls that the filter admits: all that are open, and the latest that ended.
	// Calls are known by a hash, and share origins, so that the garbage collector has little to follow.
	open, recent, older map[uint64]*Origin
	seed                maphash.Seed
	origins             map[string]*Origin // by event.Head.Caller
}

// NewMatcher returns a matcher that has seen no event.
func NewMatcher(f Filter) *Matcher {
	return &Matcher{filter: f, open: map[uint64]*Origin{}, recent: map[uint64]*Origin{}, seed: maphash.MakeSeed(), origins: map[string]*Origin{}}
}

func (m *Matcher) remember(call uint64, o *Origin, open bool) {
	switch {
	case !m.filter.admits(o):
	case open:
		m.open[call] = o
	default:
		if len(m.recent) >= remembered {
			m.recent, m.older = map[uint64]*Origin{}, m.recent
		}
		delete(m.open, call)
		m.recent[call] = o
	}
}

// Match returns the entries of a batch that the filter selects, up to an error.
func (m *Matcher) Match(batch event.Batch) (entries []Entry, err error) {
	candidates, failure := m.Candidates(batch)
	entries = candidates[:0]
	for _, entry := range candidates {
		if entry.Event == nil {
			if entry.Event, err = event.Decode(entry.Line); err != nil {
				return entries, err
			}
		}
		if is(m.filter.Code, entry.Event.Code) {
			entries = append(entries, entry)
		}
	}
	return entries, failure
}

// Candidates is Match without most of the decoding: an entry's Event can be nil, and the filter's code is not applied.
func (m *Matcher) Candidates(batch event.Batch) ([]Entry, error) {
	candidates := make([]Entry, 0, len(batch.Lines))
	for i, line := range batch.Lines {
		entry, err := m.candidate(line)
		if err != nil {
			return candidates, err
		}
		if entry.Line != nil {
			entry.Index = batch.First + int64(i)
			candidates = append(candidates, entry)
		}
	}
	return candidates, nil
}

// candidate applies all of the filter but its code, and returns the zero Entry
// for a line that fails. It decodes only an event that has a new origin.
func (m *Matcher) candidate(line []byte) (Entry, error) {
	f := &m.filter
	h, err := event.ParseHead(line)
	if err != nil || f.Call != "" && f.Call != string(h.Call) {
		return Entry{}, err
	}
	call := maphash.Bytes(m.seed, h.Call)
	origin, open := m.open[call]
	if !open {
		origin = cmp.Or(m.recent[call], m.older[call])
	}
	var e *event.Event
	switch {
	case h.Stage == event.Authorize || h.Stage == event.Operator || h.Stage == event.Gateway && origin == nil:
		open = h.Stage == event.Authorize && !h.Final() && (open || origin == nil)
		if origin, e, err = m.originIn(line, &h); err != nil {
			return Entry{}, err
		}
		m.remember(call, origin, open)
	case origin == nil:
		origin = new(Origin)
	case open && h.Final():
		m.remember(call, origin, false)
	}
	if !f.admits(origin) || !is(f.Outcome, h.Outcome) || !f.during(h.Time()) {
		return Entry{}, nil
	}
	return Entry{Line: line, Event: e, Origin: origin}, nil
}

// originIn returns the origin that a call's first event gives, and the event if it had to decode it.
func (m *Matcher) originIn(line []byte, h *event.Head) (*Origin, *event.Event, error) {
	caller := h.Caller()
	if o := m.origins[string(caller)]; o != nil {
		return o, nil, nil
	}
	e, err := event.Decode(line)
	if err != nil {
		return nil, nil, err
	}
	o := new(originOf(e))
	if len(m.origins) >= remembered {
		clear(m.origins)
	}
	if len(caller) > 0 {
		m.origins[string(caller)] = o
	}
	return o, e, nil
}

// A Selection is the events that a filter selects, up to the end that the log
// had when it was made. The index only chooses where to look: the events come from the log.
type Selection struct {
	// End is the index after the last event considered.
	End int64

	index  *Index
	filter Filter
	blocks []*block // those that may hold selected events
	open   []Call   // at End
}

// Select finds the parts of the log that a filter's events can be in.
func (x *Index) Select(ctx context.Context, f Filter) (*Selection, error) {
	return query(ctx, x, func(blocks []*block) (_ *Selection, err error) {
		tail := blocks[len(blocks)-1]
		s := &Selection{End: tail.End, index: x, filter: f}
		for _, b := range blocks {
			if !f.overlaps(b.Earliest, b.Latest) {
				continue
			}
			if maybe, err := f.inBlock(b); err != nil {
				return nil, err
			} else if maybe {
				s.blocks = append(s.blocks, b)
			}
		}
		s.open, err = tail.calls(openPart)
		return s, err
	})
}

// within yields the selected events of one block.
func (s *Selection) within(ctx context.Context, b *block) iter.Seq2[Entry, error] {
	begun, err := b.calls(begunPart)
	if err != nil {
		return func(yield func(Entry, error) bool) { yield(Entry{}, err) }
	}
	return s.matcher(begun).All(s.index.log.Range(ctx, b.First, b.End))
}

func (s *Selection) matcher(begun []Call) *Matcher {
	m := NewMatcher(s.filter)
	for i := range begun {
		m.remember(maphash.String(m.seed, begun[i].ID), &begun[i].Origin, begun[i].Outcome == Running)
	}
	return m
}

// Span returns indexes that all the selected events lie between.
func (s *Selection) Span() (first, end int64) {
	if len(s.blocks) == 0 {
		return s.End, s.End
	}
	return s.blocks[0].First, s.blocks[len(s.blocks)-1].End
}

// All yields the selected events, oldest first.
func (s *Selection) All(ctx context.Context) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for _, b := range s.blocks {
			for entry, err := range s.within(ctx, b) {
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
	}
}

// Last returns the newest n selected events, oldest first.
func (s *Selection) Last(ctx context.Context, n int) ([]Entry, error) {
	var last []Entry
	for _, b := range slices.Backward(s.blocks) {
		if len(last) >= n {
			break
		}
		entries, err := collect(s.within(ctx, b))
		if err != nil {
			return nil, err
		}
		last = slices.Concat(entries[max(0, len(entries)+len(last)-n):], last)
	}
	return last, nil
}

// Follow yields the selected events that arrive after End, until ctx ends.
func (s *Selection) Follow(ctx context.Context) iter.Seq2[Entry, error] {
	return s.matcher(s.open).All(s.index.log.Tail(ctx, s.End))
}

// All yields the selected entries of a sequence of batches.
func (m *Matcher) All(batches iter.Seq2[event.Batch, error]) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for batch, err := range batches {
			var entries []Entry
			if err == nil {
				entries, err = m.Match(batch)
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
		}
	}
}

// Events returns all the retained events of one call, in order.
func (x *Index) Events(ctx context.Context, call string) ([]Entry, error) {
	if call == "" {
		return nil, nil
	}
	s, err := x.Select(ctx, Filter{Call: call})
	if err != nil {
		return nil, err
	}
	return collect(s.All(ctx))
}

func collect(entries iter.Seq2[Entry, error]) ([]Entry, error) {
	var all []Entry
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		all = append(all, entry)
	}
	return all, nil
}

// Bounds returns the index of the first selected event and the index after the
// last. They are equal when there is none.
func (s *Selection) Bounds(ctx context.Context) (first, end int64, err error) {
	last, err := s.Last(ctx, 1)
	if len(last) == 0 {
		return s.End, s.End, err
	}
	for entry, err := range s.All(ctx) {
		return entry.Index, last[0].Index + 1, err
	}
	return s.End, s.End, nil
}
