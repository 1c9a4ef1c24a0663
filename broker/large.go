package broker

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// A large call is copied at each hop, and gains nothing from travelling with others
// that wait for the same processors. So, to bound memory, only a few travel at a time.
const (
	largeBody = 16 << 10
	// A call counts for at most heaviestBody bytes, and each processor is allowed two such.
	heaviestBody = 192 << 10
)

func newLargeCallLimit() *semaphore.Weighted {
	return semaphore.NewWeighted(2 * heaviestBody * int64(runtime.GOMAXPROCS(0)))
}

// WaitIfLarge makes a call with a large body wait for its turn, which lasts until it
// is answered. So the stages that are left must wait for no source. A shared lane,
// whose stages may run anywhere, has no turns.
func (d *Delivery) WaitIfLarge(ctx context.Context, bodyBytes int) error {
	if bodyBytes < largeBody || d.w.lane.Shared() {
		return nil
	}
	x, weight := d.w.lane.x, int64(min(bodyBytes, heaviestBody))
	f := x.flight(d.Call)
	if f == nil {
		return ErrTimeout
	}
	if err := x.large.Acquire(ctx, weight); err != nil {
		return err
	}
	go func() {
		<-f.released
		x.large.Release(weight)
	}()
	return nil
}
