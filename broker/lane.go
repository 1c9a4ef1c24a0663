package broker

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/envelope"
)

const (
	// MaxBody is the longest body of a call or an answer.
	MaxBody = 64 << 20
	// MaxDeadline is the longest that a call may take. A later deadline is cut to it.
	MaxDeadline = 10 * time.Minute

	callStream    = "SCRIM_CALLS"
	privateStream = "SCRIM_PRIVATE_CALLS"
	callPrefix    = "scrim.call."
	answerPrefix  = "scrim.answer."
	// maxCallAge outlasts every deadline, because the server deletes an old
	// message even while it is being worked on.
	maxCallAge = MaxDeadline + time.Minute
)

// A Lane carries the calls of one configuration from stage to stage. It holds
// nothing that needs closing.
type Lane struct {
	x    *exchange
	name string
}

// Lane returns the lane of a configuration. On an outside server all processes
// with that configuration share it; on an embedded one each has its own, unless
// Options.ShareLanes is set.
func (b *Broker) Lane(configDigest []byte) *Lane {
	x := b.exchange
	digest := b.keys.Digest("lane", slices.Concat([]byte{frameVersion, envelope.Version}, x.owner[:], configDigest))
	return &Lane{x: x, name: hex.EncodeToString(digest[:8])}
}

// Name returns the lane's part of its subjects.
func (l *Lane) Name() string { return l.name }

func (l *Lane) subject(stage string) string  { return l.x.prefix + l.name + "." + stage }
func (l *Lane) consumer(stage string) string { return l.name + "_" + stage }

// Ask sends body to a stage and returns the answer that some stage gives. call
// names the call in the clear, and must be unique among those in flight.
//
// It fails with ErrFull or ErrTooLarge without sending, with ErrTimeout at the deadline,
// with ErrDown, or with ctx's error. Giving up ends a stage's Delivery.WhileWanted.
// The call keeps its place among those in flight until it is answered or its
// deadline passes.
func (l *Lane) Ask(ctx context.Context, stage, call string, deadline time.Time, body []byte) ([]byte, error) {
	x := l.x
	wait := time.Until(deadline)
	if wait > MaxDeadline {
		wait, deadline = MaxDeadline, time.Now().Add(MaxDeadline)
	}
	service := x.b.link.state.Load().service
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case wait <= 0:
		return nil, ErrTimeout
	case service.Err() != nil:
		return nil, ErrDown
	case len(call) > maxCallID:
		return nil, fmt.Errorf("a call id has at most %d bytes", maxCallID)
	}
	if err := x.start(ctx); err != nil {
		return nil, err
	}
	f, err := x.admit(call)
	if errors.Is(err, ErrFull) {
		x.refusals.wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := x.send(ctx, l.subject(stage), heading{call, deadline, x.id}, body); err != nil {
		x.release(f)
		return nil, err
	}
	return x.await(ctx, service, f, time.NewTimer(time.Until(deadline)))
}

// Ready returns nil when each stage has a worker, and otherwise ErrNoWorker,
// naming the first that has none, or ErrDown. It does not wait.
func (l *Lane) Ready(ctx context.Context, stages ...string) error {
	b := l.x.b
	session := b.link.state.Load().session
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	defer context.AfterFunc(session, cancel)()
	for _, stage := range stages {
		consumer, err := b.js.PushConsumer(ctx, l.x.stream.Name, l.consumer(stage))
		if isAbsent(err) || err == nil && !consumer.CachedInfo().PushBound {
			return fmt.Errorf("%w: start a process that runs %s with this configuration", ErrNoWorker, stage)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDown, err)
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound)
}

const holdPrefix = "scrim.lane."

// Hold tells the lane's workers, until release, that this process may still send
// calls on it.
func (l *Lane) Hold() (release func(), err error) {
	// A failed answer is a timeout, which counts as held.
	holding, err := l.x.b.conn.Subscribe(holdPrefix+l.name, func(m *nats.Msg) { _ = m.Respond(nil) })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDown, err)
	}
	return func() { _ = holding.Unsubscribe() }, nil // it fails only when the connection is gone
}

// Held is false only when the broker says that no connected process holds the lane.
func (l *Lane) Held(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := l.x.b.conn.RequestWithContext(ctx, holdPrefix+l.name, nil)
	return !errors.Is(err, nats.ErrNoResponders)
}

// Shared reports whether other processes can send and work on the lane's calls.
func (l *Lane) Shared() bool { return l.x.owner != l.x.id }
