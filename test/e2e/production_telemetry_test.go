package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"scrim/test/testbed/product"
)

func TestMetricsAndTracesFollowACallAndHoldNoValue(t *testing.T) {
	t.Parallel()
	var exported product.Buffer
	collector := newAPI(t)
	collector.handle("/v1/traces", func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Authorization") == "Bearer collector-secret" {
			_, _ = exported.Write(body) // joined messages decode as one
		}
	})
	h := overseenWith(t, fmt.Sprintf("telemetry: {traces: {url: %q, headers: {Authorization: Bearer collector-secret}}}\n", collector.URL))
	back := h.Serve("--stages", "correlate,scrub,validate")
	front := h.Serve("--stages", "gateway,authorize,fetch", "--metrics", "127.0.0.1:0")
	const typed = "typed@by.example"
	agent := front.Client(h.Token("alice", "agent", "support", "CASE-7"),
		"traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "baggage", "who="+typed)
	served := agent.Must("getRecord", overseenRecord)
	agent.Call("getRecord", byID, "CUSTOMER", typed)
	agent.Call("getRecord", byID, typed, typed)
	agent.Call(typed, `{%q: 1}`, typed)
	if front.Status("/mcp") != http.StatusUnauthorized || front.Status("/metrics") != http.StatusNotFound {
		t.Error("a stranger reaches /mcp, or metrics are served beside it")
	}

	metrics := front.Metrics()
	for series, want := range map[string]float64{
		`scrim_calls_total{code="OK",tool="getRecord"}`:               1,
		`scrim_calls_total{code="NOT_FOUND",tool="getRecord"}`:        1,
		`scrim_calls_total{code="TOOL_NOT_PERMITTED",tool=""}`:        1,
		`scrim_call_seconds_count{tool="getRecord"}`:                  3,
		`scrim_stage_runs_total{code="OK",stage="authorize"}`:         2,
		`scrim_audit_append_seconds_count{stage="fetch"}`:             2,
		`scrim_source_reads_total{source="crm",status="ANSWERED"}`:    1,
		`scrim_requests_refused_total{code="UNAUTHENTICATED"}`:        1,
		`scrim_source_reads_total{source="billing",status="NO_DATA"}`: 1,
		"scrim_ready": 1, "scrim_audit_writable": 1, "scrim_broker_connected": 1,
	} {
		if metrics[series] != want {
			t.Errorf("%s is %v, want %v", series, metrics[series], want)
		}
	}
	for series := range metrics {
		name, _, _ := strings.Cut(series, "{")
		name = strings.NewReplacer("_bucket", "", "_sum", "", "_count", "").Replace(name)
		if strings.HasPrefix(name, "scrim_") && !strings.Contains(manual(t, "docs/operations.md"), "`"+name+"`") {
			t.Fatalf("the manual does not list %s", name)
		}
	}
	front.Stop()
	back.Stop()

	var data traces.TracesData
	if err := proto.Unmarshal([]byte(exported.String()), &data); err != nil {
		t.Fatal(err)
	}
	sum := sha256.Sum256([]byte(served.Call))
	var root *traces.Span
	var children []*traces.Span
	for _, resource := range data.ResourceSpans {
		for _, span := range resource.ScopeSpans[0].Spans {
			if ours := bytes.Equal(span.TraceId, sum[:16]); ours && len(span.ParentSpanId) == 0 {
				root = span
			} else if ours {
				children = append(children, span)
			}
		}
	}
	slices.SortFunc(children, func(a, b *traces.Span) int { return int(a.StartTimeUnixNano - b.StartTimeUnixNano) })
	names := root.GetName()
	for _, span := range children {
		if bytes.Equal(span.ParentSpanId, root.GetSpanId()) {
			names += ", " + span.Name
		}
	}
	if names != "call getRecord, authorize, fetch, correlate, scrub, validate" {
		t.Errorf("the call's trace is %q", names)
	}

	planted := append([]string{typed, "collector-secret"}, overseenValues...)
	everything := fmt.Sprint(metrics) + exported.String()
	if !strings.Contains(everything, served.Call) || strings.Count(h.Log(), served.Call) < 5 {
		t.Error("the traces or the log lack the call's id")
	}
	product.Absent(t, "the metrics and traces", everything, append(planted, "alice", "CASE-7", served.Get("id"))...)
	h.NoLeaks(planted...)
}
