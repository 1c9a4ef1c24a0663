// Package task defines the changes and merges that agents propose, what stewards decide about
// them, and how long a decision holds. Package taskstore keeps them.
package task

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"slices"
	"time"

	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// The errors that callers tell apart, with errors.Is, beside those of package approval.
var (
	ErrNotFound = errors.New("there is no such task")
	ErrStandIn  = errors.New("the proposed value holds a pseudonym or token, which must not become real data: reject the task")
)

// State is where a task stands.
type State = approval.State

// Proposed is the state of a task that awaits a decision.
const Proposed = approval.Open

// A Step is one entry in a task's history.
type Step = approval.Step

var flow = approval.Flow{approval.Assign, approval.Approve, approval.Reject, approval.Withdraw}

// Held is a value, and the source whose field classifies it.
type Held struct {
	Source string
	Value  record.Value
}

// Field returns the field that classifies the value under a name, if the configuration still has it.
func (h Held) Field(e *policy.Entity, name string) *policy.Field {
	if l := e.Leaf(name); l != nil && len(l.Inner) == 0 && l.Target() == nil {
		return l.In(e.Record(h.Source))
	}
	return nil
}

// A Change is one field before and after.
type Change struct {
	Field         string
	Before, After Held
	Typed         bool // an agent typed After; otherwise it was taken from After.Source
}

// A Proposal is what an agent asked for: some changes, or a merge.
type Proposal struct {
	Call, Principal, Case, Entity string
	// Surveyed says that the principal is a steward, who opened it from a survey.
	Surveyed bool `json:",omitzero"`

	Subject record.Value // the canonical id; of a merge, that of its first member
	Changes []Change
	Members Members `json:",omitempty"`
	Reason  record.Value
	Basis   *Basis // of the last approval, once there is one
}

// IsMerge reports whether the proposal is that some records are the same.
func (p *Proposal) IsMerge() bool { return len(p.Members) > 0 }

// Type returns the name of the proposal's kind.
func (p *Proposal) Type() string {
	if p.IsMerge() {
		return "MERGE_REVIEW"
	}
	return "CHANGE_REVIEW"
}

// Subjects returns the real ids of the records that the proposal is about.
func (p *Proposal) Subjects() []string {
	if p.IsMerge() {
		return p.Members.IDs()
	}
	return []string{p.Subject.Reveal()}
}

// A Task is a proposal and what has become of it. It is an immutable snapshot.
type Task struct {
	ID, DraftID string
	// ChangeID names the task in the audit log and to the owning system. Nothing
	// links it to the other two once the case is erased.
	ChangeID string
	State    State
	Assignee string
	Created  time.Time
	History  []Step
	Proposal

	Sequence uint64 `json:"-"` // of the last event that made or ended its override, or its decision on a merge
}

// Steward returns who the task belongs to: its assignee, or else who last approved it.
func (t *Task) Steward() string { return cmp.Or(t.Assignee, t.Approver()) }

// Approver returns who last approved the task, if anybody has.
func (t *Task) Approver() string {
	for _, step := range slices.Backward(t.History) {
		if step.Action == string(approval.Approve) {
			return step.By
		}
	}
	return ""
}

// Lasting reports whether an action on the task is a decision that calls go by, and that outlives its case.
func (t *Task) Lasting(action approval.Action) bool {
	return action == approval.Approve || action == approval.Reject && t.IsMerge()
}

// Closed reports whether the task has been decided.
func (t *Task) Closed() bool { return t.State != Proposed }

// Transitions lists what a principal can do next, if they are a steward. Whoever proposed a change cannot approve it.
func (t *Task) Transitions(principal string) []string {
	names := []string{}
	for _, action := range flow {
		if t.Allows(Move{Action: action, By: principal}) == nil {
			names = append(names, string(action))
		}
	}
	return names
}

// IDs returns the ids of the task and draft that a call proposes.
func IDs(call string) (taskID, draftID string) {
	digest := sha256.Sum256([]byte("scrim task\x00" + call))
	id := base32.StdEncoding.EncodeToString(digest[:10])
	return "TASK-" + id, "DRAFT-" + id
}

// A Move is a steward's step.
type Move struct {
	Action   approval.Action
	By       string
	Assignee string // for approval.Assign; "" for nobody
	// For approval.Approve, what the steward saw, if that is not what the task holds.
	Basis   *Basis
	Changes []Change
	Members Members // with their rulings, to approve or reject a merge
}

// Allows reports whether a move can be made on the task as it stands.
func (t *Task) Allows(m Move) error {
	state, asker := t.State, t.Principal
	if t.IsMerge() && state == approval.Rejected && m.Action == approval.Withdraw {
		state = approval.Approved // "not the same" has an effect too, so it can be withdrawn too
	}
	if t.IsMerge() && t.Surveyed {
		asker = "" // Scrim chose the records, so the steward is already the second opinion
	}
	if err := flow.Check(state, m.Action, asker, m.By); err != nil {
		return err
	}
	if m.Action == approval.Approve && slices.ContainsFunc(t.Changes, holdsStandIn) {
		return ErrStandIn
	}
	return nil
}

func holdsStandIn(c Change) bool {
	return c.Typed && pseudonym.IsStandIn(string(record.AppendJSON(nil, c.After.Value)))
}
