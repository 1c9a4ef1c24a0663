package cases

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/pipeline/privacy/pseudonym"
)

const (
	// The tables of the cases last used are kept up to these limits. The
	// one in use is kept whatever its size.
	maxTables  = cachedCases
	maxHandles = 8_000_000

	// ambiguous marks a handle that version 1 released for two things.
	ambiguous = math.MaxUint32
)

// A table says where each handle of one case is stored. It holds no text, which
// keeps it small and free of values.
type table struct {
	turn chan struct{} // holds a token during a catch-up; a waiter can give up

	mu        sync.RWMutex    // guards slots and sequences
	slots     map[uint64]slot // by the hash of the handle
	sequences []uint64        // of the batches read, in order
	caughtUp  uint64          // the number of the last catch-up that succeeded

	started atomic.Uint64 // the number of the last catch-up begun
	size    atomic.Int64  // of slots
	written uint64        // the sequence of this process's last batch; only the writer uses it
}

type slot struct {
	batch    uint32 // an index of sequences, or ambiguous
	identity uint32
}

// Resolve returns what a handle stands for, pseudonym.ErrUnknown, pseudonym.ErrAmbiguous or
// ErrErased. It has seen every entry that was stored before it began, in any
// process. The first use in a process reads the case's whole index; later ones
// take two round trips.
func (c *Case) Resolve(ctx context.Context, handle string) (pseudonym.Entry, error) {
	if c.erased() {
		return pseudonym.Entry{}, ErrErased
	}
	sequence, owner, err := c.locate(ctx, handle)
	if err != nil {
		return pseudonym.Entry{}, err
	}
	b, err := c.readBatch(ctx, sequence)
	if err != nil {
		return pseudonym.Entry{}, err
	}
	found := map[string]pseudonym.Entry{}
	b.collect(found, map[string]uint32{handle: owner})
	if len(found) == 0 {
		return pseudonym.Entry{}, pseudonym.ErrUnknown
	}
	return found[handle], nil
}

func (c *Case) readBatch(ctx context.Context, sequence uint64) (indexBatch, error) {
	var stored *jetstream.RawStreamMsg
	err := c.store.broker.Retry(ctx, func(ctx context.Context) (err error) {
		stored, err = c.store.index.GetMsg(ctx, sequence)
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return indexBatch{}, pseudonym.ErrUnknown // purged by an erasure that the watch has yet to report
	}
	if err != nil {
		return indexBatch{}, fmt.Errorf("read the pseudonym index: %w", err)
	}
	return c.openBatch(stored.Data)
}

// locate returns the sequence of the batch that holds a handle, and the identity of its owner.
func (c *Case) locate(ctx context.Context, handle string) (sequence uint64, owner uint32, err error) {
	t := c.store.tables.get(c.id)
	if err := c.refresh(ctx, t); err != nil {
		return 0, 0, err
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	s, ok := t.slots[maphash.String(seed, handle)]
	switch {
	case !ok:
		return 0, 0, pseudonym.ErrUnknown
	case s.batch == ambiguous:
		return 0, 0, pseudonym.ErrAmbiguous
	}
	return t.sequences[s.batch], s.identity, nil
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
	if t.caughtUp > before {
		return nil
	}
	return c.catchUp(ctx, t)
}

// catchUp fails at a batch that does not open: it might hold a collision.
func (c *Case) catchUp(ctx context.Context, t *table) error {
	number := t.started.Add(1)
	err := c.store.broker.Scan(ctx, c.store.index, indexPrefix+c.id, t.end(), func(m broker.Message) error {
		b, err := c.openBatch(m.Data)
		if err == nil {
			c.store.tables.add(t, m.Sequence, b)
		}
		return err
	})
	if err == nil {
		t.caughtUp = number
	}
	return err
}

// end returns the sequence of the last batch in the table, or 0.
func (t *table) end() uint64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if len(t.sequences) == 0 {
		return 0
	}
	return t.sequences[len(t.sequences)-1]
}

// add takes in the case's next batch, unless the table has it, and returns the number of handles.
func (t *table) add(sequence uint64, b indexBatch) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.sequences); n > 0 && sequence <= t.sequences[n-1] {
		return int64(len(t.slots))
	}
	place := uint32(len(t.sequences))
	t.sequences = append(t.sequences, sequence)
	for i := range b.entries {
		e := &b.entries[i]
		key, next := maphash.String(seed, e.Handle), slot{batch: place, identity: uint32(identityOf(e))}
		switch first, taken := t.slots[key]; {
		case taken && (first.batch == ambiguous || first.identity != next.identity):
			if b.version == 1 {
				t.slots[key] = slot{batch: ambiguous}
			}
		case !taken:
			t.slots[key] = next
		}
	}
	return int64(len(t.slots))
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

func (ts *tables) get(id string) *table {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, ok := ts.byCase.Get(id)
	if !ok {
		t = &table{turn: make(chan struct{}, 1), slots: map[uint64]slot{}}
		ts.byCase.Add(id, t)
	}
	return t
}

func (ts *tables) add(t *table, sequence uint64, b indexBatch) {
	const step = 1024 // trimming looks at every table, so it is not done for each new handle
	if size := t.add(sequence, b); t.size.Swap(size)/step != size/step {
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
