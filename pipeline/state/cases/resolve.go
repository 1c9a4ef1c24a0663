package cases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/pipeline/privacy/pseudonym"
)

// Resolve returns what a handle stands for, pseudonym.ErrUnknown, pseudonym.ErrAmbiguous or
// ErrErased. It has seen every entry that was stored before it began, in any process. It takes
// two round trips, and in a new process also reads what the runs on this machine do not cover.
func (c *Case) Resolve(ctx context.Context, handle string) (pseudonym.Entry, error) {
	found, shared, err := c.resolve(ctx, []string{handle})
	entry, known := found[handle]
	switch {
	case err != nil || known:
		return entry, err
	case shared:
		return entry, pseudonym.ErrAmbiguous
	}
	return entry, pseudonym.ErrUnknown
}

// ResolveAll is Case.Resolve for many handles of a case, and reads each batch of the index once.
// It leaves out those that stand for no one thing.
func (s *Store) ResolveAll(ctx context.Context, name string, handles []string) (map[string]pseudonym.Entry, error) {
	c, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	found, _, err := c.resolve(ctx, handles)
	return found, err
}

// resolve also reports whether any of the handles is ambiguous.
func (c *Case) resolve(ctx context.Context, handles []string) (found map[string]pseudonym.Entry, shared bool, err error) {
	if c.erased() {
		return nil, false, ErrErased
	}
	var batches map[uint64]map[string]uint32
	err = c.withTable(func(t *table) (err error) {
		if err = c.refresh(ctx, t); err == nil {
			batches, err = c.batchesOf(t, handles)
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	found, shared = map[string]pseudonym.Entry{}, batches[ambiguous] != nil
	delete(batches, ambiguous)
	for sequence, owners := range batches {
		if err := c.collect(ctx, sequence, owners, found); err != nil {
			return nil, false, err
		}
	}
	return found, shared, nil
}

// batchesOf returns, by the sequence of a batch, the handles that it holds and the identity of each one's owner.
func (c *Case) batchesOf(t *table, handles []string) (map[uint64]map[string]uint32, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	batches, h := map[uint64]map[string]uint32{}, c.hasher()
	for _, handle := range handles {
		s, err := c.find(t, h.key(handle))
		if err != nil {
			return nil, err
		}
		if s.sequence == 0 {
			continue
		}
		if batches[s.sequence] == nil {
			batches[s.sequence] = map[string]uint32{}
		}
		batches[s.sequence][handle] = s.identity
	}
	return batches, nil
}

// collect adds to found each handle's entry in a batch, if that is its owner's.
func (c *Case) collect(ctx context.Context, sequence uint64, owners map[string]uint32, found map[string]pseudonym.Entry) error {
	sealed, err := c.fetchBatch(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) { // an erasure that the watch has yet to report, or a loss that was accepted
		return c.store.forgetIndex(c.id)
	}
	if err != nil {
		return fmt.Errorf("read the pseudonym index: %w", err)
	}
	b, err := c.openBatch(sealed)
	h := c.hasher()
	for i := range b.entries {
		e := &b.entries[i]
		if owner, wanted := owners[e.Handle]; wanted && h.identity(e) == owner {
			found[e.Handle] = *e
		}
	}
	return err
}

func (c *Case) fetchBatch(ctx context.Context, sequence uint64) (sealed []byte, err error) {
	err = c.store.broker.Retry(ctx, func(ctx context.Context) error {
		stored, err := c.store.index.GetMsg(ctx, sequence)
		if err == nil {
			sealed = stored.Data
		}
		return err
	})
	return sealed, err
}

// Knowing returns the names of the cases in which any of some handles was released, and how
// many cases could not be searched because they are erased. It reads the whole index once.
func (s *Store) Knowing(ctx context.Context, handles []string) (names []string, erased int, err error) {
	left := map[string]*Case{}
	erased, err = s.EachLive(ctx, func(c *Case) error {
		left[c.id] = c
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	err = s.broker.Scan(ctx, s.index, indexPrefix+"*", 0, func(m broker.Message) error {
		c := left[strings.TrimPrefix(m.Subject, indexPrefix)]
		if c == nil {
			return nil
		}
		b, err := c.batchWith(m.Data, handles...)
		if slices.ContainsFunc(b.entries, func(e pseudonym.Entry) bool { return slices.Contains(handles, e.Handle) }) {
			names = append(names, c.Info().Name)
			delete(left, c.id)
		}
		return err
	})
	return names, erased, err
}
