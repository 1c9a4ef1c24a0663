package journal

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"scrim/audit/tree"
	"scrim/audit/verify"
)

// A Gap is a run of events that the store has lost.
type Gap struct {
	Index int64 `json:"index"`
	// Events is how many. After the last checkpoint, and between two gaps that are close, it can be 0 for unknown.
	Events int64 `json:"events"`
}

func (g Gap) String() string {
	if g.Events == 0 {
		return fmt.Sprintf("some events from index %d", g.Index)
	}
	return fmt.Sprintf("%s from index %d", english.Plural(int(g.Events), "event", ""), g.Index)
}

// Gaps are in the order of the log.
type Gaps []Gap

// String is a notice for whoever reads what is left.
func (gaps Gaps) String() string {
	var names []string
	for _, g := range gaps {
		names = append(names, g.String())
	}
	return "the audit log is damaged: " + english.WordSeries(names, "and") + " cannot be read; see `scrim audit verify` and `scrim audit recover`"
}

// metGaps are the gaps that the readers of one store have met.
type metGaps struct {
	mu      sync.Mutex
	created time.Time      // of the stream
	gaps    map[uint64]Gap // by the first missing sequence number
}

// change hands do the gaps of one stream, and forgets those of an earlier one.
func (m *metGaps) change(created time.Time, do func(map[uint64]Gap)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gaps == nil || !m.created.Equal(created) {
		m.created, m.gaps = created, map[uint64]Gap{}
	}
	do(m.gaps)
}

func (m *metGaps) forget() { m.change(time.Time{}, func(gaps map[uint64]Gap) { clear(gaps) }) }

// Tolerant returns a reader whose Range and Extent pass over gaps, where the log's own fail.
// Events keep their indexes. Whoever shows what it read must show Gaps too.
func (l *Log) Tolerant() *Log {
	if l.tolerant {
		return l
	}
	tolerant := *l
	tolerant.tolerant = true
	return &tolerant
}

// Gaps returns the gaps that reading has met so far.
func (l *Log) Gaps() Gaps {
	l.met.mu.Lock()
	defer l.met.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.met.gaps), func(a, b Gap) int { return cmp.Compare(a.Index, b.Index) })
}

// mayMend reports whether a missing message may be back, after a check of the broker's files.
func (v *view) mayMend(ctx context.Context, seq uint64) bool {
	known := false
	v.met.change(v.created, func(gaps map[uint64]Gap) { _, known = gaps[seq] })
	return !known && v.broker.Embedded() && v.broker.Damage() == nil && v.broker.CheckStore(ctx) == nil
}

// pass notes the gap at a position, and returns the position after it and the problem that it is.
func (v *view) pass(ctx context.Context, at position) (position, *verify.Problem, error) {
	next, err := v.afterGap(ctx, at)
	if err != nil {
		return at, nil, fmt.Errorf("read the audit log: %w", err)
	}
	gap := Gap{at.Index, next.Index - at.Index}
	v.met.change(v.created, func(gaps map[uint64]Gap) { gaps[at.Seq] = gap })
	return next, verify.Problemf(verify.Damaged, at.Index, "message %d of stream %s is missing or unreadable, with %s", at.Seq, EventStream, gap), nil
}

// afterGap counts back from the first tile after a gap or, when there is none, from the last checkpoint.
func (v *view) afterGap(ctx context.Context, at position) (position, error) {
	end, err := v.landmark(ctx, at)
	if err != nil {
		return at, err
	}
	next := end
	for m, err := range v.events.scan(ctx, "", at.Seq+1, end.Seq-1) {
		if err != nil {
			return at, err
		}
		if m.seq != 0 {
			next = position{min(next.Seq, m.seq), next.Index - int64(bytes.Count(m.body, []byte("\n")))}
		}
	}
	return position{next.Seq, max(next.Index, at.Index)}, nil
}

// landmark returns the first position after another that is known without reading up to it.
func (v *view) landmark(ctx context.Context, at position) (position, error) {
	last, err := v.tile(ctx, tileSubject+"*")
	for number := at.Index/tree.TileSize + 1; number <= last.Number && err == nil; number++ {
		var t storedTile
		if t, err = v.tile(ctx, subjectOfTile(number)); t.At.Seq > at.Seq && t.At.Seq <= v.last {
			return t.At, err
		}
	}
	if err != nil {
		return at, err
	}
	c, _, _ := v.LastCheckpoint(ctx) // without one, the size of the gap stays unknown
	return position{v.last + 1, c.Size}, nil
}
