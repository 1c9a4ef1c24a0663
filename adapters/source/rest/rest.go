// Package rest reads records from an HTTP API that answers GET with JSON.
package rest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/remote"
	"scrim/adapters/source/spec"
	"scrim/adapters/source/web"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// An API is one REST source.
type API struct {
	client   *web.Client
	slots    driver.Slots
	maxBytes int
}

// Open prepares a client without connecting.
func Open(c spec.Config, slots driver.Slots) (*API, error) {
	client, err := web.New(c)
	return &API{client, slots, c.MaxReplyBytes}, err
}

// Table implements driver.Driver.
func (a *API) Table(at spec.Location, layout query.Layout) (query.Table, error) {
	r := &resource{api: a}
	path, rawQuery, err := a.join("path", at.Path)
	if err == nil {
		r.path, err = remote.ParseTemplate("path", path, layout.Key)
	}
	if err == nil {
		r.query, err = remote.ParseTemplate("path", rawQuery, layout.Key)
	}
	if err == nil && at.Search != nil {
		r.listPath, r.listQuery, err = a.join("search.path", at.Search.Path)
	}
	return remote.NewTable(r, at, layout, a.slots), err
}

// join puts a declared path and query after those of the source's URL.
func (a *API) join(setting, declared string) (path, rawQuery string, err error) {
	path, rawQuery, _ = strings.Cut(strings.ReplaceAll(declared, " ", "%20"), "?")
	if _, err := url.PathUnescape(path); err != nil {
		return "", "", errors.New(setting + ": has a % that begins no escape; write it as %25")
	}
	path = strings.TrimSuffix(a.client.Base.EscapedPath(), "/") + "/" + strings.TrimPrefix(path, "/")
	return path, strings.Trim(a.client.Base.RawQuery+"&"+rawQuery, "&"), nil
}

// Ping asks for the source's URL. Any answer will do but a server's error or a
// refusal of the credentials, as an API need serve nothing there.
func (a *API) Ping(ctx context.Context) error {
	response, err := a.client.Get(ctx, a.client.Base) //nolint:bodyclose // Discard closes it
	if err == nil {
		web.Discard(response)
		err = web.StatusError(response.StatusCode)
	}
	if driver.IsLocal(err) {
		return nil
	}
	return err
}

// Close implements driver.Driver.
func (a *API) Close() error {
	a.client.Close()
	return nil
}

type resource struct {
	api                 *API
	path, query         remote.Template
	listPath, listQuery string
}

func (r *resource) url(path, rawQuery string) *url.URL {
	base := r.api.client.Base
	u := &url.URL{Scheme: base.Scheme, Host: base.Host, Path: path, RawQuery: rawQuery}
	if strings.Contains(path, "%") {
		u.RawPath = path
		u.Path, _ = url.PathUnescape(path) // checked by join
		if u.EscapedPath() != path {       // net/url would otherwise escape it afresh, and turn %2F into a slash
			u.RawPath = unsafeInPath.ReplaceAllStringFunc(path, url.PathEscape)
		}
	}
	return u
}

var unsafeInPath = regexp.MustCompile(`[^\w%/.~!$&'()*+,;=:@-]`)

// climbs reports whether a server that decodes an id before it routes could
// take it for a step out of the collection.
func climbs(id string) bool {
	return strings.Contains(id, ".") && slices.ContainsFunc(
		strings.FieldsFunc(id, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }),
		func(part string) bool { return part == "." || part == ".." })
}

func (r *resource) Get(ctx context.Context, key []string) (record.Value, error) {
	if slices.ContainsFunc(key, climbs) {
		return record.Value{}, nil
	}
	response, err := r.api.client.Get(ctx, r.url(r.path.Expand(key, url.PathEscape), r.query.Expand(key, escapeQuery)))
	if err != nil {
		return record.Value{}, err
	}
	switch response.StatusCode {
	case http.StatusNotFound, http.StatusGone, http.StatusNoContent:
		web.Discard(response)
		return record.Value{}, nil
	}
	return r.api.read(response)
}

// escapeQuery writes a space as %20, which every server reads as one; OData takes + for a plus.
func escapeQuery(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var unsafeInQuery = regexp.MustCompile(`[^!-~]|["<>]`)

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel\s*=\s*(?:next\b|"(?:[^"]*\s)?next[\s"])`)

func (r *resource) List(ctx context.Context, request remote.PageRequest) (reply remote.Reply, err error) {
	values := url.Values{}
	for _, p := range request.Parameters {
		values.Set(p.Name, p.Value.Reveal())
	}
	u := r.url(r.listPath, strings.Trim(r.listQuery+"&"+values.Encode(), "&"))
	if request.Link != "" {
		if u, err = url.Parse(request.Link); err != nil {
			return reply, err
		}
		u.RawQuery = unsafeInQuery.ReplaceAllStringFunc(u.RawQuery, escapeQuery)
	}
	response, err := r.api.client.Get(ctx, u)
	if err != nil {
		return reply, err
	}
	reply.Self = response.Request.URL.String()
	if link := nextLink.FindStringSubmatch(strings.Join(response.Header.Values("Link"), ",")); link != nil {
		reply.Link = link[1]
	}
	reply.Header = headerOf(response)
	switch response.StatusCode {
	case http.StatusNoContent:
		web.Discard(response)
	case http.StatusBadRequest, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable, http.StatusUnprocessableEntity:
		web.Discard(response)
		err = driver.Localf("%w with %w", remote.ErrRefused, web.StatusError(response.StatusCode))
	default:
		reply.Body, err = r.api.read(response)
	}
	return reply, err
}

// headerOf returns a response's headers, with the length from a Content-Range such as 0-9/25 as "total".
func headerOf(response *http.Response) record.Value {
	_, total, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
	names, values := []string{"total"}, []record.Value{record.StringValue(total)}
	for name := range response.Header {
		names, values = append(names, name), append(values, record.StringValue(response.Header.Get(name)))
	}
	return record.ObjectValue(names, values)
}

func (a *API) read(response *http.Response) (record.Value, error) {
	if response.StatusCode >= http.StatusMultipleChoices {
		web.Discard(response)
		return record.Value{}, web.StatusError(response.StatusCode)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(a.maxBytes)+1))
	if err != nil {
		return record.Value{}, err
	}
	return remote.Parse(body, a.maxBytes)
}
