package node

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

// A target that was worked out for a small heap must not let a large one grow in proportion.
func TestGarbageIsBoundedWhenTheLiveHeapJumps(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer clear(ballast[:])
	PaceCollector()
	for _, live := range []int{0, 200 << 20} {
		held := make([]byte, live)
		runtime.GC()
		samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
		metrics.Read(samples)
		const slack = 16 << 20
		garbage, want := int(samples[0].Value.Uint64()-samples[1].Value.Uint64()), garbageBytes+live*garbagePercent/100
		if garbage < want-slack || garbage > want+slack {
			t.Errorf("with %d MiB live, %d MiB of garbage may gather; want about %d", live>>20, garbage>>20, want>>20)
		}
		runtime.KeepAlive(held)
	}
}
