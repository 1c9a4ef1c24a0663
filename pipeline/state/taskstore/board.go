package taskstore

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/broker"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/ledger"
)

// A board folds every event into tasks. Only the view that feeds it may call it.
type board struct {
	broker *broker.Broker
	cases  *cases.Store // opened on first use: most processes never look at a task

	order    []string              // change ids, oldest first
	changeOf map[string]string     // by task and draft id
	tasks    map[string]*task.Task // by change id
}

func (b *board) lookup(ctx context.Context, name string) (_ *cases.Case, err error) {
	if b.cases == nil {
		if b.cases, err = cases.NewStore(ctx, b.broker); err != nil {
			return nil, err
		}
	}
	return b.cases.Lookup(ctx, name)
}

func (b *board) Apply(ctx context.Context, stored ledger.Event) error {
	e, err := decode(stored)
	if err != nil {
		return err
	}
	if stored.Kind == proposalKind {
		return b.add(ctx, e)
	}
	var t task.Task
	if known := b.tasks[e.Change]; known != nil {
		t = *known
	} else if stored.Kind == changeKind {
		t = remnant(&task.Task{ChangeID: e.Change, Proposal: task.Proposal{Entity: e.Entity, Subject: e.Subject, Changes: e.Changes, Members: e.Members}})
		b.order = append(b.order, e.Change)
	} else {
		return nil
	}
	if stored.Kind == changeKind {
		t.Sequence, t.Basis = stored.Sequence, cmp.Or(e.Basis, t.Basis)
	}
	if t.Lasting(e.action()) {
		t.Subject, t.Changes, t.Members = e.Subject, e.Changes, e.Members
	}
	if e.action() != bind {
		e.Step.To = e.To
		t.State, t.History = e.action().Result(), append(slices.Clip(t.History), e.Step)
	}
	if t.State == task.Proposed {
		t.Assignee = e.To
	}
	b.tasks[e.Change] = &t
	return nil
}

func (*board) Settle() {}

func (b *board) add(ctx context.Context, e entry) error {
	c, err := b.lookup(ctx, e.Case)
	if err != nil {
		return err
	}
	plain, err := c.Unseal(proposalBound, e.Sealed)
	if errors.Is(err, cases.ErrErased) {
		return nil
	} else if err != nil {
		return err
	}
	t := new(task.Task)
	if json.Unmarshal(plain, t, raw) != nil {
		return errFormat
	}
	b.order, b.tasks[t.ChangeID] = append(b.order, t.ChangeID), t
	b.changeOf[t.ID], b.changeOf[t.DraftID] = t.ChangeID, t.ChangeID
	return nil
}

// remnant is what is left of a task with a lasting decision when its case is erased: enough to withdraw it,
// or to decide again if it returns.
func remnant(t *task.Task) task.Task {
	return task.Task{
		ChangeID: t.ChangeID, State: t.State, Assignee: t.Assignee, Sequence: t.Sequence,
		Proposal: task.Proposal{Entity: t.Entity, Subject: t.Subject, Changes: t.Changes, Members: t.Members, Basis: t.Basis},
	}
}

// find returns a task by any of its ids. It first forgets a proposal whose case
// was erased after it was folded.
func (b *board) find(ctx context.Context, id string) (*task.Task, error) {
	change, aliased := b.changeOf[id]
	if !aliased {
		change = id
	}
	t := b.tasks[change]
	if t == nil {
		return nil, task.ErrNotFound
	}
	if t.ID == "" {
		return t, nil
	}
	c, err := b.lookup(ctx, t.Case)
	if err != nil {
		return nil, err
	}
	if !c.Info().Erased() {
		return t, nil
	}
	b.forget(t)
	return b.find(ctx, id)
}

func (b *board) forget(t *task.Task) {
	delete(b.changeOf, t.ID)
	delete(b.changeOf, t.DraftID)
	delete(b.tasks, t.ChangeID)
	if i := slices.IndexFunc(t.History, func(s task.Step) bool { return t.Lasting(approval.Action(s.Action)) }); i >= 0 {
		left := remnant(t)
		left.History = t.History[i:]
		b.tasks[t.ChangeID] = &left
	}
}
