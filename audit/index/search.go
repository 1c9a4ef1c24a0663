package index

import (
	"context"
	"iter"
)

// Search returns the events that a filter selects, oldest first: those stored
// now (the newest last of them, unless last is 0), and those that arrive afterwards.
func (x *Index) Search(ctx context.Context, f Filter, last int) (stored, arriving iter.Seq2[Entry, error], err error) {
	if f == (Filter{}) {
		return x.unfiltered(ctx, last)
	}
	s, err := x.Select(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	if last == 0 {
		return s.All(ctx), s.Follow(ctx), nil
	}
	entries, err := s.Last(ctx, last)
	return func(yield func(Entry, error) bool) {
		for _, entry := range entries {
			if !yield(entry, nil) {
				return
			}
		}
	}, s.Follow(ctx), err
}

// unfiltered reads the log itself, so it waits for no index to be built.
func (x *Index) unfiltered(ctx context.Context, last int) (stored, arriving iter.Seq2[Entry, error], err error) {
	extent, err := x.log.Extent(ctx)
	if err != nil {
		return nil, nil, err
	}
	if last > 0 {
		extent.First = max(extent.First, extent.End-int64(last))
	}
	m := NewMatcher(Filter{})
	return m.All(x.log.Range(ctx, extent.First, extent.End)), m.All(x.log.Tail(ctx, extent.End)), nil
}
