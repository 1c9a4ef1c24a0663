package demo

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/adapters/node"
	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// An agent is an MCP client, joined to Scrim's stdio server by pipes.
type agent struct {
	session *mcp.ClientSession
	served  chan error
}

func connect(ctx context.Context, s *node.Service, caller policy.Caller) (*agent, error) {
	requests, toServer := io.Pipe()
	answers, toClient := io.Pipe()
	a := &agent{served: make(chan error, 1)}
	go func() {
		a.served <- s.ServeStdio(ctx, caller, requests, toClient)
		_ = toClient.Close() // a pipe's Close does not fail
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "scrim-demo", Version: node.Version()}, nil)
	var err error
	a.session, err = client.Connect(ctx, &mcp.IOTransport{Reader: answers, Writer: toServer}, nil)
	return a, err
}

func (a *agent) close() error { return errors.Join(a.session.Close(), <-a.served) }

// An answer is a tool's result, or the code that it was refused with.
type answer struct {
	record.Value
	call string
	code event.Code
}

func (a *agent) call(ctx context.Context, tool string, arguments map[string]any) (answer, error) {
	result, err := a.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return answer{}, err
	}
	receipt, _ := result.Meta[event.ReceiptKey].(map[string]any)
	got := answer{call: fmt.Sprint(receipt["call"])}
	if text := result.Content[0].(*mcp.TextContent).Text; result.IsError {
		got.code = event.Code(text)
	} else {
		got.Value, err = record.Parse([]byte(text))
	}
	return got, err
}

// ask makes one call as a caller, which must not be refused.
func ask(ctx context.Context, s *node.Service, caller policy.Caller, tool string, arguments map[string]any) (answer, error) {
	a, err := connect(ctx, s, caller)
	if err != nil {
		return answer{}, err
	}
	got, err := a.call(ctx, tool, arguments)
	if err == nil && got.code != "" {
		err = fmt.Errorf("%s was refused with %s; if the demo's files have been edited, run it in a new folder", tool, got.code)
	}
	return got, errors.Join(err, a.close())
}
