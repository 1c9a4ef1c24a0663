package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// A Task is a stewardship task without its values. Of a decided one whose case
// was erased, only the change id is left to name it.
type Task struct {
	ID          string          `json:"taskId,omitempty"`
	DraftID     string          `json:"draftId,omitempty"`
	ChangeID    string          `json:"changeId"`
	Type        string          `json:"type"`
	State       approval.State  `json:"state"`
	Entity      string          `json:"entity"`
	Fields      []string        `json:"fields"`
	Merges      int             `json:"merges,omitzero"`   // how many records, if it is a merge
	Surveyed    bool            `json:"surveyed,omitzero"` // a steward opened it from a survey
	Case        string          `json:"case,omitempty"`
	ProposedBy  string          `json:"proposedBy,omitempty"`
	Assignee    string          `json:"assignee,omitempty"`
	Created     time.Time       `json:"created,omitzero"`
	History     []approval.Step `json:"history"`
	Transitions []string        `json:"transitions"` // what the actor can do next
	// Overrides says which of its fields an approved change decides now. Showing a task and withdrawing it fill this in.
	Overrides []Override `json:"overrides,omitempty"`
}

// About says in a few words what the task is about.
func (t Task) About() string {
	if t.Merges > 0 {
		return fmt.Sprintf("merge of %d records", t.Merges)
	}
	return strings.Join(t.Fields, ", ")
}

// Closed reports whether the task has been decided.
func (t Task) Closed() bool { return t.State != task.Proposed }

// A Draft is a task with its real values.
type Draft struct {
	Task    `json:",embed"`
	Subject string   `json:"id"`
	Changes []Change `json:"changes"`
	Reason  string   `json:"reason,omitempty"` // as the agent typed it
	// Records are those of a merge, the one to keep first, and SideBySide what the sources hold of them now.
	Records    []Record `json:"records,omitempty"`
	SideBySide []Row    `json:"sideBySide,omitempty"`
	// Warning says what to check before an open task is approved.
	Warning string `json:"warning,omitempty"`
	// Obstacle says why the actor cannot approve an open task.
	Obstacle string `json:"obstacle,omitempty"`
	// Seen stands for the values and overrides shown, for a Choice.
	Seen string `json:"-"`
}

// A Change is one field's real values, as JSON.
type Change struct {
	Field  string         `json:"field"`
	Before jsontext.Value `json:"before"`
	Now    jsontext.Value `json:"now,omitzero"` // set if the sources no longer give Before
	After  jsontext.Value `json:"after"`
	From   string         `json:"from,omitempty"` // the source of After; empty if an agent typed it
}

// Tasks lists the open tasks, or the closed ones, that an actor may steward, newest first.
func (o *Operator) Tasks(ctx context.Context, who Actor, closed bool) ([]Task, error) {
	return do(ctx, o, who, "task.list", stewards, func(*act) (list []Task, err error) {
		tasks, err := o.parts.Tasks.List(ctx, closed)
		for _, t := range tasks {
			if o.stewards(who, t.Entity, t.Changes) {
				list = append(list, summarise(t, who))
			}
		}
		return list, err
	})
}

// ShowTask returns a task's real values, and records that they were seen. Like
// MoveTask, it takes a task, draft or change id.
func (o *Operator) ShowTask(ctx context.Context, who Actor, id string) (Draft, error) {
	return do(ctx, o, who, "task.show", stewards, func(a *act) (Draft, error) {
		t, err := o.findTask(ctx, a, who, id)
		if err != nil {
			return Draft{}, err
		}
		if t.IsMerge() {
			return o.showMerge(ctx, a, who, t)
		}
		if err := a.record(ctx); err != nil {
			return Draft{}, err
		}
		now, err := o.compare(ctx, t)
		return now.draft(t, who), err
	})
}

