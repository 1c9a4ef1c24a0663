package allowance

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

// A holder is a call that asks for some memory, and keeps it until it is ended.
type holder struct {
	lease   Lease
	granted bool
}

func hold(ctx context.Context, a *Allowance, principal string, bytes int) *holder {
	h := &holder{lease: a.Lease(principal)}
	go func() { h.granted = h.lease.Add(ctx, bytes) == nil }()
	synctest.Wait()
	return h
}

func (h *holder) end() {
	h.lease.End()
	synctest.Wait()
}

func wantGranted(t *testing.T, when string, want string, holders ...*holder) {
	t.Helper()
	got := ""
	for _, h := range holders {
		got += map[bool]string{true: "y", false: "n"}[h.granted]
	}
	if got != want {
		t.Errorf("%s: granted %s, want %s", when, got, want)
	}
}

func TestHeavyCallsTakeTurnsByPrincipal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ctx := new(Allowance), t.Context()
		first, second, third := hold(ctx, a, "ann", 2*Shared), hold(ctx, a, "ann", 2*Shared), hold(ctx, a, "ann", 2*Shared)
		bobs, small := hold(ctx, a, "bob", 2*Shared), hold(ctx, a, "ann", step)
		wantGranted(t, "at first", "ynnny", first, second, third, bobs, small)
		first.end()
		wantGranted(t, "after ann's first", "nny", second, third, bobs)
		bobs.end()
		wantGranted(t, "after bob's", "yn", second, third)
		second.end()
		wantGranted(t, "after ann's second", "y", third)
	})
}

func TestNobodyGetsMoreThanAnEqualPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ctx := new(Allowance), t.Context()
		bobs := hold(ctx, a, "bob", Shared/4)
		anns, more := hold(ctx, a, "ann", Shared/2), hold(ctx, a, "ann", Shared/4)
		wantGranted(t, "with two principals", "yyn", bobs, anns, more)
		bobs.end()
		wantGranted(t, "with one", "y", more)
	})
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := new(Allowance)
		most := a.Lease("ann")
		if err := most.Add(t.Context(), PerCall); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if err := most.Add(t.Context(), step+1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("over the limit: %v", err)
		}
		most.AllowRun()
		if err := most.Add(t.Context(), PerRun-most.used); err != nil {
			t.Errorf("at the limit of a run: %v", err)
		}
		if err := most.Add(t.Context(), step+1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("over the limit of a run: %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		late := a.Lease("ann")
		if err := late.Add(ctx, 2*Shared); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled call: %v", err)
		}
	})
}
