package pipeline

import (
	"time"

	"scrim/audit/event"
)

// An Observer is told of each step before the call moves on, and before others behind it do, so it must not wait.
type Observer interface {
	Observe(Step)
}

// A Step is one run of a stage. If its Event's stage is event.Gateway, it is a whole call instead.
type Step struct {
	Event *event.Event
	// Code is the refusal, if any: the event's code, or AUDIT_UNAVAILABLE if the event could not be stored.
	Code event.Code
	// A stage works from Began to Decided, and its event is on disk at Ended.
	Began, Decided, Ended time.Time
}

func (s *Shared) observe(step Step) {
	step.Ended = time.Now()
	for _, o := range s.Observers {
		o.Observe(step)
	}
}
