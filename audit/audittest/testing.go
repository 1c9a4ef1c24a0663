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
	"scrim/test/testbed/must"
)

// Signer returns the signer whose Ed25519 seed is 32 times one byte.
func Signer(t testing.TB, seed byte) *tree.Signer {
	t.Helper()
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return must.Get(must.Get(tree.NewKeys(ed25519.PublicKey(key[ed25519.SeedSize:]))).Signer(key))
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
	must.OK(t, Fill(t.Context(), b, o))
	j := must.Get(journal.Open(t.Context(), b, journal.Options{}))
	t.Cleanup(func() { _ = j.Close() }) // a test may have damaged the log
	return Log{b, j, index.Open(b, j.Log)}
}

// Lines returns all the lines of a log.
func Lines(t testing.TB, log event.Log) (all []string) {
	t.Helper()
	for batch, err := range log.Batches(t.Context()) {
		must.OK(t, err)
		for _, line := range batch.Lines {
			all = append(all, string(line))
		}
	}
	return all
}
