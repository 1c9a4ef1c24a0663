package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"scrim/test/testbed/product"
)

// An api is a REST service that answers each path with a fixed document.
type api struct {
	*httptest.Server
	reads atomic.Int64

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
}

// newAPI takes paths and their documents in turn.
func newAPI(t *testing.T, documents ...string) *api {
	a := &api{handlers: map[string]http.HandlerFunc{}}
	for i := 0; i < len(documents); i += 2 {
		a.set(documents[i], documents[i+1])
	}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.reads.Add(1)
		a.mu.Lock()
		handler := a.handlers[r.URL.EscapedPath()]
		a.mu.Unlock()
		if handler == nil {
			handler = http.NotFound
		}
		handler(w, r)
	}))
	t.Cleanup(func() {
		a.CloseClientConnections()
		a.Close()
	})
	return a
}

func (a *api) handle(path string, handler http.HandlerFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handlers[path] = handler
}

func (a *api) set(path, document string) {
	a.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, document)
	})
}

// hang makes a path wait for its client to give up. It reports each arrival.
func (a *api) hang(path string) <-chan struct{} {
	arrived := make(chan struct{}, 1000)
	a.handle(path, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	return arrived
}

// home makes a folder whose configuration says API for the service's URL.
func (a *api) home(t *testing.T, configuration string) *product.Home {
	return product.NewHome(t, strings.ReplaceAll(configuration, "API", a.URL))
}

// everyRight ends a configuration with a local caller who may do all that an agent can.
const everyRight = `
listen: 127.0.0.1:0
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy:
  purposes: [work]
  roles:
    agent: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS, FIND_DUPLICATES,
      READ_TASKS, PROPOSE_CHANGES, EXPOSE_SOURCE_NAMES]
`

const (
	contextTool = "get_entity_context"
	compareTool = "compare_entity_sources"
	subject     = `{"entityType": "CUSTOMER", "subjectId": %q}`
	byID        = `{"entity": {"name": %q}, "id": %q}`
)
