package broker

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/batch"
)

// private is the transport of lanes whose stages all run in this process. It remembers
// each call's last frame, and sends that again whenever the broker may have lost it.
// Nothing is confirmed or acknowledged, and no stage runs twice for a repeat.
type private struct {
	*exchange
	// finishing has the deliveries whose handlers have returned. Their frames go out together,
	// so the server takes each of its steps once for them all, and not once for each.
	finishing *batch.Queue[[]*Delivery]
}

func (x *exchange) makePrivate() {
	finishing := &batch.Queue[[]*Delivery]{Run: func(deliveries *[]*Delivery) error {
		for _, d := range *deliveries {
			d.finish()
			d.w.pool.Done()
		}
		return nil
	}}
	x.transport, x.owner = private{x, finishing}, x.id
	x.stream.Name, x.stream.Subjects = privateStream, []string{callPrefix + "*.*"}
	x.stream.Retention = jetstream.InterestPolicy // a work queue would demand acknowledgements
}

// A hop is a frame on its way to a subject.
type hop struct {
	subject string
	frame   []byte
}

func (p private) send(ctx context.Context, subject string, h heading, frame []byte) error {
	f := p.flight(h.call)
	if f == nil {
		return nil // it has timed out
	}
	f.hop.Store(&hop{subject, frame})
	err := p.publish(ctx, subject, frame)
	if err != nil {
		f.hop.Store(nil)
	}
	return err
}

func (p private) publish(ctx context.Context, subject string, frame []byte) error {
	message, err := p.b.spill(ctx, frame)
	if err == nil {
		_ = p.b.conn.Publish(subject, message) // it is sent again when the connection is back
	}
	return err
}

// resend publishes again each frame that is on its way to one of some subjects.
func (p private) resend(ctx context.Context, to func(subject string) bool) {
	for _, f := range p.inFlight() {
		last := f.hop.Load()
		if last == nil || !to(last.subject) {
			continue
		}
		if err := p.publish(ctx, last.subject, last.frame); err != nil && ctx.Err() == nil {
			f.end(outcome{err: err})
		}
	}
}

// reconnected resends only answers. The stream keeps no call for a stage until its worker is attached.
func (p private) reconnected(ctx context.Context) { p.resend(ctx, isAnswer) }

func (p private) attached(ctx context.Context, w *Worker) {
	p.resend(ctx, func(subject string) bool { return subject == w.lane.subject(w.stage) })
}

func (p private) claim(d *Delivery) int {
	f := p.flight(d.Call)
	if f == nil {
		return 0
	}
	last := f.hop.Load()
	if last == nil || last.subject != d.message.Subject || !f.hop.CompareAndSwap(last, nil) {
		return 0 // a repeat
	}
	return 1
}

func (p private) finish(d *Delivery) {
	if d.rest == nil {
		d.finish()
		return
	}
	d.w.pool.Add(1)
	p.finishing.Join(func(deliveries *[]*Delivery) bool {
		*deliveries = append(*deliveries, d)
		return true
	})
}

func (p private) giveBack(d *Delivery) {
	d.Drop()
	if d.Attempt == 0 { // it is unclaimed, so its frame is still remembered
		time.AfterFunc(tryLater, func() { p.attached(p.b.link.life, d.w) })
	} else {
		p.fail(d.Call)
	}
}

func (private) configure(c *jetstream.ConsumerConfig) { c.AckPolicy = jetstream.AckNonePolicy }
func (private) begin(*Delivery) (end func())          { return func() {} }
func (private) acknowledge(*Delivery)                 {}

// A message does not open if it is forged, or if its pieces went with a server. Then it is resent anyway.
func (private) reject(*Delivery, error)  {}
func (private) loseAnswer([]byte, error) {}
