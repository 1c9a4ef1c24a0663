package job

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"scrim/broker/brokertest"
)

func open(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.Context(), brokertest.Open(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestARedeliveredCallKeepsItsOnePlace(t *testing.T) {
	t.Parallel()
	s := open(t)
	for range 2 {
		for i := range 33 {
			if reserved, err := s.Reserve(t.Context(), strconv.Itoa(i), "ann", "policy"); err != nil || reserved != (i < 32) {
				t.Fatalf("call %d: %t, %v", i, reserved, err)
			}
		}
	}
}

func TestThePlaceOfACallThatDiedIsFreed(t *testing.T) {
	t.Parallel()
	p := places{Taken: map[string]time.Time{"dead": time.Now().Add(-2 * reservation), "under way": time.Now()}}
	err := open(t).vacate(t.Context(), p)
	if left := slices.Collect(maps.Keys(p.Taken)); err != nil || !slices.Equal(left, []string{"under way"}) {
		t.Errorf("left: %v, %v", left, err)
	}
}
