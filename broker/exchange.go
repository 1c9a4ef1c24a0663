package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

// An exchange is what all lanes of one process share: the calls in flight and
// the subscription on which their answers come.
//
// A call must survive a lost message. On a shared lane the stream confirms each
// hop, and keeps it until a stage acknowledges it.
type exchange struct {
	b        *Broker
	id       [8]byte
	private  bool
	limit    int
	stream   jetstream.StreamConfig
	prefix   string // of the subjects of calls
	outbox   outbox
	refusals *turnstile
	room     *semaphore.Weighted

	keeping  sync.Once
	created  atomic.Int64 // when the stream of calls was made, as last seen
	starting sync.Mutex
	started  atomic.Bool

	mu      sync.Mutex
	flights map[string]*flight
	door    door
	count   atomic.Int32 // of flights
}

// A flight is a call that this process asked.
type flight struct {
	call    string
	asked   time.Time
	outcome chan outcome // holds the first

	// On a private lane only.
	mu       sync.Mutex
	hop      hop
	share    int64 // of the room for large calls
	released bool
}

type outcome struct {
	answer []byte
	err    error
}

func newExchange(b *Broker) *exchange {
	x := &exchange{
		b:        b,
		private:  b.Embedded() && !b.options.ShareLanes,
		limit:    cmp.Or(b.options.Config.MaxInFlight, defaultMaxInFlight),
		refusals: newTurnstile(),
		room:     newRoom(),
		flights:  map[string]*flight{},
	}
	rand.Read(x.id[:])
	x.prefix = callPrefix
	x.stream = jetstream.StreamConfig{
		Name:       callStream,
		Subjects:   []string{callPrefix + ">"},
		Storage:    jetstream.MemoryStorage,
		Retention:  jetstream.WorkQueuePolicy,
		MaxAge:     maxCallAge,
		Duplicates: patience + attemptTimeout,
	}
	switch {
	case x.private: // a work queue would demand acknowledgements
		x.stream.Name, x.stream.Subjects, x.stream.Retention = privateStream, []string{callPrefix + "*.*"}, jetstream.InterestPolicy
	case b.Embedded(): // beside the private lanes, whose subjects it must not overlap
		x.prefix = callPrefix + "shared."
		x.stream.Subjects = []string{x.prefix + "*.*"}
	}
	return x
}

// InFlight returns how many of this process's calls are still to be answered.
func (b *Broker) InFlight() int { return int(b.exchange.count.Load()) }

func (x *exchange) inFlight() []*flight {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Values(x.flights))
}

// ensureStream returns when the stream of calls was made, making it if need be.
func (x *exchange) ensureStream(ctx context.Context) (time.Time, error) {
	stream, err := x.b.EnsureStream(ctx, x.stream)
	if err != nil {
		return time.Time{}, err
	}
	return stream.CachedInfo().Created, nil
}

// start gets ready for answers on first use, so that a process that asks nothing
// needs no right to.
func (x *exchange) start(ctx context.Context) error {
	if x.started.Load() {
		return nil
	}
	x.starting.Lock()
	defer x.starting.Unlock()
	if x.started.Load() {
		return nil
	}
	var answers *nats.Subscription
	stop := x.b.OnReconnect(x.restore)
	at, err := x.ensureStream(ctx)
	if err == nil {
		x.created.CompareAndSwap(0, at.UnixNano())
		answers, err = x.b.conn.Subscribe(answerSubject("*", x.id), x.receive)
	}
	if err == nil {
		err = answers.SetPendingLimits(-1, -1) // the limit on calls in flight bounds them
	}
	if err != nil {
		stop()
		return err
	}
	x.keepStreams()
	x.started.Store(true)
	return nil
}

func answerSubject(lane string, asker [8]byte) string {
	return answerPrefix + lane + "." + hex.EncodeToString(asker[:])
}

func isAnswer(subject string) bool { return strings.HasPrefix(subject, answerPrefix) }

// restore settles the calls in flight after a reconnection.
func (x *exchange) restore(ctx context.Context) {
	if x.private {
		x.resend(ctx, isAnswer) // and each worker its own calls, once it has a consumer
		return
	}
	reconnected := time.Now()
	created, err := x.ensureStream(ctx)
	if err != nil {
		x.b.warn(ctx, err, "cannot restore the stream of calls")
		return
	}
	x.loseCalls(created, reconnected)
}

// loseCalls ends the calls asked before a time, if the stream that was made at
// created is not the one that they were sent to.
func (x *exchange) loseCalls(created, before time.Time) {
	if x.created.Swap(created.UnixNano()) == created.UnixNano() {
		return
	}
	for _, f := range x.inFlight() {
		if f.asked.Before(before) {
			f.end(outcome{err: ErrDown})
		}
	}
}

