package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/tool"
	"scrim/test/testbed/must"
)

// overStdio connects a transport to the rig's gateway by pipes.
func (r *rig) overStdio(t *testing.T) mcp.Transport {
	in, toGateway := io.Pipe()
	fromGateway, out := io.Pipe()
	go func() { out.CloseWithError(r.gateway.ServeStdio(t.Context(), alice, in, out)) }()
	return &mcp.IOTransport{Reader: fromGateway, Writer: toGateway}
}

// eachClient runs a test with the SDK's client, over both transports at every protocol version.
func eachClient(t *testing.T, test func(*testing.T, *rig, *mcp.ClientSession)) {
	for _, version := range allVersions {
		for _, transport := range []string{"http", "stdio"} {
			t.Run(transport+" "+version, func(t *testing.T) {
				r := start(t)
				by := r.transport()
				if transport == "stdio" {
					by = r.overStdio(t)
				}
				session := connect(t, by, version)
				equal(t, "protocol version", session.InitializeResult().ProtocolVersion, version)
				test(t, r, session)
				equal(t, "refusals of the gateway's", r.refused(t), nil)
			})
		}
	}
}

func TestClientsSeeToolsAndInstructions(t *testing.T) {
	eachClient(t, func(t *testing.T, _ *rig, session *mcp.ClientSession) {
		equal(t, "instructions", session.InitializeResult().Instructions, "Be careful.")
		equal(t, "version", session.InitializeResult().ServerInfo.Version, "1.2.3")
		tools := must.Get(session.ListTools(t.Context(), nil)).Tools
		if len(tools) != 2 || !tools[0].Annotations.ReadOnlyHint || tools[1].Annotations.ReadOnlyHint || tools[0].OutputSchema == nil {
			t.Fatalf("tools: %s", must.Get(json.Marshal(tools)))
		}
		equal(t, "schema", tools[0].InputSchema, decode[any](t, string(testTools[0].Input)))
	})
}

func TestEveryToolCallReachesThePipeline(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig, session *mcp.ClientSession) {
		for _, call := range []struct{ name, arguments string }{
			{"getRecord", `{"id":9007199254740993}`}, {"getRecord", `[]`}, {"getRecord", `"text"`},
			{"getRecord", `{"id":1,"id":2}`}, {planted, `{}`}, {"Zoë", `{}`}, {"", `{}`},
		} {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: call.name, Arguments: jsontext.Value(call.arguments)})
			if err != nil {
				t.Fatalf("%q with %s: %v", call.name, call.arguments, err)
			}
			equal(t, "requests", r.calls(), []pipeline.ClientCall{{Caller: alice, Method: tool.CallTool, Name: call.name, Arguments: []byte(call.arguments)}})

			want := []mcp.Content{&mcp.TextContent{Text: exactBody}}
			if call.name != "getRecord" {
				want = []mcp.Content{&mcp.TextContent{Text: "TOOL_NOT_PERMITTED"}, &mcp.TextContent{Text: "Choose from tools/list."}}
			}
			equal(t, "content", result.Content, want)
			equal(t, "isError", result.IsError, call.name != "getRecord")
			equal(t, "the receipt's call", result.Meta[event.ReceiptKey].(map[string]any)["call"], "CALL")
		}
	})
}

