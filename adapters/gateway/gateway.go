package gateway

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

// A Pipeline answers every request, and records it, even if ctx ends first.
type Pipeline interface {
	Call(ctx context.Context, request pipeline.ClientCall) pipeline.Reply
}

// A Journal has stored an event when Append returns nil.
type Journal interface {
	Append(ctx context.Context, e *event.Event) error
}

// Options is what a Gateway is made of.
type Options struct {
	Pipeline     Pipeline
	Journal      Journal
	Canceller    Canceller
	Tools        []tool.Definition
	Instructions string
	Version      string
	Log          zerolog.Logger
}

// A Gateway is one MCP server, for any number of clients and transports.
type Gateway struct {
	pipeline  Pipeline
	canceller Canceller
	refusals  *recorder
	server    *mcp.Server
	// serverInfo is the _meta member by which a sessionless result names its server.
	serverInfo []byte
	log        zerolog.Logger
}

// New returns a Gateway, which must be closed before its journal is.
func New(o Options) *Gateway {
	self := &mcp.Implementation{Name: "scrim", Title: "Scrim", Version: o.Version}
	info, _ := json.Marshal(self) // three strings always encode
	g := &Gateway{
		pipeline:   o.Pipeline,
		canceller:  o.Canceller,
		refusals:   newRecorder(o.Journal, o.Log),
		serverInfo: append([]byte(`,"`+mcp.MetaKeyServerInfo+`":`), info...),
		log:        o.Log,
		server: mcp.NewServer(self, &mcp.ServerOptions{
			Instructions:              o.Instructions,
			SupportedProtocolVersions: append([]string{sessionlessVersion}, sessionVersions...),
			Capabilities: &mcp.ServerCapabilities{
				Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}, Prompts: &mcp.PromptCapabilities{},
			},
			CompletionHandler: suggestNothing,
			SetCacheable:      func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
		}),
	}
	for _, definition := range o.Tools {
		g.server.AddTool(listed(definition), nil) // divert takes every call before a handler could
	}
	g.server.AddReceivingMiddleware(g.divert)
	return g
}

// Close records the refusals that have only been counted so far.
func (g *Gateway) Close() { g.refusals.close() }

// suggestNothing completes a prompt's argument: a suggested id or name would be a release.
func suggestNothing(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{}}}, nil
}

func listed(d tool.Definition) *mcp.Tool {
	return &mcp.Tool{
		Name: d.Name, Title: d.Title, Description: d.Description,
		InputSchema: stdjson.RawMessage(d.Input), OutputSchema: stdjson.RawMessage(d.Output),
		Annotations: &mcp.ToolAnnotations{
			Title: d.Title, ReadOnlyHint: !d.Effect, IdempotentHint: !d.Effect || d.Idempotent,
			DestructiveHint: new(false), OpenWorldHint: new(false),
		},
	}
}

// A client is who is at the other end of a transport. The SDK passes on a
// context's values but not its end, so both travel as a value.
type client struct {
	caller policy.Caller
	// present ends when nobody waits for an answer any more.
	present context.Context
}

type clientKey struct{}

func withClient(ctx context.Context, caller policy.Caller) context.Context {
	return context.WithValue(ctx, clientKey{}, client{caller, ctx})
}

// divert sends the pipeline's methods to it, before the SDK can look up a name
// and refuse without a record.
func (g *Gateway) divert(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
		request := pipeline.ClientCall{Method: tool.Method(method)}
		var meta mcp.Meta
		switch r := r.(type) {
		case *mcp.CallToolRequest:
			request.Name, request.Arguments, meta = r.Params.Name, r.Params.Arguments, r.Params.Meta
		case *mcp.ReadResourceRequest:
			request.Name, meta = r.Params.URI, r.Params.Meta
		case *mcp.GetPromptRequest:
			request.Name, meta = r.Params.Name, r.Params.Meta
			request.Arguments, _ = json.Marshal(r.Params.Arguments) // decoded strings always encode
		case *mcp.ListResourcesRequest:
			meta = cmp.Or(r.Params, &mcp.ListResourcesParams{}).Meta
		case *mcp.ListPromptsRequest:
			meta = cmp.Or(r.Params, &mcp.ListPromptsParams{}).Meta
		default:
			return next(ctx, method, r)
		}

		from, ok := ctx.Value(clientKey{}).(client)
		if !ok {
			return nil, errors.New("gateway: a request has no caller")
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(from.present, cancel)()
		request.Caller = from.caller
		reply := g.pipeline.Call(ctx, request)

		version, _ := meta[mcp.MetaKeyProtocolVersion].(string)
		switch {
		case request.Method == tool.CallTool:
			return &encoded{json: appendToolResult(nil, reply, g.signature(version))}, nil
		case reply.Code != "":
			return nil, refusedCall(request.Method, version, reply)
		}
		return &encoded{json: plainResult(request.Method, reply, g.signature(version))}, nil
	}
}

// signature is serverInfo at the protocol versions whose results carry it.
func (g *Gateway) signature(version string) []byte {
	if version == sessionlessVersion {
		return g.serverInfo
	}
	return nil
}

// encoded is a result that the SDK passes on without decoding, which would round numbers.
type encoded struct {
	mcp.ResultBase
	json []byte
}

func (e *encoded) MarshalJSON() ([]byte, error) { return e.json, nil }
