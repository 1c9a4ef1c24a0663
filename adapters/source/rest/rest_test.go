package rest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

var byID = source.Location{Path: "/c/{id}"}

func serve(t *testing.T, handler http.HandlerFunc) source.Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return source.Config{Type: spec.REST, URL: server.URL}
}

func open(t *testing.T, c source.Config, at source.Location) query.Table {
	return sourcetest.Table(t, c, at, sourcetest.Layout("id", "team"))
}

func TestAnIDIsOnePathSegment(t *testing.T) {
	var asked atomic.Value
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.RequestURI)
		http.NotFound(w, r)
	})
	c.URL += "/v1/?key=k"
	for path, cases := range map[string]map[string]string{
		"/c/{id}": {"a/b?x=1": "/v1/c/a%2Fb%3Fx=1?key=k", "a b#": "/v1/c/a%20b%23?key=k", "%2e%2e": "/v1/c/%252e%252e?key=k",
			"../admin": "", "..": "", ".": "", `..\x`: "", "..;": "", "": ""},
		"/ü|/{id}":         {"'": "/v1/%C3%BC%7C/%27?key=k", "a/b": "/v1/%C3%BC%7C/a%2Fb?key=k"},
		"C('{id}')":        {"O'Neil": "/v1/C('O%27%27Neil')?key=k"},
		"c?f=id eq '{id}'": {"' or 1": "/v1/c?key=k&f=id%20eq%20'%27%27%20or%201'"},
		"c?who={id}":       {"a&b=c": "/v1/c?key=k&who=a%26b%3Dc"},
	} {
		table := open(t, c, source.Location{Path: path})
		for id, want := range cases {
			asked.Store("")
			if sourcetest.Finds(t, table, id, "[]"); asked.Load() != want {
				t.Errorf("id %q asked for %q, want %q", id, asked.Load(), want)
			}
		}
	}
}

func TestReplies(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another host was followed") })
	const limit = 100
	fill := func(id string, size int) string { return fmt.Sprintf("%-*s", size, `{"data":{"id":"`+id+`"}}`) }
	bodies := map[string]string{
		"9007199254740993": `{"data":{"id":9007199254740993,"x":1.10}}`, "two": `{"data":[{"id":"two"},{"id":"two","x":1}]}`,
		"null": `{"data":null}`, "other": `{"data":{"id":"patrick"}}`, "keyless": `{"data":{"patrick":1}}`, "bare": `{"id":"patrick"}`,
		"text": `{"data":"patrick"}`, "html": `<p>patrick`, "twice": `{"data":{"id":"twice","patrick":1,"patrick":2}}`,
		"full": fill("full", limit), "over": fill("over", limit+1), "target": `{"data":{"id":"moved"}}`,
	}
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		id := strings.TrimPrefix(r.URL.Path, "/c/")
		if status, err := strconv.Atoi(id); err == nil && status < 600 {
			http.Error(w, "about patrick", status)
		} else if to := map[string]string{"moved": "/c/target", "away": elsewhere.URL, "loop": "/c/loop"}[id]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			_, _ = fmt.Fprint(w, bodies[id])
		}
	})
	c.MaxReplyBytes, c.Breaker.Failures = limit, 1
	table := open(t, c, source.Location{Path: "/c/{id}", Envelope: "data"})
	for id, want := range map[string]string{
		"other": "not the one asked for", "keyless": `no key "id"`, "bare": `nothing at "data"`, "text": "neither a record", "html": record.ErrSyntax.Error(),
		"twice": record.ErrDuplicateKey.Error(), "over": "max-reply-bytes", "away": "another host", "loop": "HTTP 302", "400": "HTTP 400", "403": "HTTP 403",
	} {
		_, err := sourcetest.Lookup(t, table, "id", id)
		if sourcetest.Fails(t, err, want); id == "twice" && !errors.Is(err, record.ErrDuplicateKey) || id == "html" && !errors.Is(err, record.ErrSyntax) {
			t.Errorf("%s: %v does not match its sentinel", id, err)
		}
	}
	for id, want := range map[string]string{
		"9007199254740993": `[{"id":9007199254740993,"x":1.10}]`, "two": `[{"id":"two"},{"id":"two","x":1}]`,
		"null": "[]", "404": "[]", "410": "[]", "full": `[{"id":"full"}]`, "moved": `[{"id":"moved"}]`,
	} {
		sourcetest.Finds(t, table, id, want)
	}
	_, err := sourcetest.Lookup(t, table, "id", "500")
	sourcetest.Fails(t, err, "HTTP 500")
	_, err = sourcetest.Lookup(t, table, "id", "full")
	sourcetest.Fails(t, err, query.ErrCircuitOpen.Error())
}

func TestRetryAfter(t *testing.T) {
	var requests atomic.Int32
	table := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if wait := map[int32]string{1: "0", 3: "600"}[requests.Add(1)]; wait != "" {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = fmt.Fprint(w, `{"id":1}`)
	}), byID)
	sourcetest.Finds(t, table, "1", `[{"id":1}]`)
	for range 2 {
		_, err := sourcetest.Lookup(t, table, "id", "1")
		sourcetest.Fails(t, err, "Retry-After")
	}
	if requests.Load() != 3 {
		t.Errorf("%d requests, though the source asked for none after the third", requests.Load())
	}
}

