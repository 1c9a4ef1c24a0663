package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/keyring"
)

const (
	// ackWait is how soon a dead worker's calls go to another. A live one says
	// every heartbeat that it is still at work.
	ackWait   = 4 * time.Second
	heartbeat = time.Second
	// confirmWait is how long an asker has to confirm an answer before it is sent again.
	confirmWait = time.Second
	// lackingKeyTries gives a call to other workers while a rotated keyring has not reached this one.
	lackingKeyTries = 8
)

// The acknowledgements of JetStream. The empty one means done.
var (
	ackInProgress = []byte("+WPI")
	ackTryLater   = fmt.Appendf(nil, `-NAK {"delay":%d}`, tryLater)
)

// shared is the transport of lanes whose stages may run in any process. The stream
// confirms each call, and keeps it until a stage acknowledges it. No stream holds an
// answer, so its sender repeats it until the asker confirms it.
type shared struct {
	*exchange
	working sync.Map // whose keys are the messages that workers have
}

func (x *exchange) makeShared() {
	s := &shared{exchange: x}
	x.transport = s
	if x.b.Embedded() { // beside the private lanes, whose subjects it must not overlap
		x.prefix = callPrefix + "shared."
		x.stream.Subjects = []string{x.prefix + "*.*"}
	}
	go Every(x.b.link.life, heartbeat, func() {
		for m := range s.working.Range {
			_ = x.b.conn.Publish(m.(*nats.Msg).Reply, ackInProgress) // the next beat tries again
		}
	})
}

func (s *shared) send(ctx context.Context, subject string, h heading, frame []byte) error {
	ctx, cancel := context.WithDeadline(ctx, h.deadline)
	defer cancel()
	message, err := s.b.spill(ctx, frame)
	if err != nil {
		return err
	}
	if isAnswer(subject) {
		return s.b.refusal(s.sendAnswer(ctx, subject, message))
	}
	// A stage that is delivered again passes its call on again. Under one id the
	// stream drops the repeat, which each later stage could otherwise double.
	id := fmt.Sprint(subject, " ", h.call, " ", h.deadline.UnixMilli())
	return s.b.refusal(s.b.publishTo(ctx, s.stream, subject, message, jetstream.WithMsgID(id)))
}

// sendAnswer returns once an answer has been offered. The repeats do not hold up
// the worker, because the asker may be gone for good.
func (s *shared) sendAnswer(ctx context.Context, subject string, message []byte) error {
	return s.b.Retry(ctx, func(context.Context) error {
		err := s.offer(subject, message)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
			go s.repeatAnswer(subject, message)
			return nil
		}
		return err
	})
}

// offer returns nil when the asker has the answer. It takes no context, so that a
// worker that is being stopped can still refuse its calls.
func (s *shared) offer(subject string, message []byte) error {
	ctx, cancel := context.WithTimeout(s.b.link.life, confirmWait)
	defer cancel()
	_, err := s.b.conn.RequestWithContext(ctx, subject, message)
	return err
}

// repeatAnswer outlasts the time in which an asker notices that its server hangs
// and then either finds another or refuses its calls.
func (s *shared) repeatAnswer(subject string, message []byte) {
	ctx, cancel := context.WithTimeout(s.b.link.life, patience+grace)
	defer cancel()
	Every(ctx, confirmWait, func() {
		if s.offer(subject, message) == nil {
			cancel()
		}
	})
}

func (s *shared) reconnected(ctx context.Context) {
	at := time.Now()
	created, err := s.ensureStream(ctx)
	if err != nil {
		s.b.warn(ctx, err, "cannot restore the stream of calls")
		return
	}
	s.loseCalls(created, at)
}

func (s *shared) loseAnswer(message []byte, why error) {
	h, _, ok := readHeading(message)
	if ok && isSpilled(message) && !errors.Is(why, errFreed) {
		s.fail(h.call)
	}
}

func (s *shared) configure(c *jetstream.ConsumerConfig) {
	c.AckPolicy, c.AckWait = jetstream.AckExplicitPolicy, ackWait
	c.MaxAckPending = s.limit // as many as a worker runs at once, so no delivery waits unattended
}

func (*shared) attached(context.Context, *Worker) {} // the stream has kept its calls

func (s *shared) begin(d *Delivery) (end func()) {
	d.session, d.received = s.b.link.state.Load().session, time.Now()
	s.working.Store(d.message, nil)
	return func() { s.working.Delete(d.message) }
}

func (*shared) claim(d *Delivery) int {
	about, err := d.message.Metadata()
	if err != nil {
		return 0 // it did not come from the stream
	}
	return int(about.NumDelivered)
}

func (*shared) finish(d *Delivery)        { d.finish() }
func (s *shared) acknowledge(d *Delivery) { s.reply(d, nil) }
func (s *shared) giveBack(d *Delivery)    { s.reply(d, ackTryLater) }

func (s *shared) reject(d *Delivery, why error) {
	if errors.Is(why, keyring.ErrNoKey) && s.claim(d) < lackingKeyTries {
		s.giveBack(d)
		return
	}
	pointer := d.message.Data
	h, end, ok := readHeading(pointer)
	if ok && errors.Is(why, errUnreadable) {
		// An answer that points to nothing has the asker refuse the call. If it is lost, the call times out.
		s.b.warn(d.w.life, why, "a call is lost")
		_ = s.sendAnswer(d.w.life, answerSubject(d.w.lane.name, h.asker), pointer[:end])
	}
	s.acknowledge(d)
}

// reply does nothing once the message's stream is gone. A new stream uses the same
// numbers again, so an old acknowledgement would remove another call. A stream
// goes only with a server, or after it has long had no leader.
func (s *shared) reply(d *Delivery, acknowledgement []byte) {
	if d.session.Err() != nil || time.Since(d.received) > patience/2 {
		created, err := s.ensureStream(d.w.life)
		if err != nil {
			return
		}
		about, err := d.message.Metadata()
		if err != nil || about.Timestamp.Before(created) {
			return
		}
	}
	_ = s.b.conn.Publish(d.message.Reply, acknowledgement) // if it is lost, the message comes again
}
