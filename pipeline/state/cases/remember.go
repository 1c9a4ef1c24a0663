package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"scrim/broker"
	"scrim/broker/batch"
	"scrim/broker/envelope"
	"scrim/pipeline/privacy/pseudonym"
)

const (
	// batchBytes keeps a message quick to fetch for the sake of one entry.
	batchBytes = 64 << 10
	// maxExpected bounds the entries that wait for a write which nobody has asked for.
	maxExpected = 1024
	// fewCalls in flight are too few to count on another call's write.
	fewCalls = 8
)

// A writer group-commits the entries of all cases: those that arrive during a
// write go out together when it returns.
type writer struct {
	queue batch.Queue[group]
	// This process wrote all of the index from the sequence aloneFrom up to last. Only the running batch uses them.
	aloneFrom, last uint64

	mu       sync.Mutex
	expected group                             // goes out with the next batch
	pending  map[entryHash]*batch.Batch[group] // the batch that has each entry, until it is stored
}

// A group is entries by their hashes.
type group map[entryHash]caseEntry

type caseEntry struct {
	of    *Case
	entry pseudonym.Entry
}

// remember stores entries in the case's index, along with those of other calls.
func (c *Case) remember(ctx context.Context, entries []pseudonym.Entry) error {
	if !c.fit(entries) {
		return broker.ErrTooLarge // refused here, so that it fails no other call
	}
	for _, b := range c.store.writer.join(c, entries) {
		if err := b.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Expect says that a call is likely to claim these entries soon, so that it may find them stored by then.
// A quiet server writes them at once. On a busy one they go out with the next write that any call needs.
func (c *Case) Expect(entries []pseudonym.Entry) {
	t := c.store.tables.get(c.id, false)
	_, missing, _ := c.judge(t, nil, entries) // Claim deals with a failure
	if len(missing) == 0 || !c.fit(missing) {
		return
	}
	w := &c.store.writer
	if t.caughtUp.Load() > 0 && c.store.broker.InFlight() <= fewCalls { // until it is caught up, they may be stored already
		w.join(c, missing)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	h := c.hasher()
	for _, entry := range missing {
		if hash := h.entry(&entry); len(w.expected) < maxExpected && w.pending[hash] == nil {
			w.expected[hash] = caseEntry{c, entry}
		}
	}
}

func (c *Case) fit(entries []pseudonym.Entry) bool {
	room := c.store.broker.MaxMessage() - envelope.Overhead - 16
	return !slices.ContainsFunc(entries, func(e pseudonym.Entry) bool { return sizeOf(&e) > room })
}

// join returns the batches that hold the entries.
func (w *writer) join(c *Case, missing []pseudonym.Entry) (batches []*batch.Batch[group]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fresh, h := false, c.hasher()
	for _, entry := range missing {
		hash := h.entry(&entry)
		if b := w.pending[hash]; b == nil {
			w.expected[hash], fresh = caseEntry{c, entry}, true
		} else if !slices.Contains(batches, b) {
			batches = append(batches, b)
		}
	}
	if !fresh {
		return batches
	}
	b := w.queue.Join(func(g *group) bool {
		if *g == nil {
			*g = w.expected
		} else {
			maps.Copy(*g, w.expected)
		}
		return true
	})
	for hash := range w.expected {
		w.pending[hash] = b
	}
	w.expected = group{}
	return append(batches, b)
}

func (s *Store) commit(g *group) error {
	err := s.write(*g)
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	for hash := range *g {
		delete(s.writer.pending, hash)
	}
	return err
}

// write may store a batch twice, which changes no answer.
func (s *Store) write(g group) (err error) {
	if err := s.broker.CheckSpace(); err != nil {
		return err
	}
	byCase := map[*Case][]pseudonym.Entry{}
	for _, e := range g {
		byCase[e.of] = append(byCase[e.of], e.entry)
	}
	var batches []written
	for c, entries := range byCase {
		if batches, err = c.appendBatches(batches, entries); err != nil && !errors.Is(err, ErrErased) {
			return err
		}
	}
	messages := make([]*nats.Msg, len(batches))
	for i, b := range batches {
		messages[i] = &nats.Msg{Subject: indexPrefix + b.of.id, Data: b.sealed}
	}
	sequences, err := s.broker.StoreAll(context.Background(), s.index, messages)
	if err != nil {
		return fmt.Errorf("write the pseudonym index: %w", err)
	}
	for i := range batches {
		batches[i].sequence = sequences[i]
	}
	s.noteWritten(batches)
	return nil
}

// A written is one message of the index, as its writer knows it.
type written struct {
	of       *Case
	entries  []pseudonym.Entry
	sealed   []byte
	sequence uint64
}

// noteWritten adds this process's batches to their tables, so that a claim need not read them back. It may do so only if a table
// ends with the case's previous batch from this process, and no other process has written to the index since that.
func (s *Store) noteWritten(batches []written) {
	slices.SortFunc(batches, func(a, b written) int { return cmp.Compare(a.sequence, b.sequence) })
	w := &s.writer
	for _, b := range batches {
		if b.sequence != w.last+1 || w.last == 0 {
			w.aloneFrom = b.sequence
		}
		w.last = b.sequence
		t := s.tables.get(b.of.id, false)
		if t.written >= w.aloneFrom && t.written == t.end() {
			b.of.add(t, markOf(b.sequence, b.sealed), indexBatch{batchVersion, b.entries})
		}
		t.written = b.sequence
	}
}

func (c *Case) appendBatches(batches []written, entries []pseudonym.Entry) ([]written, error) {
	for len(entries) > 0 {
		n, size := 1, sizeOf(&entries[0])
		for ; n < len(entries) && size+sizeOf(&entries[n]) <= batchBytes; n++ {
			size += sizeOf(&entries[n])
		}
		sealed, err := c.sealBatch(entries[:n])
		if err != nil {
			return batches, err
		}
		batches, entries = append(batches, written{of: c, entries: entries[:n], sealed: sealed}), entries[n:]
	}
	return batches, nil
}
