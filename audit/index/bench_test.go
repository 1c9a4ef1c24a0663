package index_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"scrim/audit/audittest"
	"scrim/audit/index"
	"scrim/test/testbed/must"
)

func BenchmarkRebuild(b *testing.B) {
	log := audittest.Open(b, audittest.Options{Events: 50_000, Span: time.Hour})
	var events int64
	for b.Loop() {
		must.OK(b, os.RemoveAll(filepath.Join(log.Broker.StateDir(), "index")))
		events += must.Get(index.Open(log.Broker, log.Journal.Log).Select(b.Context(), index.Filter{})).End
	}
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
}
