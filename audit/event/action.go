package event

import "github.com/go-json-experiment/json/jsontext"

// Action names something that an operator, a steward or Scrim itself did.
type Action string

// PolicyLoaded stores a policy in the log before its first use.
const PolicyLoaded Action = "policy.loaded"

// ActionTaken is the body of an operator event.
type ActionTaken struct {
	Name Action `json:"name"`
	// Details holds ids, names from the configuration and counts; never a value
	// or typed text such as a reason.
	Details map[string]string `json:"details,omitempty"`
	// Policy is the document of a PolicyLoaded event, whose PolicyDigest is the
	// event's Policy.
	Policy jsontext.Value `json:"policy,omitzero"`
}

// NewAction returns the event of an action that principal took.
func NewAction(principal string, name Action, details map[string]string) *Event {
	return &Event{
		Call: NewID(), Stage: Operator, Outcome: OK, Principal: principal,
		Action: &ActionTaken{Name: name, Details: details},
	}
}
