// Package replay derives the decisions in an audit log again, with the code that
// serves, from each event's facts and the policy stored in the log. It reads no
// source and needs no secret. Given another policy, it says instead what would
// have been different.
package replay

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"time"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// A Replayer goes through events in the order of the log.
type Replayer struct {
	log      event.Log
	proposed *stored // nil unless asking what-if
	policies map[string]*stored
	open     map[string]*call
	// repeated has the calls that go on after their final event, because a stage was delivered again.
	repeated map[string]bool
	supposed map[string][]Group // what the proposed policy changes, for each kind of call seen so far
	swept    time.Time          // when dead calls were last forgotten
	tally    tally
}

type stored struct {
	*policy.Policy
	document *policy.Document
}

// A call is what later events need of earlier ones.
type call struct {
	request  *event.Event // authorize's
	policy   *stored
	subjects int
	plan     *event.Treatment // scrub's, if a what-if is to go by it
	counted  map[Group]bool
}

// New returns a Replayer of a log's events. With a proposed policy document, it
// asks what-if.
func New(log event.Log, proposed []byte) (*Replayer, error) {
	r := &Replayer{log: log, policies: map[string]*stored{}, open: map[string]*call{}, repeated: map[string]bool{}, supposed: map[string][]Group{}}
	var err error
	if proposed != nil {
		r.proposed, err = read(proposed)
	}
	return r, err
}

func read(data []byte) (*stored, error) {
	document, p, err := policy.ReadDocument(data)
	return &stored{p, document}, err
}

// Run replays the whole log, decoding on every core. It forgets each call at its
// final event, so that memory does not grow with the log. If some turn out to go
// on after that, it starts again and keeps those.
func (r *Replayer) Run(ctx context.Context) error {
	if err := r.pass(ctx); err != nil || len(r.repeated) == 0 {
		return err
	}
	clear(r.open)
	r.tally, r.swept = tally{}, time.Time{}
	return r.pass(ctx)
}

func (r *Replayer) pass(ctx context.Context) error {
	for part, err := range event.DecodeAll(r.log.Batches(ctx), runtime.GOMAXPROCS(0)) {
		if err != nil {
			return err
		}
		for i, e := range part.Events {
			if e == nil {
				return fmt.Errorf("event %d cannot be read; run scrim audit verify: %w", part.First+int64(i), event.ErrMalformed)
			}
			if err := r.Add(ctx, e); err != nil {
				return err
			}
			if e.Stage != event.Gateway && (e.Outcome != event.OK || e.Stage == event.Validate) && !r.repeated[e.Call] {
				delete(r.open, e.Call)
			}
		}
	}
	return nil
}

// Add replays one event.
func (r *Replayer) Add(ctx context.Context, e *event.Event) error {
	if e.Stage == event.Gateway || e.Stage == event.Operator {
		return nil
	}
	c := r.open[e.Call]
	if c == nil && (e.Stage != event.Authorize || e.Attempt > 1) {
		r.repeated[e.Call] = true
	}
	if e.Stage == event.Authorize {
		if c == nil {
			c = new(call)
			r.open[e.Call] = c
			r.tally.Calls++
		}
		c.request = e
		if err := r.findPolicy(ctx, c); err != nil {
			return err
		}
		r.sweep(e.Time)
	}
	switch {
	case c == nil:
		r.tally.Skipped++ // its call began before the part of the log that is here
		return nil
	case r.proposed != nil:
		r.suppose(c, e)
	default:
		r.derive(c, e)
	}
	return nil
}

func (r *Replayer) findPolicy(ctx context.Context, c *call) error {
	digest := c.request.Policy
	if c.policy = r.policies[digest]; c.policy != nil || digest == "" {
		return nil
	}
	data, err := r.log.Policy(ctx, digest)
	if err == nil {
		c.policy, err = read(data)
	}
	if err != nil {
		return fmt.Errorf("the policy %s of call %s: %w", digest, c.request.Call, err)
	}
	const mostPolicies = 64
	if len(r.policies) == mostPolicies {
		clear(r.policies)
	}
	r.policies[digest] = c.policy
	return nil
}

// sweep forgets the calls that died, once no stage can still be working on them.
func (r *Replayer) sweep(now time.Time) {
	if now.Sub(r.swept) < time.Minute {
		return
	}
	r.swept = now
	maps.DeleteFunc(r.open, func(id string, c *call) bool {
		return !r.repeated[id] && !c.request.Deadline.IsZero() && now.Sub(c.request.Deadline) > time.Minute
	})
}
