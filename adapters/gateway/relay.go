package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"scrim/pipeline/model/policy"
)

// firstUnbatchedVersion is the protocol that did away with JSON-RPC batches.
const firstUnbatchedVersion = "2025-06-18"

// serveBySDK answers a body of any kind.
func (e *endpoint) serveBySDK(w http.ResponseWriter, r *http.Request, caller policy.Caller, body []byte) {
	messages, batch, why := split(body)
	if batch && r.Header.Get(versionHeader) >= firstUnbatchedVersion {
		why = notMCP
	}
	if why != nil {
		e.refuse(w, caller.Principal, why)
		return
	}

	var answer relayed
	if batch {
		answer = e.relayEach(r, caller, messages)
	} else {
		answer = e.relay(r, caller, body)
	}
	if answer.initialized {
		session := e.verifier.NewSession(caller.Principal)
		for _, name := range sessionHeaders {
			w.Header().Set(name, session)
		}
	}
	switch {
	case answer.stream:
		w.Header().Set("Content-Type", eventStream)
		_, _ = w.Write(answer.body)
	case answer.body == nil:
		w.WriteHeader(answer.status)
	default:
		writeJSON(w, answer.status, answer.body)
	}
}

const eventStream = "text/event-stream"

// sdkUnknownMethod begins the plain text with which the SDK refuses an unknown method at the protocols with sessions.
const sdkUnknownMethod = "JSON RPC not handled"

// relayed is an answer of the SDK's that is fit to be sent.
type relayed struct {
	status      int
	body        []byte
	stream      bool
	initialized bool
}

// relayEach answers a batch. The SDK would encode its results a second time.
func (e *endpoint) relayEach(r *http.Request, caller policy.Caller, messages []jsontext.Value) relayed {
	var answers []jsontext.Value
	for _, message := range messages {
		if answer := e.relay(r, caller, message); answer.body != nil && !answer.stream {
			answers = append(answers, answer.body)
		}
	}
	if answers == nil {
		return relayed{status: http.StatusAccepted}
	}
	return relayed{status: http.StatusOK, body: joinBatch(answers)}
}

// relay lets the SDK answer one message, and holds the answer back until any
// error in it is recorded and replaced.
func (e *endpoint) relay(r *http.Request, caller policy.Caller, message jsontext.Value) relayed {
	request := readHeading(message)
	if request.Method == cancelledMethod {
		e.canceller.Cancel(requestName(r.Header, cancelledID(request.Params)))
	}
	held := &heldResponse{header: http.Header{}, status: http.StatusBadRequest}
	if message.Kind() == '{' {
		ctx, release := e.cancellable(r, request.ID)
		defer release()
		inner := r.Clone(withClient(ctx, caller))
		inner.Body = io.NopCloser(bytes.NewReader(message))
		// The SDK insists that a client accept a stream, although it is sent none.
		inner.Header.Set("Accept", "application/json, "+eventStream)
		held.status = http.StatusOK
		e.sdk.ServeHTTP(held, inner)
	}

	answer := relayed{status: held.status}
	switch medium := held.header.Get("Content-Type"); {
	case held.status < http.StatusBadRequest && held.body.Len() == 0:
	case medium == "application/json":
		answer.body = e.replaceError(caller.Principal, held.body.Bytes())
		answer.initialized = request.Method == "initialize" && bytes.Equal(answer.body, held.body.Bytes())
	case medium == eventStream:
		// Only subscriptions/listen is answered so, and at once: no list here ever changes.
		answer.stream = true
		for line := range bytes.Lines(held.body.Bytes()) {
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
				line = fmt.Appendf(nil, "data: %s\n", e.replaceError(caller.Principal, bytes.TrimSpace(data)))
			}
			answer.body = append(answer.body, line...)
		}
	default:
		why := notMCP
		if held.status == http.StatusUnsupportedMediaType {
			why = badMedium
		} else if request.ID != nil && bytes.HasPrefix(held.body.Bytes(), []byte(sdkUnknownMethod)) {
			why, answer.status = unknownMethod, http.StatusOK // with sessions, 404 would mean that one has ended
		}
		e.refusals.record(why.code, caller.Principal)
		answer.body = why.response(request.ID)
	}
	return answer
}

// replaceError returns a message of the SDK's, with an error of its own recorded and replaced.
func (g *Gateway) replaceError(principal string, message []byte) []byte {
	var response struct {
		ID    jsontext.Value `json:"id"`
		Error *jsonrpc.Error `json:"error"`
	}
	var why *refusal
	if json.Unmarshal(message, &response, lenient...) != nil {
		why = notMCP
	} else if response.Error != nil {
		why = inPlaceOf(response.Error)
	}
	if why == nil {
		return message
	}
	g.refusals.record(why.code, principal)
	return why.response(response.ID)
}

// A heldResponse is a response that has not been sent.
type heldResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (h *heldResponse) Header() http.Header         { return h.header }
func (h *heldResponse) WriteHeader(status int)      { h.status = status }
func (h *heldResponse) Write(p []byte) (int, error) { return h.body.Write(p) }
func (h *heldResponse) Flush()                      {}
