package broker

import (
	"testing"
	"time"
)

func TestTheLimitIsLoweredOnlyAfterItWasFull(t *testing.T) {
	var d admission
	for i, step := range []struct {
		at       time.Duration
		inFlight int
		want     bool
	}{
		{0, 1023, true}, {0, 1024, false},
		{time.Second, 256, false}, {time.Second, 255, true},
		{lowerFor - 1, 1023, false}, {lowerFor, 1023, true},
	} {
		if got := d.admits(step.inFlight, 1024, func() time.Time { return time.Unix(0, 0).Add(step.at) }); got != step.want {
			t.Errorf("step %d: admitted is %t", i+1, got)
		}
	}
}
