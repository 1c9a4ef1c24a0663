package oversight

import (
	"context"
	"time"
)

// Guesses is the answer to ReserveGuesses. Unless it is Granted, no source may be read.
type Guesses struct {
	// OverLimit says that the principal would pass the limit on wrong guesses, if all were wrong.
	OverLimit bool
	// OverBudget says that the case has fewer records left than there are guesses.
	OverBudget bool

	meter    *meter
	name     name
	reserved int64
	at       time.Time
}

// Granted reports whether the call may test its guesses.
func (g *Guesses) Granted() bool { return !g.OverLimit && !g.OverBudget }

// ReserveGuesses is called before a read that tests n typed values against protected
// fields. It counts all n as wrong until Settle says otherwise, so parallel calls cannot
// pass the limit together, and it charges the case n records. A refused call costs nothing.
func (o *Overseer) ReserveGuesses(ctx context.Context, call Call, n int) (*Guesses, error) {
	g := &Guesses{meter: o.meter, name: name{guesses, call.Principal}, at: o.meter.now()}
	if n <= 0 {
		return g, nil
	}
	c := claim{limit: int64(call.Limits.WrongGuesses()), need: int64(n), spend: int64(n), at: g.at}
	granted, err := o.meter.take(ctx, g.name, c)
	if err != nil {
		return nil, err
	}
	if !granted {
		g.OverLimit = true
		return g, nil
	}
	g.reserved = c.spend
	charged, err := o.charge(ctx, call, "guesses", n)
	if !charged {
		g.OverBudget = true
		g.Settle(ctx, 0)
	}
	return g, err
}

// Settle says how many of the guesses matched nothing, and gives back the others.
// Only its first call counts. If the broker cannot be told, all go on counting as wrong.
func (g *Guesses) Settle(ctx context.Context, wrong int) {
	right := g.reserved - int64(max(wrong, 0))
	g.reserved = 0
	if right > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
		_ = g.meter.refund(ctx, g.name, right, g.at) // failing errs on the safe side
	}
}
