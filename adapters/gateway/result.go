package gateway

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/tool"
)

// Result returns the JSON of the MCP result that carries a tool's reply.
func Result(reply pipeline.Reply) []byte { return appendToolResult(nil, reply, nil) }

// appendToolResult copies the body as it is, so that its receipt holds.
// serverInfo is nil but for the sessionless protocol.
func appendToolResult(dst []byte, reply pipeline.Reply, serverInfo []byte) []byte {
	dst = append(dst, `{"content":[{"type":"text","text":`...)
	if reply.Code == "" {
		dst = appendString(dst, reply.Body)
		dst = append(dst, `}],"structuredContent":`...)
		dst = append(dst, reply.Body...)
	} else {
		dst = appendString(dst, reply.Code)
		if reply.Hint != "" {
			dst = append(dst, `},{"type":"text","text":`...)
			dst = appendString(dst, reply.Hint)
		}
		dst = append(dst, `}],"isError":true`...)
	}
	return closeResult(append(dst, ','), reply.Receipt, serverInfo)
}

// plainResult adds the protocol's members to a body that is itself a result.
func plainResult(method tool.Method, reply pipeline.Reply, serverInfo []byte) []byte {
	result := bytes.Clone(bytes.TrimSuffix(reply.Body, []byte("}")))
	if len(result) > len("{") {
		result = append(result, ',')
	}
	if serverInfo != nil && method != tool.GetPrompt {
		// A cached copy would be a read without a record.
		result = append(result, `"ttlMs":0,"cacheScope":"private",`...)
	}
	return closeResult(result, reply.Receipt, serverInfo)
}

func closeResult(dst []byte, receipt event.Receipt, serverInfo []byte) []byte {
	if serverInfo != nil {
		dst = append(dst, `"resultType":"complete",`...)
	}
	dst = append(dst, `"_meta":{`...)
	dst = appendReceipt(dst, receipt)
	dst = append(dst, serverInfo...)
	return append(dst, "}}"...)
}

// appendReceipt appends the receipt as a member of an object.
func appendReceipt(dst []byte, receipt event.Receipt) []byte {
	dst = append(dst, `"`+event.ReceiptKey+`":{"call":`...)
	dst = appendString(dst, receipt.Call)
	if receipt.Salt != "" {
		dst = append(dst, `,"salt":`...)
		dst = appendString(dst, receipt.Salt)
	}
	return append(dst, '}')
}

func appendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // it reports only invalid UTF-8, which it has replaced
	return dst
}

// openResponse appends a JSON-RPC response up to the value of its last member.
func openResponse(dst []byte, id jsontext.Value, member string) []byte {
	if len(id) == 0 {
		id = jsontext.Value("null")
	}
	dst = append(dst, `{"jsonrpc":"2.0","id":`...)
	dst = append(dst, id...)
	dst = append(dst, `,"`...)
	dst = append(dst, member...)
	return append(dst, `":`...)
}
