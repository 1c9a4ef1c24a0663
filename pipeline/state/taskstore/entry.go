package taskstore

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/ledger"
)

// entryVersion is the version that is written. Version 1 has no bases, and no steps of Review. Version 2 has no merges.
const entryVersion = 3

// The kinds of event. Overrides and merges are folded from the last alone.
const (
	proposalKind = "proposal"
	stepKind     = "step"
	changeKind   = "change"
)

// An entry is a proposal, sealed under its case's key, or a step.
type entry struct {
	Version int `json:"v"`

	Case   string `json:"case,omitempty"`
	Sealed []byte `json:"sealed,omitempty"` // a Task

	Step   task.Step `json:"step,omitzero"`
	To     string    `json:"to,omitempty"` // the assignee
	Change string    `json:"change,omitempty"`
	// What a lasting decision, or a step that ends one, is about.
	Entity  string        `json:"entity,omitempty"`
	Subject record.Value  `json:"subject,omitzero"`
	Changes []task.Change `json:"changes,omitempty"`
	Basis   *task.Basis   `json:"basis,omitzero"`
	Members task.Members  `json:"members,omitempty"`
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
var errFormat = fmt.Errorf("a task is not in the format of version 1 to %d: upgrade Scrim", entryVersion)

func (e entry) as(kind string) (*ledger.Event, error) {
	e.Version = entryVersion
	data, err := json.Marshal(e, raw)
	if err != nil {
		return nil, errFormat
	}
	return &ledger.Event{Kind: kind, Data: data}, nil
}

func decode(stored ledger.Event) (e entry, err error) {
	if json.Unmarshal(stored.Data, &e, raw) != nil || e.Version < 1 || e.Version > entryVersion {
		return e, errFormat
	}
	return e, nil
}

func (e entry) action() approval.Action { return approval.Action(e.Step.Action) }

func clock() time.Time { return time.Now().UTC().Truncate(time.Second) }
