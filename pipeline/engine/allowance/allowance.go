// Package allowance bounds the memory that all calls of a process hold together.
//
// A call that keeps much in memory, such as a deep sort or a large total, says so through
// its Lease as it goes. When the allowance is used up the call waits, and its deadline may pass.
// Small calls never wait. While several principals hold memory, none gets more than an equal part.
// One waiting call at a time may go beyond the allowance, so some call always finishes, and
// the principals take turns at that.
package allowance

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// The sizes, in bytes.
const (
	// Shared is what all calls may hold together, besides the one whose turn it is.
	Shared = 48 << 20
	// PerCall is the most that one call may hold.
	PerCall = 256 << 20
	// PerRun takes the place of PerCall for a call that works on a whole entity at once.
	PerRun = 768 << 20
	// step is what a call holds without asking, and how much it asks for at a time.
	step = 1 << 20
)

// ErrTooLarge reports a call that would hold more than it may.
var ErrTooLarge = errors.New("the call needs too much memory")

// An Allowance is the memory of one process. Its zero value is ready.
type Allowance struct {
	mu      sync.Mutex
	held    map[string]int // by principal; has every principal with a lease that holds or waits
	leases  []*Lease       // those that hold or wait, the next in turn first
	total   int            // of all leases but turn
	turn    *Lease
	changed chan struct{} // closed when a lease ends
}

// A Lease is one call's part. It is not safe for concurrent use.
type Lease struct {
	allowance  *Allowance
	principal  string
	used, held int
	most       int
	listed     bool
}

// Lease begins a call's use of the allowance, which End must end.
func (a *Allowance) Lease(principal string) Lease {
	return Lease{allowance: a, principal: principal, most: PerCall}
}

// AllowRun lets the call hold up to PerRun. It still takes its turn with the others.
func (l *Lease) AllowRun() { l.most = PerRun }

// Add counts bytes that the call now keeps, or with a negative number has let go, and waits until there is room.
func (l *Lease) Add(ctx context.Context, bytes int) error {
	l.used += bytes
	if l.used <= l.held+step {
		return nil
	}
	if l.used > l.most {
		return ErrTooLarge
	}
	for {
		changed := l.allowance.grant(l)
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// grant raises what a lease holds to what it uses, or returns what to wait for.
func (a *Allowance) grant(l *Lease) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held == nil {
		a.held, a.changed = map[string]int{}, make(chan struct{})
	}
	if !l.listed {
		a.leases, l.listed = append(a.leases, l), true
		a.held[l.principal] += 0
	}
	more := l.used - l.held
	switch {
	case a.turn == l:
	case a.total+more <= Shared && a.held[l.principal]+more <= Shared/len(a.held):
		a.count(l, more)
	case a.turn == nil && a.leases[0] == l:
		a.count(l, -l.held)
		a.turn = l
		a.wake()
	default:
		return a.changed
	}
	l.held = l.used
	return nil
}

func (a *Allowance) count(l *Lease, bytes int) {
	a.total += bytes
	a.held[l.principal] += bytes
}

func (a *Allowance) wake() {
	close(a.changed)
	a.changed = make(chan struct{})
}

// End gives back all that the call held.
func (l *Lease) End() {
	if !l.listed {
		return
	}
	a := l.allowance
	a.mu.Lock()
	defer a.mu.Unlock()
	var others, own []*Lease
	for _, other := range a.leases {
		if other.principal != l.principal {
			others = append(others, other)
		} else if other != l {
			own = append(own, other)
		}
	}
	a.leases, l.listed = slices.Concat(others, own), false
	if a.turn == l {
		a.turn = nil
	} else {
		a.count(l, -l.held)
	}
	if own == nil {
		delete(a.held, l.principal)
	}
	a.wake()
}
