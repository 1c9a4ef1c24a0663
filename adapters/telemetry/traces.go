package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"scrim/audit/event"
	"scrim/pipeline"
)

const (
	// maxQueued bounds the spans that wait for the collector. More are dropped, and no call waits.
	maxQueued    = 16384
	flushTimeout = 5 * time.Second
)

// A Tracer sends a span for each call, and under it one for each stage. It is a
// pipeline.Observer. The ids of the trace and of its root derive from the call's
// id, so processes agree on them, and on sampling, with nothing passed along.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// NewTracer starts sending to a collector, which need not be up. cfg must be valid.
func NewTracer(ctx context.Context, cfg Traces, version string, log zerolog.Logger) (*Tracer, error) {
	endpoint, err := url.JoinPath(strings.TrimSuffix(strings.TrimRight(cfg.URL, "/"), "/v1/traces"), "v1/traces")
	if err != nil {
		return nil, err
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint), otlptracehttp.WithHeaders(cfg.Headers))
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn().Err(err).Msg("some traces were not sent") }))
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(exporter, sdk.WithMaxQueueSize(maxQueued)),
		sdk.WithIDGenerator(ids{}),
		sdk.WithSampler(sdk.TraceIDRatioBased(1/float64(max(cfg.OneIn, 1)))),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "scrim"), attribute.String("service.version", version))),
	)
	return &Tracer{provider, provider.Tracer("scrim")}, nil
}

// Close sends the spans that are waiting.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// Observe implements pipeline.Observer.
func (t *Tracer) Observe(step pipeline.Step) {
	e := step.Event
	sum := sha256.Sum256([]byte(e.Call))
	root := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(sum[:16]), SpanID: trace.SpanID(sum[16:24])})
	ctx, name, kind := trace.ContextWithSpanContext(context.Background(), root), string(e.Stage), trace.SpanKindConsumer
	if e.Stage == event.Gateway {
		ctx, name, kind = context.WithValue(context.Background(), ids{}, root), strings.TrimSpace("call "+e.Tool), trace.SpanKindServer
	}
	_, span := t.tracer.Start(ctx, name, trace.WithTimestamp(step.Began), trace.WithSpanKind(kind))
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.String("scrim.call", e.Call), attribute.String("scrim.code", label(step.Code)))
	if e.Stage != event.Gateway {
		span.SetAttributes(attribute.Int("scrim.attempt", max(e.Attempt, 1)))
		span.AddEvent("decided", trace.WithTimestamp(step.Decided))
	}
	if e.Read != nil {
		for _, read := range e.Read.Sources {
			span.SetAttributes(attribute.String("scrim.source."+read.Source, string(read.Status)))
		}
	}
	if step.Code != "" {
		span.SetStatus(codes.Error, string(step.Code))
	}
	span.End(trace.WithTimestamp(step.Ended))
}

// ids gives a root span the ids that its context holds under this type.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	root, _ := ctx.Value(ids{}).(trace.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	rand.Read(id[:])
	return id
}
