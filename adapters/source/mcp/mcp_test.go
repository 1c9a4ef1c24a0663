package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
)

// TestMain lets the test binary stand in for a server that is started as a command.
func TestMain(m *testing.M) {
	if os.Getenv("SERVE_CUSTOMERS") != "" {
		_ = customers().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	m.Run()
}

func customers() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "crm", Version: "1"}, nil)
	schema := jsontext.Value(`{"type":"object","properties":{"customer":{"type":"integer"}},"required":["customer"]}`)
	text := func(blocks ...string) (content []sdk.Content) {
		for _, block := range blocks {
			content = append(content, &sdk.TextContent{Text: block})
		}
		return content
	}
	server.AddTool(&sdk.Tool{Name: "get", InputSchema: schema}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		switch string(r.Params.Arguments) {
		case `{"customer":9007199254740993}`:
			return &sdk.CallToolResult{StructuredContent: jsontext.Value(`{"id":9007199254740993,"z":1.10,"a":"é"}`)}, nil
		case `{"customer":2}`:
			return &sdk.CallToolResult{Content: text(`{"id":2}`, `{"id":2,"n":1}`)}, nil
		case `{"customer":3}`:
			return &sdk.CallToolResult{StructuredContent: jsontext.Value(`{"id":3,"patrick":1,"patrick":2}`)}, nil
		case `{"customer":4}`:
			return &sdk.CallToolResult{IsError: true, Content: text("Customer Not Found")}, nil
		case `{"customer":5}`:
			return &sdk.CallToolResult{Content: text(fmt.Sprintf(`{"id":5,"secret":%q}`, os.Getenv("OTHER_SECRET")))}, nil
		case `{"customer":7}`:
			return &sdk.CallToolResult{Content: text(`{"id":7}`)}, nil
		case `{"customer":6}`:
			os.Exit(0)
		}
		return &sdk.CallToolResult{IsError: true, Content: text("about patrick")}, nil
	})
	return server
}

var get = source.Location{Tool: "get", Arguments: map[string]string{"customer": "{id}"}, NotFound: "not found"}

func checkTool(t *testing.T, c source.Config) {
	table := sourcetest.Table(t, c, get, sourcetest.Layout("id"))
	for id, want := range map[string]string{
		"9007199254740993": `[{"id":9007199254740993,"z":1.10,"a":"é"}]`, "2": `[{"id":2},{"id":2,"n":1}]`, "4": "[]", "abc": "[]",
	} {
		sourcetest.Finds(t, table, id, want)
	}
	if _, err := sourcetest.Lookup(t, table, "id", "3"); !errors.Is(err, record.ErrDuplicateKey) {
		t.Errorf("a repeated key: %v", err)
	}
	for want, at := range map[string]source.Location{
		"reported an error": get, `no tool "other"`: {Tool: "other"}, `needs the argument "customer"`: {Tool: "get"},
	} {
		_, err := sourcetest.Lookup(t, sourcetest.Table(t, c, at, sourcetest.Layout("id")), "id", "1")
		sourcetest.Fails(t, err, want)
	}
}

func TestADeclaredArgumentOfTheWrongTypeIsNotNoData(t *testing.T) {
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return customers() }, nil))
	t.Cleanup(server.Close)
	c := source.Config{Type: spec.MCP, URL: server.URL}
	for _, at := range []source.Location{
		{Tool: "get", Arguments: map[string]string{"id": "{id}", "customer": "all"}},
		{Search: &spec.Search{Tool: "get", Arguments: map[string]string{"customer": "all"}}},
	} {
		_, err := sourcetest.Lookup(t, sourcetest.Table(t, c, at, sourcetest.Layout("id")), "id", "2")
		sourcetest.Fails(t, err, `another type for the argument "customer"`)
	}
	byID := source.Location{Search: &spec.Search{Tool: "get", Parameters: map[string]string{"id": "customer"}}}
	listed := sourcetest.Table(t, c, byID, sourcetest.Layout("id"))
	sourcetest.Finds(t, listed, "abc", "[]")
	sourcetest.Finds(t, listed, "2", `[{"id":2},{"id":2,"n":1}]`)
	sourcetest.Finds(t, listed, "7", `[{"id":7}]`) // a list of one block
}

func TestOverHTTP(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		var handler atomic.Pointer[sdk.StreamableHTTPHandler]
		restart := func() {
			handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return customers() }, &sdk.StreamableHTTPOptions{Stateless: stateless}))
		}
		restart()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer t" {
				http.Error(w, "patrick", http.StatusUnauthorized)
				return
			}
			if r.Header.Get("Mcp-Session-Id") != "" && r.Method == http.MethodPost && r.Header.Get("Mcp-Protocol-Version") == "" {
				t.Error("a request in a session does not name its protocol")
			}
			handler.Load().ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		c := source.Config{Type: spec.MCP, URL: server.URL}
		sourcetest.Fails(t, sourcetest.Open(t, c).Ping(t.Context()), "HTTP 401")
		c.Headers = map[string]string{"Authorization": "Bearer t"}
		checkTool(t, c)

		table := sourcetest.Table(t, c, get, sourcetest.Layout("id"))
		sourcetest.Finds(t, table, "4", "[]")
		restart()
		sourcetest.Finds(t, table, "4", "[]")
	}
}

func TestALostSessionIsMadeAgainHoweverItIsRefused(t *testing.T) {
	const noSession = `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32000,"message":"No valid session ID provided"}}`
	for _, refusal := range []struct {
		status int
		body   string
	}{{400, noSession}, {400, "Bad Request"}, {404, noSession}} {
		var latest, lost atomic.Value
		handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return customers() }, nil)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			session := r.Header.Get("Mcp-Session-Id")
			if session == lost.Load() {
				w.WriteHeader(refusal.status)
				fmt.Fprint(w, refusal.body)
				return
			}
			latest.Store(session)
			handler.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		table := sourcetest.Table(t, source.Config{Type: spec.MCP, URL: server.URL}, get, sourcetest.Layout("id"))
		sourcetest.Finds(t, table, "7", `[{"id":7}]`)
		lost.Store(latest.Load())
		sourcetest.Finds(t, table, "7", `[{"id":7}]`)
		if latest.Load() == lost.Load() {
			t.Errorf("%v: no new session was made", refusal)
		}
	}
}

func TestAsACommand(t *testing.T) {
	t.Setenv("OTHER_SECRET", "patrick")
	c := source.Config{Type: spec.MCP, Command: os.Args[:1], Env: map[string]string{"SERVE_CUSTOMERS": "1", "GORACE": "atexit_sleep_ms=0"}}
	checkTool(t, c)
	table := sourcetest.Table(t, c, get, sourcetest.Layout("id"))
	_, err := sourcetest.Lookup(t, table, "id", "6")
	sourcetest.Fails(t, err, "closed the connection")
	sourcetest.Finds(t, table, "5", `[{"id":5,"secret":""}]`)
}
