package cases

import (
	"context"
	"errors"

	"scrim/pipeline/privacy/pseudonym"
)

var errLost = errors.New("the pseudonym index has lost entries that this process stored: restore the broker's store, and restart")

// Claim stores entries, and returns those whose handle they may not show because it
// belongs to something else. A handle belongs to the first thing stored under it, so
// every process gives the same answer, for good. A handle that version 1 released
// for two things belongs to neither.
//
// It costs no round trip for handles that this process has read before. For others it
// writes and, unless it is the only writer, reads what is new in the case's index.
func (c *Case) Claim(ctx context.Context, entries []pseudonym.Entry) (lost []pseudonym.Entry, err error) {
	if len(entries) > 0 && !c.erased() {
		err = c.withTable(func(t *table) (err error) {
			lost, err = c.claim(ctx, t, entries)
			return err
		})
	}
	if c.erased() {
		return nil, ErrErased
	}
	return lost, err
}

func (c *Case) claim(ctx context.Context, t *table, entries []pseudonym.Entry) ([]pseudonym.Entry, error) {
	if t.caughtUp.Load() == 0 { // or each new process would store them again
		if err := c.refresh(ctx, t); err != nil {
			return nil, err
		}
	}
	lost, unknown, err := c.judge(t, nil, entries)
	if unknown == nil {
		return lost, err
	}
	if err := c.remember(ctx, unknown); err != nil {
		return nil, err
	}
	lost, unknown, err = c.judge(t, lost, unknown)
	for reads := 0; unknown != nil; reads++ {
		// A former leader that has just come back answers without what was stored meanwhile.
		if reads > 1 || reads == 1 && !c.store.broker.OutwaitStaleLeader(ctx) {
			return nil, errLost
		}
		if err := c.refresh(ctx, t); err != nil {
			return nil, err
		}
		lost, unknown, err = c.judge(t, lost, unknown)
	}
	if err == nil && t.runIsDue() {
		select {
		case t.turn <- struct{}{}:
			defer func() { <-t.turn }()
			err = c.extendRuns(ctx, t)
		default: // whoever has the turn does it
		}
	}
	return lost, err
}

// judge appends to lost the entries whose handle is not theirs, and returns those whose handle the table lacks.
func (c *Case) judge(t *table, lost, entries []pseudonym.Entry) (_, unknown []pseudonym.Entry, _ error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	h := c.hasher()
	for i := range entries {
		e := &entries[i]
		switch s, err := c.find(t, h.key(e.Handle)); {
		case err != nil:
			return nil, nil, err
		case s.sequence == 0:
			unknown = append(unknown, *e)
		case s.sequence == ambiguous || s.identity != h.identity(e):
			lost = append(lost, *e)
		}
	}
	return lost, unknown, nil
}
