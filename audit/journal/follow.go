package journal

import (
	"context"
	"errors"
	"time"

	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker/keyring"
)

// urgency says how much a run of the follower must do.
type urgency int

const (
	whenDue urgency = iota // sign if the interval has passed
	afresh                 // as whenDue, but trust nothing that was read before
	now                    // sign whatever is not covered
)

const (
	// rereadTiles is how far before the last checkpoint a start reads again. A
	// crash damages the end of a store, and the broker says nothing about it.
	rereadTiles = 2
	// abandonAfter is how long past its deadline a call's own gateway has to close it.
	abandonAfter = 5 * time.Second
	// maxAbandoned is how many calls one segment closes, and maxOpen how many a checkpoint lists.
	maxAbandoned = 1000
	maxOpen      = 8000
)

// A follower builds the tree from the stream. Its fields belong to whoever holds Journal.following.
type follower struct {
	*Journal
	signs    bool     // this process holds the key
	at       position // zero until it has started
	frontier tree.Frontier
	auth     authenticator
	calls    *verify.Calls
	lines    [][]byte          // room for takeOwn
	listed   *storedCheckpoint // whose open calls replace the tracker's when the frontier gets there

	// seen is the tree that last passed every check, signed or not. It outlives
	// forget, so that a store which loses even unsigned events is noticed.
	seen   tree.Frontier
	losses int
	agreed [2]tree.Hash // the roots of the stored checkpoint and the anchor that seen extends
	due    time.Time

	noticed bool // the broker's notices of damage are in the log
}

func (f *follower) forget() { f.at, f.agreed, f.noticed = position{}, [2]tree.Hash{}, false }

// run checks the log, reads what is new, closes dead calls and signs.
func (f *follower) run(ctx context.Context, how urgency) (tree.Checkpoint, error) {
	f.signs = len(f.broker.Keys().All(keyring.Checkpoints)) > 0
	var tried [2]uint64 // the last messages on the two subjects that it writes, at the try before
	for again := false; ; {
		began := f.clock() // whatever was stored by now is in the view
		closing, err := f.events.last(ctx, abandonedSubject)
		if err != nil {
			return tree.Checkpoint{}, err
		}
		k, v, err := f.inspect(ctx)
		if err != nil {
			return tree.Checkpoint{}, err
		}
		if !f.signs && f.at.Seq != 0 {
			return k.latest(), nil // following is left to the processes that sign
		}
		if err = f.follow(ctx, k, v); errors.Is(err, ErrPruned) {
			if later, _ := f.view(ctx); later != nil && later.base.Seq > v.base.Seq {
				f.forget()
				continue
			}
		}
		if err != nil || !f.signs {
			return k.latest(), err
		}
		if recorded, err := f.recordNotices(ctx); err != nil {
			return tree.Checkpoint{}, err
		} else if recorded {
			continue
		}
		if again && tried == [2]uint64{closing.seq, k.stored.seq} {
			return tree.Checkpoint{}, verify.Problemf(verify.Damaged, verify.Nowhere, "the last checkpoint, or the last record of a dead call, is unreadable")
		}
		tried, again = [2]uint64{closing.seq, k.stored.seq}, true
		if dead := f.dead(began); len(dead) > 0 && f.broker.CheckSpace() == nil {
			if err := f.appendAlone(ctx, abandonedSubject, closing.seq, dead...); err != nil && !errors.Is(err, errOvertaken) {
				return tree.Checkpoint{}, err
			}
			continue
		}
		if c, err := f.sign(ctx, k, how); !errors.Is(err, errOvertaken) {
			return c, err
		}
	}
}

