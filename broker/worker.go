package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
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
	// checkEvery is how soon a consumer that vanished without a reconnection is made again.
	checkEvery = 2 * time.Second
	// abandonAfter is how long a consumer outlives its last worker.
	abandonAfter = 30 * time.Second
	// lackingKeyTries gives a call to other workers while a rotated keyring has
	// not reached this one.
	lackingKeyTries = 8

	workPrefix = "scrim.work."
	workGroup  = "workers"
)

// A Worker runs one stage of one lane.
type Worker struct {
	lane   *Lane
	stage  string
	handle func(context.Context, *Delivery)

	life     context.Context // of the handlers
	cancel   context.CancelFunc
	sub      *nats.Subscription
	inbox    chan *nats.Msg
	unhook   func()
	draining sync.Once

	pool    sync.WaitGroup
	idle    atomic.Int32
	mu      sync.Mutex
	holding []*atomic.Pointer[nats.Msg] // what each goroutine of the pool works on
}

// Serve starts a worker, whose consumer exists on return and after any change of
// server. handle runs for as many calls at once as may be in flight, for as long
// as it needs; its context ends at the call's deadline and when the worker is
// stopped. A call whose deadline has passed is dropped without it.
func (l *Lane) Serve(stage string, handle func(context.Context, *Delivery)) (*Worker, error) {
	b := l.x.b
	w := &Worker{lane: l, stage: stage, handle: handle, inbox: make(chan *nats.Msg, 2*l.x.limit)}
	var err error
	if w.sub, err = b.conn.ChanQueueSubscribe(w.deliverSubject(), workGroup, w.inbox); err != nil {
		return nil, fmt.Errorf("serve %s: %w", stage, err)
	}
	w.life, w.cancel = context.WithCancel(b.link.life)
	w.unhook = b.OnReconnect(func(ctx context.Context) { w.report(ctx, w.attach(ctx)) })
	l.x.keepStreams()
	if err = w.attach(w.life); errors.Is(err, ErrDown) && b.Replicas() > 1 {
		w.replaceConsumer(w.life) // no other process may be running to do it
		err = w.attach(w.life)
	}
	if err != nil {
		w.Stop()
		return nil, fmt.Errorf("serve %s: %w", stage, err)
	}
	w.grow()
	context.AfterFunc(w.life, w.Stop) // for when the broker is closed first
	go Every(w.life, checkEvery, func() { w.report(w.life, w.check(w.life)) })
	if !l.x.private {
		go Every(w.life, heartbeat, w.reportProgress)
	}
	return w, nil
}

func (w *Worker) deliverSubject() string { return workPrefix + w.lane.name + "." + w.stage }

// attach is for a new worker or a new connection.
func (w *Worker) attach(ctx context.Context) error {
	_, err := w.ensureConsumer(ctx)
	if err == nil {
		w.recoverCalls(ctx)
	}
	return err
}

func (w *Worker) check(ctx context.Context) error {
	made, err := w.ensureConsumer(ctx)
	if made {
		w.recoverCalls(ctx)
	}
	if errors.Is(err, ErrDown) {
		w.replaceConsumer(ctx)
	}
	return err
}

// recoverCalls sends again what a private lane, with nobody to take it, did not keep.
func (w *Worker) recoverCalls(ctx context.Context) {
	if x := w.lane.x; x.private {
		x.resend(ctx, w.serves)
	}
}

func (w *Worker) serves(subject string) bool { return subject == w.lane.subject(w.stage) }

func (w *Worker) findConsumer(ctx context.Context) error {
	consumer, err := w.lane.x.b.js.PushConsumer(ctx, w.lane.x.stream.Name, w.lane.consumer(w.stage))
	if err != nil {
		return err
	}
	return led(consumer.CachedInfo().Cluster)
}

