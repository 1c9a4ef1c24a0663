package pipeline

import (
	"time"

	"scrim/audit/event"
)

// An Observer is told of each step on the call's own goroutine, so it must not wait.
type Observer interface {
	Observe(Step)
}

// A Step is one run of a stage or, with a gateway's event, a whole call.
type Step struct {
	Event *event.Event
	// Code is the refusal, if any. It is the event's, unless that could not be stored.
	Code event.Code
	// A stage works from Began to Decided, and its event is on disk at Ended.
	Began, Decided, Ended time.Time
}

// now spares a call the clock when nobody observes it.
func (s *Shared) now() time.Time {
	if len(s.Observers) == 0 {
		return time.Time{}
	}
	return time.Now()
}

func (s *Shared) observe(step Step) {
	step.Ended = s.now()
	for _, o := range s.Observers {
		o.Observe(step)
	}
}
