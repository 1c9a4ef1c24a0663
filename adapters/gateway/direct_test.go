package gateway

import (
	"context"
	stdjson "encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/test/testbed/must"
)

// plainSDK is the reference: the SDK's own handler, with getRecord as an ordinary tool.
func plainSDK(called func(arguments []byte) pipeline.Reply) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "scrim", Title: "Scrim", Version: "1.2.3"}, nil)
	server.AddTool(listed(testTools[0]), func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		reply := called(r.Params.Arguments)
		return &mcp.CallToolResult{
			Meta:              mcp.Meta{event.ReceiptKey: reply.Receipt},
			Content:           []mcp.Content{&mcp.TextContent{Text: string(reply.Body)}},
			StructuredContent: stdjson.RawMessage(reply.Body),
		}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

func exactReply([]byte) pipeline.Reply { return cannedReply(pipeline.ClientCall{Name: "getRecord"}) }

func TestTheSDKsClientIsServedDirectlyAndSeesNoDifference(t *testing.T) {
	for _, version := range allVersions {
		t.Run(version, func(t *testing.T) {
			direct := make(chan bool, 1)
			sdk := plainSDK(exactReply)
			reference := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body := must.Get(io.ReadAll(r.Body))
				if call, ok := readDirect(r.Header, body); call.Method == "tools/call" {
					direct <- ok
				}
				r.Body = io.NopCloser(strings.NewReader(string(body)))
				sdk.ServeHTTP(w, r)
			}))
			t.Cleanup(reference.Close)

			result := func(transport mcp.Transport) any {
				call := &mcp.CallToolParams{Name: "getRecord", Arguments: map[string]any{"a": 1}, Meta: mcp.Meta{"progressToken": 7}}
				return decode[any](t, string(must.Get(json.Marshal(must.Get(connect(t, transport, version).CallTool(t.Context(), call))))))
			}
			equal(t, "result", result(start(t).transport()), result(&mcp.StreamableClientTransport{Endpoint: reference.URL}))
			equal(t, "served directly", <-direct, true)
		})
	}
}

// drawCall draws a call of getRecord that is ordinary but for a few of its parts.
func drawCall(t *rapid.T) (body string, with headers) {
	part := func(name, usual string, odd ...string) string {
		if rapid.IntRange(0, 99).Draw(t, name+" roll")%12 != 5 {
			return usual
		}
		return rapid.SampledFrom(odd).Draw(t, name)
	}
	member := func(name, usual string, odd ...string) string {
		if value := part(name, usual, odd...); value != "" {
			return `,"` + name + `":` + value
		}
		return ""
	}
	object := func(members ...string) string { return "{" + strings.TrimPrefix(strings.Join(members, ""), ",") + "}" }

	version := rapid.SampledFrom(append([]string{"", sessionlessVersion, sessionlessVersion}, allVersions...)).Draw(t, "version")
	var stated string
	if version == sessionlessVersion {
		stated = `"` + version + `"`
	}
	meta := object(
		member(mcp.MetaKeyProtocolVersion, stated, "", `"2026-07-28"`, `"2025-11-25"`, `"2099-01-01"`, `""`, `7`, `null`),
		member(mcp.MetaKeyClientInfo, `{"name":"test","version":"1"}`, "", `null`, `"x"`, `{"name":7}`, `{}`),
		member(mcp.MetaKeyClientCapabilities, `{"roots":{"listChanged":true}}`, "", `null`, `[]`, `{"roots":7}`, `{"sampling":"x"}`),
		member("io.modelcontextprotocol/logLevel", "", `"debug"`, `7`),
	)
	params := object(
		member("name", `"getRecord"`, `"get\u0052ecord"`, `7`, `["getRecord"]`),
		member("arguments", `{"a":1}`, "", `null`, `[]`, `{ "a" : 1.50 }`, `{"a":1,"a":2}`),
		member("_meta", meta, "", `null`, `[]`, `"x"`),
		member("Name", "", `"other"`),
		member("inputResponses", "", `7`, `{}`),
		member("requestState", "", `7`, `"x"`),
	)
	body = object(
		member("jsonrpc", `"2.0"`, "", `"1.0"`, `2`),
		member("id", `1`, "", `"a\"b"`, `""`, `0`, `-1`, `1.5`, `1e2`, `9007199254740993`, `null`, `true`),
		member("method", `"tools/call"`, `"Tools/Call"`, `"tools\/call"`),
		member("params", params, "", `null`, `[]`),
	)
	return body, headers{
		versionHeader:   part("version header", version, "", sessionlessVersion, "2025-06-18", "2020-01-01", "2099-01-01"),
		"Mcp-Method":    part("method header", "tools/call", "", "tools/list", "Tools/Call"),
		"Mcp-Name":      part("name header", "getRecord", "", "other", "=?base64?Z2V0UmVjb3Jk?=", "=?base64?!?="),
		"Content-Type":  part("content type", "application/json", "", "text/plain", "application/json; charset=utf-8", "Application/JSON"),
		"Last-Event-ID": part("last event", "", "1"),
	}
}

