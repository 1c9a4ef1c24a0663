package broker

import (
	"context"
	"runtime"
	"sync"

	"github.com/nats-io/nats.go"
)

// On a private lane both ends of every hop are in this process. So it remembers
// each call's last frame, and sends that again whenever the broker may have lost
// it. Nothing is confirmed or acknowledged, and no stage runs twice for a repeat.

// A hop is where a call is now.
type hop struct {
	subject  string
	frame    []byte
	held     bool // a handler has it
	attempts int
}

func (f *flight) moveTo(next hop) (before hop) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, f.hop = f.hop, next
	return before
}

// claim gives the call to a handler and returns its attempt, or zero for a repeated message.
func (f *flight) claim(subject string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hop.subject != subject || f.hop.held {
		return 0
	}
	f.hop.held = true
	f.hop.attempts++
	return f.hop.attempts
}

// unclaim lets another handler try.
func (f *flight) unclaim() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hop.held = false
}

// resend publishes again each frame that is on its way to one of some subjects.
func (x *exchange) resend(ctx context.Context, to func(subject string) bool) {
	for _, f := range x.inFlight() {
		x.resendOne(ctx, f, to)
	}
}

func (x *exchange) resendOne(ctx context.Context, f *flight, to func(subject string) bool) {
	f.mu.Lock()
	last := f.hop
	f.mu.Unlock()
	if last.frame != nil && !last.held && to(last.subject) {
		if err := x.publish(ctx, last.subject, last.frame); err != nil && ctx.Err() == nil {
			f.end(outcome{err: err})
		}
	}
}

// An outbox publishes together the messages of all calls that are ready to move.
// The server then takes each of its steps once for them all, and not once for each.
type outbox struct {
	mu             sync.Mutex
	waiting, spare []letter
	sending        bool
}

type letter struct {
	subject string
	data    []byte
}

// post may return before data is sent, so data must not change. A message that
// the connection refuses is lost.
func (o *outbox) post(conn *nats.Conn, subject string, data []byte, alone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting = append(o.waiting, letter{subject, data}); o.sending {
		return
	}
	o.sending = true
	if !alone {
		o.mu.Unlock()
		runtime.Gosched() // so that the others come first
		o.mu.Lock()
	}
	for len(o.waiting) > 0 {
		letters := o.waiting
		o.waiting = o.spare[:0]
		o.mu.Unlock()
		for _, l := range letters {
			_ = conn.Publish(l.subject, l.data)
		}
		clear(letters)
		o.mu.Lock()
		o.spare = letters
	}
	o.sending = false
}
