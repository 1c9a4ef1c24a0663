package taskstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/task"
)

// Merges returns what stewards have decided about an entity's duplicates. Like Overrides, it holds every decision that
// returned before the call began.
func (s *Store) Merges(entity string) task.Merges {
	_ = s.Current() // the last snapshot is all there is to give
	return (*s.overrides.merges.snapshot.Load())[entity]
}

// ReviewMerge ends an approved merge for good if the sources have changed: its task is closed if the duplicates are gone,
// and returns to its steward if a record may now be someone else's.
func (s *Store) ReviewMerge(ctx context.Context, journal Journal, d task.Decision, now map[string]task.Reading) error {
	verdict := d.Judge(now)
	if verdict == task.Unchanged {
		return nil
	}
	return s.review(ctx, journal, d.ChangeID, d.Sequence, verdict, nil)
}

// merges folds the decisions on merges, and whatever ends them.
type merges struct {
	standing map[string]map[string]task.Decision // by entity and change id
	touched  map[string]bool                     // the entities, since the snapshot
	snapshot atomic.Pointer[map[string]task.Merges]
}

func newMerges() *merges {
	m := &merges{standing: map[string]map[string]task.Decision{}, touched: map[string]bool{}}
	m.snapshot.Store(&map[string]task.Merges{})
	return m
}

func (m *merges) apply(e entry, sequence uint64) {
	if m.standing[e.Entity] == nil {
		m.standing[e.Entity] = map[string]task.Decision{}
	}
	m.touched[e.Entity] = true
	switch standing := m.standing[e.Entity]; {
	case e.action() == approval.Approve, e.action() == approval.Reject:
		standing[e.Change] = task.Decision{ChangeID: e.Change, Members: e.Members, Sequence: sequence}
	case e.action() == approval.Apply && e.Members.IDs(task.Apart) != nil: // those are still not the one that was kept
		gone := e.Members.Duplicates()
		left := slices.DeleteFunc(e.Members, func(member task.Member) bool { return slices.Contains(gone, member.ID.Reveal()) })
		standing[e.Change] = task.Decision{ChangeID: e.Change, Members: left, Sequence: sequence}
	default:
		delete(standing, e.Change)
	}
}

func (m *merges) settle() {
	next := maps.Clone(*m.snapshot.Load())
	for entity := range m.touched {
		next[entity] = task.NewMerges(slices.SortedFunc(maps.Values(m.standing[entity]), func(a, b task.Decision) int {
			return cmp.Compare(a.Sequence, b.Sequence)
		}))
	}
	clear(m.touched)
	m.snapshot.Store(&next)
}
