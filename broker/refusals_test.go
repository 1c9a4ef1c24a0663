package broker

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

func TestRefusalsArePacedOnlyWhileTheProcessorsAreBusy(t *testing.T) {
	const flood = 1000
	for busy, want := range map[bool][3]int32{false: {flood, flood, flood}, true: {10, 110, flood}} {
		synctest.Test(t, func(t *testing.T) {
			gate := newRefusalLimiter()
			gate.gauge, gate.pace = func() bool { return busy }, rate.NewLimiter(100, 10)
			var passed atomic.Int32
			var passing sync.WaitGroup
			for range flood {
				passing.Go(func() { gate.wait(t.Context()); passed.Add(1) })
			}
			for i, step := range []time.Duration{0, time.Second + time.Millisecond, longestWait - time.Second} {
				<-time.After(step) // on the test's own clock
				if synctest.Wait(); passed.Load() != want[i] {
					t.Errorf("busy=%t, step %d: %d passed, want %d", busy, i, passed.Load(), want[i])
				}
			}
			passing.Wait()
		})
	}
}
