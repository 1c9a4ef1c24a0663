package cases

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/envelope"
)

const (
	// batchBytes keeps a message quick to fetch for the sake of one entry.
	batchBytes = 64 << 10
	// maxExpected bounds the entries that wait for a write which nobody has asked for.
	maxExpected = 1024
)

// A writer group-commits one case's entries: all that arrive during a write go
// out together when it returns.
type writer struct {
	mu      sync.Mutex
	waiting *group
	writing *group
	busy    bool
}

type group struct {
	entries []Entry
	hashes  map[uint64]struct{}
	wanted  bool // a call waits for it
	done    chan struct{}
	err     error // set before done is closed
}

// BeginRemembering starts to store entries in the case's index; they are durable
// when stored returns nil. It costs no round trip when this process has stored
// them lately, and never reads the index. It gives ErrErased for an erased case,
// even with no entries.
func (c *Case) BeginRemembering(entries []Entry) (stored func(context.Context) error, err error) {
	if c.erased() {
		return nil, ErrErased
	}
	missing := c.store.stored.lacking(c.id, entries)
	if len(missing) == 0 {
		return func(context.Context) error { return nil }, nil
	}
	if !c.fit(missing) {
		return nil, broker.ErrTooLarge // refused here, so that it fails no other call
	}
	w := &c.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	earlier, next := w.join(missing)
	if next != nil {
		if next.wanted = true; !w.busy {
			w.busy = true
			go c.commit()
		}
	}
	return func(ctx context.Context) error { return cmp.Or(earlier.wait(ctx), next.wait(ctx)) }, nil
}

// Expect says that a call is likely to remember these entries soon. They go out
// with the next write that any call needs, and never cause one. So on a busy case
// most calls find theirs stored.
func (c *Case) Expect(entries []Entry) {
	missing := c.store.stored.lacking(c.id, entries)
	if len(missing) == 0 || !c.fit(missing) {
		return
	}
	w := &c.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil || len(w.waiting.entries) < maxExpected {
		w.join(missing)
	}
}

func (c *Case) fit(entries []hashed) bool {
	room := c.store.broker.MaxMessage() - envelope.Overhead - 16
	return !slices.ContainsFunc(entries, func(m hashed) bool { return m.entry.size() > room })
}

// wait returns at once for a nil group.
func (g *group) wait(ctx context.Context) error {
	if g == nil {
		return nil
	}
	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *group) holds(hash uint64) bool {
	if g == nil {
		return false
	}
	_, ok := g.hashes[hash]
	return ok
}

// join returns the groups that hold the entries: the one being written, the
// next, or both.
func (w *writer) join(missing []hashed) (earlier, next *group) {
	for _, m := range missing {
		if w.writing.holds(m.hash) {
			earlier = w.writing
			continue
		}
		if w.waiting == nil {
			w.waiting = &group{hashes: make(map[uint64]struct{}, len(missing)), done: make(chan struct{})}
		}
		if next = w.waiting; !next.holds(m.hash) {
			next.hashes[m.hash] = struct{}{}
			next.entries = append(next.entries, *m.entry)
		}
	}
	return earlier, next
}

// commit writes groups until none is wanted.
func (c *Case) commit() {
	for g := c.writer.next(); g != nil; g = c.writer.next() {
		if g.err = c.write(g.entries); g.err == nil {
			for hash := range g.hashes {
				c.store.stored.add(hash)
			}
		}
		close(g.done)
	}
}

func (w *writer) next() *group {
	w.mu.Lock()
	defer w.mu.Unlock()
	g := w.waiting
	if w.writing = nil; g == nil || !g.wanted {
		w.busy = false
		return nil
	}
	broker.Gather(&w.mu, func() int { return len(g.entries) })
	w.waiting, w.writing = nil, g
	return g
}

// write may store a batch twice, which changes no answer.
func (c *Case) write(entries []Entry) error {
	b := c.store.broker
	if err := b.CheckSpace(); err != nil {
		return err
	}
	for len(entries) > 0 {
		n, size := 1, entries[0].size()
		for ; n < len(entries) && size+entries[n].size() <= batchBytes; n++ {
			size += entries[n].size()
		}
		sealed, err := c.sealBatch(entries[:n])
		if err != nil {
			return err
		}
		err = b.Retry(context.Background(), func(ctx context.Context) error {
			_, err := b.JetStream().Publish(ctx, indexPrefix+c.id, sealed, jetstream.WithRetryAttempts(0))
			return err
		})
		if err != nil {
			return fmt.Errorf("write the pseudonym index: %w", err)
		}
		entries = entries[n:]
	}
	return nil
}
