//go:build linux

package fault

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

var (
	overloadFor = flag.Duration("overload", 20*time.Second, "how long BenchmarkOverload overloads")
	soakFor     = flag.Duration("soak", 10*time.Minute, "how long BenchmarkSoak runs")
	soakRate    = flag.Int("soak-rate", 1000, "calls that BenchmarkSoak sends each second")
)

const (
	maxMemory = 512 << 20
	// maxWaiting bounds the connections of a steady load.
	maxWaiting = 4096
	customers  = 20_000
)

// steadily starts calls at a rate, whatever becomes of them, until ctx ends. It
// then waits for them. A call for which there is no connection is left out.
func steadily(ctx context.Context, perSecond float64, call func()) {
	var calling sync.WaitGroup
	defer calling.Wait()
	waiting, began, started := make(chan struct{}, maxWaiting), time.Now(), 0.0
	for tick := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-tick {
		for due := time.Since(began).Seconds() * perSecond; started < due; started++ {
			select {
			case waiting <- struct{}{}:
				calling.Go(func() { call(); <-waiting })
			default:
			}
		}
	}
}

// A lone server is one process on the embedded broker, with default settings but for its rate limit.
type lone struct {
	*product.Server
	home  *product.Home
	agent *agent
	token string

	mu    sync.Mutex
	times map[event.Code][]time.Duration
}

func startLone(b *testing.B, sourceDelay time.Duration) *lone {
	l := &lone{home: product.NewHome(b, startSource(b, sourceDelay).configuration("")), times: map[event.Code][]time.Duration{}}
	l.home.Env = []string{sourceSecret}
	l.Server = l.home.Serve("--log-level", "info", "--metrics", "127.0.0.1:0")
	l.agent = newAgent(b, l.home)
	l.token = l.agent.token("CASE-1")
	return l
}

func (l *lone) call() {
	began := time.Now()
	got := l.agent.getRecord(context.Background(), l.URL, l.token, subjectID(rand.IntN(customers)))
	took := time.Since(began)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.times[got.code] = append(l.times[got.code], took)
}

// capacity returns the replies a second that as many callers get as the source takes at once.
func (l *lone) capacity() float64 {
	const callers, period = 128, 4 * time.Second
	var calling sync.WaitGroup
	var calls atomic.Int64
	began := time.Now()
	for range callers {
		calling.Go(func() {
			for ; time.Since(began) < period; calls.Add(1) {
				l.call()
			}
		})
	}
	calling.Wait()
	clear(l.times)
	return float64(calls.Load()) / time.Since(began).Seconds()
}

func quantile[T time.Duration | float64](values []T, q float64) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

func (l *lone) peakMemory(b *testing.B) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.Process.Pid))
	if err != nil {
		b.Fatal(err)
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kib << 10
}

// BenchmarkOverload offers ten times what the server can serve, once when that
// is set by a slow source, and once when it is set by the processor.
func BenchmarkOverload(b *testing.B) {
	for _, delay := range []time.Duration{250 * time.Millisecond, 0} {
		b.Run(fmt.Sprint("source=", delay), func(b *testing.B) {
			l := startLone(b, delay)
			capacity := l.capacity()
			ctx, cancel := context.WithTimeout(b.Context(), *overloadFor)
			defer cancel()
			began := time.Now()
			steadily(ctx, 10*capacity, l.call)
			seconds, peak := time.Since(began).Seconds(), l.peakMemory(b)

			served, refused := l.times[""], l.times[event.Overloaded]
			b.ReportMetric(capacity, "capacity/s")
			b.ReportMetric(float64(len(served)+len(refused))/overloadFor.Seconds(), "sent/s")
			b.ReportMetric(float64(len(served))/seconds, "served/s")
			b.ReportMetric(quantile(served, .5).Seconds()*1000, "served-p50-ms")
			b.ReportMetric(quantile(served, .99).Seconds()*1000, "served-p99-ms")
			b.ReportMetric(quantile(refused, .5).Seconds()*1000, "refused-p50-ms")
			b.ReportMetric(float64(peak>>20), "peak-MiB")
			for code, times := range l.times {
				if code != "" && code != event.Overloaded {
					b.Errorf("%d calls ended with %s", len(times), code)
				}
			}
			if peak > maxMemory {
				b.Errorf("memory peaked at %d MiB", peak>>20)
			}
			l.home.Audit()
		})
	}
}

// BenchmarkSoak compares the last quarter of a long, steady load with the second.
func BenchmarkSoak(b *testing.B) {
	const samples = 120
	l := startLone(b, 0)
	ctx, cancel := context.WithCancel(b.Context())
	var loading sync.WaitGroup
	loading.Go(func() { steadily(ctx, float64(*soakRate), l.call) })
	readings := map[string][]float64{"process_resident_memory_bytes": nil, "go_memstats_next_gc_bytes": nil, "go_goroutines": nil, "process_open_fds": nil}
	tick := time.Tick(*soakFor / samples)
	for range samples {
		<-tick
		metrics := l.Metrics()
		for name := range readings {
			readings[name] = append(readings[name], metrics[name])
		}
	}
	cancel()
	loading.Wait()

	for name, values := range readings {
		var medians []float64
		for quarter := range slices.Chunk(values, samples/4) {
			medians = append(medians, quantile(quarter, .5))
		}
		if b.Logf("%s, by quarter: %.0f", name, medians); medians[3] > 1.15*medians[1] || medians[1] == 0 {
			b.Errorf("%s grows", name)
		}
	}
	for code, times := range l.times {
		b.Logf("%d calls ended with %q", len(times), code)
	}
	b.ReportMetric(float64(l.peakMemory(b)>>20), "peak-MiB")
	l.home.Audit()
}
