package cases

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/envelope"
)

const (
	// batchBytes keeps a message quick to fetch for the sake of one entry.
	batchBytes = 64 << 10
	// generationSize just fills a map of 2^19 slots, which takes 9 MiB.
	generationSize = 440_000
)

// A writer group-commits one case's entries: all that arrive during a write go
// out together when it returns.
type writer struct {
	mu      sync.Mutex
	waiting *group
	busy    bool
}

type group struct {
	entries []Entry
	hashes  map[uint64]struct{}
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
	room := c.store.broker.MaxMessage() - envelope.Overhead - 16
	for _, m := range missing {
		if m.entry.size() > room { // refused here, so that it fails no other call
			return nil, broker.ErrTooLarge
		}
	}
	return c.join(missing).wait, nil
}

func (g *group) wait(ctx context.Context) error {
	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Case) join(missing []hashed) *group {
	w := &c.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil {
		w.waiting = &group{hashes: make(map[uint64]struct{}, len(missing)), done: make(chan struct{})}
	}
	g := w.waiting
	for _, m := range missing {
		if _, repeated := g.hashes[m.hash]; !repeated {
			g.hashes[m.hash] = struct{}{}
			g.entries = append(g.entries, *m.entry)
		}
	}
	if !w.busy {
		w.busy = true
		go c.commit()
	}
	return g
}

// commit writes groups until none is waiting.
func (c *Case) commit() {
	for w := &c.writer; ; {
		w.mu.Lock()
		g := w.waiting
		if g != nil {
			broker.Gather(&w.mu, func() int { return len(g.entries) })
		}
		w.waiting, w.busy = nil, g != nil
		w.mu.Unlock()
		if g == nil {
			return
		}
		if g.err = c.write(g.entries); g.err == nil {
			c.store.stored.add(g.hashes)
		}
		close(g.done)
	}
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

// recent is a bounded set of the entries, of all cases, that are known to be
// stored. It forgets those that went unused for a whole generation.
type recent struct {
	mu         sync.Mutex
	young, old map[uint64]struct{}
}

type hashed struct {
	entry *Entry
	hash  uint64
}

func newRecent() *recent { return &recent{young: map[uint64]struct{}{}} }

func (r *recent) lacking(caseID string, entries []Entry) (missing []hashed) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range entries {
		e := &entries[i]
		hash := maphash.Comparable(seed, [6]string{caseID, e.Handle, e.Kind, e.Scope, e.Value, e.About})
		if _, ok := r.young[hash]; ok {
			continue
		}
		if _, ok := r.old[hash]; ok {
			r.keep(hash)
		} else {
			missing = append(missing, hashed{e, hash})
		}
	}
	return missing
}

func (r *recent) add(hashes map[uint64]struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for hash := range hashes {
		r.keep(hash)
	}
}

func (r *recent) keep(hash uint64) {
	if len(r.young) == generationSize {
		r.young, r.old = map[uint64]struct{}{}, r.young
	}
	r.young[hash] = struct{}{}
}
