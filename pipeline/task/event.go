package task

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/approval"
	"scrim/pipeline/ledger"
	"scrim/pipeline/record"
)

const eventVersion = 1

// The kinds of event. Overrides are folded from the last alone.
const (
	proposalKind = "proposal"
	stepKind     = "step"
	changeKind   = "change"
)

// An event is a proposal, sealed under its case's key, or a step.
type event struct {
	Version int `json:"v"`

	Case   string `json:"case,omitempty"`
	Sealed []byte `json:"sealed,omitempty"` // a Task

	Step   Step   `json:"step,omitzero"`
	To     string `json:"to,omitempty"` // the assignee
	Change string `json:"change,omitempty"`
	// What an approval or a withdrawal is about.
	Entity  string       `json:"entity,omitempty"`
	Subject record.Value `json:"subject,omitzero"`
	Changes []Change     `json:"changes,omitempty"`
}

var proposalBound = []byte("task")

// raw lets values through, for bytes that are sealed before they leave.
var raw = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(func(v record.Value) ([]byte, error) { return record.AppendJSON(nil, v), nil })),
	json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, v *record.Value) (err error) {
		*v, err = record.Parse(data)
		return err
	})),
	jsontext.AllowInvalidUTF8(true),
)

// The errors of the JSON package may quote what it was given.
var errFormat = fmt.Errorf("a task is not in the format of version %d: upgrade Scrim", eventVersion)

func (e event) as(kind string) (*ledger.Event, error) {
	e.Version = eventVersion
	data, err := json.Marshal(e, raw)
	if err != nil {
		return nil, errFormat
	}
	return &ledger.Event{Kind: kind, Data: data}, nil
}

func decode(stored ledger.Event) (e event, err error) {
	if json.Unmarshal(stored.Data, &e, raw) != nil || e.Version != eventVersion {
		return e, errFormat
	}
	return e, nil
}

func (e event) action() approval.Action { return approval.Action(e.Step.Action) }

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
