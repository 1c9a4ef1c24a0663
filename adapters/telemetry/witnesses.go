package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"scrim/audit/journal"
)

var (
	cosignedAt = prometheus.NewDesc("scrim_witness_timestamp_seconds", "When the witness last cosigned the log; 0 if never.", []string{"witness"}, nil)
	refuses    = prometheus.NewDesc("scrim_witness_refuses", "Whether the witness refuses the log.", []string{"witness"}, nil)
)

// witnesses reads the standing of each witness at each scrape.
type witnesses struct{ journal *journal.Journal }

func (witnesses) Describe(to chan<- *prometheus.Desc) {
	to <- cosignedAt
	to <- refuses
}

func (c witnesses) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	standings, _ := c.journal.Witnesses(ctx) // other metrics show a broker that is away
	for _, w := range standings {
		to <- prometheus.MustNewConstMetric(cosignedAt, prometheus.GaugeValue, float64(max(w.Time.Unix(), 0)), w.Key)
		to <- prometheus.MustNewConstMetric(refuses, prometheus.GaugeValue, oneIf(w.Refuses()), w.Key)
	}
}
