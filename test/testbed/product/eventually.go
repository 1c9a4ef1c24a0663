package product

import (
	"testing"
	"time"
)

// Eventually waits until check returns nil. Its limit only keeps a broken test from hanging.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	limit, poll := time.After(2*time.Minute), time.NewTicker(25*time.Millisecond)
	defer poll.Stop()
	for err := check(); err != nil; err = check() {
		select {
		case <-poll.C:
		case <-limit:
			t.Fatalf("gave up waiting: %v", err)
		}
	}
}
