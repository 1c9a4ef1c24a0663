// Package load tells whether the process has processor time to spare, so that work
// which can wait does.
package load

import (
	"runtime"
	"runtime/metrics"
)

// leastIdle is how many processors must be idle on average. It is so small because
// one that waits for a sync, or looks for work, does not count as idle.
const leastIdle = 0.2

// A Gauge holds the runtime's processor seconds, as last read. Its zero value is
// ready. It is not safe for concurrent use.
type Gauge struct{ idle, total float64 }

// Busy judges the time since it was last asked. The runtime counts at each
// garbage collection, so without one the process has done little.
func (g *Gauge) Busy() bool {
	samples := []metrics.Sample{{Name: "/cpu/classes/idle:cpu-seconds"}, {Name: "/cpu/classes/total:cpu-seconds"}}
	metrics.Read(samples)
	return g.advance(Gauge{samples[0].Value.Float64(), samples[1].Value.Float64()}, float64(runtime.GOMAXPROCS(0)))
}

func (g *Gauge) advance(now Gauge, processors float64) (busy bool) {
	idle, total := now.idle-g.idle, now.total-g.total
	*g = now
	return idle*processors < total*leastIdle
}
