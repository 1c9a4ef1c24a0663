package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"scrim/audit/tree"
)

// sign stores a checkpoint of the frontier, unless one is stored or none is due.
func (f *follower) sign(ctx context.Context, k *known, how urgency) (tree.Checkpoint, error) {
	c := k.stored.checkpoint
	if f.due.IsZero() {
		f.due = time.Now().Add(f.config.CheckpointInterval)
	}
	if how != now && k.stored.seq != 0 && time.Now().Before(f.due) {
		return c, nil
	}
	signer, err := f.Signer()
	if err != nil {
		return c, err
	}
	// After a rotation the same tree signs differently, and is stored again.
	if c, err = signer.Sign(&f.frontier, f.losses); err != nil {
		return c, err
	}
	if c.Compare(k.stored.checkpoint) > 0 || len(c.Note) > len(k.stored.Note) {
		open := map[string]time.Time{}
		for id, deadline := range f.calls.Open() {
			if !deadline.IsZero() && len(open) < maxOpen {
				open[id] = deadline
			}
		}
		if _, err := f.putCheckpoint(ctx, c, open, k.stored.seq); err != nil {
			return c, err
		}
		f.agreed[0] = c.Root
	}
	if c.Note != k.anchor.Note {
		if err := f.raiseAnchor(ctx, signer.Keys, c); err != nil && !errors.Is(err, errAnchorBusy) {
			return c, fmt.Errorf("keep the checkpoint outside the broker: %w", err)
		}
		f.agreed[1] = c.Root
	}
	f.due = time.Now().Add(f.config.CheckpointInterval)
	return c, nil
}

// anchorSeen signs the tree as it was before the store lost part of it, so that
// the loss is known to other processes too.
func (f *follower) anchorSeen(ctx context.Context) error {
	signer, err := f.Signer()
	if err != nil {
		return err
	}
	c, err := signer.Sign(&f.seen, f.losses)
	if err != nil {
		return err
	}
	return f.raiseAnchor(ctx, signer.Keys, c)
}
