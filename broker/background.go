package broker

import (
	"context"
	"sync"
	"time"
)

// Start runs each work on a goroutine of its own. stop ends their context, and waits for them to return.
func Start(ctx context.Context, works ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, work := range works {
		running.Go(func() { work(ctx) })
	}
	return func() { cancel(); running.Wait() }
}

// Repeat is Start for work that is done once in each period.
func Repeat(ctx context.Context, period time.Duration, do func(context.Context)) (stop func()) {
	return Start(ctx, func(ctx context.Context) { Every(ctx, period, func() { do(ctx) }) })
}

// Every calls do once in each period, until ctx ends.
func Every(ctx context.Context, period time.Duration, do func()) {
	for ticks := time.Tick(period); wait(ctx, ticks); {
		do()
	}
}

// Wait lets some time pass, and reports whether it did before ctx ended.
func Wait(ctx context.Context, d time.Duration) bool { return wait(ctx, time.After(d)) }

func wait(ctx context.Context, until <-chan time.Time) bool {
	select {
	case <-until:
		return true
	case <-ctx.Done():
		return false
	}
}

// A broadcast tells any number of waiting goroutines each time that something happens.
type broadcast struct {
	mu       sync.Mutex
	coming   context.Context
	announce context.CancelCauseFunc
}

// next returns a context that ends when it next happens.
func (o *broadcast) next() context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.coming == nil {
		o.coming, o.announce = context.WithCancelCause(context.Background())
	}
	return o.coming
}

func (o *broadcast) send(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.coming != nil {
		o.announce(cause)
		o.coming = nil
	}
}
