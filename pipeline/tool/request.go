package tool

import (
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/wire"
)

// Mode says whether a search may run as a background job.
type Mode string

// The modes.
const (
	Sync   Mode = "SYNC"
	Async  Mode = "ASYNC"
	Hybrid Mode = "HYBRID"
)

// JobState is how far a background job has come.
type JobState string

// The states.
const (
	JobRunning   JobState = "RUNNING"
	JobDone      JobState = "DONE"
	JobFailed    JobState = "FAILED"
	JobCancelled JobState = "CANCELLED"
)

// MatchKinds names the ways in which a search term can match, from none to the best.
var MatchKinds = []string{"", "words", "contains", "word", "prefix", "equivalent", "exact"}

// Steward is the provenance of a value that a steward approved.
const Steward = "STEWARD"

// A Request is a call's arguments once authorize has read and accepted them.
// Its names are the policy's own; what the caller typed is in raw values.
type Request struct {
	Entity, Source, View string
	// ID names the subject, job, task, draft, resource or prompt.
	ID record.Value

	Relations  []Branch
	JSONPath   record.Value
	Provenance bool

	Filter        query.Filter
	Term          record.Value
	Sort          []query.Sort
	Fields        []string
	Offset, Limit int
	Total         bool
	Mode          Mode

	Mine, Closed bool
	Changes      []Change
	Reason       record.Value
}

// A Branch is a relation to follow, and those to follow from there.
type Branch struct {
	Name string
	Next []Branch
}

// A Change proposes Source's value for a field or, without a Source, Value.
type Change struct {
	Field, Source string
	Value         record.Value
}

// Carry is the layout of a Request inside a sealed envelope.
func (r *Request) Carry(c *wire.Codec) {
	for _, name := range [...]*string{&r.Entity, &r.Source, &r.View} {
		wire.String(c, name)
	}
	for _, typed := range [...]*record.Value{&r.ID, &r.JSONPath, &r.Term, &r.Reason} {
		record.Carry(c, typed)
	}
	for _, option := range [...]*bool{&r.Provenance, &r.Total, &r.Mine, &r.Closed} {
		wire.Bool(c, option)
	}
	wire.List(c, &r.Relations, carryBranch)
	query.Carry(c, &r.Filter)
	wire.List(c, &r.Sort, func(c *wire.Codec, s *query.Sort) {
		wire.String(c, &s.Field)
		wire.Bool(c, &s.Descending)
	})
	wire.List(c, &r.Fields, wire.String)
	wire.Int(c, &r.Offset)
	wire.Int(c, &r.Limit)
	wire.String(c, &r.Mode)
	wire.List(c, &r.Changes, func(c *wire.Codec, change *Change) {
		wire.String(c, &change.Field)
		wire.String(c, &change.Source)
		record.Carry(c, &change.Value)
	})
}

func carryBranch(c *wire.Codec, b *Branch) {
	wire.String(c, &b.Name)
	wire.List(c, &b.Next, carryBranch)
}
