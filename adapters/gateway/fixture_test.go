package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"scrim/adapters/identity"
	"scrim/audit/event"
	"scrim/broker/keyring"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
	"scrim/test/testbed/must"
)

// planted stands for personal data. It must come back in no error, event or log line.
const planted = "pat.murphy@example.org"

// exactBody holds all that a second encoding would change.
const exactBody = `{"z":9007199254740993,"a":12345678901234567890.10,"note":"<b>&\"é` + "\u2028" + `\n\u0041"}`

var (
	testReceipt = event.Receipt{Call: "CALL", Salt: "SALT"}
	testTools   = []tool.Definition{
		{
			Name: "getRecord", Title: "Get a record", Description: "Reads one.",
			Input:  jsontext.Value(`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer"}}}`),
			Output: jsontext.Value(`{"type":"object"}`),
		},
		{Name: "proposeChange", Input: jsontext.Value(`{"type":"object"}`), Output: jsontext.Value(`{"type":"object"}`), Effect: true},
	}
	allVersions = append([]string{sessionlessVersion}, sessionVersions...)
)

// cannedReply is what the tests' pipeline answers.
func cannedReply(request pipeline.ClientCall) pipeline.Reply {
	reply := pipeline.Reply{Receipt: testReceipt}
	switch {
	case request.Name == "getRecord":
		reply.Body = []byte(exactBody)
	case request.Name == "scrim://guide":
		reply.Body = []byte(`{"contents":[{"uri":"scrim://guide","text":"Read me."}]}`)
	case request.Name == "review":
		reply.Body = []byte(`{"messages":[{"role":"user","content":{"type":"text","text":"Review it."}}]}`)
	case request.Method == tool.ListResources:
		reply.Body = []byte(`{"resources":[{"uri":"scrim://guide","name":"guide"}]}`)
	case request.Method == tool.ListPrompts:
		reply.Body = []byte(`{"prompts":[{"name":"review"}]}`)
	case request.Method == tool.CallTool:
		return pipeline.Reply{Receipt: event.Receipt{Call: "CALL"}, Code: event.ToolNotPermitted, Hint: "Choose from tools/list."}
	default:
		return pipeline.Reply{Receipt: event.Receipt{Call: "CALL"}, Code: event.NotFound, Hint: "Choose from the list."}
	}
	return reply
}

// A backend stands behind the gateway, and remembers all that it is given.
// A call of the tool "slow" is announced on entered, and waits for release or a hang-up.
type backend struct {
	entered, release, hungUp chan struct{}

	mu         sync.Mutex
	requests   []pipeline.ClientCall
	events     []event.Event
	log        bytes.Buffer
	unwritable bool
}

func newBackend() *backend {
	return &backend{entered: make(chan struct{}, 1000), release: make(chan struct{}), hungUp: make(chan struct{}, 1000)}
}

func (b *backend) Call(ctx context.Context, request pipeline.ClientCall) pipeline.Reply {
	b.mu.Lock()
	b.requests = append(b.requests, request)
	b.mu.Unlock()
	if request.Name == "slow" {
		b.entered <- struct{}{}
		select {
		case <-b.release:
			request.Name = "getRecord"
		case <-ctx.Done():
			b.hungUp <- struct{}{}
		}
	}
	return cannedReply(request)
}

// Cancelling by name needs a broker, and is tested on the built binary.
func (*backend) Cancellable(ctx context.Context, _ string) (context.Context, func()) {
	return ctx, func() {}
}
func (*backend) Cancel(string) {}

func (b *backend) Append(_ context.Context, e *event.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unwritable {
		return errors.New("the log cannot be written")
	}
	b.events = append(b.events, *e)
	return nil
}

func (b *backend) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(line)
}

func (b *backend) setUnwritable(unwritable bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unwritable = unwritable
}

func (b *backend) ready(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unwritable {
		return errors.New(planted)
	}
	return nil
}

// calls returns the requests since it was last asked.
func (b *backend) calls() (requests []pipeline.ClientCall) {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests, b.requests = b.requests, nil
	return requests
}

func (b *backend) stored() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.events)
}

