package index

import (
	"context"
	"runtime"
	"time"

	"scrim/broker"
	"scrim/broker/load"
)

// How long KeepUp rests when it has caught up, and when the processors are full.
const (
	keepUpInterval = 2 * time.Second
	busyInterval   = 500 * time.Millisecond
)

// KeepUp indexes new events in the background until ctx ends, so that queries
// find little left to do. It takes up to half a core, and falls behind while
// calls need them all.
func (x *Index) KeepUp(ctx context.Context) {
	var processors load.Gauge
	for rest := time.Duration(0); broker.Wait(ctx, rest); {
		if rest = busyInterval; !processors.Busy() {
			rest = x.takeBlock(ctx)
		}
	}
}

// takeBlock indexes one block, and returns how long to rest.
func (x *Index) takeBlock(ctx context.Context) time.Duration {
	start := time.Now()
	if _, behind, err := x.refresh(ctx, 1, 1); err != nil || !behind {
		return keepUpInterval // the next query reports the error
	}
	// The embedded broker reads the log in buffers of 8 MiB, and can use one again
	// only after a collection.
	runtime.GC()
	return time.Since(start)
}
