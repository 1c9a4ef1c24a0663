// Package scrub is the fourth stage: it writes the reply, applying to each value
// the action that the policy gives its field. Nothing is copied to the reply
// except through such an action.
package scrub

import (
	"context"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tool"
)

// Stage is the scrub stage.
type Stage struct{ *pipeline.Shared }

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Scrub }

// Run implements pipeline.Stage.
func (s Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	w, err := s.writeUnique(ctx, call)
	if err != nil {
		return err
	}

	var entities []*policy.Entity
	if call.Tool.Name != tool.FindTasks && call.Tool.Name != tool.GetTask {
		for _, subject := range call.Set.Subjects {
			if e := s.Policy.Entities[subject.Entity]; !slices.Contains(entities, e) {
				entities = append(entities, e)
			}
		}
	}
	e.Rules, e.Treatment = Rules, Decide(call.Access, entities)
	e.Treatment.Replaced = w.replaced
	return nil
}

func (s Stage) write(call *pipeline.Call, seen *shown) *writer {
	w := &writer{output: output{call.Buffer[:0]}, policy: s.Policy, call: call, minter: call.Minter(), searcher: s.Searcher(call), shown: seen}
	w.names = s.Names(call.Access, w.minter)
	w.open('{')
	w.reply()
	w.close('}')
	call.Reply.Body, call.Buffer = w.out, w.out
	return w
}

// Rules is the version of Decide. Raise it with any change to which action a field gets.
const Rules = 1

// Decide derives the plan for the entities of a reply.
func Decide(access *policy.Access, entities []*policy.Entity) *event.Treatment {
	treatment := &event.Treatment{Profile: access.Profile}
	for _, e := range entities {
		if grant := access.Grant(e); grant != nil {
			treatment.Plan = append(treatment.Plan, grant.Plan...)
		}
	}
	return treatment
}

// A writer writes one reply.
type writer struct {
	output
	policy   *policy.Policy
	call     *pipeline.Call
	minter   *pseudonym.Minter
	names    pipeline.Names
	searcher *golden.Searcher
	replaced map[string]int
	shown    *shown
}

func (w *writer) reply() {
	switch t := w.call.Tool; {
	case w.call.Ticket.ID != "":
		w.ticket()
	case t.Operation == tool.Describe:
		w.describe()
	case t.Operation == tool.Tasks, t.Name == tool.ProposeChange:
		w.tasks()
	case t.Correlates():
		w.context()
	default:
		w.records()
	}
}
