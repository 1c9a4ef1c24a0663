package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"scrim/broker"
	"scrim/broker/envelope"
	"scrim/pipeline/privacy/pseudonym"
)

const (
	// batchBytes keeps a message quick to fetch for the sake of one entry.
	batchBytes = 64 << 10
	// maxExpected bounds the entries that wait for a write which nobody has asked for.
	maxExpected = 1024
)

// A writer group-commits the entries of all cases: those that arrive during a
// write go out together when it returns.
type writer struct {
	mu      sync.Mutex
	waiting *group
	writing *group
	busy    bool
}

type group struct {
	entries map[*Case][]pseudonym.Entry
	hashes  map[uint64]struct{}
	wanted  bool // a call waits for it
	done    chan struct{}
	err     error // set before done is closed
}

// BeginRemembering starts to store entries in the case's index; they are durable
// when stored returns nil. It costs no round trip when this process has stored
// them lately, and never reads the index. It gives ErrErased for an erased case,
// even with no entries.
func (c *Case) BeginRemembering(entries []pseudonym.Entry) (stored func(context.Context) error, err error) {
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
	w := &c.store.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	earlier, next := w.join(c, missing)
	if next != nil {
		if next.wanted = true; !w.busy {
			w.busy = true
			go c.store.commit()
		}
	}
	return func(ctx context.Context) error {
		if err := cmp.Or(earlier.wait(ctx), next.wait(ctx)); err != nil || !c.erased() {
			return err
		}
		return ErrErased // so its entries may have been left out
	}, nil
}

// Expect says that a call is likely to remember these entries soon. They go out
// with the next write that any call needs, and never cause one. So on a busy server
// most calls find theirs stored.
func (c *Case) Expect(entries []pseudonym.Entry) {
	missing := c.store.stored.lacking(c.id, entries)
	if len(missing) == 0 || !c.fit(missing) {
		return
	}
	w := &c.store.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil || len(w.waiting.hashes) < maxExpected {
		w.join(c, missing)
	}
}

func (c *Case) fit(entries []hashed) bool {
	room := c.store.broker.MaxMessage() - envelope.Overhead - 16
	return !slices.ContainsFunc(entries, func(m hashed) bool { return sizeOf(m.entry) > room })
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
func (w *writer) join(c *Case, missing []hashed) (earlier, next *group) {
	for _, m := range missing {
		if w.writing.holds(m.hash) {
			earlier = w.writing
			continue
		}
		if w.waiting == nil {
			w.waiting = &group{entries: map[*Case][]pseudonym.Entry{}, hashes: make(map[uint64]struct{}, len(missing)), done: make(chan struct{})}
		}
		if next = w.waiting; !next.holds(m.hash) {
			next.hashes[m.hash] = struct{}{}
			next.entries[c] = append(next.entries[c], *m.entry)
		}
	}
	return earlier, next
}

func (w *writer) next() *group {
	w.mu.Lock()
	defer w.mu.Unlock()
	g := w.waiting
	if w.writing = nil; g == nil || !g.wanted {
		w.busy = false
		return nil
	}
	broker.Gather(&w.mu, func() int { return len(g.hashes) })
	w.waiting, w.writing = nil, g
	return g
}

// commit writes groups until none is wanted.
func (s *Store) commit() {
	for g := s.writer.next(); g != nil; g = s.writer.next() {
		if g.err = s.write(g); g.err == nil {
			for hash := range g.hashes {
				s.stored.add(hash)
			}
		}
		close(g.done)
	}
}

// write may store a batch twice, which changes no answer.
func (s *Store) write(g *group) (err error) {
	if err := s.broker.CheckSpace(); err != nil {
		return err
	}
	var messages []*nats.Msg
	for c, entries := range g.entries {
		if messages, err = c.appendBatches(messages, entries); err != nil && !errors.Is(err, ErrErased) {
			return err
		}
	}
	if err := s.broker.StoreAll(context.Background(), s.index, messages); err != nil {
		return fmt.Errorf("write the pseudonym index: %w", err)
	}
	return nil
}

func (c *Case) appendBatches(messages []*nats.Msg, entries []pseudonym.Entry) ([]*nats.Msg, error) {
	for len(entries) > 0 {
		n, size := 1, sizeOf(&entries[0])
		for ; n < len(entries) && size+sizeOf(&entries[n]) <= batchBytes; n++ {
			size += sizeOf(&entries[n])
		}
		sealed, err := c.sealBatch(entries[:n])
		if err != nil {
			return messages, err
		}
		messages, entries = append(messages, &nats.Msg{Subject: indexPrefix + c.id, Data: sealed}), entries[n:]
	}
	return messages, nil
}
