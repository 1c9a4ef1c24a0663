package audittest

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/broker"
	"scrim/broker/brokertest"
)

// Signer returns the signer whose Ed25519 seed is 32 times one byte.
func Signer(t testing.TB, seed byte) *tree.Signer {
	t.Helper()
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return Must(Must(tree.NewKeys(ed25519.PublicKey(key[ed25519.SeedSize:])))(t).Signer(key))(t)
}

// A Log is a journal and its index, on a broker of their own.
type Log struct {
	Broker  *broker.Broker
	Journal *journal.Journal
	Index   *index.Index
}

// Open returns a filled log, which is closed when the test ends.
func Open(t testing.TB, o Options) Log {
	t.Helper()
	b := brokertest.Open(t)
	Check(t, Fill(t.Context(), b, o))
	j := Must(journal.Open(t.Context(), b, journal.Options{}))(t)
	t.Cleanup(func() { _ = j.Close() }) // a test may have damaged the log
	return Log{b, j, index.Open(b, j.Log)}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must is Check for a call with a result: Must(f())(t).
func Must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return v
	}
}

// Lines returns all the lines of a log.
func Lines(t testing.TB, log event.Log) (all []string) {
	t.Helper()
	for batch, err := range log.Batches(t.Context()) {
		Check(t, err)
		for _, line := range batch.Lines {
			all = append(all, string(line))
		}
	}
	return all
}
