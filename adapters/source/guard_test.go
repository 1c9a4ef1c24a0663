package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

func try(ctx context.Context, g *guard, outcome error) error {
	_, err := guarded(ctx, g, true, func(context.Context) (int, error) { return 0, outcome })
	return err
}

func hang(ctx context.Context, g *guard) error {
	_, err := guarded(ctx, g, true, func(ctx context.Context) (int, error) {
		<-ctx.Done()
		return 0, errors.New("whatever a driver says of patrick")
	})
	return err
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) || err != nil && strings.Contains(err.Error(), "patrick") {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestBreakerOpensAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Config{}.WithDefaults()
		g := newGuard(c, nil, zerolog.Nop())
		for range c.Breaker.Failures {
			is(t, hang(t.Context(), g), context.DeadlineExceeded)
		}
		is(t, try(t.Context(), g, nil), query.ErrCircuitOpen)
		time.Sleep(c.Breaker.Cooldown + 1) // on synctest's clock
		is(t, try(t.Context(), g, nil), nil)
		is(t, try(t.Context(), g, nil), nil)
	})
}

func TestWhatNeverOpensTheBreaker(t *testing.T) {
	c := Config{}.WithDefaults()
	c.Breaker.Failures = 1
	g := newGuard(c, nil, zerolog.Nop())
	for _, outcome := range []error{nil, query.ErrTooManyRows, query.ErrSearchUnsupported, record.ErrSyntax, driver.Localf("a bad row")} {
		is(t, try(t.Context(), g, outcome), outcome)
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	is(t, hang(gone, g), context.Canceled)
	is(t, try(t.Context(), g, nil), nil)

	c.Breaker.Disabled = true
	g = newGuard(c, nil, zerolog.Nop())
	if err := try(t.Context(), g, fmt.Errorf("row patrick")); err == nil || strings.Contains(err.Error(), "patrick") {
		t.Errorf("an unknown error became %v", err)
	}
	is(t, try(t.Context(), g, nil), nil)
}

func TestCapAndPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Config{Concurrency: 2}.WithDefaults()
		g, other := newGuard(c, nil, zerolog.Nop()), newGuard(c, nil, zerolog.Nop())
		job, stop := context.WithCancel(query.Patient(t.Context()))
		go func() { is(t, hang(job, g), context.Canceled) }()
		synctest.Wait()
		is(t, try(t.Context(), g, nil), nil)

		go func() { is(t, hang(job, g), context.Canceled) }()
		synctest.Wait()
		for range 2 * c.Breaker.Failures {
			is(t, try(t.Context(), g, nil), query.ErrOverLimit)
		}
		is(t, try(t.Context(), other, nil), nil)

		time.AfterFunc(c.Timeout/2, stop)
		is(t, try(t.Context(), g, nil), nil)
	})
}

func TestDefaultLimitsAtTheirValueAndOneOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuard(Config{}.WithDefaults(), nil, zerolog.Nop())
		taking := func(d time.Duration) error {
			_, err := guarded(t.Context(), g, true, func(ctx context.Context) (int, error) {
				select {
				case <-time.After(d):
				case <-ctx.Done():
				}
				return 0, ctx.Err()
			})
			return err
		}
		for _, c := range []struct {
			failures int
			then     error
		}{{4, nil}, {5, query.ErrCircuitOpen}} {
			for range c.failures {
				is(t, taking(3*time.Second+1), context.DeadlineExceeded)
			}
			is(t, taking(3*time.Second-1), c.then)
		}
		time.Sleep(10*time.Second - 1) // on synctest's clock
		is(t, taking(0), query.ErrCircuitOpen)
		time.Sleep(2 * time.Nanosecond)
		is(t, taking(0), nil)

		job, stop := context.WithCancel(query.Patient(t.Context()))
		defer stop()
		for range 128 {
			is(t, taking(0), nil)
			go func() { is(t, hang(job, g), context.Canceled) }()
			synctest.Wait()
		}
		is(t, taking(0), query.ErrOverLimit)
	})
}

func TestAFailedSearchCountsOnlyIfThePingFailsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct{ ping, then error }{{nil, nil}, {driver.Downf("refused"), query.ErrCircuitOpen}} {
			for _, search := range []func(context.Context) (int, error){
				func(context.Context) (int, error) { return 0, driver.Downf("HTTP 500") },
				func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() },
			} {
				g := newGuard(Config{}.WithDefaults(), func(context.Context) error { return c.ping }, zerolog.Nop())
				for range 5 {
					_, _ = guarded(t.Context(), g, false, search)
				}
				synctest.Wait()
				is(t, try(t.Context(), g, nil), c.then)
			}
		}
	})
}
