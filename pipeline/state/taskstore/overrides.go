package taskstore

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"scrim/audit/event"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/ledger"
)

// Overrides returns the overrides of an entity by canonical subject id, oldest
// first, or nil. The result must not be changed. It holds every approval that
// returned before the call began.
func (s *Store) Overrides(entity string) map[string][]task.Override {
	_ = s.Current() // the last snapshot is all there is to give
	return (*s.overrides.snapshot.Load())[entity]
}

// Current reports why Overrides may be out of date. It normally costs nothing.
func (s *Store) Current() error { return s.watch.Heed() }

// A Journal stores audit events.
type Journal interface {
	Append(context.Context, *event.Event) error
}

// Review ends an override for good if the sources have changed: its task is
// closed if they were mended, and otherwise returns to its steward. An override
// without a basis that still holds is given one.
func (s *Store) Review(ctx context.Context, journal Journal, o task.Override, now task.Reading) error {
	verdict := now.Judge(o.Basis, o.Changes)
	if !o.Due(now, verdict) {
		return nil
	}
	return s.review(ctx, journal, o.ChangeID, o.Sequence, verdict, now.Basis(o.Changes))
}

// review takes the step that follows from a verdict, unless the task has moved on since a sequence.
func (s *Store) review(ctx context.Context, journal Journal, changeID string, sequence uint64, verdict task.Verdict, basis *task.Basis) error {
	recorded := false
	return s.view.Append(ctx, func() (*ledger.Event, error) {
		t, err := s.board.find(ctx, changeID)
		if err != nil || t.Sequence != sequence {
			return nil, err // another process or a steward came first
		}
		e := entry{Change: t.ChangeID, Entity: t.Entity, Subject: t.Subject, Members: t.Members, Step: task.Step{Time: clock(), By: reviewer}}
		switch verdict {
		case task.Unchanged:
			e.Step.Action, e.Basis = bind, basis
			return e.as(changeKind)
		case task.Mended:
			e.Step.Action = string(approval.Apply)
		default:
			e.Step.Action, e.To = string(approval.Return), t.Steward()
		}
		if !recorded {
			action := event.NewAction(reviewer, event.Action("task."+e.Step.Action), map[string]string{"change": t.ChangeID})
			action.Entity = t.Entity
			if err := journal.Append(ctx, action); err != nil {
				return nil, err
			}
			recorded = true
		}
		return e.as(changeKind)
	})
}

// A Notice tells the owning system of a change or merge that was approved or withdrawn.
type Notice struct {
	Sequence uint64 // rises, with gaps
	ChangeID string
	task.Step
	Entity  string
	Subject record.Value
	Changes []task.Change
	Members task.Members
}

// Notices visits the notices that follow a sequence, oldest first.
func (s *Store) Notices(ctx context.Context, after uint64, visit func(Notice) error) error {
	return s.ledger.Read(ctx, changeKind, after, func(stored ledger.Event) error {
		e, err := decode(stored)
		if err != nil || e.action() != approval.Approve && e.action() != approval.Withdraw {
			return err
		}
		if len(e.Members) > 0 && len(e.Members.Duplicates()) == 0 {
			return nil // it withdraws a "not the same", of which the owning system was never told
		}
		return visit(Notice{stored.Sequence, e.Change, e.Step, e.Entity, e.Subject, e.Changes, e.Members})
	})
}

type subjectKey struct{ entity, id string }

// overrides folds approvals, and whatever ends them.
type overrides struct {
	merges *merges

	standing map[subjectKey][]task.Override
	touched  map[subjectKey]bool // since the snapshot
	snapshot atomic.Pointer[map[string]map[string][]task.Override]
}

func newOverrides() *overrides {
	o := &overrides{merges: newMerges(), standing: map[subjectKey][]task.Override{}, touched: map[subjectKey]bool{}}
	o.snapshot.Store(&map[string]map[string][]task.Override{})
	return o
}

func (o *overrides) Apply(_ context.Context, stored ledger.Event) error {
	e, err := decode(stored)
	if err != nil {
		return err
	}
	if len(e.Members) > 0 {
		o.merges.apply(e, stored.Sequence)
		return nil
	}
	key := subjectKey{e.Entity, e.Subject.Reveal()}
	list := o.standing[key]
	switch i := slices.IndexFunc(list, func(earlier task.Override) bool { return earlier.ChangeID == e.Change }); {
	case e.action() == approval.Approve:
		list = append(list, task.Override{ChangeID: e.Change, Changes: e.Changes, Basis: e.Basis, Sequence: stored.Sequence})
	case i < 0:
	case e.action() == bind:
		list[i].Basis, list[i].Sequence = e.Basis, stored.Sequence
	default:
		list = slices.Delete(list, i, i+1)
	}
	o.standing[key], o.touched[key] = list, true
	return nil
}

func (o *overrides) Settle() {
	o.merges.settle()
	next, copied := maps.Clone(*o.snapshot.Load()), map[string]bool{}
	for key := range o.touched {
		if !copied[key.entity] {
			subjects := map[string][]task.Override{}
			maps.Copy(subjects, next[key.entity])
			next[key.entity], copied[key.entity] = subjects, true
		}
		if list := o.standing[key]; len(list) > 0 {
			next[key.entity][key.id] = slices.Clone(list)
		} else {
			delete(next[key.entity], key.id)
			delete(o.standing, key)
		}
	}
	maps.DeleteFunc(next, func(_ string, subjects map[string][]task.Override) bool { return len(subjects) == 0 })
	clear(o.touched)
	o.snapshot.Store(&next)
}
