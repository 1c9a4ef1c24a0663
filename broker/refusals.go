package broker

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"scrim/broker/load"
)

const (
	// refusalsPerProcessor, each second, take about a twentieth of it.
	refusalsPerProcessor = 1000
	// longestWait bounds the wait of a refusal, and so how many wait.
	longestWait = 2 * time.Second
	gaugeEvery  = 500 * time.Millisecond
)

// A refusalLimiter keeps a flood of refusals from taking the processors from the calls
// that were let in. While they have time to spare, it does nothing. Otherwise it paces the
// refusals, which holds the flood's connections back.
type refusalLimiter struct {
	gauge   func() (busy bool)
	gauging rate.Sometimes
	busy    atomic.Bool
	pace    *rate.Limiter
}

func newRefusalLimiter() *refusalLimiter {
	perSecond := refusalsPerProcessor * runtime.GOMAXPROCS(0)
	return &refusalLimiter{
		gauge: new(load.Gauge).Busy, gauging: rate.Sometimes{Interval: gaugeEvery},
		pace: rate.NewLimiter(rate.Limit(perSecond), perSecond/10),
	}
}

func (t *refusalLimiter) wait(ctx context.Context) {
	t.gauging.Do(func() { t.busy.Store(t.gauge()) })
	if t.busy.Load() {
		ctx, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		if t.pace.Wait(ctx) != nil { // at once, if its turn would come too late
			<-ctx.Done()
		}
	}
}