// An Approval is a task that was just decided. If a value had changed in a source
// since the proposal, it says so, with the real values.
type Approval struct {
	Task    `json:",embed"`
	Warning string   `json:"warning,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

const seenOutOfDate = "the record has changed in a source, or by another decision, since you were shown it: look at it again"

// DecideTask approves or rejects a task. An approval makes its values override those that the sources hold now, or says that its records
// are the same; a rejected merge says that they are not. With the Seen of a draft, it refuses if that no longer shows how things stand.
func (o *Operator) DecideTask(ctx context.Context, who Actor, id string, action approval.Action, choice Choice) (Approval, error) {
	return do(ctx, o, who, actionName("task", action), stewards, func(a *act) (Approval, error) {
		t, err := o.findTask(ctx, a, who, id)
		if err != nil {
			return Approval{}, err
		}
		move := task.Move{Action: action, By: who.Principal}
		switch err := t.Allows(move); {
		case err != nil:
			return Approval{}, err
		case t.IsMerge():
			return o.decideMerge(ctx, a, who, t, move, choice)
		case choice.Keep != "" || len(choice.Apart) > 0:
			return Approval{}, refuse(event.InvalidArguments, "only a merge has records to keep or to set apart")
		case action == approval.Approve:
			return o.approveChanges(ctx, a, who, t, choice.Seen)
		}
		rejected, err := o.move(ctx, a, who, t, move)
		return Approval{Task: rejected}, err
	})
}

func (o *Operator) approveChanges(ctx context.Context, a *act, who Actor, t *task.Task, seen string) (Approval, error) {
	now, err := o.compare(ctx, t)
	if err != nil {
		return Approval{}, err
	}
	approved := Approval{Warning: now.warning()}
	switch {
	case now.verdict == task.OtherPerson:
		return Approval{}, refuse(SourceChanged, otherPerson)
	case seen != "" && seen != now.seen():
		return Approval{}, refuse(SourceChanged, seenOutOfDate)
	case now.verdict != task.Unchanged:
		approved.Changes = now.draft(t, who).Changes
		a.note("source", "changed since the proposal")
	}
	approved.Task, err = o.move(ctx, a, who, t, task.Move{Action: approval.Approve, By: who.Principal, Basis: now.basis, Changes: now.changes})
	return approved, err
}

// MoveTask assigns a task (to assignee, or nobody), approves or rejects it, or
// withdraws an approval or a merge's rejection.
func (o *Operator) MoveTask(ctx context.Context, who Actor, id string, action approval.Action, assignee string) (Task, error) {
	if action == approval.Approve || action == approval.Reject {
		decided, err := o.DecideTask(ctx, who, id, action, Choice{})
		return decided.Task, err
	}
	return do(ctx, o, who, actionName("task", action), stewards, func(a *act) (Task, error) {
		t, err := o.findTask(ctx, a, who, id)
		if err != nil {
			return Task{}, err
		}
		move := task.Move{Action: action, By: who.Principal}
		if action == approval.Assign && assignee != "" {
			if err := checkNames("principal", assignee); err != nil {
				return Task{}, err
			}
			move.Assignee = assignee
			a.note("assignee", assignee)
		}
		if err := t.Allows(move); err != nil {
			return Task{}, err
		}
		return o.move(ctx, a, who, t, move)
	})
}

func (o *Operator) move(ctx context.Context, a *act, who Actor, t *task.Task, move task.Move) (Task, error) {
	if err := a.record(ctx); err != nil {
		return Task{}, err
	}
	t, err := o.parts.Tasks.Make(ctx, t.ChangeID, move)
	if err != nil {
		return Task{}, err
	}
	moved := summarise(t, who)
	if move.Action == approval.Withdraw && !t.IsMerge() {
		var now comparison
		now, err = o.compare(ctx, t)
		moved.Overrides = withoutValues(now.overrides)
	}
	return moved, err
}

// actionName keeps an action that a form made up out of the log.
func actionName(noun string, action approval.Action) event.Action {
	if action.Result() == "" {
		action = "unknown"
	}
	return event.Action(noun + "." + string(action))
}

// findTask names a task in the act by its change id alone: its own id or its case
// would tie the subject to a pseudonym in the log, also after an erasure.
func (o *Operator) findTask(ctx context.Context, a *act, who Actor, id string) (*task.Task, error) {
	t, err := o.parts.Tasks.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	if a.note("change", t.ChangeID); !o.stewards(who, t.Entity, t.Changes) {
		return nil, task.ErrNotFound
	}
	a.Entity = t.Entity
	return t, nil
}

// stewards reports whether an actor's roles cover every changed field. Row rules
// are not decided here, so a role that is limited to some rows covers none.
func (o *Operator) stewards(who Actor, entity string, changes []task.Change) bool {
	if who.keyholder {
		return true
	}
	p := o.parts.Policy()
	e := p.Entity(entity)
	grant := p.Access(who.Roles, "", policy.StewardTasks).Grant(e)
	return grant != nil && len(grant.Rows) == 0 && !slices.ContainsFunc(changes, func(c task.Change) bool {
		leaf := e.Leaf(c.Field)
		return leaf == nil || !grant.Sees(leaf)
	})
}

func summarise(t *task.Task, who Actor) Task {
	summary := Task{
		ID: t.ID, DraftID: t.DraftID, ChangeID: t.ChangeID, Type: t.Type(), State: t.State, Entity: t.Entity, Case: t.Case,
		Merges: len(t.Members), Surveyed: t.Surveyed,
		ProposedBy: t.Principal, Assignee: t.Assignee, Created: t.Created, History: t.History, Transitions: t.Transitions(who.Principal),
	}
	for _, c := range t.Changes {
		summary.Fields = append(summary.Fields, c.Field)
	}
	return summary
}

func reveal(changes []task.Change) (revealed []Change) {
	for _, c := range changes {
		change := Change{Field: c.Field, Before: record.AppendJSON(nil, c.Before.Value), After: record.AppendJSON(nil, c.After.Value)}
		if !c.Typed {
			change.From = c.After.Source
		}
		revealed = append(revealed, change)
	}
	return revealed
}
