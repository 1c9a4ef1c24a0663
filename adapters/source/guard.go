package source

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"github.com/sony/gobreaker/v2"

	"scrim/adapters/source/driver"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// A guard applies one source's timeout, cap and breaker to all its tables.
type guard struct {
	timeout time.Duration
	slots   driver.Slots
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
}

func newGuard(c Config, log zerolog.Logger) *guard {
	return &guard{
		timeout: c.Timeout,
		slots:   make(driver.Slots, c.Concurrency),
		breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:    c.Breaker.Cooldown,
			IsExcluded: func(err error) bool { return err != nil && driver.IsLocal(err) },
			ReadyToTrip: func(n gobreaker.Counts) bool {
				return !c.Breaker.Disabled && int(n.ConsecutiveFailures) >= c.Breaker.Failures
			},
			OnStateChange: func(_ string, _, to gobreaker.State) {
				log.Warn().Stringer("state", to).Msg("the source's circuit breaker changed state")
			},
		}),
	}
}

// guarded runs one read. Whatever it fails with, the error is safe to log.
func guarded[T any](caller context.Context, g *guard, read func(context.Context) (T, error)) (result T, err error) {
	done, err := g.breaker.Allow()
	if err != nil {
		return result, query.ErrCircuitOpen
	}
	defer func() { done(err) }()

	ctx := caller
	if !query.IsPatient(caller) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(caller, g.timeout)
		defer cancel()
	}
	if g.slots.Take(ctx) {
		defer g.slots.Release()
		if result, err = read(ctx); err == nil {
			return result, nil
		}
	} else {
		err = query.ErrOverLimit
	}

	var none T
	switch {
	case caller.Err() != nil:
		return none, driver.Localf("%w", caller.Err())
	case ctx.Err() != nil && !errors.Is(err, query.ErrOverLimit) && !driver.IsLocal(err):
		return none, driver.Downf("no answer within the source's timeout of %s: %w", g.timeout, ctx.Err())
	}
	return none, driver.Explain(err)
}

type guardedTable struct {
	table query.Table
	guard *guard
}

func (t *guardedTable) Lookup(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	return guarded(ctx, t.guard, func(ctx context.Context) ([]record.Value, error) { return t.table.Lookup(ctx, by, limit) })
}

func (t *guardedTable) Search(ctx context.Context, s query.Search) (query.Page, error) {
	s.Limit = max(s.Limit, 1)
	return guarded(ctx, t.guard, func(ctx context.Context) (query.Page, error) { return t.table.Search(ctx, s) })
}

// Types is usually answered from memory, which must not pass for a sign of
// health, so it has only the timeout.
func (t *guardedTable) Types(ctx context.Context) (map[string]query.Type, error) {
	if t.guard.breaker.State() == gobreaker.StateOpen {
		return nil, query.ErrCircuitOpen
	}
	ctx, cancel := context.WithTimeout(ctx, t.guard.timeout)
	defer cancel()
	types, err := t.table.Types(ctx)
	return types, driver.Explain(err)
}
