package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const cancelledMethod = "notifications/cancelled"

// A Canceller lets one gateway end a request that any gateway is working on.
type Canceller interface {
	// Cancellable returns a context that also ends when Cancel is called with this name.
	Cancellable(ctx context.Context, name string) (_ context.Context, release func())
	Cancel(name string)
}

// cancelledID returns the request that the params of a cancellation name, or no id.
func cancelledID(params []byte) jsonrpc.ID {
	var cancellation struct {
		RequestID any `json:"requestId"`
	}
	if json.Unmarshal(params, &cancellation) != nil {
		return jsonrpc.ID{}
	}
	id, _ := jsonrpc.MakeID(cancellation.RequestID)
	return id
}

// requestName tells one request from those of every other client. A client is known
// by its session, which was checked to be its own, or else by its token.
func requestName(header http.Header, id any) string {
	client := cmp.Or(header.Get(sessionHeaders[0]), header.Get(sessionHeaders[1]), header.Get("Authorization"))
	return fmt.Sprintf("%s %#v", client, id)
}

// cancellable returns the context of the request with this id, which is JSON.
func (g *Gateway) cancellable(r *http.Request, id []byte) (_ context.Context, release func()) {
	var decoded any
	// The sessionless protocol cancels by hanging up. Its clients may share a token, and so ids.
	if r.Header.Get(versionHeader) == sessionlessVersion || json.Unmarshal(id, &decoded) != nil {
		return r.Context(), func() {}
	}
	request, _ := jsonrpc.MakeID(decoded)
	return g.canceller.Cancellable(r.Context(), requestName(r.Header, request.Raw()))
}
