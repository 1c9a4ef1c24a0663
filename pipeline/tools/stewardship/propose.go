package stewardship

import (
	"context"
	"fmt"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tool"
)

var proposeChange = &tool.Tool{
	Name: "proposeChange", Title: "Propose a change",
	Description: "Asks a data steward to change fields of a golden record. Nothing changes until a person approves, and no source is written. " +
		"For a value that you cannot see, name the source that has the right one.",
	Terms: tool.Needs(policy.ProposeChanges), Effect: true,
	Arguments: []tool.Property{
		tool.EntityArgument, tool.ID.As("id"),
		tool.Array("", tool.Object("A field, with either a value or a source.",
			tool.Text("").As("field"), tool.Text("The new value. A number, a boolean or null works too.").As("value?"),
			tool.Text("Take this source's value; as a finding or listInstanceEntities names it.").As("source?"))).As("changes"),
		reasonArgument,
	},
	Result: append(texts("taskId", "draftId", "state", "entity", "record"), tool.PartialResult),
	New: func(s tool.Stores) tool.Operation {
		return &propose{proposing: proposing{shown: shown{store: s.Tasks}}}
	},
}

const maxChanges = 100

var changeHint = fmt.Sprintf("Propose 1 to %d changes to the masters view. Each names a different field (not a key, a ref or part of an array) "+
	"and gives either a source that has the field, or a real value; a pseudonym or token is not a value. A value or reason has up to %d bytes.",
	maxChanges, arguments.MaxValueBytes)

var reasonArgument = tool.Text("For the steward.").As("reason?")

// proposing is what the operations that open a task share.
type proposing struct {
	shown
	Reason record.Value
}

// parseReason reports whether the reason, if there is one, is a text that is not too long.
func (op *proposing) parseReason(r *arguments.Reader) bool {
	reason := r.Value("reason")
	op.Reason = record.StringValue(reason.Reveal())
	return (!reason.Held() || reason.Scalar()) && len(reason.Reveal()) <= arguments.MaxValueBytes
}

// open releases the task that the call will open.
func (op *proposing) open(s *read.Session, about []*read.Subject, changes []golden.Change) {
	taskID, draftID := task.IDs(s.ID)
	op.release(s, &task.Task{ID: taskID, DraftID: draftID, State: task.Proposed}, about, changes)
}

func (op *proposing) Write(w *render.Writer) { op.writeDraft(w) }

func (op *proposing) proposal(call *engine.Call) task.Proposal {
	o := call.Owner(0)
	return task.Proposal{
		Call: call.ID, Principal: call.Caller.Principal, Case: call.Caller.Scope(), Entity: o.Model.Name, Subject: o.ID, Reason: op.Reason,
		Surveyed: call.Access.Capability == policy.StewardTasks,
	}
}

type propose struct {
	proposing
	ID      record.Value
	Changes []change
}

// A change proposes Source's value for a field or, without a Source, Value.
type change struct {
	Field, Source string
	Value         record.Value
}

func fitting(r *arguments.Reader, ok bool) bool { return r.Require(ok, "change", changeHint) }

func (op *propose) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.ID = r.ID("id")
	items, ok := arguments.List(r.Value("changes"), maxChanges)
	fitting(r, ok && len(items) > 0 && r.View == r.Entity.Views[0])
	for _, item := range items {
		op.Changes = append(op.Changes, parseChange(r, item))
	}
	fitting(r, op.parseReason(r))
}

func parseChange(r *arguments.Reader, item record.Value) change {
	item, ok := arguments.Object(item, "field", "value", "source")
	if !fitting(r, ok) {
		return change{}
	}
	l := r.Leaf(item.At("field"))
	if l == nil {
		return change{}
	}
	repeated := slices.Contains(r.Facts.Fields, l.Name)
	r.Facts.Fields = append(r.Facts.Fields, l.Name)
	fitting(r, !repeated && len(l.Inner) == 0 && l.Identifies(r.Entity) == nil)

	value, source := item.At("value"), item.At("source")
	if source.Reveal() == "" {
		plain := value.Scalar() || value.Kind() == record.Null
		fitting(r, plain && len(value.Reveal()) <= arguments.MaxValueBytes && !pseudonym.IsStandIn(value.Reveal()))
		return change{Field: l.Name, Value: value}
	}
	holder := r.Names().Record(r.Entity, source.Reveal())
	if !fitting(r, value.Reveal() == "" && len(value.Items()) == 0) ||
		!r.Require(holder != nil && l.In(holder) != nil, "change", "The sources that have that field are: "+r.SourcesOf(l)+".") {
		return change{}
	}
	return change{Field: l.Name, Source: holder.Source}
}

// Fetch works out what the proposal changes.
func (op *propose) Fetch(s *read.Session) error {
	about, err := s.One(op.ID, true)
	if about == nil {
		return err
	}
	e := s.Entity
	var changes []task.Change
	for _, asked := range op.Changes {
		l := e.Leaf(asked.Field)
		s.Facts.Undecided = s.Facts.Undecided || about.Undecided(e, l)
		c := task.Change{Field: l.Name, Before: heldIn(about, e, e.Views[0], l, l.Fields[0].Record), Typed: asked.Source == ""}
		c.After = task.Held{Source: c.Before.Source, Value: asked.Value}
		if from := e.Record(asked.Source); from != nil {
			s.Facts.Missing = s.Facts.Missing || !about.In(from.View)
			c.After = heldIn(about, e, from.View, l, from)
		}
		changes = append(changes, c)
	}
	attached := attachChanges(s, about, changes)
	s.Facts.Missing = s.Facts.Missing || len(attached) < len(changes)
	op.open(s, []*read.Subject{about}, attached)
	return nil
}

// heldIn returns a field's value in a view or, if it has none, null as a record would hold it.
func heldIn(about *read.Subject, e *policy.Entity, view *policy.View, l *policy.Leaf, otherwise *policy.Record) task.Held {
	if cells := about.Cells(nil, e, view, l); len(cells) > 0 {
		return task.Held{Source: cells[0].Field.Record.Source, Value: cells[0].Value}
	}
	return task.Held{Source: otherwise.Source, Value: record.NullValue()}
}

func (op *propose) Commit(call *engine.Call) func(context.Context) error {
	o, p := call.Owner(0), op.proposal(call)
	held := func(h golden.Holding) task.Held {
		return task.Held{Source: o.Model.Records[h.Row.Record].Source, Value: h.Value}
	}
	for _, c := range call.Set.Roots[0].Changes {
		before, after := sides(o, c)
		p.Changes = append(p.Changes, task.Change{Field: c.Field, Before: held(before), After: held(after), Typed: after.Row.Origin == golden.FromAgent})
	}
	p.Basis = task.Reading{Entity: o.Model, Subject: o.Subject}.Basis(p.Changes)
	return func(ctx context.Context) error { return op.store.Propose(ctx, p) }
}
