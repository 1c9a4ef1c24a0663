package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const tryLater = 250 * time.Millisecond

var errSettled = errors.New("the delivery was passed on already")

// A Delivery is one call at one stage. Its handler ends it with Forward, Answer
// or Drop, before returning or through Then; if none succeeded, a shared lane delivers it again
// until its deadline, and a private one fails it with ErrDown. It is not safe for concurrent use.
type Delivery struct {
	Call     string
	Deadline time.Time
	Attempt  int    // 1, and more when this stage has been given the call before
	Body     []byte // the handler's to keep

	w        *Worker
	message  *nats.Msg
	session  context.Context // on which it came, on a shared lane
	received time.Time       // likewise
	asker    [8]byte
	rest     func()
	settled  bool
}

// WhileWanted returns a context that also ends at the call's deadline, and when its asker gives up.
func (d *Delivery) WhileWanted(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithDeadline(ctx, d.Deadline)
	return ctx, d.w.lane.x.b.onCancel(d.Call, cancel)
}

// Then leaves the rest of the handler's work, which passes on a body of so many bytes, for when it has returned.
// On a private lane one goroutine does that for all small calls in turn, which spares waking one
// for each. So rest may wait only for what those after it wait for too, such as the audit log.
func (d *Delivery) Then(bodyBytes int, rest func()) {
	if bodyBytes < largeBody {
		d.rest = rest
	} else {
		rest()
	}
}

// finish follows the handler.
func (d *Delivery) finish() {
	if d.rest != nil {
		d.rest()
	}
	if !d.settled {
		d.w.lane.x.transport.giveBack(d)
	}
}

// Forward sends the call on to another stage of the lane. body is not kept.
func (d *Delivery) Forward(stage string, body []byte) error {
	return d.pass(d.w.lane.subject(stage), body)
}

// Answer ends the call: Ask returns body, unless an answer came before. body is
// not kept.
func (d *Delivery) Answer(body []byte) error {
	return d.pass(answerSubject(d.w.lane.name, d.asker), body)
}

func (d *Delivery) pass(subject string, body []byte) error {
	if d.settled {
		return errSettled
	}
	err := d.w.lane.x.send(d.w.life, subject, heading{d.Call, d.Deadline, d.asker}, body)
	if err == nil {
		d.Drop()
	}
	return err
}

// Drop takes the call off this stage with no answer.
func (d *Delivery) Drop() {
	if !d.settled {
		d.settled = true
		d.w.lane.x.transport.acknowledge(d)
		d.w.lane.x.b.dropSpill(d.message.Data)
	}
}
