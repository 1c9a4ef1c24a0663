package web

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	idleLife       = 90 * time.Second
	maxHeaderBytes = 1 << 20
)

// direct sends plain HTTP/1.1 GETs on the caller's own goroutine. http.Transport
// passes each through two more, which is much of what a small reply costs.
type direct struct {
	address string
	dialer  *net.Dialer

	mu     sync.Mutex
	idle   []*connection // the most recently used last
	closed bool
}

type connection struct {
	pool      *direct
	socket    net.Conn
	limit     io.LimitedReader
	in        *bufio.Reader
	out       *bufio.Writer
	idleSince time.Time
}

func (d *direct) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if c := d.take(); c != nil {
		// The server may have closed it meanwhile, and a GET can be repeated.
		if response, err := c.exchange(request); err == nil || ctx.Err() != nil {
			return response, err
		}
	}
	socket, err := d.dialer.DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	c := &connection{pool: d, socket: socket, limit: io.LimitedReader{R: socket}, out: bufio.NewWriter(socket)}
	c.in = bufio.NewReader(&c.limit)
	return c.exchange(request)
}

func (d *direct) take() *connection {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.idle) > 0 && time.Since(d.idle[0].idleSince) > idleLife {
		_ = d.idle[0].socket.Close()
		d.idle = slices.Delete(d.idle, 0, 1)
	}
	if len(d.idle) == 0 {
		return nil
	}
	last := len(d.idle) - 1
	c := d.idle[last]
	d.idle = d.idle[:last]
	return c
}

// put keeps a connection. There are never more than the source's concurrency cap.
func (d *direct) put(c *connection) {
	c.idleSince = time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		_ = c.socket.Close()
		return
	}
	d.idle = append(d.idle, c)
}

func (d *direct) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.idle {
		_ = c.socket.Close()
	}
	d.idle, d.closed = nil, true
}

var errIdleTimeout = errors.New("the server timed out an idle connection")

func (c *connection) exchange(request *http.Request) (*http.Response, error) {
	stop := context.AfterFunc(request.Context(), func() { _ = c.socket.Close() })
	response, err := c.ask(request)
	if err == nil && response.StatusCode == http.StatusRequestTimeout && !c.idleSince.IsZero() {
		err = errIdleTimeout
	}
	if err != nil {
		stop()
		_ = c.socket.Close()
		return nil, err
	}
	response.Body = &body{content: response.Body, conn: c, stop: stop, keep: !response.Close}
	return response, nil
}

func (c *connection) ask(request *http.Request) (*http.Response, error) {
	for _, part := range [...]string{"GET ", request.URL.RequestURI(), " HTTP/1.1\r\nHost: ", request.Host, "\r\n"} {
		_, _ = c.out.WriteString(part) // Flush reports any error
	}
	_ = request.Header.Write(c.out)
	_, _ = c.out.WriteString("\r\n")
	if err := c.out.Flush(); err != nil {
		return nil, err
	}
	c.limit.N = maxHeaderBytes
	for {
		response, err := http.ReadResponse(c.in, request)
		if err != nil || response.StatusCode >= http.StatusOK {
			c.limit.N = math.MaxInt64
			return response, err
		}
	}
}

// A body gives its connection back if it was read to the end, and nothing followed.
type body struct {
	content     io.Reader
	conn        *connection
	stop        func() bool
	keep, ended bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

func (b *body) Close() error {
	c := b.conn
	if b.conn = nil; c == nil {
		return nil
	}
	if b.stop() && b.keep && b.ended && c.in.Buffered() == 0 {
		c.pool.put(c)
		return nil
	}
	return c.socket.Close()
}
