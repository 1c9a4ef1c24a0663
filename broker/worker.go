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
)

const (
	// checkEvery is how soon a consumer that vanished without a reconnection is made again.
	checkEvery = 2 * time.Second
	// abandonAfter is how long a consumer outlives its last worker.
	abandonAfter = 30 * time.Second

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

	pool       sync.WaitGroup // also counts the deliveries that are still to be finished
	size, idle atomic.Int64   // of the pool
}

// Serve starts a worker, whose consumer exists on return and after any change of
// server. handle runs for as many calls at once as may be in flight, for as long
// as it needs; its context ends when the worker is stopped.
// A call whose deadline has passed is dropped without it.
func (l *Lane) Serve(stage string, handle func(context.Context, *Delivery)) (*Worker, error) {
	b := l.x.b
	if err := b.checkedAccount(); err != nil {
		return nil, err
	}
	w := &Worker{lane: l, stage: stage, handle: handle, inbox: make(chan *nats.Msg, 2*l.x.limit)}
	var err error
	if w.sub, err = b.conn.ChanQueueSubscribe(w.deliverSubject(), workGroup, w.inbox); err != nil {
		return nil, fmt.Errorf("serve %s: %w", stage, err)
	}
	w.life, w.cancel = context.WithCancel(b.link.life)
	w.unhook = b.OnReconnect(func(ctx context.Context) { w.report(ctx, w.attach(ctx, true)) })
	l.x.keepStreams()
	if err := w.attach(w.life, true); err != nil {
		w.Stop()
		return nil, fmt.Errorf("serve %s: %w", stage, err)
	}
	w.grow()
	context.AfterFunc(w.life, w.Stop) // for when the broker is closed first
	go Every(w.life, checkEvery, func() { w.report(w.life, w.attach(w.life, false)) })
	return w, nil
}

func (w *Worker) deliverSubject() string { return workPrefix + w.lane.name + "." + w.stage }

// attach makes sure that the stage has a consumer. isNew says that the worker or its connection is.
func (w *Worker) attach(ctx context.Context, isNew bool) error {
	made, err := w.ensureConsumer(ctx)
	if err == nil && (made || isNew) {
		w.lane.x.transport.attached(ctx, w)
	}
	return err
}

func (w *Worker) findConsumer(ctx context.Context) error {
	consumer, err := w.lane.x.b.js.PushConsumer(ctx, w.lane.x.stream.Name, w.lane.consumer(w.stage))
	if err != nil {
		return err
	}
	return led(consumer.CachedInfo().Cluster)
}

func (w *Worker) ensureConsumer(ctx context.Context) (made bool, err error) {
	made, err = w.findOrMakeConsumer(ctx)
	if errors.Is(err, ErrDown) && w.lane.x.b.Replicas() > 1 {
		w.replaceConsumer(ctx)
		return w.findOrMakeConsumer(ctx)
	}
	return made, err
}

func (w *Worker) findOrMakeConsumer(ctx context.Context) (made bool, err error) {
	x := w.lane.x
	if err := x.b.Retry(ctx, w.findConsumer); !isAbsent(err) {
		return false, err
	}
	config := jetstream.ConsumerConfig{
		Durable:           w.lane.consumer(w.stage),
		FilterSubject:     w.lane.subject(w.stage),
		DeliverSubject:    w.deliverSubject(),
		DeliverGroup:      workGroup,
		InactiveThreshold: abandonAfter,
		MemoryStorage:     true,
	}
	x.transport.configure(&config)
	// A Retry of its own: the lookup may wait for one election, and the new consumer for another.
	err = x.b.Retry(ctx, func(ctx context.Context) error {
		if _, err := x.ensureStream(ctx); err != nil {
			return err
		}
		_, err := x.b.js.CreateOrUpdatePushConsumer(ctx, x.stream.Name, config)
		if hasCode(err, tooManyPending) {
			config.MaxAckPending = 0 // the server then takes the account's or its own limit
			_, err = x.b.js.CreateOrUpdatePushConsumer(ctx, x.stream.Name, config)
		}
		return withRemedy(err)
	})
	return err == nil, err
}

func (w *Worker) report(ctx context.Context, err error) {
	if err != nil && !errors.Is(err, ErrDown) {
		w.lane.x.b.warn(ctx, err, "cannot restore the consumer of "+w.stage)
	}
}

// grow adds a goroutine to the pool. They are kept, because growing a new one's stack
// for each call is costly.
func (w *Worker) grow() {
	if w.size.Add(1) > int64(w.lane.x.limit) {
		return
	}
	w.idle.Add(1)
	w.pool.Go(func() {
		for m := range w.inbox {
			if w.idle.Add(-1) == 0 {
				w.grow()
			}
			w.work(m)
			w.idle.Add(1)
		}
	})
}

func (w *Worker) work(m *nats.Msg) {
	x, d := w.lane.x, &Delivery{w: w, message: m}
	defer x.transport.begin(d)()
	h, body, err := x.open(w.life, m)
	switch {
	case w.life.Err() != nil, errors.Is(err, ErrDown):
		x.transport.giveBack(d)
		return
	case err != nil:
		x.transport.reject(d, err)
		return
	}
	if !isSpilled(m.Data) {
		m.Data = nil // so that the handler can let go of it
	}
	d.Call, d.Deadline, d.asker, d.Body = h.call, h.deadline, h.asker, body
	d.Attempt = x.transport.claim(d)
	if d.Attempt == 0 || time.Until(d.Deadline) <= 0 {
		d.Drop()
		return
	}
	w.handle(w.life, d)
	x.transport.finish(d)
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
