package product

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tools"
)

// A Client is the MCP SDK's client, connected until the test ends.
type Client struct {
	*mcp.ClientSession
	t testing.TB
}

func connect(t testing.TB, transport mcp.Transport) *Client {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &Client{session, t}
}

// Stdio starts scrim stdio at debug level, as a desktop client would.
func (h *Home) Stdio(args ...string) *Client {
	h.T.Helper()
	return connect(h.T, &mcp.CommandTransport{Command: h.Command(append([]string{"stdio", "--log-level", "debug"}, args...)...)})
}

// Client connects over HTTP with a token, and any more headers as name, value.
func (s *Server) Client(token string, headers ...string) *Client {
	s.home.T.Helper()
	transport := withHeaders(append([]string{"Authorization", "Bearer " + token}, headers...))
	return connect(s.home.T, &mcp.StreamableClientTransport{Endpoint: s.URL, HTTPClient: &http.Client{Transport: transport}})
}

type withHeaders []string

func (headers withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultTransport.RoundTrip(r)
}

// An Answer is a tool's result, or its refusal.
type Answer struct {
	Text string // the result's JSON
	Code event.Code
	Hint string
	Call string
}

// Call calls a tool with arguments formatted as by fmt.Sprintf. A result must
// meet the tool's output schema.
func (c *Client) Call(name, arguments string, args ...any) Answer {
	c.t.Helper()
	if len(args) > 0 {
		arguments = fmt.Sprintf(arguments, args...)
	}
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		c.t.Errorf("%s: %v", name, err)
		return Answer{}
	}
	receipt, _ := result.Meta[event.ReceiptKey].(map[string]any)
	a := Answer{Text: result.Content[0].(*mcp.TextContent).Text, Call: fmt.Sprint(receipt["call"])}
	if result.IsError {
		a.Text, a.Code, a.Hint = "", event.Code(a.Text), result.Content[1].(*mcp.TextContent).Text
	} else if err := outputSchemas()[name].Validate(result.StructuredContent); err != nil {
		c.t.Errorf("the result of %s does not meet its schema: %v\n%s", name, err, a.Text)
	}
	return a
}

// Must is Call for a call that must not be refused.
func (c *Client) Must(name, arguments string, args ...any) Answer {
	c.t.Helper()
	a := c.Call(name, arguments, args...)
	if a.Text == "" {
		c.t.Fatalf("%s %s %v: refused with %s: %s", name, arguments, args, a.Code, a.Hint)
	}
	return a
}

var outputSchemas = sync.OnceValue(func() map[string]*jsonschema.Resolved {
	schemas := map[string]*jsonschema.Resolved{}
	for _, d := range tools.Definitions() {
		var schema jsonschema.Schema
		err := json.Unmarshal(d.Output, &schema)
		if err == nil {
			schemas[d.Name], err = schema.Resolve(nil)
		}
		if err != nil {
			panic(err)
		}
	}
	return schemas
})

// Get returns what a dotted path of names and indexes leads to: the text of a
// string, and otherwise JSON. A "*" gathers all elements or members into an
// array, and "#" counts them. What is not there gives "".
func (a Answer) Get(path string) string {
	root, _ := record.Parse([]byte(a.Text))
	switch v := follow(root, strings.Split(path, ".")); v.Kind() {
	case record.Absent, record.String:
		return v.Reveal()
	default:
		return string(record.AppendJSON(nil, v))
	}
}

// List is Get for a path that leads to an array of scalars.
func (a Answer) List(path string) (texts []string) {
	root, _ := record.Parse([]byte(a.Text))
	for _, item := range follow(root, strings.Split(path, ".")).Items() {
		texts = append(texts, item.Reveal())
	}
	return texts
}

func follow(v record.Value, path []string) record.Value {
	if len(path) == 0 || v.Kind() == record.Absent {
		return v
	}
	switch index, err := strconv.Atoi(path[0]); {
	case path[0] == "#":
		return record.NumberValue(strconv.Itoa(len(v.Items())))
	case path[0] == "*":
		all := make([]record.Value, len(v.Items()))
		for i, item := range v.Items() {
			all[i] = follow(item, path[1:])
		}
		return record.ArrayValue(all)
	case err == nil && index < len(v.Items()):
		return follow(v.Items()[index], path[1:])
	}
	return follow(v.At(path[0]), path[1:])
}

// Want checks the answer against pairs of a path and what Get must give for it.
func (a Answer) Want(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.Get(pairs[i]); got != pairs[i+1] {
			t.Errorf("%s is %s, want %s\nin %s%s", pairs[i], got, pairs[i+1], a.Text, a.Code)
		}
	}
}

// Refused checks that the call was refused with a code, and a hint.
func (a Answer) Refused(t testing.TB, code event.Code) {
	t.Helper()
	if a.Code != code || a.Hint == "" {
		t.Errorf("got %s%s (%s), want a refusal with %s", a.Text, a.Code, a.Hint, code)
	}
}
