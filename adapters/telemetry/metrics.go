package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline"
)

// scrapeTimeout keeps a scrape prompt while the broker is away.
const scrapeTimeout = 2 * time.Second

// Metrics counts what one process does. It is a pipeline.Observer.
type Metrics struct {
	registry *prometheus.Registry

	calls, stages, sources, refused     *prometheus.CounterVec
	callTimes, stageTimes, storingTimes *prometheus.HistogramVec
}

// NewMetrics returns counters at zero, and gauges that read the broker and the log at each scrape.
func NewMetrics(version string, b *broker.Broker, j *journal.Journal) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := []float64{.00025, .001, .0025, .01, .025, .1, .25, 1, 2.5, 10, 30}
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	m.calls = counter("scrim_calls_total", "Calls that this gateway answered.", "tool", "code")
	m.stages = counter("scrim_stage_runs_total", "Runs of a stage in this process.", "stage", "code")
	m.sources = counter("scrim_source_reads_total", "Calls that read a source, by how it answered.", "source", "status")
	m.refused = counter("scrim_requests_refused_total", "Requests that never became a call.", "code")
	m.callTimes = histogram("scrim_call_seconds", "From a call's arrival to its answer.", "tool")
	m.stageTimes = histogram("scrim_stage_seconds", "A stage's work, without storing its event.", "stage")
	m.storingTimes = histogram("scrim_audit_append_seconds", "The wait for a stage's event to be on disk.", "stage")

	with.NewGauge(prometheus.GaugeOpts{Name: "scrim_build_info", Help: "The running version.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	with.NewCounterFunc(prometheus.CounterOpts{Name: "scrim_messages_dropped_total", Help: "Messages and stored values that did not open with the keyring."},
		func() float64 { return float64(b.Dropped()) })
	m.gauge("scrim_calls_in_flight", "Calls that this gateway has let in and not yet answered.", func() float64 { return float64(b.InFlight()) })
	m.gauge("scrim_checkpoint_timestamp_seconds", "When the log's latest checkpoint was signed; 0 if that cannot be read.", func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		_, signed, _ := j.LastCheckpoint(ctx)
		return float64(max(signed.Unix(), 0))
	})
	m.Flag("scrim_broker_connected", "Whether the broker is connected.", b.Conn().IsConnected)
	m.Flag("scrim_audit_writable", "Whether the audit log can be written.", func() bool { return j.Healthy() == nil })
	m.registry.MustRegister(witnesses{j})
	return m
}

func (m *Metrics) gauge(name, help string, read func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
}

// Flag adds a gauge that is 1 or 0.
func (m *Metrics) Flag(name, help string, read func() bool) {
	m.gauge(name, help, func() float64 { return oneIf(read()) })
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

func label(code event.Code) string { return cmp.Or(string(code), "OK") }

// Observe implements pipeline.Observer.
func (m *Metrics) Observe(step pipeline.Step) {
	e := step.Event
	if e.Stage == event.Gateway {
		m.calls.WithLabelValues(e.Tool, label(step.Code)).Inc()
		m.callTimes.WithLabelValues(e.Tool).Observe(step.Ended.Sub(step.Began).Seconds())
		return
	}
	m.stages.WithLabelValues(string(e.Stage), label(step.Code)).Inc()
	m.stageTimes.WithLabelValues(string(e.Stage)).Observe(step.Decided.Sub(step.Began).Seconds())
	m.storingTimes.WithLabelValues(string(e.Stage)).Observe(step.Ended.Sub(step.Decided).Seconds())
	if e.Read != nil {
		for _, read := range e.Read.Sources {
			m.sources.WithLabelValues(read.Source, string(read.Status)).Inc()
		}
	}
}

// Refusals returns the journal for a gateway, which counts the refusals that it stores.
func (m *Metrics) Refusals(j pipeline.Journal) pipeline.Journal { return refusals{j, m.refused} }

type refusals struct {
	pipeline.Journal
	total *prometheus.CounterVec
}

func (r refusals) Append(ctx context.Context, e *event.Event) error {
	err := r.Journal.Append(ctx, e)
	if err == nil { // or the gateway brings them again
		r.total.WithLabelValues(string(e.Code)).Add(float64(max(e.Count, 1)))
	}
	return err
}