func TestResourcesAndPromptsReachThePipeline(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig, session *mcp.ClientSession) {
		ctx := t.Context()
		equal(t, "resource", must.Get(session.ListResources(ctx, nil)).Resources[0].Name, "guide")
		read := must.Get(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "scrim://guide"}))
		equal(t, "text", read.Contents[0].Text, "Read me.")
		equal(t, "receipt", read.Meta[event.ReceiptKey], any(map[string]any{"call": "CALL", "salt": "SALT"}))
		equal(t, "prompt", must.Get(session.ListPrompts(ctx, nil)).Prompts[0].Name, "review")
		prompt := must.Get(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "review", Arguments: map[string]string{"id": "7"}}))
		equal(t, "messages", len(prompt.Messages), 1)
		typed := &mcp.CompleteParams{Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "review"}, Argument: mcp.CompleteParamsArgument{Name: "id", Value: "7"}}
		equal(t, "suggestions", must.Get(session.Complete(ctx, typed)).Completion.Values, []string{})

		_, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "mailto:" + planted})
		refusal, ok := errors.AsType[*jsonrpc.Error](err)
		if !ok {
			t.Fatalf("an unknown resource: %v", err)
		}
		code := int64(-32002)
		if session.InitializeResult().ProtocolVersion == sessionlessVersion {
			code = jsonrpc.CodeInvalidParams
		}
		equal(t, "refusal", refusal, &jsonrpc.Error{
			Code: code, Message: "NOT_FOUND: Choose from the list.",
			Data: []byte(`{"code":"NOT_FOUND","scrim/receipt":{"call":"CALL"}}`),
		})
		equal(t, "requests", r.calls(), []pipeline.ClientCall{
			{Caller: alice, Method: tool.ListResources},
			{Caller: alice, Method: tool.ReadResource, Name: "scrim://guide"},
			{Caller: alice, Method: tool.ListPrompts},
			{Caller: alice, Method: tool.GetPrompt, Name: "review", Arguments: []byte(`{"id":"7"}`)},
			{Caller: alice, Method: tool.ReadResource, Name: "mailto:" + planted},
		})
	})
}

func TestTheBodyArrivesByteForByte(t *testing.T) {
	r := start(t)
	overStdio := converse(t, r.gateway, initialize, callOf(1, "getRecord"))
	for way, text := range map[string]string{
		"direct":     string(decode[response](t, r.post(callOf(1, "getRecord"), nil).body).Result),
		"by the SDK": string(decode[response](t, r.post(callOf(-1, "getRecord"), nil).body).Result),
		"in a batch": string(decode[[]response](t, r.post("["+callOf(1, "getRecord")+"]", nil).body)[0].Result),
		"stdio":      string(decode[response](t, overStdio[1]).Result),
		"Result":     string(Result(cannedReply(pipeline.ClientCall{Name: "getRecord"}))),
	} {
		result := decode[struct {
			Content    []map[string]string      `json:"content"`
			Structured jsontext.Value           `json:"structuredContent"`
			Meta       map[string]event.Receipt `json:"_meta"`
		}](t, text)
		equal(t, way+": text", result.Content, []map[string]string{{"type": "text", "text": exactBody}})
		equal(t, way+": structuredContent", string(result.Structured), exactBody)
		equal(t, way+": _meta", result.Meta, map[string]event.Receipt{event.ReceiptKey: testReceipt})
	}
}

func TestAHangUpEndsTheCall(t *testing.T) {
	r := start(t)
	for _, body := range []string{callOf(1, "slow"), callOf(-1, "slow")} {
		ctx, hangUp := context.WithCancel(t.Context())
		go send(r.request(http.MethodPost, "/mcp", body, nil).WithContext(ctx))
		<-r.entered
		hangUp()
		<-r.hungUp
	}
	equal(t, "calls", len(r.calls()), 2)
}

// nested is a call whose message has the given depth.
func nested(depth int) string {
	return rpc(1, "tools/call", `{"name":"getRecord","arguments":`+strings.Repeat("[", depth-2)+strings.Repeat("]", depth-2)+`}`)
}

// padded is a call of the given size.
func padded(size int) string {
	call := rpc(1, "tools/call", `{"name":"getRecord","arguments":{"id":"@"}}`)
	return strings.Replace(call, "@", strings.Repeat("x", size-len(call)+1), 1)
}

func batchOf(count int) string {
	calls := make([]string, count)
	for i := range calls {
		calls[i] = callOf(i+1, "getRecord")
	}
	return "[" + strings.Join(calls, ",") + "]"
}

