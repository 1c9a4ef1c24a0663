package sourcetest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"scrim/adapters/source"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/test/testbed/must"
)

// pageSize is small, so that a search of a service takes several pages.
const pageSize = 25

// matching returns the rows that have the given value in each of fields for which one is given.
func (d Data) matching(fields []string, argument func(name string) record.Value) (rows []record.Value) {
rows:
	for _, row := range d.Rows {
		for _, field := range fields {
			want, test := argument(field), query.Filter{Operator: query.Eq, Value: argument(field)}
			got := row.At(field)
			if want.Held() && (got.Kind() == record.String && got.Reveal() != want.Reveal() || !test.Holds(got)) {
				continue rows
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// get answers a request for one key, and is nil when there is no such row.
func (d Data) get(argument func(string) record.Value) []byte {
	switch rows := d.matching(d.Layout.Key, argument); len(rows) {
	case 0:
		return nil
	case 1:
		return record.AppendJSON(nil, rows[0])
	default:
		return []byte(JSON(rows))
	}
}

func (d Data) list(argument func(string) record.Value) []byte {
	rows := d.matching(d.Layout.Lookups, argument)
	from, _ := strconv.Atoi(argument("cursor").Reveal())
	to, next := min(from+pageSize, len(rows)), "null"
	if to < len(rows) {
		next = strconv.Itoa(to)
	}
	return []byte(`{"items":` + JSON(rows[from:to]) + `,"next":` + next + `}`)
}

func (d Data) search() *spec.Search {
	s := &spec.Search{Envelope: "items", Paging: spec.PagingCursor, Next: "next", Parameters: map[string]string{}}
	for _, field := range d.Layout.Lookups {
		s.Parameters[field] = field
	}
	return s
}

func serveREST(t testing.TB, data Data) (source.Config, source.Location) {
	at := source.Location{Path: "/records", Search: data.search()}
	at.Search.Path = "/records"
	for _, field := range data.Layout.Key {
		at.Path += "/{" + field + "}"
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+at.Path, func(w http.ResponseWriter, r *http.Request) {
		reply := data.get(func(name string) record.Value { return record.StringValue(r.PathValue(name)) })
		if reply == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(reply)
	})
	mux.HandleFunc("GET /records", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(data.list(func(name string) (v record.Value) {
			if r.URL.Query().Has(name) {
				v = record.StringValue(r.URL.Query().Get(name))
			}
			return v
		}))
	})
	listener := httptest.NewServer(mux)
	t.Cleanup(listener.Close)
	return source.Config{Type: spec.REST, URL: listener.URL}, at
}

// answer applies get or list to arguments that came as a JSON object.
func answer(handle func(func(string) record.Value) []byte, request []byte) []byte {
	arguments, _ := record.Parse(request)
	if reply := handle(func(name string) record.Value { return arguments.At(name) }); reply != nil {
		return reply
	}
	return []byte("null")
}

// Broker starts a NATS server on loopback, and connects to it.
func Broker(t testing.TB) (source.Config, *nats.Conn) {
	t.Helper()
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	must.OK(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the NATS server did not start")
	}
	conn, err := nats.Connect(broker.ClientURL(), nats.Timeout(time.Minute))
	must.OK(t, err)
	t.Cleanup(conn.Close)
	return source.Config{Type: spec.NATS, URL: broker.ClientURL()}, conn
}

func serveNATS(t testing.TB, data Data) (source.Config, source.Location) {
	c, conn := Broker(t)
	_, err := conn.Subscribe("records.get", func(m *nats.Msg) { _ = m.Respond(answer(data.get, m.Data)) })
	must.OK(t, err)
	_, err = conn.Subscribe("records.list", func(m *nats.Msg) { _ = m.Respond(answer(data.list, m.Data)) })
	must.OK(t, errors.Join(err, conn.Flush()))
	at := source.Location{Subject: "records.get", Search: data.search()}
	at.Search.Subject = "records.list"
	return c, at
}

func serveMCP(t testing.TB, data Data) (source.Config, source.Location) {
	tools := mcp.NewServer(&mcp.Implementation{Name: "records", Version: "1"}, nil)
	anything := jsontext.Value(`{"type":"object"}`)
	tools.AddTool(&mcp.Tool{Name: "get", InputSchema: anything}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(answer(data.get, r.Params.Arguments))}}}, nil
	})
	tools.AddTool(&mcp.Tool{Name: "list", InputSchema: anything}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: jsontext.Value(answer(data.list, r.Params.Arguments))}, nil
	})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	t.Cleanup(listener.Close)
	at := source.Location{Tool: "get", Search: data.search()}
	at.Search.Tool = "list"
	return source.Config{Type: spec.MCP, URL: listener.URL}, at
}
