package e2e

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"scrim/adapters/gateway"
	"scrim/audit/event"
)

// A pipeListener has connections in memory, on which synctest's clock can run.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }

func (pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

// sendInTwo returns the status that the gateway's server gives a request with a pause in it, or 0 if there is no answer.
func sendInTwo(t *testing.T, first string, pause time.Duration, rest string) (status int) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		listener := make(pipeListener, 1)
		client, server := net.Pipe()
		defer client.Close()
		listener <- server
		go func() {
			if err := gateway.Serve(ctx, listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if _, err := io.Copy(io.Discard, r.Body); err != nil {
					panic(http.ErrAbortHandler)
				}
			}), zerolog.Nop()); err != nil {
				t.Error(err)
			}
		}()
		go func() { // its writes fail once the server has given up
			_, _ = io.WriteString(client, first)
			time.Sleep(pause) // on synctest's clock
			_, _ = io.WriteString(client, rest)
		}()
		if response, err := http.ReadResponse(bufio.NewReader(client), nil); err == nil {
			status = response.StatusCode
			_ = response.Body.Close()
		}
		time.Sleep(time.Minute) // the writer ends
	})
	return status
}

func TestHTTPLimitsAtTheirValueAndOneOver(t *testing.T) {
	t.Parallel()
	const head = "POST /mcp HTTP/1.1\r\nHost: scrim\r\nContent-Length: 2\r\n"
	headers := func(size int) string {
		return head + "A: " + strings.Repeat("x", size-len(head+"A: \r\n\r\n")) + "\r\n\r\n"
	}
	for name, c := range map[string]struct {
		first string
		pause time.Duration
		rest  string
		want  int
	}{
		"headers in time":   {head, 10*time.Second - 1, "\r\n{}", http.StatusOK},
		"headers late":      {head, 10*time.Second + 1, "\r\n{}", 0},
		"a request in time": {head + "\r\n{", 30*time.Second - 1, "}", http.StatusOK},
		"a request late":    {head + "\r\n{", 30*time.Second + 1, "}", 0},
		"64 KiB of headers": {headers(64 << 10), 0, "{}", http.StatusOK},
		"too many headers":  {headers(68<<10 + 1), 0, "{}", http.StatusRequestHeaderFieldsTooLarge},
	} {
		if got := sendInTwo(t, c.first, c.pause, c.rest); got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
	}
}

// The broker's tests show that a call ends at its deadline.
func TestTheDeadlinesOfACallAndOfAJob(t *testing.T) {
	t.Parallel()
	h := newAPI(t, "/c", `[]`).home(t, listable)
	client := h.Stdio()
	before := time.Now()
	collect(client, client.Must("findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`))
	seen := map[time.Duration]bool{}
	for _, e := range h.Events() {
		if e.Stage != event.Authorize {
			continue
		}
		allowed := 30 * time.Second
		if e.Request.Job != "" {
			allowed = 10 * time.Minute
		}
		// However slow the machine, a call begins after the test does and before its first event.
		if began := e.Deadline.Add(-allowed); began.Before(before.Truncate(time.Millisecond)) || began.Truncate(time.Millisecond).After(e.Time) {
			t.Errorf("a call recorded at %v has the deadline %v, and should have %v", e.Time, e.Deadline, allowed)
		}
		seen[allowed] = true
	}
	if len(seen) != 2 {
		t.Errorf("the log has only the deadlines %v", seen)
	}
}
