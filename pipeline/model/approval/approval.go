// Package approval is the rule of two people: one asks, another decides, and the
// decision is taken and used once. It does no I/O; whoever stores a request must
// store each move on top of the state that it was made from.
package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is where a request stands.
type State string

// The states.
const (
	Open      State = "OPEN"
	Approved  State = "APPROVED"
	Rejected  State = "REJECTED"
	Withdrawn State = "WITHDRAWN"
	Applied   State = "APPLIED"
	Collected State = "COLLECTED"
	Expired   State = "EXPIRED"
	Cancelled State = "CANCELLED"
	Revoked   State = "REVOKED"
)

// Action is a move from one state to another.
type Action string

// The actions.
const (
	Assign   Action = "assign"
	Approve  Action = "approve"
	Reject   Action = "reject"
	Withdraw Action = "withdraw"
	Collect  Action = "collect"
	// Cancel is for whoever asked, and Revoke for an approver, until the approval has been used.
	Cancel Action = "cancel"
	Revoke Action = "revoke"
	// Return and Apply end an approval when what it was about has changed. No person takes them.
	Return Action = "return"
	Apply  Action = "apply"
)

// The reasons for which a move is refused.
var (
	ErrState     = errors.New("that step is no longer, or not yet, possible")
	ErrOwn       = errors.New("whoever asked cannot also approve: a second person must")
	ErrRequester = errors.New("only the person who asked can collect the answer or cancel the request")
)

// A Step is one entry in a request's history.
type Step struct {
	Time   time.Time `json:"time"`
	Action string    `json:"action"`
	By     string    `json:"by"`
	To     string    `json:"to,omitempty"` // whom a task was assigned or returned to
}

// A Flow is the actions that one kind of request knows.
type Flow []Action

var moves = map[Action]struct {
	from []State
	to   State
}{
	Assign:   {[]State{Open}, Open},
	Approve:  {[]State{Open}, Approved},
	Reject:   {[]State{Open}, Rejected},
	Withdraw: {[]State{Approved}, Withdrawn},
	Return:   {[]State{Approved}, Open},
	Apply:    {[]State{Approved}, Applied},
	Collect:  {[]State{Approved}, Collected},
	Cancel:   {[]State{Open, Approved}, Cancelled},
	Revoke:   {[]State{Approved}, Revoked},
}

// Result returns the state in which an action leaves a request.
func (a Action) Result() State { return moves[a].to }

// From lists what can be done with a request in a state.
func (f Flow) From(state State) []Action {
	return slices.DeleteFunc(slices.Clone(f), func(a Action) bool { return !slices.Contains(moves[a].from, state) })
}

// Check reports whether a person may take an action on a request.
func (f Flow) Check(state State, action Action, requester, by string) error {
	switch {
	case !slices.Contains(f.From(state), action):
		return fmt.Errorf("%w: the state is %s", ErrState, state)
	case action == Approve && strings.EqualFold(by, requester):
		return ErrOwn
	case (action == Collect || action == Cancel) && by != requester:
		return ErrRequester
	}
	return nil
}
