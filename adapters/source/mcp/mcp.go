// Package mcp reads records from a tool of another MCP server, reached over
// HTTP or started as a command.
package mcp

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/remote"
	"scrim/adapters/source/spec"
	"scrim/adapters/source/web"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Server is one MCP source.
type Server struct {
	config spec.Config
	client *web.Client // nil for a command
	*remote.Link[*session]
	slots driver.Slots
}

// Open neither connects nor starts the command.
func Open(c spec.Config, slots driver.Slots) (s *Server, err error) {
	s = &Server{config: c, slots: slots}
	s.Link = remote.NewLink(s.connect, (*session).alive, (*session).close)
	if c.URL != "" {
		s.client, err = web.New(c)
	}
	return s, err
}

// Table implements driver.Driver.
func (s *Server) Table(at spec.Location, layout query.Layout) (query.Table, error) {
	arguments, err := remote.NewArguments(at, layout.Key)
	return remote.NewTable(&service{s, at, arguments}, at, layout, s.slots), err
}

// Close implements driver.Driver.
func (s *Server) Close() error {
	if s.client != nil {
		defer s.client.Close()
	}
	return s.Link.Close()
}

type service struct {
	server    *Server
	at        spec.Location
	arguments remote.Arguments
}

func (s *service) Get(ctx context.Context, key []string) (record.Value, error) {
	reply, err := s.server.call(ctx, s.at.Tool, s.arguments.Get(key), s.at.NotFound)
	return reply.Body, err
}

func (s *service) List(ctx context.Context, r remote.PageRequest) (remote.Reply, error) {
	return s.server.call(ctx, s.at.Search.Tool, s.arguments.List(r), "")
}

// call runs a tool. A failure whose text holds notFound, if that is set, is no data.
func (s *Server) call(ctx context.Context, tool string, arguments []remote.Parameter, notFound string) (remote.Reply, error) {
	session, err := s.Get(ctx)
	if err != nil {
		return remote.Reply{}, err
	}
	schema, ok := session.tools[tool]
	if !ok {
		return remote.Reply{}, driver.Localf("the MCP server has no tool %q", tool)
	}
	if possible, err := schema.fit(tool, arguments); !possible {
		return remote.Reply{Body: record.NullValue()}, err
	}
	params := &sdk.CallToolParams{Name: tool, Arguments: jsontext.Value(remote.Object(arguments))}
	result, err := session.call(ctx, params)
	if errors.Is(err, sdk.ErrSessionMissing) { // the server has restarted, or dropped an idle session
		if session, err = s.Get(ctx); err == nil {
			result, err = session.call(ctx, params)
		}
	}
	if err != nil {
		return remote.Reply{}, explain(err)
	}
	return s.read(tool, result, notFound)
}

func (s *Server) read(tool string, result *sdk.CallToolResult, notFound string) (reply remote.Reply, err error) {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, ",")
	saysNotFound := notFound != "" && strings.Contains(strings.ToLower(text), strings.ToLower(notFound))
	switch structured, ok := result.StructuredContent.(string); {
	case saysNotFound && (result.IsError || !jsontext.Value("["+text+"]").IsValid()):
		return reply, nil
	case result.IsError:
		return reply, driver.Localf("the tool %q reported an error; if that is how it says that there is no such record, set not-found", tool)
	case ok:
		text = structured
	case len(texts) == 1: // a list can come as one block for each item
		reply.OrItem = true
	default:
		text = "[" + text + "]"
	}
	reply.Body, err = remote.Parse([]byte(text), s.config.MaxReplyBytes)
	return reply, err
}

func explain(err error) error {
	if _, safe := errors.AsType[*driver.Error](err); safe || err == nil {
		return driver.Explain(err)
	}
	if errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, sdk.ErrSessionMissing) {
		return driver.Downf("the MCP server closed the connection, or its command exited")
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
		return driver.Localf("%w for the tool's arguments; check arguments", remote.ErrRefused)
	} else if ok {
		return driver.Downf("the MCP server answered with JSON-RPC error %d", refusal.Code)
	}
	return driver.Explain(err)
}
