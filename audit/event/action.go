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

// Actions on the log itself.
const (
	// Exported records that events were copied out.
	Exported Action = "audit.exported"
	// Pruned records that the events before an index now live in an archive.
	Pruned Action = "audit.pruned"
	// Recovered records that a damaged store was rebuilt.
	Recovered Action = "audit.recovered"
	// Lost stands where events are missing for good.
	Lost Action = "audit.lost"
	// WitnessRefused records that a witness began to refuse the log.
	WitnessRefused Action = "witness.refused"
)

// Actions on an installation.
const (
	// Joined records that a process began to serve on an outside broker, and how it knows that the broker syncs.
	Joined Action = "broker.joined"
	// Reloaded records that a process went from one policy to another.
	Reloaded Action = "configuration.reloaded"
	// Mended records that a damaged file of the embedded broker was written again from its second copy.
	Mended Action = "state.mended"
	// StateLost records that such a file had records which no copy could give back.
	StateLost Action = "state.lost"
	// BackedUp records that all stored state was copied out.
	BackedUp Action = "state.backed-up"
	// Restored records that the stored state was loaded from a backup.
	Restored Action = "state.restored"
)
