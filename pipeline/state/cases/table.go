package cases

import (
	"context"
	"errors"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"scrim/broker"
)

const (
	// The tables of the cases last used are kept up to these limits. The
	// one in use is kept whatever its size.
	maxTables  = cachedCases
	maxHandles = 8_000_000

	// ambiguous is the sequence of a handle that version 1 released for two things.
	ambiguous = math.MaxUint64
)

// A table says where each handle of one case is stored. It holds no text, which
// keeps it small and free of values. A handle's slot is the first that it has in the runs, and else the one in the tail.
type table struct {
	turn     chan struct{} // holds a token during a catch-up or a change of runs; a waiter can give up
	caughtUp atomic.Uint64 // the number of the last catch-up that succeeded
	started  atomic.Uint64 // the number of the last catch-up begun
	rebuild  bool          // no run's file is believed

	mu   sync.RWMutex
	runs []*run          // each begins where the one before ends
	tail map[uint64]slot // by key, from the batches after the runs
	cost int             // of reading those batches
	last mark            // the last batch read

	size    atomic.Int64 // in slots
	written uint64       // the sequence of this process's last batch; only the writer uses it
}

// A slot is what a table knows of a handle. The zero slot stands for none.
type slot struct {
	key      uint64 // the hash of the handle
	sequence uint64 // of its batch, or ambiguous
	identity uint32
}

// withTable calls use with the case's table, and again with a new one if a run turns out to be unreadable.
func (c *Case) withTable(use func(*table) error) (err error) {
	for try := range 3 {
		t := c.store.tables.get(c.id, try == 2)
		if err = use(t); !errors.Is(err, errBadRun) {
			return err
		}
		c.store.tables.drop(c.id)
	}
	return err
}

// find needs the table's lock.
func (c *Case) find(t *table, key uint64) (slot, error) {
	for _, r := range t.runs {
		if s, err := c.findIn(r, key); s.sequence != 0 || err != nil {
			return s, err
		}
	}
	return t.tail[key], nil
}

// refresh makes a table hold every entry that was stored before it began.
func (c *Case) refresh(ctx context.Context, t *table) error {
	// Callers share a catch-up, but only one that began after they came.
	before := t.started.Load()
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.caughtUp.Load() > before {
		return nil
	}
	number := t.started.Add(1)
	if t.end() == 0 {
		c.adoptRuns(ctx, t)
	}
	// It fails at a batch that does not open: that might hold a collision.
	err := c.store.broker.Scan(ctx, c.store.index, indexPrefix+c.id, t.end(), func(m broker.Message) error {
		b, err := c.openBatch(m.Data)
		if err != nil {
			return err
		}
		if b.version == 1 && len(t.runs) > 0 { // from an older Scrim, and it could make a handle of a run ambiguous
			return errors.Join(errBadRun, os.RemoveAll(c.store.runsDir(c.id)))
		}
		c.add(t, markOf(m.Sequence, m.Data), b)
		return nil
	})
	if err != nil {
		return err
	}
	t.caughtUp.Store(number)
	return c.extendRuns(ctx, t)
}

// end returns the sequence of the last batch in the table, or 0.
func (t *table) end() uint64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.last.sequence
}

// add takes in the case's next batch, unless the table has it.
func (c *Case) add(t *table, at mark, b indexBatch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at.sequence <= t.last.sequence {
		return
	}
	t.last, t.cost = at, t.cost+batchCost+len(b.entries)
	h := c.hasher()
	for i := range b.entries {
		e := &b.entries[i]
		next := slot{key: h.key(e.Handle), sequence: at.sequence, identity: h.identity(e)}
		if first, taken := t.tail[next.key]; !taken {
			t.tail[next.key] = next
		} else if b.version == 1 && first.identity != next.identity {
			t.tail[next.key] = slot{key: next.key, sequence: ambiguous}
		}
	}
	c.store.tables.grown(t, len(b.entries))
}

// tables keeps the tables of the cases last used.
type tables struct {
	mu     sync.Mutex
	byCase *simplelru.LRU[string, *table]
}

func newTables() (*tables, error) {
	byCase, err := simplelru.NewLRU[string, *table](maxTables, nil)
	return &tables{byCase: byCase}, err
}

func (ts *tables) get(id string, rebuild bool) *table {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, ok := ts.byCase.Get(id)
	if !ok {
		t = &table{turn: make(chan struct{}, 1), tail: map[uint64]slot{}, rebuild: rebuild}
		ts.byCase.Add(id, t)
	}
	return t
}

func (ts *tables) grown(t *table, by int) {
	const step = 1024 // trimming looks at every table, so it is not done for each new handle
	if size := t.size.Add(int64(by)); (size-int64(by))/step != size/step {
		ts.trim()
	}
}

func (ts *tables) drop(id string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.byCase.Remove(id)
}

func (ts *tables) trim() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	var handles int64
	for _, t := range ts.byCase.Values() {
		handles += t.size.Load()
	}
	for handles > maxHandles && ts.byCase.Len() > 1 {
		_, oldest, _ := ts.byCase.RemoveOldest()
		handles -= oldest.size.Load()
	}
}