func (w *Worker) ensureConsumer(ctx context.Context) (made bool, err error) {
	x := w.lane.x
	if err := x.b.Retry(ctx, w.findConsumer); !isAbsent(err) {
		return false, err
	}
	config := jetstream.ConsumerConfig{
		Durable:           w.lane.consumer(w.stage),
		FilterSubject:     w.lane.subject(w.stage),
		DeliverSubject:    w.deliverSubject(),
		DeliverGroup:      workGroup,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: abandonAfter,
		MemoryStorage:     true,
	}
	if !x.private {
		config.AckPolicy, config.AckWait = jetstream.AckExplicitPolicy, ackWait
		config.MaxAckPending = x.limit // the size of the pool, so no delivery waits unattended
	}
	// A Retry of its own: the lookup may wait for one election, and the new consumer for another.
	err = x.b.Retry(ctx, func(ctx context.Context) error {
		if _, err := x.ensureStream(ctx); err != nil {
			return err
		}
		_, err := x.b.js.CreateOrUpdatePushConsumer(ctx, x.stream.Name, config)
		return err
	})
	return err == nil, err
}

func (w *Worker) report(ctx context.Context, err error) {
	if err != nil && !errors.Is(err, ErrDown) {
		w.lane.x.b.warn(ctx, err, "cannot restore the consumer of "+w.stage)
	}
}

func (w *Worker) reportProgress() {
	w.mu.Lock()
	holding := w.holding
	w.mu.Unlock()
	for _, held := range holding {
		if m := held.Load(); m != nil {
			_ = w.lane.x.b.conn.Publish(m.Reply, ackInProgress) // the next beat tries again
		}
	}
}

// grow adds a goroutine to the pool. They are kept, and their grown stacks with them.
func (w *Worker) grow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.holding) == w.lane.x.limit {
		return
	}
	held := new(atomic.Pointer[nats.Msg])
	w.holding = append(w.holding, held)
	w.idle.Add(1)
	w.pool.Go(func() {
		for m := range w.inbox {
			if w.idle.Add(-1) == 0 {
				w.grow()
			}
			held.Store(m)
			w.work(m)
			held.Store(nil)
			w.idle.Add(1)
		}
	})
}

func (w *Worker) work(m *nats.Msg) {
	x := w.lane.x
	d := &Delivery{w: w, message: m}
	if !x.private {
		d.session, d.received = x.b.link.state.Load().session, time.Now()
	}
	h, body, err := x.open(w.life, m)
	switch {
	case w.life.Err() != nil, errors.Is(err, ErrDown):
		d.giveBack()
		return
	case errors.Is(err, keyring.ErrNoKey) && !x.private && d.deliveries() < lackingKeyTries:
		d.giveBack()
		return
	case errors.Is(err, errUnreadable):
		d.reportUnreadable(err)
		fallthrough
	case err != nil:
		d.acknowledge(nil)
		return
	}
	d.Call, d.Deadline, d.asker, d.Body = h.call, h.deadline, h.asker, body

	if !isSpilled(m.Data) {
		m.Data = nil // so that the handler can let go of it
	}
	if !x.private {
		d.Attempt = d.deliveries()
	} else if d.flight = x.flight(h.call); d.flight != nil && d.flight.claim(m.Subject) {
		d.Attempt = 1
	}
	d.ctx.parent, d.ctx.at = w.life, h.deadline
	defer d.ctx.release()
	switch {
	case x.private && d.Attempt == 0, time.Until(h.deadline) <= 0:
		d.Drop()
	case d.Attempt > 0:
		if w.handle(&d.ctx, d); !d.settled {
			d.giveBack()
		}
	}
}

// Drain stops taking calls and waits for the handlers to finish those already
// delivered. If ctx ends first, it cancels them, waits for them to return, and
// returns ctx's error. Calls that are left go to the stage's other workers.
func (w *Worker) Drain(ctx context.Context) error {
	defer w.cancel()
	defer context.AfterFunc(ctx, w.cancel)()
	w.draining.Do(func() {
		w.unhook()
		if w.sub.Drain() == nil {
			// The server's reply follows the last message that it had sent this way.
			flush, cancel := context.WithTimeout(w.life, attemptTimeout)
			defer cancel()
			_ = w.lane.x.b.conn.FlushWithContext(flush)
		}
		_ = w.sub.Unsubscribe() // fails only if the subscription has ended
		close(w.inbox)
	})
	w.pool.Wait()
	return ctx.Err()
}

// Stop cancels the handlers and waits for them to return.
func (w *Worker) Stop() {
	w.cancel()
	_ = w.Drain(context.Background())
}
