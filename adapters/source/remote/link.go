package remote

import (
	"context"
	"sync"
	"time"
)

// dialTimeout allows for a command that has to be downloaded before it starts.
const dialTimeout = time.Minute

// A Link is a connection that is made on first use, and again once it has
// broken. Connecting goes on when its caller gives up, to serve the next.
type Link[T any] struct {
	dial   func(context.Context) (T, error)
	alive  func(T) bool
	hangUp func(T)

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	mu      sync.Mutex
	current *attempt[T]
}

type attempt[T any] struct {
	done chan struct{}
	conn T
	err  error
}

// NewLink does not connect.
func NewLink[T any](dial func(context.Context) (T, error), alive func(T) bool, hangUp func(T)) *Link[T] {
	l := &Link[T]{dial: dial, alive: alive, hangUp: hangUp}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Get returns the connection.
func (l *Link[T]) Get(ctx context.Context) (conn T, err error) {
	l.mu.Lock()
	if l.ctx.Err() != nil {
		l.mu.Unlock()
		return conn, l.ctx.Err()
	}
	if l.current == nil || l.broken(l.current) {
		l.current = l.connect(l.current)
	}
	a := l.current
	l.mu.Unlock()
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return conn, ctx.Err()
	}
}

func (l *Link[T]) broken(a *attempt[T]) bool {
	select {
	case <-a.done:
		return a.err != nil || !l.alive(a.conn)
	default:
		return false
	}
}

func (l *Link[T]) connect(previous *attempt[T]) *attempt[T] {
	a := &attempt[T]{done: make(chan struct{})}
	go func() {
		defer close(a.done)
		l.end(previous)
		ctx, cancel := context.WithTimeout(l.ctx, dialTimeout)
		defer cancel()
		a.conn, a.err = l.dial(ctx)
	}()
	return a
}

func (l *Link[T]) end(a *attempt[T]) {
	if a != nil {
		if <-a.done; a.err == nil {
			l.hangUp(a.conn)
		}
	}
}

// Ping connects, unless already connected.
func (l *Link[T]) Ping(ctx context.Context) error {
	_, err := l.Get(ctx)
	return err
}

// Close ends the connection for good.
func (l *Link[T]) Close() error {
	l.mu.Lock()
	l.cancel()
	last := l.current
	l.current = nil
	l.mu.Unlock()
	l.end(last)
	return nil
}
