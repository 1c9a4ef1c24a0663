package broker

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// A large call is copied at each hop, and gains nothing from travelling with
// others that wait for the same processors. So only a few travel at a time.
const (
	largeBody = 16 << 10
	// A call counts for at most fullShare bytes, and each processor has room for two such.
	fullShare = 192 << 10
)

func newRoom() *semaphore.Weighted {
	return semaphore.NewWeighted(2 * fullShare * int64(runtime.GOMAXPROCS(0)))
}

// AwaitRoom makes a call with a large body wait for its turn, which lasts until it
// is answered. So the stages that are left must wait for no source. A shared lane,
// whose stages may run anywhere, has no turns.
func (d *Delivery) AwaitRoom(ctx context.Context, bodyBytes int) error {
	if d.flight == nil || bodyBytes < largeBody {
		return nil
	}
	room, share := d.w.lane.x.room, int64(min(bodyBytes, fullShare))
	if err := room.Acquire(ctx, share); err != nil {
		return err
	}
	f := d.flight
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.released {
		room.Release(share)
	} else {
		f.share += share
	}
	return nil
}

func (f *flight) leave(room *semaphore.Weighted) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.released = true; f.share > 0 {
		room.Release(f.share)
	}
}
