package cases

import (
	"context"
	"errors"
	"hash/maphash"

	"scrim/pipeline/privacy/pseudonym"
)

var errLost = errors.New("the pseudonym index has lost entries that this process stored: restore the broker's store, and restart")

// Claim stores entries, and returns those whose handle they may not show because it
// belongs to something else. A handle belongs to the first thing stored under it, so
// every process gives the same answer, for good. A handle that version 1 released
// for two things belongs to neither.
//
// It costs no round trip for handles that this process has read before. For others it
// writes and, unless it is the only writer, reads what is new in the case's index: all of it, the first time.
func (c *Case) Claim(ctx context.Context, entries []pseudonym.Entry) (lost []pseudonym.Entry, err error) {
	if c.erased() {
		return nil, ErrErased
	}
	t := c.store.tables.get(c.id)
	lost, unknown := t.judge(nil, entries)
	if unknown == nil {
		return lost, nil
	}
	if err := c.remember(ctx, unknown); err != nil {
		return nil, err
	}
	if lost, unknown = t.judge(lost, unknown); unknown != nil {
		if err := c.refresh(ctx, t); err != nil {
			return nil, err
		}
		lost, unknown = t.judge(lost, unknown)
	}
	switch {
	case c.erased():
		return nil, ErrErased
	case unknown != nil:
		return nil, errLost
	}
	return lost, nil
}

// judge appends to lost the entries whose handle is not theirs, and returns those whose handle the table lacks.
func (t *table) judge(lost, entries []pseudonym.Entry) (_, unknown []pseudonym.Entry) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for i := range entries {
		e := &entries[i]
		switch s, known := t.slots[maphash.String(seed, e.Handle)]; {
		case !known:
			unknown = append(unknown, *e)
		case s.batch == ambiguous || s.identity != uint32(identityOf(e)):
			lost = append(lost, *e)
		}
	}
	return lost, unknown
}
