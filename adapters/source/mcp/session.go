package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/web"
	"scrim/pipeline/model/record"
)

type session struct {
	*sdk.ClientSession
	tools  map[string]schema
	broken atomic.Bool
}

func (s *session) alive() bool { return !s.broken.Load() }
func (s *session) close()      { _ = s.Close() }

func (s *session) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	result, err := s.CallTool(ctx, params)
	if _, refused := errors.AsType[*jsonrpc.Error](err); err != nil && !refused && ctx.Err() == nil || errors.Is(err, sdk.ErrSessionMissing) {
		s.broken.Store(true)
	}
	return result, err
}

func (s *Server) connect(ctx context.Context) (*session, error) {
	// A result usually holds the record twice, once as escaped text.
	maxFrame := 3*s.config.MaxReplyBytes + 1<<20
	t := new(verbatim)
	if s.client != nil {
		t.Transport = &sdk.StreamableClientTransport{
			Endpoint: s.client.Base.String(), HTTPClient: &http.Client{Transport: &roundTripper{s.client, t, int64(maxFrame)}},
			DisableStandaloneSSE: true, MaxRetries: -1, MaxEventSize: maxFrame,
		}
	} else {
		t.Transport = &sdk.CommandTransport{Command: s.command(), TerminateDuration: time.Second, MaxLineLength: maxFrame}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "scrim", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	connected, err := client.Connect(ctx, t, nil)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, driver.Downf("the command is not on the PATH")
	} else if err != nil {
		return nil, explain(err)
	}
	result := &session{ClientSession: connected, tools: map[string]schema{}}
	for tool, err := range connected.Tools(ctx, nil) {
		if err != nil {
			result.close()
			return nil, explain(err)
		}
		result.tools[tool.Name] = schemaOf(tool)
	}
	go func() {
		_ = connected.Wait()
		result.broken.Store(true)
	}()
	return result, nil
}

// inherited is all that a command gets of Scrim's environment, which holds other sources' secrets.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "TMPDIR",
	"APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// command leaves the server's stderr unread, as it may quote records.
func (s *Server) command() *exec.Cmd {
	command := exec.Command(s.config.Command[0], s.config.Command[1:]...)
	command.Dir, command.Env = s.config.Directory, []string{}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	for name, value := range s.config.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// verbatim hands the SDK each structuredContent as a string that holds its JSON.
// Decoded into a map, it would lose its order and all but one of a repeated key.
type verbatim struct {
	sdk.Transport
	sdk.Connection
	// version is the negotiated protocol, of which the SDK cannot tell a wrapped connection.
	version atomic.Pointer[string]
}

func (v *verbatim) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	v.Connection, err = v.Transport.Connect(ctx)
	return v, err
}

func (v *verbatim) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := v.Connection.Read(ctx)
	response, ok := message.(*jsonrpc.Response)
	if !ok || response.Error != nil {
		return message, err
	}
	var result map[string]jsontext.Value
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err := json.Unmarshal(response.Result, &result, lenient); err != nil {
		return nil, err
	}
	var version string
	if json.Unmarshal(result["protocolVersion"], &version) == nil {
		v.version.Store(&version)
	}
	if content := result["structuredContent"]; content != nil && content.Kind() != 'n' {
		result["structuredContent"] = record.AppendString(nil, string(content))
		response.Result, err = json.Marshal(result, lenient)
	}
	return response, err
}

type roundTripper struct {
	client    *web.Client
	transport *verbatim
	maxBytes  int64
}

func (r *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	const versionHeader = "Mcp-Protocol-Version"
	if version := r.transport.version.Load(); version != nil && request.Header.Get(versionHeader) == "" {
		request = request.Clone(request.Context())
		request.Header.Set(versionHeader, *version)
	}
	response, err := r.client.RoundTrip(request)
	if err != nil {
		return nil, driver.Explain(err)
	}
	if status := response.StatusCode; status == http.StatusUnauthorized || status == http.StatusForbidden || status >= http.StatusInternalServerError {
		web.Discard(response)
		return nil, web.StatusError(status)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, r.maxBytes)
	if request.Header.Get("Mcp-Session-Id") != "" {
		markLostSession(response)
	}
	return response, nil
}

// markLostSession rewrites the ways in which servers refuse a session that they do not know as the one
// that the SDK recognises: a 404 with no body. Many answer 400, with or without a JSON-RPC error.
func markLostSession(response *http.Response) {
	if response.StatusCode != http.StatusBadRequest && response.StatusCode != http.StatusNotFound {
		return
	}
	body, _ := io.ReadAll(response.Body) // what is missing only makes it no JSON-RPC error
	_ = response.Body.Close()
	var answer struct {
		Error jsonrpc.Error `json:"error"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Error.Code != jsonrpc.CodeInvalidParams {
		response.StatusCode, body = http.StatusNotFound, nil
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
}
