// Package must ends a test when a step that it relies on fails.
package must

import (
	"errors"
	"testing"
	"time"
)

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get returns the result of a call, and panics on its error: must.Get(os.ReadFile(name)).
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Eventually repeats a check until it passes. Its limit only ends a test that would hang.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	limit := time.After(2 * time.Minute)
	for pause, err := time.Millisecond, check(); err != nil; pause, err = min(2*pause, 25*time.Millisecond), check() {
		select {
		case <-time.After(pause):
		case <-limit:
			t.Fatalf("gave up waiting: %v", err)
		}
	}
}

// Happen is Eventually for a condition, which what describes.
func Happen(t testing.TB, what string, done func() bool) {
	t.Helper()
	Eventually(t, func() error {
		if done() {
			return nil
		}
		return errors.New(what)
	})
}

// HaveTime skips a test under -short, because it needs something slow.
func HaveTime(t testing.TB, slow string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out what needs " + slow)
	}
}