func TestRetryAfterOnTheLastAttemptIsKept(t *testing.T) {
	const attempts = 6
	var requests atomic.Int32
	table := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if w.Header().Set("Retry-After", "0"); requests.Add(1) >= attempts {
			w.Header().Set("Retry-After", "86400")
		}
		w.WriteHeader(http.StatusTooManyRequests)
	}), byID)
	for _, want := range []string{"HTTP 429", "Retry-After"} {
		_, err := sourcetest.Lookup(t, table, "id", "1")
		if sourcetest.Fails(t, err, want); requests.Load() != attempts {
			t.Errorf("%d requests, want %d", requests.Load(), attempts)
		}
	}
}

func TestSeveralIDsRunInParallelUnderTheCap(t *testing.T) {
	const limit = 4
	var active atomic.Int32
	full := make(chan struct{})
	reached := sync.OnceFunc(func() { close(full) })
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n := active.Add(1); n > limit {
			t.Errorf("%d requests at once", n)
		} else if n == limit {
			reached()
		}
		<-full
		active.Add(-1)
		_, _ = fmt.Fprintf(w, `{"id":%s}`, strings.TrimPrefix(r.URL.Path, "/c/"))
	})
	c.Concurrency = limit
	got, err := sourcetest.Lookup(t, open(t, c, byID), "id", "6", "5", "4", "3", "2", "1")
	if got != `[{"id":1},{"id":2},{"id":3},{"id":4},{"id":5},{"id":6}]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPaging(t *testing.T) {
	rows := []string{`{"id":1,"team":7}`, `{"id":2,"team":8}`, `{"id":3,"team":7}`, `{"id":4,"team":8}`, `{"id":5,"team":7}`}
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a link to another host was followed") })
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("offset") + r.FormValue("after"))
		if page, err := strconv.Atoi(r.FormValue("page")); err == nil {
			from = 2 * max(page-1, 0)
		}
		to, cursor, link := min(from+2, len(rows)), "", "" // two rows, whatever size is asked for
		if to < len(rows) {
			cursor, link = strconv.Itoa(to), "?after="+strconv.Itoa(to)
			w.Header().Set("Link", `</c>; rel="first", <`+link+`>; title="a, b"; rel="next"`)
		}
		_, _ = fmt.Fprintf(w, `{"items":[%s],"meta":{"cursor":%q,"link":%q,"away":%q}}`, strings.Join(rows[min(from, to):to], ","), cursor, link, elsewhere.URL)
	})
	table := func(s spec.Search) query.Table {
		s.Path = "/c"
		return open(t, c, source.Location{Search: &s})
	}
	for _, s := range []spec.Search{
		{}, {Paging: spec.PagingOffset, SizeParameter: "limit"}, {Paging: spec.PagingPage},
		{Paging: spec.PagingCursor, PageParameter: "after", Next: "meta.cursor"}, {Paging: spec.PagingLink, Next: "meta.link"},
	} {
		s.Envelope = "items"
		if all, err := sourcetest.SearchAll(t, table(s), query.Search{}); sourcetest.JSON(all.Rows) != "["+strings.Join(rows, ",")+"]" {
			t.Errorf("paging %q: %s, %v", s.Paging, sourcetest.JSON(all.Rows), err)
		}
		if got, err := sourcetest.Lookup(t, table(s), "team", "8"); got != "["+rows[1]+","+rows[3]+"]" {
			t.Errorf("paging %q, by team: %s, %v", s.Paging, got, err)
		}
	}
	for want, s := range map[string]spec.Search{
		"same page twice": {Envelope: "items", Paging: spec.PagingOffset, PageParameter: "ignored"},
		"another host":    {Envelope: "items", Paging: spec.PagingLink, Next: "meta.away"},
		"not a list":      {},
	} {
		_, err := sourcetest.SearchAll(t, table(s), query.Search{})
		sourcetest.Fails(t, err, want)
	}
	if _, err := open(t, c, byID).Search(t.Context(), query.Search{}); !errors.Is(err, query.ErrSearchUnsupported) {
		t.Errorf("a search with none declared: %v", err)
	}
}

func TestConnectionsAreKeptUntilTheyBreak(t *testing.T) {
	var opened atomic.Int32
	hanging := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := strings.TrimPrefix(r.URL.Path, "/c/")
		switch id {
		case "none":
			http.NotFound(w, r)
			return
		case "hints":
			w.WriteHeader(http.StatusEarlyHints)
		case "chunked":
			w.(http.Flusher).Flush()
		case "cut":
			w.Header().Set("Content-Length", "100")
		case "hang":
			close(hanging)
			<-r.Context().Done()
		}
		_, _ = fmt.Fprintf(w, `{"id":%q}`, id)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close() // which waits for the hanging request to be given up
	table := open(t, source.Config{Type: spec.REST, URL: server.URL}, byID)
	sourcetest.Finds(t, table, "none", "[]")
	for _, id := range []string{"hints", "chunked", "plain"} {
		sourcetest.Finds(t, table, id, `[{"id":"`+id+`"}]`)
	}
	if opened.Load() != 1 {
		t.Errorf("%d connections for four requests in turn", opened.Load())
	}
	server.CloseClientConnections()
	sourcetest.Finds(t, table, "again", `[{"id":"again"}]`)
	_, err := sourcetest.Lookup(t, table, "id", "cut")
	sourcetest.Fails(t, err, "closed the connection")

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-hanging; cancel() }()
	if _, err := table.Lookup(ctx, []query.Match{{Field: "id", IDs: []string{"hang"}}}, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled request: %v", err)
	}
	sourcetest.Finds(t, table, "after", `[{"id":"after"}]`)
}
