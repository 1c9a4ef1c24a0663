package broker

import (
	"testing"
	"time"
)

func TestTheDoorNarrowsOnlyAfterItWasFull(t *testing.T) {
	var d door
	for i, step := range []struct {
		at       time.Duration
		inFlight int
		want     bool
	}{
		{0, 1023, true}, {0, 1024, false},
		{time.Second, 256, false}, {time.Second, 255, true},
		{narrowFor - 1, 1023, false}, {narrowFor, 1023, true},
	} {
		if got := d.admits(step.inFlight, 1024, func() time.Time { return time.Unix(0, 0).Add(step.at) }); got != step.want {
			t.Errorf("step %d: admitted is %t", i+1, got)
		}
	}
}
