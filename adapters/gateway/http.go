package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"scrim/adapters/identity"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools/people"
)

// Header names, in the canonical form that indexes an http.Header.
const (
	versionHeader = "Mcp-Protocol-Version"
	caseHeader    = "Scrim-Case"
)

var sessionHeaders = [...]string{"Mcp-Session-Id", "X-Mcp-Session-Id"}

// Health returns a mux with /healthz and /readyz, which need no token. ready says why
// calls would be refused now. /healthz fails only when that is broker.ErrCannotWrite.
func Health(ready func(context.Context) error) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if errors.Is(ready(r.Context()), broker.ErrCannotWrite) {
			http.Error(w, "cannot write", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if ready(r.Context()) != nil {
			http.Error(w, "not ready", http.StatusServiceUnavailable) // the reason is not for strangers
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	return mux
}

// Handler returns Health's mux with /mcp, its OAuth metadata, /reveal and /conceal added. Other
// paths are free to be mounted on it. cfg must be valid.
func (g *Gateway) Handler(cfg Config, verifier *identity.Verifier, ready func(context.Context) error) *http.ServeMux {
	e := &endpoint{
		Gateway: g, site: newSite(cfg), verifier: verifier,
		providerWarning: rate.Sometimes{Interval: time.Minute},
		sdk: mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return g.server }, &mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: true, StreamKeepAlive: -1,
			DisableLocalhostProtection: true, // site checks Host, and allows for a proxy
		}),
	}
	mux := Health(ready)
	mux.Handle(endpointPath, e)
	mux.Handle(endpointPath+"/{$}", e)
	forPeople := &endpoint{Gateway: g, site: e.site, verifier: verifier, reveals: true, providerWarning: rate.Sometimes{Interval: time.Minute}}
	for _, method := range []tool.Method{people.Reveal, people.Conceal} {
		mux.Handle("/"+string(method), forPeople.serveMethod(method))
	}
	mux.HandleFunc(metadataPath, e.serveMetadata)
	mux.HandleFunc(metadataPath+"/", e.serveMetadata)
	return mux
}

// An endpoint serves /mcp, or else /reveal and /conceal.
type endpoint struct {
	*Gateway
	site     *site
	verifier *identity.Verifier
	sdk      http.Handler
	reveals  bool

	providerWarning rate.Sometimes
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if why := e.site.check(r); why != nil {
		e.refuse(w, "", why)
		return
	}
	if origin := r.Header["Origin"]; origin != nil && allowOrigin(w, r, origin[0]) {
		return
	}
	if only(r.Header, versionHeader, sessionlessVersion) { // which has neither sessions nor streams to resume
		for _, name := range append(sessionHeaders[:], "Last-Event-Id") {
			delete(r.Header, name)
		}
	}
	caller, why := e.authenticate(w, r)
	if why != nil {
		e.refuse(w, caller.Principal, why)
		return
	}
	if r.Method != http.MethodPost {
		// Clients routinely try for a stream to listen on, or to end a session. There is neither.
		w.Header().Set("Allow", http.MethodPost)
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}

	body, why := readBody(w, r)
	if why != nil {
		e.refuse(w, caller.Principal, why)
		return
	}
	if call, ok := readDirect(r.Header, body); ok {
		ctx, release := e.cancellable(r, call.ID)
		defer release()
		e.serveDirect(ctx, w, caller, &call)
	} else {
		e.serveBySDK(w, r, caller, body)
	}
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	if r.ContentLength > MaxRequest {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequest))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if err != nil {
		return nil, notJSON
	}
	return body, nil
}

func (e *endpoint) serveDirect(ctx context.Context, w http.ResponseWriter, caller policy.Caller, call *envelope) {
	reply := e.pipeline.Call(ctx, pipeline.ClientCall{
		Caller: caller, Method: tool.CallTool, Name: call.Params.Name, Arguments: call.Params.Arguments,
	})
	out := responses.Get().(*[]byte)
	defer responses.Put(out)
	*out = openResponse((*out)[:0], call.ID, "result")
	*out = append(appendToolResult(*out, reply, e.signature(call.Params.Meta.Version)), '}')
	writeJSON(w, http.StatusOK, *out)
}

var responses = sync.Pool{New: func() any { return new([]byte) }}

// refuse records a refusal, and then sends it.
func (e *endpoint) refuse(w http.ResponseWriter, principal string, why *refusal) {
	e.refusals.record(why.code, principal)
	writeJSON(w, why.status, why.response(nil))
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone cannot be told
}
