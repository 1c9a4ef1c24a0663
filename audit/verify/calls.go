package verify

import (
	"hash/maphash"
	"iter"
	"slices"
	"time"

	"scrim/audit/event"
)

// remembered is how many finished calls one generation holds.
const remembered = 100_000

// passed counts the stages that a call has an ok event for.
type passed int8

// next returns the count after an event, and whether the event was due.
func (p passed) next(h *event.Head) (passed, bool) {
	stage := passed(slices.Index(event.Stages[:], h.Stage))
	if h.Outcome == event.OK {
		return max(p, stage+1), stage <= p
	}
	return p, stage <= p
}

type openCall struct {
	id       string
	deadline time.Time
	passed   passed
}

// Calls follows calls through the log, in memory that does not grow with it: it
// keeps those that are open, and the latest that finished, because a stage can
// be delivered again after its call has ended.
type Calls struct {
	seed            maphash.Seed
	open            map[uint64]openCall
	finished, older map[uint64]passed
}

// NewCalls returns a tracker that knows of no call.
func NewCalls() *Calls {
	return &Calls{maphash.MakeSeed(), map[uint64]openCall{}, map[uint64]passed{}, map[uint64]passed{}}
}

// Observe takes the next event. It reports whether its call was known, and
// whether it follows the stage before it, as far as the tracker remembers.
func (c *Calls) Observe(h *event.Head) (known, due bool) {
	if h.Stage == event.Operator {
		return true, true
	}
	key := maphash.Bytes(c.seed, h.Call)
	call, open := c.open[key]
	if known = open; !known {
		if call.passed, known = c.finished[key]; !known {
			call.passed, known = c.older[key]
		}
	}
	call.passed, due = call.passed.next(h)
	switch {
	case h.Final() || known && !open:
		delete(c.open, key)
		if len(c.finished) >= remembered {
			clear(c.older)
			c.finished, c.older = c.older, c.finished
		}
		c.finished[key] = call.passed
	case open:
		c.open[key] = call
	case h.Stage != event.Gateway:
		c.open[key] = openCall{string(h.Call), h.Deadline(), call.passed}
	}
	return known, due
}

// Reset replaces the open calls with those given, by id with their deadlines.
func (c *Calls) Reset(open map[string]time.Time) {
	clear(c.open)
	for id, deadline := range open {
		c.open[maphash.String(c.seed, id)] = openCall{id, deadline, 1}
	}
}

// Open yields each call without a final event, and its deadline if that is known.
func (c *Calls) Open() iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) {
		for _, call := range c.open {
			if !yield(call.id, call.deadline) {
				return
			}
		}
	}
}

// Idle reports whether no call is open.
func (c *Calls) Idle() bool { return len(c.open) == 0 }