func TestAnyCallFaresAsWithThePlainSDK(t *testing.T) {
	r := start(t)
	var arguments []string
	reference := plainSDK(func(raw []byte) pipeline.Reply {
		arguments = append(arguments, string(raw))
		return exactReply(nil)
	})
	// outcome is all of an answer but the wording of an error.
	outcome := func(handler http.Handler, request *http.Request) []any {
		request.Host = "localhost"
		if handler == reference && request.Header.Get(versionHeader) == sessionlessVersion {
			request.Header.Del("Last-Event-ID") // which the SDK refuses, and the protocol says to ignore
		}
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, request)
		var got response
		if json.Unmarshal(w.Body.Bytes(), &got) != nil || got.Error.Code == -32600 && w.Code != http.StatusOK {
			return []any{w.Code} // the SDK's plain text has become a JSON-RPC error
		}
		if got.Error.Code == -32601 && w.Code == http.StatusOK {
			return []any{http.StatusBadRequest} // as has its plain text for an unknown method
		}
		var result any
		_ = json.Unmarshal(got.Result, &result) // an error has none
		return []any{w.Code, string(got.ID), got.Error.Code, result}
	}

	served := map[bool]int{}
	for seed := range 1500 {
		var body string
		var with headers
		rapid.Custom(func(t *rapid.T) bool { body, with = drawCall(t); return true }).Example(seed)
		request := func() *http.Request { return r.request(http.MethodPost, "/mcp", body, with) }
		_, direct := readDirect(request().Header, []byte(body))
		served[direct]++

		arguments = nil
		want, got := outcome(reference, request()), outcome(r.handler, request())
		var passed []string
		for _, call := range r.calls() {
			passed = append(passed, string(call.Arguments))
		}
		equal(t, "outcome", got, want)
		equal(t, "arguments", passed, arguments)
		if t.Failed() {
			t.Fatalf("direct: %v, headers: %v, body: %s", direct, with, body)
		}
	}
	if served[true] < 200 || served[false] < 200 {
		t.Errorf("too few calls went one of the two ways: %v", served)
	}
}

func FuzzAnyBodyIsAnsweredInJSON(f *testing.F) {
	for _, seed := range []string{initialize, callOf(1, "getRecord"), batchOf(2), nested(70), `{"jsonrpc":"2.0","id":1,"result":{}}`} {
		f.Add(seed)
	}
	r := start(f)
	close(r.release)
	f.Fuzz(func(t *testing.T, body string) {
		answers := converse(t, r.gateway, initialize, body)
		if got := r.post(body, nil); got.status != http.StatusAccepted && got.header.Get("Content-Type") != "text/event-stream" {
			answers = append(answers, got.body)
		}
		for _, answer := range answers {
			if !stdjson.Valid([]byte(answer)) {
				t.Errorf("not JSON: %q", answer)
			}
		}
		r.calls()
	})
}
