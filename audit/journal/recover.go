package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
)

// ErrLoss reports that a log cannot be made whole from what is at hand.
var ErrLoss = errors.New("events are missing")

const lossAdvice = "give a bundle that holds them with --bundle, or record the loss for good with --accept-loss"

// RecoverOptions say what Recover may use and do.
type RecoverOptions struct {
	Principal string
	// Bundle, unless nil, is an export of this log that holds the damaged events.
	Bundle *bundle.Bundle
	// AcceptLoss allows going on without the events that neither the store nor
	// the bundle has. The log then says for good where they were.
	AcceptLoss bool

	knownLoss bool // events are missing, though the store shows no sign of where
}

// A Recovery is what Recover did.
type Recovery struct {
	// Rebuilt is false when the log was sound, and was left alone.
	Rebuilt bool `json:"rebuilt"`
	// Events is the size of the log afterwards.
	Events int64 `json:"events"`
	// Losses are the indexes at which events are now recorded as missing.
	Losses []int64 `json:"losses,omitempty"`
}

// Recover rebuilds a store that fails its checks, from its authentic segments
// and a bundle. It also loads a bundle into a new, empty broker. The mended log
// is written to disk as a bundle before the streams are replaced, so after a
// crash it can be run again on that.
func (j *Journal) Recover(ctx context.Context, o RecoverOptions) (Recovery, error) {
	signer, err := j.Signer()
	if err != nil {
		return Recovery{}, err
	}
	patch, err := openPatch(ctx, o.Bundle, signer.Keys)
	if err != nil {
		return Recovery{}, err
	}
	report, err := j.verifyWith(ctx, verify.Options{}, EventStream, TreeStream)
	if err != nil {
		return Recovery{}, err
	}
	if head, err := j.catchUp(ctx, now); err == nil && report.OK && patch.last.Compare(head) <= 0 {
		// A state folder that was put back as a whole looks sound. Only a witness knows that events are missing.
		witnessed, err := j.Covering(ctx)
		i := slices.IndexFunc(witnessed.Standings, witness.Standing.Diverged)
		if err != nil || i < 0 {
			return Recovery{Events: head.Size}, err
		}
		if w := witnessed.Standings[i]; !o.AcceptLoss {
			return Recovery{}, fmt.Errorf("%w, according to witness %s: %s; %s", ErrLoss, w.Witness, w.Trouble, lossAdvice)
		}
		o.knownLoss = true
	}
	j.following.Lock()
	r, err := j.rebuild(ctx, signer, patch, o)
	j.follower.forget()
	j.following.Unlock()
	if err == nil {
		_, err = j.catchUp(ctx, now)
	}
	return r, err
}

func (j *Journal) rebuild(ctx context.Context, signer *tree.Signer, patch *patch, o RecoverOptions) (Recovery, error) {
	defer progress.Begin(ctx, "Mending the log").End()
	s, err := j.survey(ctx, signer.Keys, patch)
	if err != nil {
		return Recovery{}, err
	}
	dir, err := os.MkdirTemp(j.broker.StateDir(), "recovered-")
	if err != nil {
		return Recovery{}, err
	}
	r, last, err := s.write(ctx, dir, signer, o)
	if err == nil {
		err = s.unchanged(ctx)
	}
	if err != nil {
		return r, errors.Join(err, os.RemoveAll(dir))
	}
	if err := j.restore(ctx, dir, signer.Keys, last); err != nil {
		return r, fmt.Errorf("%w; the mended log is safe in %s: run `scrim audit recover --bundle` on it", err, dir)
	}
	j.clearSuspect()
	return r, os.RemoveAll(dir)
}

