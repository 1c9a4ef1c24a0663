package index

import (
	"cmp"
	"time"

	"scrim/audit/event"
)

// An Origin says who began a call, and why. Only a call's first event has it.
type Origin struct {
	Principal string   `json:"principal,omitzero"`
	Roles     []string `json:"roles,omitempty"`
	Purpose   string   `json:"purpose,omitzero"`
	Case      string   `json:"case,omitzero"`
	Tool      string   `json:"tool,omitzero"`
	Entity    string   `json:"entity,omitzero"`
	Policy    string   `json:"policy,omitzero"`
}

func originOf(e *event.Event) Origin {
	return Origin{e.Principal, e.Roles, e.Purpose, e.Case, e.Tool, e.Entity, e.Policy}
}

// A Call sums up the events of a call, of a request that the gateway refused, or
// of an operator's action.
type Call struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"` // of its first event
	Origin
	Action event.Action `json:"action,omitzero"`

	// Index, Stage, Outcome and Code are those of the event that ended it, or of
	// its latest while its Outcome is Running.
	Index   int64         `json:"index"`
	Stage   event.Stage   `json:"stage"`
	Outcome event.Outcome `json:"outcome"`
	Code    event.Code    `json:"code,omitzero"`
	Micros  int64         `json:"micros,omitzero"` // from its first event to that one

	Job string `json:"job,omitzero"` // that it started, ran, asked after or cancelled

	Shown   int `json:"shown,omitzero"`   // the records in the reply that its caller got
	Records int `json:"records,omitzero"` // that fetch passed on, which left Scrim only if the outcome is OK
	Count   int `json:"count,omitzero"`   // how many requests it stands for, when more than one

	Marks []Mark `json:"marks,omitempty"` // gathered while it runs; a row has them in its block's facets
}

// Latency returns the time from the call's first event to its last.
func (c Call) Latency() time.Duration { return time.Duration(c.Micros) * time.Microsecond }

func (c *Call) observe(e *event.Event, index int64) {
	c.Index, c.Stage, c.Code, c.Count = index, e.Stage, e.Code, e.Count
	c.Micros = max(0, e.Time.Sub(c.Time).Microseconds())
	if e.Outcome != event.OK || e.Stage == event.Validate || e.Stage == event.Gateway || e.Stage == event.Operator {
		c.Outcome = e.Outcome
	}
	c.Marks = appendMarks(c.Marks, e)
	if e.Action != nil {
		c.Action = e.Action.Name
	}
	if e.Read != nil {
		c.Records = e.Read.Subjects
	}
	if e.Request != nil {
		c.Job = e.Request.Job
	}
	if e.Release != nil && e.Outcome == event.OK {
		c.Shown, c.Job = c.shown(e.Release), cmp.Or(c.Job, e.Release.Job)
	}
}

func (c *Call) shown(r *event.Release) int {
	switch {
	case r.Kept:
		return 0
	case r.Fields == nil: // the event is from before validate counted records
		return c.Records
	}
	return r.Records
}
