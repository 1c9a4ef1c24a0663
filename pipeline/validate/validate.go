// Package validate is the last stage. It reads the finished reply back, by a walk
// of its own, and lets it out only if it can account for every name and value in
// it: each as the right treatment of a raw value, or as a word of the policy or
// the tool's schema. It then makes the reply's pseudonyms resolvable and commits
// the call's effect.
package validate

import (
	"context"
	"crypto/rand"
	"errors"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/job"
	"scrim/pipeline/state/taskstore"
	"scrim/pipeline/tool"
)

// Stage is the validate stage.
type Stage struct {
	*pipeline.Shared
	Tasks *taskstore.Store
	Jobs  *job.Store
}

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Validate }

// Rules is the version of Decide. Raise it with any change to what it decides.
const Rules = 1

// Decide derives the refusal, or "", from what the walk found.
func Decide(facts *event.Release) event.Code {
	switch {
	case len(facts.Violations) > 0:
		return event.ValidationFailed
	case facts.TooLarge:
		return event.ResultTooLarge
	}
	return ""
}

// Run implements pipeline.Stage.
func (s Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	c := newChecker(s.Shared, call)
	defer c.release()
	facts := new(event.Release)
	var projecting error
	record.Inspect(call.Reply.Body, func(reply record.Value, err error) {
		c.check(reply, err)
		if facts.Violations = c.violations; facts.Violations == nil && call.Parsed.JSONPath.Held() {
			call.Reply.Body, projecting = project(ctx, reply, call.Parsed.JSONPath.Reveal())
		}
	})
	facts.TooLarge = errors.Is(projecting, tool.ErrTooManyMatches)
	if projecting != nil && !facts.TooLarge {
		return projecting
	}
	code := Decide(facts)
	if code == "" {
		// The index is written while the event is, and the reply waits for both.
		indexed, err := call.Case.BeginRemembering(c.entries)
		if err != nil {
			return err
		}
		salt := rand.Text()
		facts.Subjects, facts.Digest = c.subjects, event.ReplyDigest(salt, call.Reply.Body)
		if call.Reply.Receipt.Salt, call.Commit = salt, indexed; call.Job != "" {
			call.Reply.Subjects = c.subjects
		}
		if effect := s.effect(call); effect != nil {
			call.Commit = func(ctx context.Context) error {
				if err := indexed(ctx); err != nil {
					return err
				}
				return effect(ctx)
			}
		}
	}
	e.Rules, e.Release = Rules, facts
	return pipeline.Refuse(code)
}

// project narrows a reply that has passed to what a JSONPath selects in its record.
func project(ctx context.Context, reply record.Value, jsonPath string) ([]byte, error) {
	var keys []string
	var items []record.Value
	var rest []byte
	for i, name := range reply.Keys() {
		switch item := reply.Items()[i]; name {
		case "sources", "findings", "partial":
			rest = record.AppendJSON(append(record.AppendString(append(rest, ','), name), ':'), item)
		default:
			keys, items = append(keys, name), append(items, item)
		}
	}
	path, _ := tool.ParsePath(jsonPath) // authorize has seen that it parses
	body, err := tool.AppendMatches(ctx, []byte(`{"matches":`), path, record.ObjectValue(keys, items))
	return append(append(body, rest...), '}'), err
}

// effect returns what the call changes once it is recorded, if anything.
func (s Stage) effect(call *pipeline.Call) func(context.Context) error {
	switch {
	case call.Ticket.ID == call.ID:
		id, request, c := call.ID, call.Request, call.Case
		return func(ctx context.Context) error { return s.Jobs.Start(ctx, id, request, c, s.Digest) }
	case call.Tool.Name == tool.CancelJob:
		id := call.Ticket.ID
		return func(ctx context.Context) error { return s.Jobs.Cancel(ctx, id) }
	case call.Tool.Name == tool.ProposeChange:
		p := proposal(call)
		return func(ctx context.Context) error { return s.Tasks.Propose(ctx, p) }
	}
	return nil
}

func proposal(call *pipeline.Call) task.Proposal {
	e, s := call.Entity, &call.Set.Subjects[0]
	p := task.Proposal{
		Call: call.ID, Principal: call.Caller.Principal, Case: call.Caller.Scope(), Entity: e.Name, Subject: s.ID, Reason: call.Parsed.Reason,
	}
	for _, change := range call.Set.Roots[0].Changes {
		side := func(row *golden.Row) task.Held {
			return task.Held{Source: e.Records[row.Record].Source, Value: row.Holding(e, e.Leaf(change.Field).Attribute).Value}
		}
		after := &s.Rows[change.After]
		p.Changes = append(p.Changes, task.Change{Field: change.Field, Before: side(&s.Rows[change.Before]), After: side(after), Typed: after.Origin == golden.FromAgent})
	}
	p.Basis = task.Reading{Entity: e, Subject: s}.Basis(p.Changes)
	return p
}
