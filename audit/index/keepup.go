package index

import (
	"context"
	"time"

	"scrim/broker/load"
)

const keepUpInterval = 2 * time.Second

// KeepUp indexes new events in the background until ctx ends, so that queries
// find little left to do. It takes up to half a core, and falls behind while
// calls need them all.
func (x *Index) KeepUp(ctx context.Context) {
	var processors load.Gauge
	for {
		rest := keepUpInterval
		if start := time.Now(); !processors.Busy() {
			if _, behind, err := x.refresh(ctx, 1, 1); err == nil && behind { // the next query reports an error
				rest = time.Since(start)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
	}
}
