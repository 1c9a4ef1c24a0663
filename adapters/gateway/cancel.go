package gateway

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const cancelledMethod = "notifications/cancelled"

// A Canceller lets one gateway end a request that any gateway is working on.
type Canceller interface {
	// Cancellable returns a context that also ends when Cancel is called with this name.
	Cancellable(ctx context.Context, name string) (_ context.Context, release func())
	Cancel(name string)
}

// cancelledID returns the id of the request that the params of a cancellation name, or nil.
func cancelledID(params []byte) jsontext.Value {
	var cancellation struct {
		RequestID jsontext.Value `json:"requestId"`
	}
	_ = json.Unmarshal(params, &cancellation) // one that cannot be read cancels nothing
	return cancellation.RequestID
}

// requestName tells one request from those of every other client. A client is known
// by its session, which was checked to be its own, or else by its token.
func requestName(header http.Header, id jsontext.Value) string {
	return cmp.Or(header.Get(sessionHeaders[0]), header.Get(sessionHeaders[1]), header.Get("Authorization")) + " " + string(id)
}

// cancellable returns the context of the request with this id.
func (g *Gateway) cancellable(r *http.Request, id jsontext.Value) (_ context.Context, release func()) {
	// The sessionless protocol cancels by hanging up. Its clients may share a token, and so ids.
	if r.Header.Get(versionHeader) == sessionlessVersion || id == nil {
		return r.Context(), func() {}
	}
	return g.canceller.Cancellable(r.Context(), requestName(r.Header, id))
}
