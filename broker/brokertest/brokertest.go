// Package brokertest opens real brokers for tests.
package brokertest

import (
	"testing"

	"github.com/rs/zerolog"

	"scrim/broker"
)

// Open returns an embedded broker on a new state folder. It is closed when the
// test ends.
func Open(t testing.TB) *broker.Broker {
	t.Helper()
	return Join(t, t.TempDir())
}

// Join opens a state folder as another process would: as a guest while an
// earlier broker is open on it, and as a restart otherwise.
func Join(t testing.TB, state string) *broker.Broker {
	t.Helper()
	return With(t, broker.Options{State: state, Log: zerolog.Nop()})
}

// With is Open with the given options.
func With(t testing.TB, options broker.Options) *broker.Broker {
	t.Helper()
	b, err := broker.Open(t.Context(), options)
	if err != nil {
		t.Fatalf("open the broker: %v", err)
	}
	t.Cleanup(b.Close)
	return b
}
