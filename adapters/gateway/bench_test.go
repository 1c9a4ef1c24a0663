package gateway

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"scrim/adapters/identity"
	"scrim/pipeline"
	"scrim/test/testbed/must"
)

type replier pipeline.Reply

func (r replier) Call(context.Context, pipeline.ClientCall) pipeline.Reply { return pipeline.Reply(r) }

// discard is a response that costs nothing.
type discard http.Header

func (d discard) Header() http.Header       { return http.Header(d) }
func (discard) WriteHeader(int)             {}
func (discard) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkCall times the handler alone, with a token and a session, around a pipeline that costs nothing.
func BenchmarkCall(b *testing.B) {
	row := `{"id":"SUBJ-0VYFHPY9","fields":{"name":"Rory Vance (10JXN8GH)","email":"[REDACTED]","status":"ACTIVE","total":12.50}}`
	for _, size := range []struct {
		name string
		rows int
	}{{"1KB", 8}, {"page", 1000}} {
		reply := pipeline.Reply{Receipt: testReceipt, Body: []byte(`{"records":[` + strings.Repeat(row+",", size.rows-1) + row + `]}`)}
		r := start(b)
		r.gateway.pipeline = replier(reply)
		session := headers{versionHeader: "2025-11-25", "Mcp-Session-Id": must.Get(identity.NewVerifier(identity.Config{}, r.keys, nil)).NewSession("alice")}
		const params = `"name":"getRecord","arguments":{"entity":{"name":"CUSTOMER"},"id":"123"}`
		for _, way := range []struct {
			name    string
			handler http.Handler
			body    string
			with    headers
		}{
			{"direct", r.handler, rpc(1, "tools/call", "{"+params+"}"), session},
			{"direct-sessionless", r.handler, rpc(1, "tools/call", "{"+params+","+sessionlessMeta+"}"), sessionlessHeaders},
			{"plain-sdk", plainSDK(func([]byte) pipeline.Reply { return reply }), rpc(1, "tools/call", "{"+params+"}"), session},
		} {
			b.Run(size.name+"/"+way.name, func(b *testing.B) {
				request, w := r.request(http.MethodPost, "/mcp", way.body, way.with), discard{}
				request.Host = "127.0.0.1:8080"
				b.ReportAllocs()
				for b.Loop() {
					request.Body = io.NopCloser(strings.NewReader(way.body))
					way.handler.ServeHTTP(w, request)
				}
			})
		}
		b.Run(size.name+"/stdio", func(b *testing.B) {
			in, client := io.Pipe()
			answers, out := io.Pipe()
			defer client.Close()
			go func() { out.CloseWithError(r.gateway.ServeStdio(b.Context(), alice, in, out)) }()
			lines := bufio.NewReaderSize(answers, MaxRequest)
			exchange := func(line string) {
				must.Get(io.WriteString(client, line))
				must.Get(lines.ReadSlice('\n'))
			}
			exchange(initialize + "\n")
			call := rpc(1, "tools/call", "{"+params+"}") + "\n"
			for b.Loop() {
				exchange(call)
			}
		})
	}
}
