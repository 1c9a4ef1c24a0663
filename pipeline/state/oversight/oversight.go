// Package oversight limits agents: it keeps the pauses, the rate and the wrong
// guesses of each principal, and the record budget of each case. All hold across processes
// and restarts, and normally cost a call no round trip.
package oversight

import (
	"context"
	"encoding/hex"
	"time"

	"scrim/broker"
	"scrim/pipeline/model/policy"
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

// A Call is what the limits need to know of one tool call.
type Call struct {
	ID        string
	Principal string
	Case      *cases.Case // Admit needs none
	Limits    policy.Limits
	// Again says that the call was delivered before, and may have paid then.
	Again bool
}

// Admit counts a call, unless its principal has made as many in the last sixty
// seconds as the limits allow.
func (o *Overseer) Admit(ctx context.Context, call Call) (bool, error) {
	if call.Limits.CallsPerMinute <= 0 {
		return true, nil
	}
	return o.meter.pay(ctx, call, "call", name{rate, call.Principal}, int64(call.Limits.CallsPerMinute), 1)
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

// Charge takes a call's records from its case's budget: all of them, or none if fewer are left.
func (o *Overseer) Charge(ctx context.Context, call Call, records int) (bool, error) {
	return o.charge(ctx, call, "records", records)
}

func (o *Overseer) charge(ctx context.Context, call Call, item string, records int) (bool, error) {
	limit := Budget(call.Case.Info(), call.Limits.RecordsPerCase)
	if limit <= 0 || records <= 0 {
		return true, nil
	}
	return o.meter.pay(ctx, call, item, name{budget, call.Case.ID()}, limit, int64(records))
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
