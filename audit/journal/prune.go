package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// FirstLoaded is the detail of a policy that a prune stored again: when it was stored first.
const FirstLoaded = "firstLoaded"

// quietWithin is how many events a prune leaves in order to cut where no call is under way.
const quietWithin = 10_000

// A Pruning is what Prune did.
type Pruning struct {
	Events int64 `json:"events"` // 0 when none was old enough
	// Checkpoint ends the archive, and starts the rest of the log.
	Checkpoint tree.Checkpoint `json:"checkpoint,omitzero"`
}

// Prune moves the events from before a time into a new bundle in the folder
// archive. It frees their space only once the bundle is on disk and verifies and
// the log records it, so a crash at any step loses nothing. It works while the
// disk is under its floor.
func (j *Journal) Prune(ctx context.Context, principal string, before time.Time, archive string) (Pruning, error) {
	head, err := j.Checkpoint(ctx)
	if err != nil {
		return Pruning{}, err
	}
	previous, err := j.events.last(ctx, prunedSubject)
	if err != nil {
		return Pruning{}, err
	}
	v, err := j.view(ctx)
	if err != nil {
		return Pruning{}, err
	}
	cut, policies, err := v.findCut(ctx, before, head.Size)
	if err != nil {
		return Pruning{}, err
	}
	if cut.Index == v.base.Index {
		return Pruning{}, j.purge(ctx, &v.base) // an earlier prune may have stopped short of it
	}
	if err := j.checkWitnessesReach(ctx, cut.Index); err != nil {
		return Pruning{}, fmt.Errorf("nothing was pruned: %w", err)
	}
	next := base{position: cut}
	if next.frontier, err = tree.FrontierAt(cut.Index, v.nodes(ctx)); err != nil {
		return Pruning{}, err
	}
	last, err := v.archive(ctx, &next, head, bundle.Scope{Until: before}, archive)
	if err != nil {
		return Pruning{}, fmt.Errorf("nothing was pruned: %w", err)
	}
	for _, subject := range policies {
		if err := j.carry(ctx, subject, cut.Seq); err != nil {
			return Pruning{}, err
		}
	}
	err = j.appendAlone(ctx, prunedSubject, previous.seq, event.NewAction(principal, event.Pruned, next.details()))
	if errors.Is(err, errOvertaken) {
		return Pruning{}, errors.New("another prune ran meanwhile, so this one removed nothing")
	}
	if err == nil {
		_, err = j.Checkpoint(ctx)
	}
	if err == nil {
		err = j.purge(ctx, &next)
	}
	return Pruning{cut.Index - v.base.Index, last}, err
}

// checkWitnessesReach refuses a cut after which a witness could not be given a proof from its last checkpoint.
func (j *Journal) checkWitnessesReach(ctx context.Context, cut int64) error {
	witnessed, err := j.Covering(ctx)
	for _, w := range witnessed.Standings {
		if w.Size > 0 && w.Size < cut && !w.Diverged() {
			return fmt.Errorf("witness %s has cosigned only %d events, and could never catch up without them (%s); "+
				"bring it back, prune less, or take it out of audit.witnesses", w.Witness, w.Size, w.Trouble)
		}
	}
	return err
}

// findCut returns the position of the first segment to keep, and the subjects of the policies before it.
func (v *view) findCut(ctx context.Context, before time.Time, covered int64) (cut position, policies []string, err error) {
	cut = v.base.position
	quiet, calls := cut, verify.NewCalls()
	defer progress.Begin(ctx, "Finding the old events").End()
scan:
	for s, err := range v.segments(ctx, cut) {
		if err != nil {
			return cut, nil, err
		}
		for _, line := range s.Lines {
			h, err := event.ParseHead(line)
			if err != nil || s.End() > covered || !h.Time().Before(before) {
				break scan
			}
			calls.Observe(&h)
		}
		if cut = s.after(); calls.Idle() {
			quiet = cut
		}
		if strings.HasPrefix(s.subject, policySubject) {
			policies = append(policies, s.subject)
		}
	}
	if cut.Index-quiet.Index <= quietWithin {
		cut = quiet
	}
	return cut, policies, nil
}

// archive writes and verifies the bundle of the events before next, and returns its checkpoint.
func (v *view) archive(ctx context.Context, next *base, head tree.Checkpoint, scope bundle.Scope, dir string) (tree.Checkpoint, error) {
	signer, err := v.Signer()
	if err != nil {
		return tree.Checkpoint{}, err
	}
	last := tree.Checkpoint{Size: next.Index, Root: next.frontier.Root(), Losses: head.Losses}
	if err := v.extends(ctx, head, last, "the stored tiles"); err != nil {
		return last, err
	}
	if last, err = signer.Sign(&next.frontier, head.Losses); err != nil {
		return last, err
	}
	w, err := bundle.Create(dir, scope)
	if err != nil {
		return last, err
	}
	err = v.Fill(ctx, w, Contents{Lines: v.between(ctx, v.base.Index, next.Index), Last: last, History: true})
	if err = errors.Join(err, w.Close()); err != nil {
		return last, err
	}
	b, err := bundle.Open(dir)
	if err != nil {
		return last, err
	}
	report, err := b.Verify(ctx, signer.Keys, verify.Options{Earlier: last})
	switch {
	case err != nil:
		return last, err
	case !report.OK:
		return last, report.Problem
	case report.Events != next.Index-v.base.Index:
		return last, errors.New("the archive lacks some of the events")
	}
	return last, nil
}

// carry stores a policy again, unless its last copy is at or after seq.
func (j *Journal) carry(ctx context.Context, subject string, seq uint64) error {
	m, err := j.events.last(ctx, subject)
	if err != nil || m.seq >= seq {
		return err
	}
	old, err := event.Decode(m.body)
	if err != nil || old.Action == nil {
		return event.ErrMalformed
	}
	details := old.Action.Details
	if details[FirstLoaded] == "" {
		details = map[string]string{FirstLoaded: string(event.Stamp(old.Time))}
	}
	return j.appendAlone(ctx, subject, m.seq, policyEvent(old.Principal, old.Action.Policy, details))
}

// purge frees the segments, checkpoints and tiles before a base.
func (j *Journal) purge(ctx context.Context, b *base) error {
	k, err := j.known(ctx)
	if err != nil {
		return err
	}
	keep, err := j.firstCheckpoint(ctx, k, b.Index)
	if err != nil {
		return err
	}
	tile, err := j.tree.last(ctx, subjectOfTile(b.Index/tree.TileSize+1))
	if err != nil {
		return err
	}
	if keep = min(keep, k.stored.seq); tile.seq != 0 {
		keep = min(keep, tile.seq)
	}
	return errors.Join(j.events.purge(ctx, b.Seq), j.tree.purge(ctx, keep))
}

// purge removes the messages before seq.
func (s store) purge(ctx context.Context, seq uint64) error {
	if seq <= 1 {
		return nil // the server reads these as "all"
	}
	return s.broker.Purge(ctx, s.config.Name, jetstream.WithPurgeSequence(seq))
}
