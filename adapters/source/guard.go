package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/sony/gobreaker/v2"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A guard applies one source's timeout, cap and breaker to all its tables.
type guard struct {
	timeout time.Duration
	slots   driver.Slots
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	ping    func(context.Context) error
}

func newGuard(c Config, ping func(context.Context) error, log zerolog.Logger) *guard {
	return &guard{
		timeout: c.Timeout,
		ping:    ping,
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

// guarded runs one read. Whatever it fails with, the error is safe to log. If the read is
// telling, its failure counts towards the breaker. Otherwise the caller may have asked
// for too much, and it counts only if the source fails a ping too.
func guarded[T any](caller context.Context, g *guard, telling bool, read func(context.Context) (T, error)) (result T, err error) {
	done, err := g.breaker.Allow()
	if err != nil {
		return result, query.ErrCircuitOpen
	}
	defer func() {
		switch {
		case err == nil || telling || driver.IsLocal(err):
			done(err)
		case errors.Is(err, context.DeadlineExceeded): // the caller has waited long enough
			go func() { done(g.diagnose()) }()
		default:
			done(g.diagnose())
		}
	}()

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

var errOwnFault = driver.Localf("the source is working")

// diagnose returns what a failed read should count as.
func (g *guard) diagnose() error {
	ctx, cancel := context.WithTimeout(context.Background(), g.timeout)
	defer cancel()
	return cmp.Or(g.ping(ctx), errOwnFault)
}

type guardedTable struct {
	table query.Table
	key   []string
	guard *guard
	kind  spec.Kind
}

// telling reports whether a lookup is the best test of the source's health. So it is for
// one record of a service, whose ping may be answered while its records are not.
func (t *guardedTable) telling(by []query.Match) bool {
	service := t.kind != spec.Postgres && t.kind != spec.MySQL && t.kind != spec.SQLite && t.kind != spec.File
	return service && !slices.ContainsFunc(by, func(m query.Match) bool { return len(m.IDs) > 1 || !slices.Contains(t.key, m.Field) })
}

func (t *guardedTable) Lookup(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	return guarded(ctx, t.guard, t.telling(by), func(ctx context.Context) ([]record.Value, error) {
		return t.table.Lookup(ctx, by, limit)
	})
}

func (t *guardedTable) Search(ctx context.Context, s query.Search) (query.Page, error) {
	s.Limit = max(s.Limit, 1)
	return guarded(ctx, t.guard, false, func(ctx context.Context) (query.Page, error) { return t.table.Search(ctx, s) })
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

// Every implements query.Inspector, and says no for a table that does not.
func (t *guardedTable) Every(ctx context.Context, field string, where query.Filter, test func(record.Value) bool) (bool, error) {
	inspector, ok := t.table.(query.Inspector)
	if !ok {
		return false, nil
	}
	return guarded(ctx, t.guard, false, func(ctx context.Context) (bool, error) { return inspector.Every(ctx, field, where, test) })
}

// Total implements total.Table. Links to other files are read under this source's guard alone.
func (t *guardedTable) Total(ctx context.Context, r total.Request) (total.Answer, error) {
	table, ok := t.table.(total.Table)
	if !ok {
		return total.Answer{}, total.ErrCannot
	}
	return guarded(ctx, t.guard, false, func(ctx context.Context) (total.Answer, error) { return table.Total(ctx, r) })
}

// Unwrap lets a driver recognise its own table at the end of a link.
func (t *guardedTable) Unwrap() query.Table { return t.table }
