package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"scrim/broker/embedded"
)

const (
	// grace is how long work waits for a lost connection before it fails. A
	// change of holder takes a small part of it.
	grace = 5 * time.Second
	// patience is how long Retry goes on. It covers a cluster's election.
	patience = 15 * time.Second
	// attemptTimeout ends a request that a cluster lost with its leader.
	attemptTimeout = 3 * time.Second
	retryPause     = 50 * time.Millisecond
	pingInterval   = 3 * time.Second
)

// A link tracks whether the connection is up.
type link struct {
	log   zerolog.Logger
	life  context.Context // ends when the broker is closed
	close context.CancelFunc
	state atomic.Pointer[linkState] // written only by the client's callbacks, which take turns

	denial, election broadcast
}

// A linkState lasts from one connection to the next.
type linkState struct {
	session context.Context // ends when this connection is lost
	lose    context.CancelFunc
	next    chan struct{} // closed when a new connection replaces this state
	began   time.Time
	leaving sync.Once

	// service ends when the connection has been lost for longer than grace, and
	// is handed on to the next state otherwise.
	service context.Context
	giveUp  context.CancelFunc
	outage  *time.Timer
}

func newLink(log zerolog.Logger) *link {
	l := &link{log: log}
	l.life, l.close = context.WithCancel(context.Background())
	l.connected(nil)
	return l
}

func (l *link) options() []nats.Option {
	return []nats.Option{
		nats.Name("scrim"),
		nats.MaxReconnects(-1),
		nats.ReconnectBufSize(-1), // or a write that was given up could land much later
		nats.PingInterval(pingInterval),
		nats.FlusherTimeout(grace),
		nats.ReconnectOnFlusherError(), // what a failed write lost is sent again only after a reconnection
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(l.disconnected),
		nats.ReconnectHandler(l.connected),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				l.denied(err)
			}
			if !errors.Is(err, nats.ErrConsumerNotActive) { // a watch mends that itself
				l.log.Warn().Err(err).Msg("the broker reported an error")
			}
		}),
	}
}

func (l *link) connected(*nats.Conn) {
	last, state := l.state.Load(), &linkState{next: make(chan struct{}), began: time.Now()}
	state.session, state.lose = context.WithCancel(l.life)
	if last != nil && (last.outage == nil || last.outage.Stop()) {
		state.service, state.giveUp = last.service, last.giveUp
	} else {
		state.service, state.giveUp = context.WithCancel(l.life)
	}
	l.state.Store(state)
	if last != nil {
		last.lose()
		close(last.next)
		l.log.Debug().Msg("reconnected to the broker")
	}
}

func (l *link) disconnected(*nats.Conn, error) {
	state := l.state.Load()
	if state == nil || state.outage != nil {
		return
	}
	state.lose()
	state.outage = time.AfterFunc(grace, func() {
		if l.life.Err() == nil {
			l.log.Warn().Msg("the broker is unreachable; calls are refused until it is back")
		}
		state.giveUp()
	})
}

// await returns the present session, waiting out a short outage.
func (l *link) await(ctx context.Context) (context.Context, error) {
	for {
		state := l.state.Load()
		if state.session.Err() == nil {
			return state.session, nil
		}
		select {
		case <-state.next:
		case <-state.service.Done():
			return nil, ErrDown
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrDown, ctx.Err())
		}
	}
}

// OnReconnect calls restore after each new connection, on a goroutine of its
// own, one call at a time. The server may be a new one, without memory streams
// and consumers. restore's context ends when that connection is lost in turn.
// stop ends the calls and waits for one under way, so restore must not call it.
func (b *Broker) OnReconnect(restore func(ctx context.Context)) (stop func()) {
	state := b.link.state.Load()
	return Start(b.link.life, func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-state.next:
			}
			state = b.link.state.Load()
			session, release := during(ctx, state.session)
			restore(session)
			release()
		}
	})
}

// during returns a context that ends with either of the two.
func during(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Retry runs one short request until it is answered, across a change of server
// or leader. request's context ends as soon as the connection is lost, so it
// never waits for a reply that cannot come. It may run again after it took
// effect. When the broker stays away, the error is ErrDown.
func (b *Broker) Retry(ctx context.Context, request func(ctx context.Context) error) error {
	if b.Replicas() > 1 {
		defer b.moveUntilAnswered(ctx)()
	}
	for start, denials := time.Now(), 0; ; {
		session, err := b.link.await(ctx)
		if err != nil {
			return err
		}
		err = b.attempt(ctx, session, request)
		if errors.Is(err, ErrDenied) {
			if denials++; denials < maxDenials {
				continue
			}
			return err
		}
		if err == nil || ctx.Err() != nil || session.Err() == nil && b.conn.IsConnected() && !b.passing(err) {
			return err
		}
		if time.Since(start) > patience {
			return fmt.Errorf("%w: %w", ErrDown, err)
		}
		select {
		case <-time.After(retryPause):
		case <-session.Done():
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrDown, ctx.Err())
		}
	}
}

func (b *Broker) attempt(ctx, session context.Context, request func(context.Context) error) error {
	limit := attemptTimeout
	if b.Embedded() {
		limit = patience // one server loses no request while the connection lasts
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(session, cancel)()
	if b.Embedded() {
		return request(ctx)
	}
	defer b.watchStall(ctx, cancel)()
	ctx, release := b.link.untilDenied(ctx)
	defer release()
	return deniedOr(ctx, request(ctx))
}

// passing reports whether a failure may go away by itself.
func (b *Broker) passing(err error) bool {
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	for _, lost := range []error{
		context.Canceled, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrDisconnected,
		nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting, nats.ErrConnectionClosed, embedded.ErrRestarting,
	} {
		if errors.Is(err, lost) {
			return true
		}
	}
	if b.Embedded() {
		return false
	}
	// A cluster answers like this while it has no leader.
	return hasCode(err, passingCodes...) || errors.Is(err, errNoLeader) ||
		errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse)
}

// passingCodes are JetStream's "temporarily unavailable", "stream is offline", "consumer is
// offline" and, of an earlier try that a leader has yet to store, "message id is in process".
var passingCodes = []jetstream.ErrorCode{10008, 10118, 10119, 10158}
