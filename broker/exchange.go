package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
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

// An exchange is what all lanes of one process share: the transport, the calls in
// flight and the subscription on which their answers come.
type exchange struct {
	b         *Broker
	transport transport
	id        [8]byte
	owner     [8]byte // of its lanes: id if they are private, and otherwise zero
	limit     int
	stream    jetstream.StreamConfig
	prefix    string // of the subjects of calls
	refusals  *refusalLimiter
	large     *semaphore.Weighted

	keeping  sync.Once
	created  atomic.Int64 // when the stream of calls was made, as last seen
	starting sync.Mutex
	started  atomic.Bool

	mu        sync.Mutex
	flights   map[string]*flight
	admission admission
}

// A flight is a call that this process asked.
type flight struct {
	call     string
	asked    time.Time
	outcome  chan outcome // holds the first
	released chan struct{}
	hop      atomic.Pointer[hop] // on a private lane, the last frame sent; nil while a stage has the call
}

type outcome struct {
	answer []byte
	err    error
}

func newExchange(b *Broker) *exchange {
	x := &exchange{
		b:        b,
		limit:    cmp.Or(b.options.Config.MaxInFlight, defaultMaxInFlight),
		refusals: newRefusalLimiter(),
		large:    newLargeCallLimit(),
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
	if b.Embedded() && !b.options.ShareLanes {
		x.makePrivate()
	} else {
		x.makeShared()
	}
	return x
}

// InFlight returns how many of this process's calls are still to be answered.
func (b *Broker) InFlight() int {
	x := b.exchange
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.flights)
}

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
	if err := x.b.checkedAccount(); err != nil {
		return err
	}
	var answers *nats.Subscription
	stop := x.b.OnReconnect(x.transport.reconnected)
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
	if !x.admission.admits(len(x.flights), x.limit, time.Now) {
		return nil, ErrFull
	}
	if x.flights[call] != nil {
		return nil, errors.New("a call with this id is in flight")
	}
	f := &flight{call: call, asked: time.Now(), outcome: make(chan outcome, 1), released: make(chan struct{})}
	x.flights[call] = f
	return f, nil
}

func (x *exchange) flight(call string) *flight {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.flights[call]
}

func (x *exchange) release(f *flight) {
	close(f.released)
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.flights, f.call)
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

func (x *exchange) send(ctx context.Context, subject string, h heading, body []byte) error {
	if len(body) > MaxBody {
		return ErrTooLarge
	}
	frame, err := sealFrame(x.b.sealer, subject, h, body)
	if err != nil {
		return err
	}
	return x.transport.send(ctx, subject, h, frame)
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
	if m.Reply != "" {
		_ = m.Respond(nil) // if this confirmation is lost, the answer comes again
	}
	if isSpilled(m.Data) {
		go x.answer(m) // short answers need not queue behind it
	} else {
		x.answer(m)
	}
}

func (x *exchange) answer(m *nats.Msg) {
	h, body, err := x.open(x.b.link.life, m)
	if err != nil {
		x.transport.loseAnswer(m.Data, err)
		return
	}
	if f := x.flight(h.call); f != nil {
		f.end(outcome{answer: body})
	}
	x.b.dropSpill(m.Data)
}

// fail ends a call that was lost.
func (x *exchange) fail(call string) {
	if f := x.flight(call); f != nil {
		f.end(outcome{err: ErrDown})
	}
}

func (f *flight) end(o outcome) {
	select {
	case f.outcome <- o:
	default:
	}
}