func (x *exchange) admit(call string) (*flight, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.door.admits(len(x.flights), x.limit, time.Now) {
		return nil, ErrFull
	}
	if x.flights[call] != nil {
		return nil, errors.New("a call with this id is in flight")
	}
	f := &flight{call: call, asked: time.Now(), outcome: make(chan outcome, 1)}
	x.flights[call] = f
	x.count.Add(1)
	return f, nil
}

func (x *exchange) flight(call string) *flight {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.flights[call]
}

func (x *exchange) release(f *flight) {
	f.leave(x.room)
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.flights, f.call)
	x.count.Add(-1)
}

// await returns a call's outcome and releases it.
func (x *exchange) await(ctx, service context.Context, f *flight, deadline *time.Timer) ([]byte, error) {
	var o outcome
	select {
	case o = <-f.outcome:
	case <-deadline.C:
		o.err = ErrTimeout
	case <-service.Done():
		o.err = ErrDown
	case <-ctx.Done():
		go x.callOff(service, f, deadline)
		return nil, ctx.Err()
	}
	deadline.Stop()
	x.release(f)
	return o.answer, o.err
}

// callOff cancels a call again and again, since it may be between two stages, until
// it has ended. It keeps its place meanwhile, or hanging up would be a way round the limit.
func (x *exchange) callOff(service context.Context, f *flight, deadline *time.Timer) {
	ctx, ended := context.WithCancel(service)
	defer ended()
	x.b.Cancel(f.call)
	go Every(ctx, tryLater, func() { x.b.Cancel(f.call) })
	_, _ = x.await(context.Background(), service, f, deadline)
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

// send seals body and publishes it. f is nil for another process's call.
func (x *exchange) send(ctx context.Context, f *flight, subject string, h heading, body []byte) error {
	if len(body) > MaxBody {
		return ErrTooLarge
	}
	buffer := frames.Get().(*[]byte)
	frame, err := sealFrame(x.b.sealer, buffer, subject, h, body)
	if err != nil {
		return err
	}
	if !x.private {
		ctx, cancel := context.WithDeadline(ctx, h.deadline)
		defer cancel()
		// A stage that is delivered again passes its call on again. Under one id the
		// stream drops the repeat, which each later stage could otherwise double.
		return x.publish(ctx, subject, frame, jetstream.WithMsgID(fmt.Sprint(subject, " ", h.call, " ", h.deadline.UnixMilli())))
	}
	f.moveTo(hop{subject, frame, buffer})
	if err = x.publish(ctx, subject, frame); err != nil {
		f.moveTo(hop{})
	}
	return err
}

func (x *exchange) publish(ctx context.Context, subject string, message []byte, options ...jetstream.PublishOpt) (err error) {
	b := x.b
	if len(message) > b.MaxMessage() {
		if message, err = b.spill(ctx, message); err != nil {
			return err
		}
	}
	switch {
	case x.private:
		x.outbox.post(b.conn, subject, message, b.InFlight() == 1)
		return nil
	case isAnswer(subject):
		err = b.sendAnswer(ctx, subject, message)
	default:
		options = append(options, jetstream.WithRetryAttempts(0))
		err = b.Retry(ctx, func(ctx context.Context) error {
			_, err := b.js.Publish(ctx, subject, message, options...)
			if errors.Is(err, jetstream.ErrNoStreamResponse) {
				if _, err = x.ensureStream(ctx); err == nil {
					_, err = b.js.Publish(ctx, subject, message, options...)
				}
			}
			return err
		})
	}
	if err != nil {
		return refusal(err)
	}
	return nil
}

// open returns what a message holds. One that does not open is counted.
func (x *exchange) open(ctx context.Context, m *nats.Msg) (heading, []byte, error) {
	frame, err := x.b.unspill(ctx, m.Data)
	if err != nil {
		return heading{}, nil, err
	}
	h, body, err := openFrame(x.b.sealer, m.Subject, frame)
	if err != nil {
		x.b.drop(err)
	}
	return h, body, err
}

func (x *exchange) receive(m *nats.Msg) {
	confirm(m)
	if isSpilled(m.Data) {
		go x.answer(m) // short answers need not queue behind it
	} else {
		x.answer(m)
	}
}

func (x *exchange) answer(m *nats.Msg) {
	h, body, err := x.open(x.b.link.life, m)
	if err != nil {
		x.loseAnswer(m.Data, err)
		return
	}
	if f := x.flight(h.call); f != nil {
		f.claim(m.Subject)
		f.end(outcome{answer: body})
	}
	x.b.dropSpill(m.Data)
}

func (f *flight) end(o outcome) {
	select {
	case f.outcome <- o:
	default:
	}
}
