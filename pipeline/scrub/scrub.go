// Package scrub is the fourth stage: it has the operation write the reply, and makes sure that
// no pseudonym in it is also someone else's in the case.
package scrub

import (
	"context"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/pseudonym"
)

// Stage is the scrub stage.
type Stage struct{}

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Scrub }

// Run implements pipeline.Stage.
func (Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	w := write(call)
	lost, err := call.Case.Claim(ctx, w.Shown)
	if err != nil {
		return err
	}
	for _, entry := range lost {
		if entry.Kind == pseudonym.KindSubject {
			call.Lengthened = append(call.Lengthened, pseudonym.Person{Entity: entry.Scope, ID: entry.Value, About: entry.About})
		}
	}
	if len(call.Lengthened) > 0 {
		w = write(call)
	}

	var entities []*policy.Entity
	for _, subject := range call.Set.Subjects {
		if e := call.Policy.Entities[subject.Entity]; !slices.Contains(entities, e) {
			entities = append(entities, e)
		}
	}
	e.Rules, e.Treatment = decide.Rules, decide.Scrub(call.Tool.Terms, call.Access, entities)
	e.Treatment.Replaced = w.Replaced
	return nil
}

func write(call *pipeline.Call) *render.Writer {
	w := render.New(&call.Call, call.Buffer[:0])
	call.Buffer = w.Reply(call.Operation.Write)
	call.Reply.Body = call.Buffer
	return w
}
