package event_test

import (
	"math/rand/v2"
	"testing"

	"scrim/audit/audittest"
)

// BenchmarkEncode encodes the five events of one call.
func BenchmarkEncode(b *testing.B) {
	events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
	var line []byte
	b.ReportAllocs()
	for b.Loop() {
		for _, e := range events {
			e.Call = "K3FJ2M7QW4ZC6XR5TB2A"
			var err error
			if line, err = e.AppendBody(line[:0]); err != nil {
				b.Fatal(err)
			}
		}
	}
}
