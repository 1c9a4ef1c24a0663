// Package audittest fills audit logs with invented activity, for tests and benchmarks.
package audittest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
)

const maxConcurrent = 128

// Options say what to fill a log with.
type Options struct {
	// Events is how many to append, at least; the last call is finished.
	Events int
	// Span is the time, up to now, over which they are spread.
	Span time.Duration
	Seed uint64
	// Policy is stored first, and named by each call; Policy when nil.
	Policy []byte
	// Call returns the events of one call, in new memory; Call when nil. Fill sets
	// their id, and the first one's policy and deadline.
	Call func(*rand.Rand) []*event.Event
}

// Fill appends calls through a journal of its own, many at a time as a busy
// server would, and leaves them covered by a checkpoint.
func Fill(ctx context.Context, b *broker.Broker, o Options) (err error) {
	if o.Policy == nil {
		o.Policy = []byte(Policy)
	}
	if o.Call == nil {
		o.Call = Call
	}
	var behind atomic.Int64
	behind.Store(int64(o.Span))
	now := func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) }
	j, err := journal.Open(ctx, b, journal.Options{Now: now})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if err := j.EnsurePolicy(ctx, "operator", o.Policy); err != nil {
		return err
	}
	random, digest := rand.New(rand.NewPCG(o.Seed, 0)), event.PolicyDigest(o.Policy)
	most := min(maxConcurrent, 4+o.Events/2000)
	for done := 0; done < o.Events; {
		// The clock jumps only between rounds, so no call seems slow. The wave makes busy and quiet times.
		share := float64(done) / float64(o.Events)
		behind.Store(int64(float64(o.Span) * (1 - share - math.Sin(8*math.Pi*share)/50)))
		var round errgroup.Group
		for calls := 1 + random.IntN(most); calls > 0 && done < o.Events; calls-- {
			events := o.Call(random)
			done += len(events)
			if first := events[0]; first.Stage == event.Authorize {
				// By the real clock, or another process on this log would close the call as dead.
				first.Policy, first.Deadline = cmp.Or(first.Policy, digest), time.Now().Add(5*time.Minute).UTC()
			}
			round.Go(func() error { return Append(ctx, j, events) })
		}
		if err := round.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// Append stores the events of one call, in order, under a new id.
func Append(ctx context.Context, j *journal.Journal, events []*event.Event) error {
	id := event.NewID()
	for _, e := range events {
		e.Call = id
		if err := j.Append(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
