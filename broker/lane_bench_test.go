//go:build unix

package broker_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"scrim/broker"
	"scrim/broker/brokertest"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkFiveHops reports the CPU time of a 1 KiB call, the server's included.
func BenchmarkFiveHops(b *testing.B) {
	for _, c := range []struct {
		name           string
		guest, shared  bool
		callers, stuck int
	}{
		{name: "holder", callers: 64},
		{name: "guest", guest: true, callers: 64},
		{name: "shared", shared: true, callers: 64},
		{name: "lone", callers: 1},
		{name: "beside slow calls", callers: 64, stuck: 3},
		{name: "lone beside slow calls", callers: 1, stuck: 3},
	} {
		b.Run(c.name, func(b *testing.B) {
			node := brokertest.With(b, broker.Options{State: b.TempDir(), ShareLanes: c.shared})
			if c.guest {
				node = brokertest.Join(b, node.StateDir())
			}
			lane := node.Lane(nil)
			serveChain(b, lane, func(ctx context.Context, stage string, d *broker.Delivery) {
				if len(d.Body) == 0 && stage == "fetch" {
					<-ctx.Done()
				}
			})
			for i := range c.stuck {
				askLater(b, lane, stages[0], "slow"+strconv.Itoa(i), nil)
			}
			body := make([]byte, 1024)
			var next atomic.Int64
			var callers sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			before := cpuTime(b)
			for range c.callers {
				callers.Go(func() {
					for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
						if _, err := lane.Ask(context.Background(), stages[0], strconv.FormatInt(i, 10), soon(), body); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			callers.Wait()
			b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N), "cpu-µs/call")
		})
	}
}
