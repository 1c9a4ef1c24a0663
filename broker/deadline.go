package broker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A lazyDeadline is context.WithDeadline, put off until somebody asks whether it
// has ended. Most handlers wait for nothing, and so need no timer.
type lazyDeadline struct {
	parent context.Context // has no deadline of its own
	at     time.Time

	once   sync.Once
	begun  atomic.Bool
	ctx    context.Context
	cancel context.CancelFunc
}

func (l *lazyDeadline) begin() context.Context {
	l.once.Do(func() {
		l.ctx, l.cancel = context.WithDeadline(l.parent, l.at)
		l.begun.Store(true)
	})
	return l.ctx
}

// release frees the timer. One that is begun later runs out by itself.
func (l *lazyDeadline) release() {
	if l.begun.Load() {
		l.cancel()
	}
}

func (l *lazyDeadline) Deadline() (time.Time, bool) { return l.at, true }
func (l *lazyDeadline) Done() <-chan struct{}       { return l.begin().Done() }
func (l *lazyDeadline) Err() error                  { return l.begin().Err() }

func (l *lazyDeadline) Value(key any) any {
	if l.begun.Load() {
		return l.ctx.Value(key) // by which a derived context attaches without a goroutine
	}
	return l.parent.Value(key)
}
