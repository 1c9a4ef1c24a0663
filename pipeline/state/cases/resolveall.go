package cases

import (
	"context"
	"errors"
	"hash/maphash"

	"scrim/pipeline/privacy/pseudonym"
)

// ResolveAll is Case.Resolve for many handles of a case, and reads each batch of the index once.
// It leaves out those that stand for no one thing.
func (s *Store) ResolveAll(ctx context.Context, name string, handles []string) (map[string]pseudonym.Entry, error) {
	c, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	t := s.tables.get(c.id)
	if err := c.refresh(ctx, t); err != nil {
		return nil, err
	}
	found := map[string]pseudonym.Entry{}
	for sequence, owners := range t.batchesOf(handles) {
		b, err := c.readBatch(ctx, sequence)
		if err != nil && !errors.Is(err, pseudonym.ErrUnknown) {
			return nil, err
		}
		b.collect(found, owners)
	}
	return found, nil
}

// batchesOf returns, by the sequence of a batch, the handles that it holds and the identity of each one's owner.
func (t *table) batchesOf(handles []string) map[uint64]map[string]uint32 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	batches := map[uint64]map[string]uint32{}
	for _, handle := range handles {
		s, known := t.slots[maphash.String(seed, handle)]
		if !known || s.batch == ambiguous {
			continue
		}
		sequence := t.sequences[s.batch]
		if batches[sequence] == nil {
			batches[sequence] = map[string]uint32{}
		}
		batches[sequence][handle] = s.identity
	}
	return batches
}

// collect adds to found the entry of each handle that is its owner's.
func (b *indexBatch) collect(found map[string]pseudonym.Entry, owners map[string]uint32) {
	for i := range b.entries {
		e := &b.entries[i]
		if owner, wanted := owners[e.Handle]; wanted && uint32(identityOf(e)) == owner {
			found[e.Handle] = *e
		}
	}
}
