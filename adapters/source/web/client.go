// Package web is the HTTP client of the sources that use one. It adds a source's
// credentials, and sends them to no other origin.
package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
)

// A Client sends requests to one source.
type Client struct {
	// Base is the source's URL, without credentials.
	Base *url.URL

	transport *http.Transport
	host      string      // the Host header
	header    http.Header // shared by all requests, and never changed
	tokens    *tokens
	notBefore atomic.Int64 // from Retry-After, in Unix nanoseconds
}

// New prepares a client for a valid configuration.
func New(c spec.Config) (*Client, error) {
	base, err := url.Parse(c.URL)
	if err != nil {
		return nil, errors.New("url: is not a URL")
	}
	trust, err := driver.LoadTLS(c.TLS)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	client := &Client{
		Base:   base,
		header: http.Header{"Accept": {"application/json"}, "User-Agent": {"scrim"}},
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dialer.DialContext,
			TLSClientConfig:     trust,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			DisableCompression:  true,
			MaxIdleConnsPerHost: c.Concurrency,
			IdleConnTimeout:     90 * time.Second,
		},
	}
	signer := http.Request{Header: client.header}
	if password, _ := base.User.Password(); base.User != nil {
		signer.SetBasicAuth(base.User.Username(), password)
		base.User = nil
	}
	if c.BasicAuth != nil {
		signer.SetBasicAuth(c.BasicAuth.Username, c.BasicAuth.Password)
	}
	for name, value := range c.Headers {
		client.header.Set(name, strings.TrimSpace(value))
	}
	client.host = cmp.Or(client.header.Get("Host"), base.Host)
	client.header.Del("Host")
	if c.OAuth != nil {
		client.tokens = newTokens(*c.OAuth, client.transport)
	}
	return client, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// RoundTrip sends one request with the source's headers, if it is for the source's origin.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	own := request.Clone(request.Context())
	for name, values := range c.header {
		if own.Header[name] == nil {
			own.Header[name] = values
		}
	}
	return c.send(own)
}

func (c *Client) send(request *http.Request) (*http.Response, error) {
	if u := request.URL; u.Scheme != c.Base.Scheme || u.Host != c.Base.Host && origin(u) != origin(c.Base) {
		return nil, driver.Localf("the source pointed to another host, which is never followed; check url")
	}
	request.Host = c.host
	if c.tokens == nil {
		return c.transport.RoundTrip(request)
	}
	token, err := c.tokens.get(request.Context())
	if err != nil {
		return nil, err
	}
	request.Header = request.Header.Clone()
	token.SetAuthHeader(request)
	response, err := c.transport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		c.tokens.forget(token)
	}
	return response, err
}

func origin(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

// Get reads a URL. It follows redirects within the source's origin, renews a
// token that was refused, and honours Retry-After while ctx leaves time to.
func (c *Client) Get(ctx context.Context, u *url.URL) (*http.Response, error) {
	const maxAttempts = 6
	for attempt := 1; ; attempt++ {
		if err := c.wait(ctx); err != nil {
			return nil, err
		}
		request := http.Request{Method: http.MethodGet, URL: u, Header: c.header}
		response, err := c.send(request.WithContext(ctx))
		if err != nil || response.StatusCode < http.StatusMultipleChoices {
			return response, err
		}
		status := response.StatusCode
		paused := (status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable) && c.pause(response.Header.Get("Retry-After"))
		switch {
		case attempt == maxAttempts:
			return response, nil
		case status < http.StatusBadRequest:
			if u, err = response.Location(); err != nil {
				return response, nil //nolint:nilerr // the caller reports the status
			}
		case status == http.StatusUnauthorized && c.tokens != nil && attempt == 1:
		case paused:
		default:
			return response, nil
		}
		Discard(response)
	}
}

// Discard reads a short body to its end, so that the connection can be used again.
func Discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	_ = response.Body.Close()
}

// pause holds back all requests for as long as a Retry-After header asks, within
// reason. It never shortens a pause, as answers can come in any order.
func (c *Client) pause(retryAfter string) bool {
	const longest = 15 * time.Minute
	var delay time.Duration
	// Out of range, ParseUint gives its largest number.
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		delay = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(retryAfter); err == nil {
		delay = time.Until(until)
	} else {
		return false
	}
	until := time.Now().Add(min(delay, longest)).UnixNano()
	for {
		if was := c.notBefore.Load(); was >= until || c.notBefore.CompareAndSwap(was, until) {
			return true
		}
	}
}

// wait returns once no pause is in force. One can be extended meanwhile.
func (c *Client) wait(ctx context.Context) error {
	for notBefore := c.notBefore.Load(); notBefore != 0; notBefore = c.notBefore.Load() {
		until := time.Unix(0, notBefore)
		if deadline, ok := ctx.Deadline(); ok && deadline.Before(until) {
			return driver.Localf("the source asked, with Retry-After, to be left alone for another %s", time.Until(until).Round(time.Second))
		}
		select {
		case <-time.After(time.Until(until)):
			c.notBefore.CompareAndSwap(notBefore, 0)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// StatusError explains a status by its number alone: the body may quote a person.
func StatusError(status int) error {
	switch {
	case status == http.StatusUnauthorized:
		return driver.Downf("HTTP 401: the source refused Scrim's credentials")
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return driver.Downf("HTTP %d %s", status, http.StatusText(status))
	}
	return driver.Localf("HTTP %d %s", status, http.StatusText(status))
}