// inspect returns the last checkpoints and a view that is fit to append to.
func (f *follower) inspect(ctx context.Context) (*known, *view, error) {
	k, err := f.known(ctx)
	if err != nil {
		return nil, nil, err
	}
	v, err := f.view(ctx)
	if err == nil && v.created.IsZero() && k.latest().Note == "" && f.created.Load().IsZero() {
		// A first run: there is no stream, and no sign that there ever was one.
		if _, err = f.broker.EnsureStream(ctx, f.events.config); err == nil {
			v, err = f.view(ctx)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if v.unfit != nil {
		return nil, nil, v.unfit
	}
	if !v.created.Equal(*f.created.Load()) || f.at.Seq < v.base.Seq || f.at.Seq > v.last+1 || f.suspect() != End {
		f.forget()
	}
	derived, err := f.broker.EnsureStream(ctx, f.tree.config)
	if err != nil {
		return nil, nil, err
	}
	return k, v, f.tree.check(derived.CachedInfo())
}

// follow extends the tree to the end of the view, and holds it against all that is known.
func (f *follower) follow(ctx context.Context, k *known, v *view) error {
	starting, suspect := f.at.Seq == 0, f.suspect()
	if starting {
		if err := f.start(ctx, k, v, suspect); err != nil {
			return err
		}
	}
	if !starting && f.broker.Embedded() {
		// The view may end in a segment whose acknowledgement is still on its way.
		f.writing.Lock()
		f.writing.Unlock() //nolint:staticcheck // only to wait for that
		if err := f.takeOwn(ctx, v.last); err != nil {
			return err
		}
	}
	for s, err := range v.segments(ctx, f.at) {
		if err == nil {
			err = f.auth.check(ctx, s)
		}
		if err == nil {
			err = f.take(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	head := tree.Checkpoint{Size: f.frontier.Size(), Root: f.frontier.Root(), Losses: k.latest().Losses}
	for i, c := range []tree.Checkpoint{k.stored.checkpoint, k.anchor} {
		if c.Note != "" && c.Root != f.agreed[i] {
			if err := v.extends(ctx, head, c, "the last checkpoint"); err != nil {
				return err
			}
			f.agreed[i] = c.Root
		}
	}
	if starting {
		if err := f.checkMemory(ctx, v, head); err != nil {
			return err
		}
		if suspect != End {
			f.clearSuspect()
		}
	}
	f.seen, f.losses = f.frontier.Clone(), head.Losses
	f.created.Store(&v.created)
	return nil
}

func (f *follower) start(ctx context.Context, k *known, v *view, suspect int64) (err error) {
	covered := k.latest().Size
	if f.frontier, f.at, err = v.resume(ctx, min(covered-rereadTiles*tree.TileSize, suspect)); err != nil {
		return err
	}
	f.auth, f.calls, f.listed = authenticator{log: f.Log, covered: covered}, verify.NewCalls(), &k.stored
	f.restoreCalls()
	return nil
}

// restoreCalls takes over the open calls that the stored checkpoint lists, on reaching its size.
func (f *follower) restoreCalls() {
	if f.listed != nil && f.listed.checkpoint.Size <= f.frontier.Size() {
		f.calls.Reset(f.listed.Open)
		f.listed = nil
	}
}

// takeOwn takes this process's segments, up to last, if they are next in the stream.
// That spares a lone server reading back what it writes, and its broker keeping
// all that is read in memory for ten seconds.
func (f *follower) takeOwn(ctx context.Context, last uint64) error {
	for seq := f.at.Seq; seq <= last && len(f.written) > 0; {
		w := <-f.written
		seq = w.seq + 1
		if f.signs && f.at.Seq == w.seq && w.created.Equal(*f.created.Load()) {
			f.lines = event.SplitLines(f.lines[:0], *w.lines)
			s := &segment{message{seq: w.seq, subject: w.subject}, event.Batch{First: f.at.Index, Lines: f.lines}}
			f.auth.accept(s)
			if err := f.take(ctx, s); err != nil {
				f.forget() // so the next check meets the cause
				return err
			}
		}
		buffers.Put(w.lines)
	}
	return nil
}

// take adds an authentic segment to the tree.
func (f *follower) take(ctx context.Context, s *segment) error {
	var tile tree.Tile
	collect := tile.Collect
	for i, line := range s.Lines {
		if s.First+int64(i) < f.frontier.Size() {
			continue // under the tile from which it started
		}
		h, err := event.ParseHead(line)
		if err != nil {
			return verify.Problemf(verify.Altered, f.frontier.Size(), "%v", err)
		}
		f.calls.Observe(&h)
		f.frontier.Append(tree.LeafHash(line), collect)
		f.restoreCalls()
		if len(tile) > 0 {
			err := f.putTile(ctx, storedTile{Number: f.frontier.Size() / tree.TileSize, At: position{s.seq, s.First}, Hashes: tile})
			if err != nil {
				return err
			}
			tile = nil
		}
	}
	f.at = s.after()
	return nil
}

// extends checks that the tree at head grew from an earlier one.
func (v *view) extends(ctx context.Context, head, earlier tree.Checkpoint, name string) error {
	switch {
	case earlier.Size == 0:
		return nil
	case earlier.Losses < head.Losses || earlier.Size < v.base.Index:
		return nil // a later, signed record has replaced it
	case earlier.Size > head.Size:
		return verify.Problemf(verify.Truncated, head.Size, "the log ends here, but %s covers %d events", name, earlier.Size)
	}
	path, err := tree.ProveConsistency(earlier.Size, head.Size, v.nodes(ctx))
	if err != nil {
		return err
	}
	if tree.CheckConsistency(path, earlier, head) != nil {
		return verify.Problemf(verify.Altered, verify.Nowhere, "the first %d events are not those that %s covers", earlier.Size, name)
	}
	return nil
}

// checkMemory checks that the store still has what this process read from it and wrote to it.
func (f *follower) checkMemory(ctx context.Context, v *view, head tree.Checkpoint) error {
	seen := tree.Checkpoint{Size: f.seen.Size(), Root: f.seen.Root(), Losses: f.losses}
	if err := v.extends(ctx, head, seen, "what this process has read"); err != nil {
		if isDamage(err) {
			return errors.Join(err, f.anchorSeen(ctx))
		}
		return err
	}
	r := f.acknowledged.Load()
	if r == nil || !r.created.Equal(v.created) || r.seq < v.base.Seq {
		return nil
	}
	m, err := f.events.next(ctx, r.subject, r.seq)
	if err == nil && m.seq != r.seq {
		return verify.Problemf(verify.Truncated, verify.Nowhere, "message %d of stream %s: %v", r.seq, EventStream, errVanished)
	}
	return err
}

// dead returns the events that close the calls which are well past their deadline.
func (f *follower) dead(at time.Time) []*event.Event {
	var dead []*event.Event
	for id, deadline := range f.calls.Open() {
		if !deadline.IsZero() && at.Sub(deadline) > abandonAfter && event.PlainID(id) && len(dead) < maxAbandoned {
			dead = append(dead, &event.Event{Call: id, Stage: event.Gateway, Outcome: event.Abandoned, Code: event.TimedOut})
		}
	}
	return dead
}
