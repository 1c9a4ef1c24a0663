package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

// No stream holds an answer, so one is lost with a server that it passes through,
// or while its asker reconnects. On a shared lane the asker therefore confirms
// each answer, and the sender repeats it until then. A repeat changes nothing.

// confirmWait is how long an asker has to confirm an answer before it is sent again.
const confirmWait = time.Second

// sendAnswer returns once an answer has been offered. The repeats do not hold up
// the worker, because the asker may be gone for good.
func (b *Broker) sendAnswer(ctx context.Context, subject string, message []byte) error {
	return b.Retry(ctx, func(context.Context) error {
		err := b.offer(subject, message)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
			go b.repeatAnswer(subject, message)
			return nil
		}
		return err
	})
}

// offer returns nil when the asker has the answer. It takes no context, so that a
// worker that is being stopped can still refuse its calls.
func (b *Broker) offer(subject string, message []byte) error {
	ctx, cancel := context.WithTimeout(b.link.life, confirmWait)
	defer cancel()
	_, err := b.conn.RequestWithContext(ctx, subject, message)
	return err
}

// repeatAnswer outlasts the time in which an asker notices that its server hangs
// and then either finds another or refuses its calls.
func (b *Broker) repeatAnswer(subject string, message []byte) {
	ctx, cancel := context.WithTimeout(b.link.life, patience+grace)
	defer cancel()
	Every(ctx, confirmWait, func() {
		if b.offer(subject, message) == nil {
			cancel()
		}
	})
}

// confirm tells an answer's sender that it has arrived.
func confirm(answer *nats.Msg) {
	if answer.Reply != "" {
		_ = answer.Respond(nil) // if it is lost, the answer comes again
	}
}

// reportUnreadable has the asker refuse a call whose body cannot be read, by
// answering with a pointer to nothing. On a private lane the sender repeats what
// a change of server lost.
func (d *Delivery) reportUnreadable(why error) {
	x, pointer := d.w.lane.x, d.message.Data
	h, end, ok := readHeading(pointer)
	if !ok || x.private {
		return
	}
	x.b.warn(d.w.life, why, "a call is lost")
	_ = x.b.sendAnswer(d.w.life, answerSubject(d.w.lane.name, h.asker), pointer[:end]) // or else the call times out
}

// loseAnswer refuses the call of a spilled answer that did not open.
func (x *exchange) loseAnswer(message []byte, why error) {
	h, _, ok := readHeading(message)
	if !ok || x.private || !isSpilled(message) || errors.Is(why, errFreed) {
		return
	}
	if f := x.flight(h.call); f != nil {
		f.end(outcome{err: ErrDown})
	}
}
