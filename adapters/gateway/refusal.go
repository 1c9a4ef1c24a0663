package gateway

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/tool"
)

// A refusal answers a request that never became a call. Nothing in it comes from the request.
type refusal struct {
	code   event.Code
	status int
	rpc    int64
	hint   string
	// data holds further members of the error's data, each after a comma.
	data []byte
}

const (
	// codeRefused is the JSON-RPC code of a refusal for which the protocol has none.
	codeRefused = -32000
	// codeNoResource is that of an unknown resource, at the protocols with sessions.
	codeNoResource = -32002
)

func refused(code event.Code, status int, hint string) *refusal {
	return &refusal{code: code, status: status, rpc: codeRefused, hint: hint}
}

func malformed(rpc int64, hint string) *refusal {
	return &refusal{code: event.MalformedRequest, status: http.StatusBadRequest, rpc: rpc, hint: hint}
}

var (
	noToken        = refused(event.Unauthenticated, http.StatusUnauthorized, "Sign in, and send the token as Authorization: Bearer TOKEN.")
	otherSession   = refused(event.SessionMismatch, http.StatusForbidden, "The session is another user's. Initialize a session of your own.")
	unknownSession = refused(event.SessionMismatch, http.StatusNotFound, "The session is not known. Initialize a new one.")
	badOrigin      = refused(event.OriginRefused, http.StatusForbidden, "Pages of this origin may not call Scrim. The operator can add it to allowed-origins.")
	badHost        = refused(event.OriginRefused, http.StatusForbidden,
		"Scrim does not answer to this host name. The operator can set public-url or allowed-hosts.")

	notJSON = malformed(jsonrpc.CodeParseError, "The message is not JSON. Send one JSON-RPC message in each request or line.")
	notMCP  = malformed(jsonrpc.CodeInvalidRequest, "The message is not a valid MCP request here. "+
		"Check its jsonrpc, id, method and params, the protocol version, and that the session was initialized.")
	unknownMethod = malformed(jsonrpc.CodeMethodNotFound, protocolHints[jsonrpc.CodeMethodNotFound])
	badCase       = malformed(jsonrpc.CodeInvalidRequest, fmt.Sprintf("Send one %s header, of at most %d bytes of UTF-8.", caseHeader, maxCaseBytes))
	badMedium     = &refusal{
		code: event.MalformedRequest, status: http.StatusUnsupportedMediaType, rpc: jsonrpc.CodeInvalidRequest,
		hint: "Send the message with Content-Type: application/json.",
	}
	tooLarge = &refusal{
		code: event.RequestTooLarge, status: http.StatusRequestEntityTooLarge, rpc: jsonrpc.CodeInvalidRequest,
		hint: fmt.Sprintf("A message may have %d bytes, %d levels of nesting and %d requests.", MaxRequest, maxNesting, maxBatch),
	}
)

// protocolHints replaces the SDK's messages, by their JSON-RPC code.
var protocolHints = map[int64]string{
	jsonrpc.CodeMethodNotFound:         "The method does not exist at this protocol version.",
	jsonrpc.CodeInvalidParams:          "A member of params, or of its _meta, is missing or has the wrong type.",
	mcp.CodeHeaderMismatch:             "The MCP-Protocol-Version, Mcp-Method and Mcp-Name headers must be present and agree with the message.",
	mcp.CodeUnsupportedProtocolVersion: "The protocol version is not supported. Choose one from the list.",
}

// versionShape admits what the protocol wants echoed, and no name or number of a person's.
var versionShape = regexp.MustCompile(`^(20[2-9]\d-\d\d-\d\d|v?\d{1,3}(\.\d{1,3}){1,2})$`)

// inPlaceOf returns the refusal that replaces an error of the SDK's, or nil for
// the pipeline's own, which is recorded and quotes nothing.
func inPlaceOf(e *jsonrpc.Error) *refusal {
	var data struct {
		Code      event.Code `json:"code"`
		Supported []string   `json:"supported"`
		Requested string     `json:"requested"`
	}
	if json.Unmarshal(e.Data, &data) == nil && data.Code != "" {
		return nil
	}
	hint, ok := protocolHints[e.Code]
	if !ok {
		return notMCP
	}
	r := malformed(e.Code, hint)
	if e.Code == mcp.CodeUnsupportedProtocolVersion {
		supported, _ := json.Marshal(data.Supported) // decoded strings always encode
		r.data = fmt.Appendf(nil, `,"supported":%s,"requested":%q`, supported, versionShape.FindString(data.Requested))
	}
	return r
}

// response is the JSON-RPC error response to the request with this id, which may be empty.
func (r *refusal) response(id jsontext.Value) []byte {
	out := append(openResponse(nil, id, "error"), `{"code":`...)
	out = strconv.AppendInt(out, r.rpc, 10)
	out = appendString(append(out, `,"message":`...), errorMessage(r.code, r.hint))
	out = appendString(append(out, `,"data":{"code":`...), r.code)
	return append(append(out, r.data...), "}}}"...)
}

func errorMessage(code event.Code, hint string) string {
	if hint == "" {
		return string(code)
	}
	return string(code) + ": " + hint
}

// refusedCall is the pipeline's refusal of a method that has no error result.
func refusedCall(method tool.Method, version string, reply pipeline.Reply) *jsonrpc.Error {
	data := appendString([]byte(`{"code":`), reply.Code)
	data = append(appendReceipt(append(data, ','), reply.Receipt), '}')
	e := &jsonrpc.Error{Code: codeRefused, Message: errorMessage(reply.Code, reply.Hint), Data: data}
	switch code := reply.Code; {
	case code == event.NotFound && method == tool.ReadResource && version != sessionlessVersion:
		e.Code = codeNoResource
	case code == event.NotFound, code == event.InvalidArguments:
		e.Code = jsonrpc.CodeInvalidParams
	case code == event.Internal:
		e.Code = jsonrpc.CodeInternalError
	}
	return e
}
