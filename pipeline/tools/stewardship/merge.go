package stewardship

import (
	"context"
	"fmt"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/tool"
)

var proposeMerge = &tool.Tool{
	Name: "proposeMerge", Title: "Propose a merge",
	Description: "Asks a data steward whether some records, such as a group from findDuplicates, are the same person or thing. " +
		"Once a person says so, the others have duplicateOf. No source is written.",
	Terms: decide.Terms{Needs: []policy.Capability{policy.ProposeChanges}, ShowsNoField: true}, Effect: true,
	Arguments: []tool.Property{
		tool.EntityArgument, tool.Array("The record to keep, and then its duplicates.", tool.ID).As("ids"), reasonArgument,
	},
	Result: append(texts("taskId", "draftId", "state", "entity", "record"), duplicatesResult, tool.PartialResult),
	New:    func(s tool.Stores) tool.Operation { return &merge{proposing: proposing{shown: shown{store: s.Tasks}}} },
}

var mergeHint = fmt.Sprintf("ids lists 2 to %d different records of the masters view, the one to keep first.", task.MostMembers)

type merge struct {
	proposing
	IDs []record.Value
}

func (op *merge) Parse(r *arguments.Reader) {
	r.Reference("entity")
	items, ok := arguments.List(r.Value("ids"), task.MostMembers)
	r.Require(ok && len(items) > 1 && r.View == r.Entity.Views[0], "merge", mergeHint)
	for _, item := range items {
		id := r.IDOf(item)
		r.Require(id.Held(), "merge", mergeHint)
		op.IDs = append(op.IDs, id)
	}
	r.Require(op.parseReason(r), "merge", fmt.Sprintf("A reason is a text of up to %d bytes.", arguments.MaxValueBytes))
}

// Fetch reads every record, so that none is proposed which the caller may not see.
func (op *merge) Fetch(s *read.Session) error {
	members, err := s.Several(op.IDs)
	if members != nil {
		op.open(s, members, nil)
	}
	return err
}

func (op *merge) Commit(call *engine.Call) func(context.Context) error {
	p := op.proposal(call)
	for i := range call.Set.Subjects {
		o := call.Owner(i)
		p.Members = append(p.Members, task.Reading{Entity: o.Model, Subject: o.Subject}.Member())
	}
	return func(ctx context.Context) error { return op.store.Propose(ctx, p) }
}
