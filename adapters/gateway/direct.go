package gateway

import (
	"mime"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/pipeline/tool"
)

// sessionlessVersion is the protocol whose every request states its version and client.
const sessionlessVersion = "2026-07-28"

// sessionVersions are the protocols that begin with initialize.
var sessionVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// An envelope is a JSON-RPC request, read as if it were a tools/call.
type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      struct {
			Version      string                  `json:"io.modelcontextprotocol/protocolVersion"`
			Client       jsontext.Value          `json:"io.modelcontextprotocol/clientInfo"`
			Capabilities *mcp.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
		InputResponses jsontext.Value `json:"inputResponses"`
		RequestState   jsontext.Value `json:"requestState"`
	} `json:"params"`
}

// readDirect reads a POST that is a tools/call of the ordinary kind, which the
// SDK would pass to the pipeline unchanged. It refuses nothing: all that it is
// unsure of goes to the SDK, which alone knows what is wrong with a request.
func readDirect(header http.Header, body []byte) (call envelope, ok bool) {
	if !shallow(body) || json.Unmarshal(body, &call) != nil {
		return call, false
	}
	params := &call.Params
	ordinary := call.JSONRPC == "2.0" && call.Method == string(tool.CallTool) && plainID(call.ID) &&
		params.Name != "" && params.InputResponses == nil && params.RequestState == nil &&
		header["Last-Event-Id"] == nil && isJSON(header.Get("Content-Type"))
	return call, ordinary && call.agreesWith(header)
}

// agreesWith reports whether the headers are those that the call's protocol version requires.
func (call *envelope) agreesWith(header http.Header) bool {
	params := &call.Params
	switch versions := header[versionHeader]; params.Meta.Version {
	case "":
		return len(versions) == 0 || len(versions) == 1 && slices.Contains(sessionVersions, versions[0])
	case sessionlessVersion:
		return only(header, versionHeader, sessionlessVersion) &&
			only(header, "Mcp-Method", call.Method) &&
			only(header, "Mcp-Name", params.Name) && params.Name[0] != '=' && // which could begin an encoded name
			params.Meta.Capabilities != nil && plainClient(params.Meta.Client)
	}
	return false
}

func isJSON(contentType string) bool {
	medium, _, err := mime.ParseMediaType(contentType)
	return err == nil && medium == "application/json"
}

// plainClient reports whether a request names its client properly, or not at all.
func plainClient(info jsontext.Value) bool {
	return info == nil || info.Kind() == '{' && json.Unmarshal(info, new(mcp.Implementation)) == nil
}

// only reports whether a header, named in canonical form, is sent once and has this value.
func only(header http.Header, name, value string) bool {
	values := header[name]
	return len(values) == 1 && values[0] == value
}

// plainID reports whether id is a string, or a natural number that fits 63 bits.
func plainID(id jsontext.Value) bool {
	notDigit := func(c byte) bool { return c < '0' || c > '9' }
	return len(id) > 0 && (id[0] == '"' || len(id) <= 18 && !slices.ContainsFunc(id, notDigit))
}
