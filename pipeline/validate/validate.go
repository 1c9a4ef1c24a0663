// Package validate is the last stage. It lets a reply out only if the operation's check accounts
// for all of it. It then commits the call's effect.
package validate

import (
	"context"
	"crypto/rand"
	"errors"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/model/record"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/job"
	"scrim/pipeline/tool"
)

// Stage is the validate stage.
type Stage struct{ Jobs *job.Store }

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Validate }

// Run implements pipeline.Stage.
func (s Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	reply, done, err := record.Borrow(call.Reply.Body)
	defer done()
	w := check.New(&call.Call, call.Tool.Words)
	var part []byte
	var narrowing error
	if op, ok := call.Operation.(tool.Narrower); ok && op.Narrows() {
		ctx, cancel := context.WithDeadline(ctx, call.Deadline)
		defer cancel()
		reply = reply.WithPlaces()
		part, narrowing = narrow(ctx, op, reply, w)
	}
	w.Reply(reply, err, call.Operation.Check)
	if call.Case.Info().Erased() {
		return cases.ErrErased
	}
	facts := &event.Release{Violations: w.Violations, TooLarge: errors.Is(narrowing, engine.ErrTooLarge)}
	if narrowing != nil && !facts.TooLarge {
		return narrowing
	}
	e.Rules, e.Release = decide.Rules, facts
	if code := decide.Validate(facts); code != "" {
		return &pipeline.Refusal{Code: code}
	}
	if part != nil {
		call.Reply.Body = part
	}
	s.release(call, w, facts)
	return nil
}

// narrow returns the part of a reply that is to be released, and tells the walker of it.
func narrow(ctx context.Context, op tool.Narrower, reply record.Value, w *check.Walker) ([]byte, error) {
	part, err := op.Narrow(ctx, reply)
	w.Only(part)
	return record.AppendJSON(nil, part), err
}

func (s Stage) release(call *pipeline.Call, w *check.Walker, facts *event.Release) {
	call.Reply.Receipt.Salt = rand.Text()
	*facts = w.Contents()
	facts.Job, facts.Digest = w.Job, event.ReplyDigest(call.Reply.Receipt.Salt, call.Reply.Body)
	if call.Job != "" {
		facts.Job, facts.Kept = call.Job, true
		call.Reply.Contents = new(w.Contents())
		call.Reply.Contents.Result = &event.JobResult{Call: call.ID, Tool: call.Name}
	}
	call.Commit = s.effect(call)
}

// effect returns what the call changes once it is recorded, if anything.
func (s Stage) effect(call *pipeline.Call) func(context.Context) error {
	if call.Deferred {
		id, request, c, digest := call.ID, call.ClientCall(), call.Case, call.PolicyDigest
		return func(ctx context.Context) error { return s.Jobs.Start(ctx, id, request, c, digest) }
	}
	if op, ok := call.Operation.(tool.Committer); ok {
		return op.Commit(&call.Call)
	}
	return nil
}
