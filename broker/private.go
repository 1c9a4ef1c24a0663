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

// A hop is where a call is now. It is zero while a handler has the call.
type hop struct {
	subject string
	frame   []byte
	buffer  *[]byte // that the frame is in; nil once a repeat may be reading it
}

func (f *flight) moveTo(next hop) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hop = next
}

// claim ends a hop. It reports false for a repeated message.
func (f *flight) claim(subject string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hop.subject != subject {
		return false
	}
	if f.hop.buffer != nil {
		frames.Put(f.hop.buffer)
	}
	f.hop = hop{}
	return true
}

// resend publishes again each frame that is on its way to one of some subjects.
func (x *exchange) resend(ctx context.Context, to func(subject string) bool) {
	for _, f := range x.inFlight() {
		f.mu.Lock()
		f.hop.buffer = nil
		last := f.hop
		f.mu.Unlock()
		if last.frame != nil && to(last.subject) {
			if err := x.publish(ctx, last.subject, last.frame); err != nil && ctx.Err() == nil {
				f.end(outcome{err: err})
			}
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
