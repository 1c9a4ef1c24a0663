package task

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"scrim/pipeline/approval"
	"scrim/pipeline/ledger"
	"scrim/pipeline/record"
)

// Overrides returns the approved changes of an entity by canonical subject id,
// the latest for each field, or nil. The result must not be changed. It holds
// every approval that returned before the call began.
func (s *Store) Overrides(entity string) map[string][]Change {
	_ = s.Current() // the last snapshot is all there is to give
	return (*s.overrides.snapshot.Load())[entity]
}

// Current reports why Overrides may be out of date. It normally costs nothing.
func (s *Store) Current() error { return s.watch.Heed() }

// A Notice tells the owning system of a change that was approved or withdrawn.
type Notice struct {
	Sequence uint64 // rises, with gaps
	ChangeID string
	Step
	Entity  string
	Subject record.Value
	Changes []Change
}

// Notices visits the notices that follow a sequence, oldest first.
func (s *Store) Notices(ctx context.Context, after uint64, visit func(Notice) error) error {
	return s.ledger.Read(ctx, changeKind, after, func(stored ledger.Event) error {
		e, err := decode(stored)
		if err != nil {
			return err
		}
		return visit(Notice{stored.Sequence, e.Change, e.Step, e.Entity, e.Subject, e.Changes})
	})
}

type subjectKey struct{ entity, id string }

// overrides folds approvals and withdrawals.
type overrides struct {
	standing map[subjectKey][]event // the approvals in force, oldest first
	touched  map[subjectKey]bool    // since the snapshot
	snapshot atomic.Pointer[map[string]map[string][]Change]
}

func newOverrides() *overrides {
	o := &overrides{standing: map[subjectKey][]event{}, touched: map[subjectKey]bool{}}
	o.snapshot.Store(&map[string]map[string][]Change{})
	return o
}

func (o *overrides) Apply(_ context.Context, stored ledger.Event) error {
	e, err := decode(stored)
	if err != nil {
		return err
	}
	key := subjectKey{e.Entity, e.Subject.Reveal()}
	if o.touched[key] = true; e.action() == approval.Approve {
		o.standing[key] = append(o.standing[key], e)
	} else {
		o.standing[key] = slices.DeleteFunc(o.standing[key], func(earlier event) bool { return earlier.Change == e.Change })
	}
	return nil
}

func (o *overrides) Settle() {
	next, copied := maps.Clone(*o.snapshot.Load()), map[string]bool{}
	for key := range o.touched {
		if !copied[key.entity] {
			subjects := map[string][]Change{}
			maps.Copy(subjects, next[key.entity])
			next[key.entity], copied[key.entity] = subjects, true
		}
		if changes := latest(o.standing[key]); changes != nil {
			next[key.entity][key.id] = changes
		} else {
			delete(next[key.entity], key.id)
			delete(o.standing, key)
		}
	}
	maps.DeleteFunc(next, func(_ string, subjects map[string][]Change) bool { return len(subjects) == 0 })
	clear(o.touched)
	o.snapshot.Store(&next)
}

func latest(approvals []event) (changes []Change) {
	for _, e := range approvals {
		for _, change := range e.Changes {
			changes = append(slices.DeleteFunc(changes, func(c Change) bool { return c.Field == change.Field }), change)
		}
	}
	return changes
}
