// Package oversight holds the brakes on agents: pauses, the rate and the wrong
// guesses of each principal, and the record budget of each case. All hold across processes
// and restarts, and normally cost a call no round trip.
package oversight

import (
	"context"
	"encoding/hex"
	"time"

	"scrim/broker"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/ledger"
)

// An Overseer is one process's view of the pauses and limits. It is safe for concurrent use.
type Overseer struct {
	pauses *pauses
	watch  *ledger.Watch
	meter  *meter
}

// Open reads the pauses. Nothing is read for a limit until it is first applied.
func Open(ctx context.Context, b *broker.Broker) (*Overseer, error) {
	l, err := ledger.Open(ctx, b, ledger.Config{Stream: "SCRIM_PAUSES", Topic: "pause", LastOnly: true})
	if err != nil {
		return nil, err
	}
	o := &Overseer{pauses: new(pauses), meter: newMeter(b, time.Now)}
	o.pauses.list.Store(new([]Pause))
	if o.watch, err = l.Watch(ctx, "*", o.pauses); err != nil {
		return nil, err
	}
	return o, nil
}

// Close gives back what this process has leased and not used. Call it before
// closing the broker, when no other call is under way.
func (o *Overseer) Close() {
	o.watch.Stop()
	o.meter.close()
}

// Admit counts one call, unless the principal has made perMinute in the last
// sixty seconds. Zero is no limit.
func (o *Overseer) Admit(ctx context.Context, principal string, perMinute int) (bool, error) {
	if perMinute <= 0 {
		return true, nil
	}
	return o.meter.take(ctx, name{rate, principal}, claim{limit: int64(perMinute), need: 1, spend: 1, at: o.meter.now()})
}

// Spent reports whether no record is left in a case's budget.
func (o *Overseer) Spent(ctx context.Context, c *cases.Case, byDefault int) (bool, error) {
	limit := Budget(c.Info(), byDefault)
	if limit <= 0 {
		return false, nil
	}
	left, err := o.meter.take(ctx, name{budget, c.ID()}, claim{limit: limit, need: 1})
	return !left, err
}

// Charge takes records from a case's budget: all of them, or none if fewer are left.
func (o *Overseer) Charge(ctx context.Context, c *cases.Case, byDefault, records int) (bool, error) {
	limit := Budget(c.Info(), byDefault)
	if limit <= 0 || records <= 0 {
		return true, nil
	}
	return o.meter.take(ctx, name{budget, c.ID()}, claim{limit: limit, need: int64(records), spend: int64(records)})
}

// Used returns how many records a case has been charged. It asks the processes
// that hold leases for their counts; the lease of one that crashed counts as used.
func (o *Overseer) Used(ctx context.Context, c *cases.Case) (int64, error) {
	return o.meter.used(ctx, name{budget, c.ID()})
}

// Budget returns the number of records that a case may be shown; zero is no limit.
func Budget(info cases.Info, byDefault int) int64 {
	if info.Budget > 0 {
		return info.Budget
	}
	return int64(byDefault)
}

// A kind is a sort of limit.
type kind string

const (
	rate    kind = "rate"
	budget  kind = "budget"
	guesses kind = "guesses"
)

// window is how long a use counts; zero is for ever.
func (k kind) window() time.Duration {
	switch k {
	case rate:
		return time.Minute
	case guesses:
		return time.Hour
	}
	return 0
}

// refundable reports whether a use can be given back.
func (k kind) refundable() bool { return k == guesses }

// A name says whose use is counted.
type name struct {
	kind  kind
	owner string
}

func (n name) key(b *broker.Broker) string {
	digest := b.Keys().Digest("limit", []byte(n.owner))
	return string(n.kind) + "." + hex.EncodeToString(digest[:16])
}
