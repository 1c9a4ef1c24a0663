package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const tryLater = 250 * time.Millisecond

// The acknowledgements of JetStream. The empty one means done.
var (
	ackInProgress = []byte("+WPI")
	ackTryLater   = fmt.Appendf(nil, `-NAK {"delay":%d}`, tryLater)
)

var errSettled = errors.New("the delivery was passed on already")

// A Delivery is one call at one stage. Its handler ends it with Forward, Answer
// or Drop, before returning; if none succeeded, a shared lane delivers it again
// until its deadline, and a private one fails it with ErrDown. It is not safe for concurrent use.
type Delivery struct {
	Call     string
	Deadline time.Time
	Attempt  int    // 1, and more when this stage has been given the call before
	Body     []byte // the handler's to keep

	w        *Worker
	message  *nats.Msg
	session  context.Context // on which it came, on a shared lane
	received time.Time
	asker    [8]byte
	flight   *flight // on a private lane
	settled  bool
	ctx      lazyDeadline // the handler's
}

// WhileWanted returns a context that also ends when the call's asker gives up.
func (d *Delivery) WhileWanted(ctx context.Context) (_ context.Context, release func()) {
	return d.w.lane.x.b.Cancellable(ctx, d.Call)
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
	err := d.w.lane.x.send(d.w.life, d.flight, subject, heading{d.Call, d.Deadline, d.asker}, body)
	if err == nil {
		d.Drop()
	}
	return err
}

// Drop takes the call off this stage with no answer.
func (d *Delivery) Drop() {
	if !d.settled {
		d.settled = true
		d.acknowledge(nil)
		d.w.lane.x.b.dropSpill(d.message.Data)
	}
}

// giveBack has the call delivered again, if anything still holds it.
func (d *Delivery) giveBack() {
	w, x := d.w, d.w.lane.x
	if !x.private {
		d.acknowledge(ackTryLater)
		return
	}
	if d.Drop(); d.flight != nil {
		d.flight.end(outcome{err: ErrDown})
	} else { // it is unclaimed, and may not even have opened
		time.AfterFunc(tryLater, func() { w.recoverCalls(x.b.link.life) })
	}
}

// acknowledge does nothing once the message's stream is gone. A new stream uses
// the same numbers again, so an old acknowledgement would remove another call.
// A stream goes only with a server, or after it has long had no leader.
func (d *Delivery) acknowledge(kind []byte) {
	x := d.w.lane.x
	if x.private {
		return
	}
	if d.session.Err() != nil || time.Since(d.received) > patience/2 {
		created, err := x.ensureStream(d.w.life)
		if err != nil {
			return
		}
		if about, err := d.message.Metadata(); err != nil || about.Timestamp.Before(created) {
			return
		}
	}
	_ = x.b.conn.Publish(d.message.Reply, kind) // if it is lost, the message comes again
}

// deliveries returns how often the server has sent this message, or zero if it
// did not come from the stream.
func (d *Delivery) deliveries() int {
	about, err := d.message.Metadata()
	if err != nil {
		return 0
	}
	return int(about.NumDelivered)
}
