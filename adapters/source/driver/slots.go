package driver

import "context"

// Slots counts the reads under way at one source, up to its capacity.
type Slots chan struct{}

// Take waits for a slot, and reports whether it got one before ctx ended.
func (s Slots) Take(ctx context.Context) bool {
	if s.TryTake() {
		return true
	}
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// TryTake takes a slot if one is free.
func (s Slots) TryTake() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Release gives a slot back.
func (s Slots) Release() { <-s }
