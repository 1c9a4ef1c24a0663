// Package receipt proves things about one call: that its events are in the log,
// and that a saved result is exactly what it released.
package receipt

import (
	"context"
	"errors"
	"time"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// ErrNoCall reports a call of which the log has no event.
var ErrNoCall = errors.New("the log has no event of that call; if it was pruned, use the archive")

// Evidence is the events of one call, each shown to be under a signed checkpoint.
type Evidence struct {
	Checkpoint tree.Checkpoint
	Entries    []index.Entry
	// Proofs has one for each entry, when they come from the live log.
	Proofs []*tree.Proof
}

// FromLog proves the events of a call in the live log, signing a checkpoint if none covers them yet.
func FromLog(ctx context.Context, j *journal.Journal, x *index.Index, call string) (*Evidence, error) {
	entries, err := x.Events(ctx, call)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, ErrNoCall
	}
	witnessed, err := j.Covering(ctx)
	if err != nil {
		return nil, err
	}
	e := &Evidence{Entries: entries, Checkpoint: witnessed.Best()}
	e.Proofs, err = j.Prove(ctx, e.Checkpoint, func(yield func(int64, []byte) bool) {
		for _, entry := range entries {
			if !yield(entry.Index, entry.Line) {
				return
			}
		}
	})
	return e, err
}

// FromBundle verifies a bundle, and finds the events of a call in it.
func FromBundle(ctx context.Context, b *bundle.Bundle, keys *tree.Keys, call string) (*Evidence, error) {
	report, err := b.Verify(ctx, keys, verify.Options{})
	if err != nil {
		return nil, err
	}
	if !report.OK {
		return nil, report.Problem
	}
	e := &Evidence{Checkpoint: report.Checkpoint}
	for entry, err := range index.NewMatcher(index.Filter{Call: call}).All(b.Batches(ctx)) {
		if err != nil {
			return nil, err
		}
		if entry.Index < report.To {
			e.Entries = append(e.Entries, entry)
		}
	}
	if len(e.Entries) == 0 {
		return nil, ErrNoCall
	}
	return e, nil
}

// A Release is the log's record of the reply that a saved result holds.
type Release struct {
	Call  string    `json:"call"`
	Time  time.Time `json:"time"`
	Index int64     `json:"index"` // of validate's event
	index.Origin
	Subjects   []string        `json:"subjects,omitempty"`
	Checkpoint tree.Checkpoint `json:"checkpoint"`
}

// Match returns the release of exactly this result, or a Mismatch.
func (e *Evidence) Match(r *Result) (*Release, error) {
	digest, failure := event.ReplyDigest(r.Salt, r.reply), Mismatch("the log shows that this call released nothing")
	for _, entry := range e.Entries {
		v := entry.Event
		if v.Call != r.Call || v.Stage != event.Validate || v.Outcome != event.OK || v.Release == nil {
			continue
		}
		if v.Release.Digest == digest {
			return &Release{v.Call, v.Time, entry.Index, *entry.Origin, v.Release.Subjects, e.Checkpoint}, nil
		}
		failure = "the result is not what the call released: its text or its salt was changed"
	}
	return nil, failure
}
