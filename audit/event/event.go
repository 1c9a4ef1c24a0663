// Package event defines every line of the audit log.
//
// An event is one JSON object. It holds names from the configuration and from
// the caller's credentials, counts, codes, digests and pseudonyms; never a
// source's value, a subject's id or anything that a caller typed.
package event

import (
	"crypto/rand"
	"time"
)

// Version is the version of the event format, stored in each event as "v".
const Version = 1

// Stage says who wrote an event.
type Stage string

// The five stages of a call, and the two other writers.
const (
	Authorize Stage = "authorize"
	Fetch     Stage = "fetch"
	Correlate Stage = "correlate"
	Scrub     Stage = "scrub"
	Validate  Stage = "validate"
	// Gateway records requests that never became a call, and closes calls that
	// nobody waits for any more.
	Gateway Stage = "gateway"
	// Operator records what people, and Scrim's own housekeeping, did.
	Operator Stage = "operator"
)

// Stages lists the five stages in the order in which a call passes them.
var Stages = [...]Stage{Authorize, Fetch, Correlate, Scrub, Validate}

// Outcome says whether a call went on.
type Outcome string

// The outcomes.
const (
	OK        Outcome = "ok"
	Refused   Outcome = "refused"
	Abandoned Outcome = "abandoned"
)

// An Event is one line of the log. The journal fills in V, Writer, N and Time.
//
// Delivery between stages is at least once, so a call can have several events
// of one stage, and a stage can still finish after the call was abandoned.
type Event struct {
	V      int       `json:"v,omitzero"`
	Writer string    `json:"writer,omitzero"`
	N      uint64    `json:"n,omitzero"` // counts this writer's events from 1
	Time   time.Time `json:"time,omitzero"`

	Call    string  `json:"call"` // an operator's action has an id of its own
	Stage   Stage   `json:"stage"`
	Outcome Outcome `json:"outcome"`
	Code    Code    `json:"code,omitzero"`
	Attempt int     `json:"attempt,omitzero"` // the delivery, from 1; always set by fetch
	Rules   int     `json:"rules,omitzero"`   // the version of the stage's decision rules

	// Who acted, on what. Of a call's events, only authorize's has these.
	Principal string    `json:"principal,omitzero"`
	Roles     []string  `json:"roles,omitempty"`
	Purpose   string    `json:"purpose,omitzero"`
	Case      string    `json:"case,omitzero"`
	Tool      string    `json:"tool,omitzero"`   // empty when the caller named no real tool
	Entity    string    `json:"entity,omitzero"` // empty when the caller named no real entity
	Policy    string    `json:"policy,omitzero"` // the digest of the policy in force, or being loaded
	Deadline  time.Time `json:"deadline,omitzero"`

	// A stage's facts and decision. A stage that broke down has none.
	Request   *RequestFacts `json:"request,omitzero"`
	Read      *Read         `json:"read,omitzero"`
	Agreement *Agreement    `json:"agreement,omitzero"`
	Treatment *Treatment    `json:"treatment,omitzero"`
	Release   *Release      `json:"release,omitzero"`
	Action    *ActionTaken  `json:"action,omitzero"`

	// Count is how many requests a gateway event stands for, when more than one.
	Count int `json:"count,omitzero"`
}

// NewID returns a fresh id for a call or an action: 20 random characters.
func NewID() string { return rand.Text()[:20] }
