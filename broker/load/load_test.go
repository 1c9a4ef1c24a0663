package load

import "testing"

func TestBusyMeansNoProcessorToSpare(t *testing.T) {
	for _, c := range []struct {
		processors, idle float64 // on average, over ten seconds
		busy             bool
	}{{1, 0.1, true}, {1, 0.3, false}, {2, 0.1, true}, {2, 0.3, false}, {16, 0.1, true}, {16, 0.3, false}} {
		g := Gauge{idle: 500, total: 500} // a long rest before counts for nothing
		now := Gauge{g.idle + 10*c.idle, g.total + 10*c.processors}
		if got := g.advance(now, c.processors); got != c.busy {
			t.Errorf("%v of %v processors idle: busy is %t", c.idle, c.processors, got)
		}
		if g.advance(now, c.processors) {
			t.Errorf("%v of %v processors idle: still busy with no collection since", c.idle, c.processors)
		}
	}
}
