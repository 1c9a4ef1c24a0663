// Package taskstore keeps the changes and merges that agents propose, and what stewards decide about them.
//
// A proposal ties a real id to a call, and the audit log ties that call to a
// pseudonym. So a proposal is sealed under its case's key and dies with the case.
// A steward's steps name it only by a random change id, and a lasting decision repeats
// just the subjects, the values and what they depend on, which therefore outlive the case.
package taskstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"scrim/broker"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/ledger"
)

const (
	propose = "propose"
	// bind gives an override of version 1 its basis. It is no part of the task's history.
	bind = "bind"
	// reviewer takes the steps that follow from a change in the sources.
	reviewer = "scrim"
)

// A Store is one process's view of all tasks. It is safe for concurrent use.
type Store struct {
	ledger *ledger.Ledger

	overrides *overrides
	watch     *ledger.Watch

	board *board
	view  *ledger.View
}

// Open reads the overrides. Tasks are read when they are first asked for.
func Open(ctx context.Context, b *broker.Broker) (_ *Store, err error) {
	s := &Store{overrides: newOverrides(), board: &board{broker: b, changeOf: map[string]string{}, tasks: map[string]*task.Task{}}}
	if s.ledger, err = ledger.Open(ctx, b, ledger.Config{Stream: "SCRIM_TASKS", Topic: "task"}); err != nil {
		return nil, err
	}
	s.view = s.ledger.View("*", s.board)
	if s.watch, err = s.ledger.Watch(ctx, changeKind, s.overrides); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the store's watches. No other call may be under way.
func (s *Store) Close() {
	s.watch.Stop()
	if s.board.cases != nil {
		s.board.cases.Stop()
	}
}

// Propose opens the task of a call, unless it has one. The case must exist.
func (s *Store) Propose(ctx context.Context, p task.Proposal) error {
	t := task.Task{ChangeID: "CHANGE-" + rand.Text()[:16], State: task.Proposed, Created: clock(), Proposal: p}
	t.ID, t.DraftID = task.IDs(p.Call)
	t.History = []task.Step{{Time: t.Created, Action: propose, By: p.Principal}}
	plain, err := json.Marshal(t, raw)
	if err != nil {
		return errFormat
	}
	return s.view.Append(ctx, func() (*ledger.Event, error) {
		if _, known := s.board.changeOf[t.ID]; known {
			return nil, nil
		}
		c, err := s.board.lookup(ctx, p.Case)
		if err != nil {
			return nil, err
		}
		sealed, err := c.Seal(proposalBound, plain)
		if err != nil {
			return nil, err
		}
		return entry{Case: p.Case, Sealed: sealed}.as(proposalKind)
	})
}

// List returns the open tasks, or the closed ones, newest first. Of an erased case
// it lists only the tasks that once had a lasting decision, which have no ID.
func (s *Store) List(ctx context.Context, closed bool) (tasks []*task.Task, err error) {
	err = s.view.CatchUp(ctx, func() error {
		for _, change := range slices.Backward(s.board.order) {
			t, err := s.board.find(ctx, change)
			if err != nil && !errors.Is(err, task.ErrNotFound) {
				return err
			}
			if err == nil && t.Closed() == closed {
				tasks = append(tasks, t)
			}
		}
		return nil
	})
	return tasks, err
}

// Get returns a task by its own id or its draft's, or ErrNotFound.
func (s *Store) Get(ctx context.Context, id string) (*task.Task, error) {
	t, err := s.Find(ctx, id)
	if err == nil && t.ID != id && t.DraftID != id {
		return nil, task.ErrNotFound
	}
	return t, err
}

// Find is Get for a steward: it takes a change id too, and any letter case. Of an
// approved task whose case was erased it returns what is left, which has no ID.
func (s *Store) Find(ctx context.Context, id string) (t *task.Task, err error) {
	err = s.view.CatchUp(ctx, func() (err error) {
		t, err = s.board.find(ctx, strings.ToUpper(strings.TrimSpace(id)))
		return err
	})
	return t, err
}

// Make makes a move on the task that has a change id, and returns the task after
// it. Of two that exclude each other, one gets approval.ErrState.
func (s *Store) Make(ctx context.Context, changeID string, m task.Move) (*task.Task, error) {
	err := s.view.Append(ctx, func() (*ledger.Event, error) {
		t, err := s.board.find(ctx, changeID)
		if err == nil {
			err = t.Allows(m)
		}
		if err != nil {
			return nil, err
		}
		e := entry{Change: t.ChangeID, Step: task.Step{Time: clock(), Action: string(m.Action), By: m.By}, To: m.Assignee}
		if !t.Lasting(m.Action) && m.Action != approval.Withdraw {
			return e.as(stepKind)
		}
		e.Entity, e.Subject, e.Changes, e.Members = t.Entity, t.Subject, t.Changes, t.Members
		if m.Members != nil {
			e.Subject, e.Members = m.Members[0].ID, m.Members
		}
		if m.Action == approval.Approve {
			e.Basis = cmp.Or(m.Basis, t.Basis)
		}
		if m.Changes != nil {
			e.Changes = m.Changes
		}
		return e.as(changeKind)
	})
	if err != nil {
		return nil, err
	}
	return s.Find(ctx, changeID)
}
