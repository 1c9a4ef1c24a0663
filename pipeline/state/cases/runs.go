package cases

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A new run is due once reading what follows the last one costs as much as maxTail entries, where a batch counts as batchCost.
	maxTail   = 8192
	batchCost = 16
	// A run is merged with the later ones until it is this many times as long as they are together.
	runGrowth = 8
)

func (t *table) runIsDue() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.cost >= maxTail
}

// endOf returns the last batch of some runs.
func endOf(runs []*run) mark {
	if len(runs) == 0 {
		return mark{}
	}
	return runs[len(runs)-1].to
}

// setRuns lets go of the part of the tail that they cover. Its caller has the turn.
func (c *Case) setRuns(t *table, runs []*run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if end := endOf(runs); end != endOf(t.runs) {
		tail := map[uint64]slot{} // a map never shrinks
		for key, s := range t.tail {
			if s.sequence > end.sequence && s.sequence != ambiguous {
				tail[key] = s
			}
		}
		if t.tail, t.cost = tail, len(tail); end.sequence > t.last.sequence {
			t.last = end
		}
	}
	t.runs = runs
	size := len(t.tail)
	for _, r := range runs {
		size += r.size()
	}
	c.store.tables.grown(t, size-int(t.size.Load()))
}

// adoptRuns takes the runs that are on the disk in place of the table's, unless they end sooner or are
// not of this index. It reports whether the table's runs then all have their files.
func (c *Case) adoptRuns(ctx context.Context, t *table) (stored bool) {
	var runs []*run
	for _, r := range c.listRuns() {
		if end := endOf(runs); r.from.sequence == end.sequence {
			r.from = end
			own := slices.IndexFunc(t.runs, func(own *run) bool { return own.from == end && own.to.sequence == r.to.sequence })
			if own >= 0 {
				runs = append(runs, t.runs[own]) // with the pages that were read
			} else if !t.rebuild && c.readHead(r) == nil {
				runs = append(runs, r)
			}
		}
	}
	end, had := endOf(runs), endOf(t.runs)
	if end.sequence < had.sequence {
		return false
	}
	if end != had {
		sealed, err := c.fetchBatch(ctx, end.sequence)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return false
		}
		if markOf(end.sequence, sealed) != end {
			_ = os.RemoveAll(c.store.runsDir(c.id)) // if that fails, they are refused again
			return false
		}
	}
	c.setRuns(t, runs)
	return true
}

// extendRuns makes a run of the tail, if that is due. Its caller has the turn.
func (c *Case) extendRuns(ctx context.Context, t *table) (err error) {
	if !t.runIsDue() {
		return nil
	}
	stored := c.adoptRuns(ctx, t) // another process may have done it
	t.mu.RLock()
	runs, last, due, slots := t.runs, t.last, t.cost >= maxTail, slices.Collect(maps.Values(t.tail))
	t.mu.RUnlock()
	if !due {
		return nil
	}
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.key, b.key) })
	for ; len(runs) > 0 && (!stored || runs[len(runs)-1].size() < runGrowth*len(slots)); runs = runs[:len(runs)-1] {
		if slots, err = c.merge(runs[len(runs)-1], slots); err != nil {
			return err
		}
	}
	r := newRun(endOf(runs), last, slots)
	c.setRuns(t, append(slices.Clip(runs), r))
	if c.writeRun(r) == nil { // or later processes read the index instead
		c.removeCovered(r)
	}
	return nil
}

// removeCovered removes the files that a run has replaced.
func (c *Case) removeCovered(r *run) {
	for _, old := range c.listRuns() {
		if old.from.sequence >= r.from.sequence && old.to.sequence <= r.to.sequence && c.runPath(old) != c.runPath(r) {
			_ = os.Remove(c.runPath(old)) // or the next merge tries again
		}
	}
}