// restore replaces both streams with the contents of a bundle that ends at last.
func (j *Journal) restore(ctx context.Context, dir string, keys *tree.Keys, last tree.Checkpoint) error {
	b, err := bundle.Open(dir)
	if err != nil {
		return err
	}
	start, err := lastBase(ctx, b)
	if err != nil {
		return err
	}
	// From here until the last event is back, every process finds the log short of the anchor, and refuses calls.
	if _, err := j.readAnchor(keys); err != nil {
		if err := os.Remove(j.anchorFile); err != nil {
			return err
		}
	}
	if err := j.raiseAnchor(ctx, keys, last); err != nil {
		return err
	}
	config := j.events.config
	if start.Seq > 1 {
		config.FirstSeq = start.Seq
	}
	if err := errors.Join(j.events.delete(ctx), j.tree.delete(ctx)); err != nil {
		return err
	}
	if err := j.broker.AcceptLosses(EventStream, TreeStream); err != nil {
		return err
	}
	for _, config := range []jetstream.StreamConfig{config, j.tree.config} {
		if _, err := j.broker.EnsureStream(ctx, config); err != nil {
			return err
		}
	}
	if err := j.republish(ctx, b, start.Index); err != nil {
		return err
	}
	var after uint64
	for c, err := range b.Checkpoints(keys) {
		if err == nil && c.Size >= start.Index && c.Size < last.Size {
			after, err = j.putCheckpoint(ctx, c, nil, after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s store) delete(ctx context.Context) error {
	err := s.broker.Retry(ctx, func(ctx context.Context) error { return s.broker.JetStream().DeleteStream(ctx, s.config.Name) })
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// lastBase returns where the last prune in a log left off.
func lastBase(ctx context.Context, log event.Log) (base, error) {
	last := base{position: position{Seq: 1}}
	for batch, err := range log.Batches(ctx) {
		for _, line := range batch.Lines {
			if h, _ := event.ParseHead(line); err == nil && h.Action() == event.Pruned {
				last, err = parseBase(line)
			}
		}
		if err != nil {
			return base{}, err
		}
	}
	return last, nil
}

// republish stores a log's lines from an index on, each on the subject where readers look for it.
func (j *Journal) republish(ctx context.Context, log event.Log, from int64) error {
	restored := writerSubject + newWriter().id
	chains := map[string]uint64{}
	subject, body := restored, []byte(nil)
	flush := func() (err error) {
		if len(body) > 0 {
			chains[subject], err = j.publishSegment(ctx, subject, chains[subject], body)
		}
		body = body[:0]
		return err
	}
	for batch, err := range log.Batches(ctx) {
		if err != nil {
			return err
		}
		for _, line := range batch.Lines[max(0, min(from, batch.End())-batch.First):] {
			next := restored
			switch h, _ := event.ParseHead(line); {
			case h.Action() == event.Pruned:
				next = prunedSubject
			case h.Action() == event.PolicyLoaded && event.PlainID(string(h.Policy())):
				next = policySubject + string(h.Policy())
			}
			if next != restored || subject != restored || len(body)+len(line) > segmentBytes {
				if err := flush(); err != nil {
					return err
				}
			}
			subject, body = next, append(append(body, line...), '\n')
		}
	}
	return flush()
}

// write puts the mended log into a bundle, and returns the checkpoint that ends it.
func (s *salvage) write(ctx context.Context, dir string, signer *tree.Signer, o RecoverOptions) (r Recovery, last tree.Checkpoint, err error) {
	w, err := bundle.Create(dir, bundle.Scope{})
	if err != nil {
		return r, last, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	frontier, kept := s.start.Clone(), s.checkpoints
	if err := w.Withhold(frontier.Size(), frontier.Lookup); err != nil {
		return r, last, err
	}
	add := func(line []byte) error {
		for ; len(kept) > 0 && kept[0].Size <= frontier.Size(); kept = kept[1:] {
			if kept[0].Size == frontier.Size() && kept[0].Root == frontier.Root() {
				if err := w.Checkpoint(kept[0]); err != nil {
					return err
				}
			}
		}
		frontier.Append(tree.LeafHash(line), nil)
		return w.Line(line)
	}
	mender := newWriter()
	record := func(action event.Action, details map[string]string) error {
		e := event.NewAction(o.Principal, action, details)
		mender.n++
		e.Writer, e.N, e.Time = mender.id, mender.n, s.clock()
		line, err := e.Line()
		if err != nil {
			return err
		}
		return add(line)
	}
	expected := map[string]string{"checkpointSize": strconv.FormatInt(s.target.Size, 10), "checkpointRoot": s.target.Root.String()}
	lost := func() error {
		r.Losses = append(r.Losses, frontier.Size())
		return record(event.Lost, expected)
	}
	if err = s.mend(ctx, add, lost); err == nil && o.knownLoss && r.Losses == nil {
		err = lost()
	}
	if err != nil {
		return r, last, err
	}
	losses := s.target.Losses
	if len(r.Losses) > 0 {
		if losses++; !o.AcceptLoss {
			return r, last, fmt.Errorf("%w at index %s; %s", ErrLoss, strings.Trim(fmt.Sprint(r.Losses), "[]"), lossAdvice)
		}
	}
	if err := record(event.Recovered, map[string]string{"losses": strconv.Itoa(len(r.Losses))}); err != nil {
		return r, last, err
	}
	if last, err = signer.Sign(&frontier, losses); err != nil {
		return r, last, err
	}
	r.Rebuilt, r.Events = true, last.Size
	inEvents := func(context.Context, string) ([]byte, error) { return nil, event.ErrNoPolicy }
	return r, last, w.Commit(ctx, last, inEvents, signer)
}