// eachTransport runs a test with a function that sends one message and returns the answer.
func eachTransport(t *testing.T, test func(t *testing.T, r *rig, exchange func(string) string)) {
	t.Run("http", func(t *testing.T) {
		r := start(t)
		test(t, r, func(message string) string { return r.post(message, nil).body })
	})
	t.Run("stdio", func(t *testing.T) {
		r := start(t)
		test(t, r, func(message string) string {
			answers := converse(t, r.gateway, initialize, message)
			if len(answers) != 2 {
				t.Fatalf("answers: %q", answers)
			}
			if strings.Contains(answers[0], "serverInfo") {
				return answers[1]
			}
			return answers[0]
		})
	})
}

func TestLimitsHoldAtTheirValueAndOneOver(t *testing.T) {
	for name, limit := range map[string]struct {
		message   func(int) string
		at, calls int
	}{"size": {padded, MaxRequest, 1}, "nesting": {nested, maxNesting, 1}, "batch": {batchOf, maxBatch, maxBatch}} {
		t.Run(name, func(t *testing.T) {
			eachTransport(t, func(t *testing.T, r *rig, exchange func(string) string) {
				equal(t, "results at the limit", strings.Count(exchange(limit.message(limit.at)), "structuredContent"), limit.calls)
				equal(t, "code", decode[response](t, exchange(limit.message(limit.at+1))).Error.Data.Code, event.RequestTooLarge)
				equal(t, "calls", len(r.calls()), limit.calls)
				equal(t, "events", r.refused(t), []string{"REQUEST_TOO_LARGE alice"})
			})
		})
	}
}

func TestMalformedMessagesAreRecordedAndNotQuoted(t *testing.T) {
	const quoted = `"` + planted + `"`
	for name, message := range map[string]string{
		"not JSON":            planted,
		"cut short":           `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":` + quoted,
		"two values":          callOf(1, planted) + quoted,
		"not an object":       quoted,
		"null":                `null`,
		"an empty batch":      `[]`,
		"a wrong version":     `{"jsonrpc":` + quoted + `,"id":1,"method":"ping"}`,
		"an object as the id": rpc(`{`+quoted+`:1}`, "ping", `{}`),
		"a list as a method":  `{"jsonrpc":"2.0","id":1,"method":[` + quoted + `]}`,
		"an unknown method":   rpc(1, planted, `{}`),
		"a call with no id":   `{"jsonrpc":"2.0","method":"tools/call","params":{"name":` + quoted + `}}`,
		"no params":           `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`,
		"null params":         rpc(1, "tools/call", `null`),
		"text as params":      rpc(1, "tools/call", quoted),
		"an object as a name": rpc(1, "tools/call", `{"name":{`+quoted+`:1}}`),
		"text as _meta":       rpc(1, "tools/call", `{"name":"getRecord","_meta":`+quoted+`}`),
		"a list as a URI":     rpc(1, "resources/read", `{"uri":[`+quoted+`]}`),
		"a forged cursor":     rpc(1, "tools/list", `{"cursor":`+quoted+`}`),
		"a strange protocol":  rpc(1, "tools/call", `{"name":"getRecord","_meta":{"io.modelcontextprotocol/protocolVersion":`+quoted+`}}`),
		"inside a batch":      "[" + rpc(1, "tools/call", `{"name":[`+quoted+`]}`) + "]",
	} {
		t.Run(name, func(t *testing.T) {
			eachTransport(t, func(t *testing.T, r *rig, exchange func(string) string) {
				answer := exchange(message)
				if strings.Contains(answer, planted) {
					t.Errorf("the answer quotes the message: %s", answer)
				}
				equal(t, "code", decode[response](t, strings.Trim(answer, "[]")).Error.Data.Code, event.MalformedRequest)
				equal(t, "events", r.refused(t), []string{"MALFORMED_REQUEST alice"})
				equal(t, "calls", r.calls(), nil)
			})
		})
	}
}
