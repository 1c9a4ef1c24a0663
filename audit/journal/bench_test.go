package journal_test

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"scrim/audit/audittest"
	"scrim/audit/journal"
	"scrim/audit/verify"
	"scrim/broker/brokertest"
	"scrim/test/testbed/must"
)

// BenchmarkVerify reads and checks a live log of 100,000 events.
func BenchmarkVerify(b *testing.B) {
	const events = 100_000
	log := audittest.Open(b, audittest.Options{Events: events})
	for b.Loop() {
		if r := must.Get(log.Journal.Verify(b.Context(), verify.Options{})); !r.OK {
			b.Fatal(r.Problem)
		}
	}
	b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
}

// BenchmarkAppend stores the five events of a call, from 64 callers, with the follower at work.
func BenchmarkAppend(b *testing.B) {
	j := open(b, brokertest.Open(b), journal.Options{})
	var left atomic.Int64
	left.Store(int64(b.N))
	var all errgroup.Group
	b.ReportAllocs()
	b.ResetTimer()
	for range 64 {
		events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
		all.Go(func() (err error) {
			for err == nil && left.Add(-1) >= 0 {
				err = audittest.Append(b.Context(), j, events)
			}
			return err
		})
	}
	check(b, errors.Join(all.Wait(), j.Close()))
}
