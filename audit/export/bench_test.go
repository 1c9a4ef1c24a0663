package export_test

import (
	"io"
	"testing"
	"time"

	"scrim/audit/audittest"
	"scrim/audit/export"
	"scrim/test/testbed/must"
)

func BenchmarkLines(b *testing.B) {
	log := audittest.Open(b, audittest.Options{Events: 50_000, Span: time.Hour})
	x := export.Exporter{Journal: log.Journal, Index: log.Index}
	for _, format := range []export.Format{export.JSONL, export.CSV, export.OCSF} {
		b.Run(string(format), func(b *testing.B) {
			var events int64
			for b.Loop() {
				events += must.Get(x.Write(b.Context(), io.Discard, export.Spec{Format: format})).Events
			}
			b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
