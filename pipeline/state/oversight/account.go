package oversight

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// leaseShare is the part of what is free that one lease may take, so blocks
// shrink as a limit nears and a crash loses little.
const leaseShare = 8

// A claim asks whether need is left under limit, and if so uses spend of it.
// A negative spend, with no need, gives back what an earlier claim with the same time used.
type claim struct {
	limit, need, spend int64
	at                 time.Time // from which the use counts
	receipt            receipt
}

// An account is this process's share of one limit.
type account struct {
	name name
	key  string

	mu      sync.Mutex
	retired bool  // taken out of the meter; ask it for a new one
	lease   lease // zero when nothing is to be reported
	limit   int64 // under which the lease was granted
	left    int64
	used    uses // of the lease
	// demand is what has been asked for lately. Leases grow with it, and a process
	// that makes one call, which checks its budget and then charges it, takes none.
	demand int64
	known  uses      // the tally's uses when last seen, which only time and refunds take away
	seen   time.Time // when that was
}

// draw answers a claim without the broker, if it can.
func (a *account) draw(c claim, now time.Time) (granted, sure bool) {
	if a.limit == c.limit && a.left >= c.need && now.Before(a.lease.Until) {
		a.left -= c.spend
		a.used.add(c.spend, c.at, a.name.kind.window())
		return true, true
	}
	return false, !a.name.kind.refundable() && a.known.sum(now)+c.need > c.limit
}

// renew reports the account's lease and puts a claim to the tally, in one write.
// The zero claim only reports. If the claim is refused, rivals hold leases that may be in its way.
func (m *meter) renew(ctx context.Context, a *account, c claim) (granted bool, rivals []string, err error) {
	a.left, a.lease.Until = 0, time.Time{} // whatever becomes of the write
	var t *tally
	var next lease
	window := a.name.kind.window()
	_, err = m.bucket.Change(ctx, a.key, func(value []byte) (_ []byte, err error) {
		now := m.now()
		if t, err = decodeTally(value, now, window); err != nil {
			return nil, err
		}
		changed := t.settle(m.holder, a.lease.Serial, a.used)
		if c.spend < 0 {
			t.Used.add(c.spend, c.at, window)
			changed = true
		}
		free := c.limit - t.taken(now)
		if next, granted = (lease{}), c.need > 0 && free >= c.need; granted {
			t.Used.add(c.spend, c.at, window)
			t.keep(c.receipt)
			if size := min(2*(a.demand-1), (free-c.spend)/leaseShare); size > 0 {
				next = lease{Serial: m.serial.Add(1), Size: size, Until: now.Add(leaseTerm)}
				t.Leases[m.holder] = next
			}
			changed = changed || c.spend > 0 || next.Size > 0
		}
		if !changed {
			return nil, nil
		}
		return json.Marshal(t)
	})
	if err != nil {
		return false, nil, err
	}
	a.lease, a.limit, a.left, a.known, a.seen = next, c.limit, next.Size, t.Used, m.now()
	clear(a.used)
	if granted || t.Used.sum(a.seen)+c.need > c.limit {
		return granted, nil, nil
	}
	return false, t.holders(), nil
}

// refund gives back some of what was used at a time: to the account's lease if it has one, which needs no write.
func (m *meter) refund(ctx context.Context, n name, amount int64, at time.Time) error {
	a, err := m.lock(ctx, n)
	if err != nil {
		return err
	}
	defer a.mu.Unlock()
	c := claim{limit: a.limit, spend: -amount, at: at}
	if granted, _ := a.draw(c, m.now()); !granted {
		_, _, err = m.renew(ctx, a, c)
	}
	return err
}

// release gives back the account's lease.
func (m *meter) release(ctx context.Context, a *account) (err error) {
	if a.demand = 0; a.lease.Size > 0 {
		_, _, err = m.renew(ctx, a, claim{})
	}
	return err
}
