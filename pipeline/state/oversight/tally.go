package oversight

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// grains is how many parts a window has. The time of a use is rounded up to one.
	grains = 240
	// leaseTerm is how long a process may draw on a lease.
	leaseTerm = 20 * time.Second
	// leaseGrace is how much longer it has to report, before all of it counts as used.
	leaseGrace = time.Minute
)

// uses counts by the Unix millisecond at which they stop counting; 0 is never.
type uses map[int64]int64

func (u uses) add(n int64, at time.Time, window time.Duration) {
	var until int64
	if window > 0 {
		grain := window / grains
		until = at.Add(window + grain).Truncate(grain).UnixMilli()
	}
	u[until] += n
}

func lapsed(until int64, now time.Time) bool { return until != 0 && until <= now.UnixMilli() }

func (u uses) sum(now time.Time) (total int64) {
	for until, n := range u {
		if !lapsed(until, now) {
			total += n
		}
	}
	return total
}

// A lease is a block of a limit that only one process may use.
type lease struct {
	Serial uint64    `json:"serial"`
	Size   int64     `json:"size"`
	Until  time.Time `json:"until"`
}

// A tally is the stored count for one limit. What it counts as used or leased is
// never less than what was really used.
type tally struct {
	Version int              `json:"v"`
	Used    uses             `json:"used"`
	Leases  map[string]lease `json:"leases"` // by process
	// Receipts are those of the latest payments that were not drawn on a lease.
	Receipts []receipt `json:"receipts,omitempty"`
}

func (t *tally) keep(r receipt) {
	if r.Paid > 0 {
		t.Receipts = append(t.Receipts[max(0, len(t.Receipts)+1-storedReceipts):], r)
	}
}

// decodeTally reads a tally, or starts one, and brings it up to now.
func decodeTally(value []byte, now time.Time, window time.Duration) (*tally, error) {
	t := &tally{Version: storedVersion, Used: uses{}, Leases: map[string]lease{}}
	if value != nil && (json.Unmarshal(value, t) != nil || t.Version != storedVersion) {
		return nil, errFormat
	}
	for holder, l := range t.Leases {
		if now.After(l.Until.Add(leaseGrace)) {
			t.Used.add(l.Size, l.Until, window)
			delete(t.Leases, holder)
		}
	}
	maps.DeleteFunc(t.Used, func(until, n int64) bool { return n <= 0 || lapsed(until, now) })
	return t, nil
}

// settle replaces a holder's lease by what was used of it, and reports whether there was one.
func (t *tally) settle(holder string, serial uint64, used uses) bool {
	l, held := t.Leases[holder]
	// Another serial is a lease whose grant was stored but never confirmed: that
	// write reported these uses, and nothing was drawn on it.
	if held && l.Serial == serial {
		for until, n := range used {
			t.Used[until] += n
		}
	}
	delete(t.Leases, holder)
	return held
}

// taken is all that is used or leased.
func (t *tally) taken(now time.Time) int64 {
	total := t.Used.sum(now)
	for _, l := range t.Leases {
		total += l.Size
	}
	return total
}

func (t *tally) holders() []string { return slices.Collect(maps.Keys(t.Leases)) }