// refused returns "CODE principal" for each request recorded since it was last asked.
func (b *backend) refused(t *testing.T) (found []string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if kept := fmt.Sprint(b.events, b.log.String()); strings.Contains(kept, planted) {
		t.Errorf("the planted value was kept: %s", kept)
	}
	for _, e := range b.events {
		if e.Stage != event.Gateway || e.Outcome != event.Refused || e.Call == "" {
			t.Errorf("not a gateway's refusal: %+v", e)
		}
		found = append(found, slices.Repeat([]string{strings.TrimSpace(string(e.Code) + " " + e.Principal)}, max(e.Count, 1))...)
	}
	b.events = nil
	return found
}

func newGateway(t testing.TB, b *backend) *Gateway {
	g := New(Options{Pipeline: b, Journal: b, Canceller: b, Tools: testTools, Instructions: "Be careful.", Version: "1.2.3", Log: zerolog.New(b)})
	t.Cleanup(g.Close)
	return g
}

func newRing(t testing.TB) *keyring.Ring {
	t.Helper()
	return must.Get(keyring.OpenOrCreate(filepath.Join(t.TempDir(), "keyring"), func() (bool, error) { return false, nil }))
}

// A rig is a gateway on a loopback port.
type rig struct {
	*backend
	gateway *Gateway
	keys    *keyring.Ring
	handler http.Handler
	url     string
	// token is alice's, from the built-in issuer.
	token string
}

var alice = policy.Caller{Principal: "alice", Roles: []string{"investigator"}, Purpose: "investigation", Case: "CASE-1"}

func start(t testing.TB) *rig { return startWith(t, Config{}, identity.Config{}, newRing(t)) }

func startWith(t testing.TB, cfg Config, auth identity.Config, keys *keyring.Ring) *rig {
	t.Helper()
	if err := cfg.Validate(); err != nil {
		t.Fatal(err)
	}
	r := &rig{backend: newBackend(), keys: keys}
	r.gateway = newGateway(t, r.backend)
	r.handler = r.gateway.Handler(cfg, must.Get(identity.NewVerifier(auth, keys, nil)), r.ready)
	server := httptest.NewServer(r.handler)
	t.Cleanup(server.Close)
	r.url, r.token = server.URL, r.issue(alice)
	return r
}

func (r *rig) issue(caller policy.Caller) string {
	return must.Get(identity.Issue(identity.Config{}, r.keys, caller, time.Hour))
}

// headers replace the usual ones of a request. An empty value removes one.
type headers map[string]string

type answer struct {
	status int
	header http.Header
	body   string
}

func (r *rig) request(method, path, body string, with headers) *http.Request {
	request := must.Get(http.NewRequest(method, r.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range with {
		if request.Header.Set(name, value); value == "" {
			request.Header.Del(name)
		}
	}
	request.Host = request.Header.Get("Host")
	return request
}

func send(request *http.Request) answer {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must.Get(io.ReadAll(response.Body)))}
}

func (r *rig) post(body string, with headers) answer {
	return send(r.request(http.MethodPost, "/mcp", body, with))
}

// RoundTrip adds the token to an SDK client's requests.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+r.token)
	return http.DefaultTransport.RoundTrip(request)
}

func (r *rig) transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: r.url + "/mcp", HTTPClient: &http.Client{Transport: r}}
}

func connect(t *testing.T, transport mcp.Transport, version string) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func rpc(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params)
}

func callOf(id any, name string) string {
	return rpc(id, "tools/call", `{"name":"`+name+`","arguments":{}}`)
}

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	// sessionlessMeta and sessionlessHeaders go with a call of getRecord at the newest protocol version.
	sessionlessMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`
)

var sessionlessHeaders = headers{versionHeader: sessionlessVersion, "Mcp-Method": "tools/call", "Mcp-Name": "getRecord"}

// A response is a JSON-RPC response, as a client reads it.
type response struct {
	ID     jsontext.Value `json:"id"`
	Result jsontext.Value `json:"result"`
	Error  struct {
		Code int64 `json:"code"`
		Data struct {
			Code event.Code `json:"code"`
		} `json:"data"`
	} `json:"error"`
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
