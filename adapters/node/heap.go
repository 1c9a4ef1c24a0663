package node

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A call makes garbage and keeps nothing. Go's default, to collect when the heap
// has doubled, then collects far too often while little is live, and too late
// when many large replies are. This is how much garbage may gather instead.
const (
	garbageBytes   = 64 << 20
	garbagePercent = 40 // of what is live, if that is more
)

// PaceCollector sets the garbage collector's target anew after each collection,
// unless GOGC is set. Call it once in a process.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

func pace(was int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const leastHeap = 4 << 20 // the runtime's own floor, which it scales by the percentage
	percent := max(garbagePercent, int(100*garbageBytes/max(leastHeap, live[0].Value.Uint64())))
	if percent < was*7/8 || percent > was*9/8 { // a change stops the world
		debug.SetGCPercent(percent)
		was = percent
	}
	runtime.AddCleanup(new([64]byte), pace, was)
}
