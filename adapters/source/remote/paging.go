package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"net/url"
	"slices"
	"strconv"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
)

// A position is how far a search has got.
type position struct {
	Spelling int    // which spelling of the parameters is being listed
	Pages    int    // read so far
	Rows     int    // read so far
	Next     string // the cursor as JSON, or the link
	Previous []byte // a digest of the page before
}

// page reads the page at a position, and moves the position on.
func (t *table) page(ctx context.Context, bindings []binding, at *position) (rows []record.Value, more bool, err error) {
	search := t.at.Search
	reply, err := t.service.List(ctx, t.request(bindings, at))
	if err != nil {
		return nil, false, err
	}
	if reply.Body.Kind() == record.Null {
		return nil, false, nil
	}
	if driver.Field(reply.Body, search.Envelope).Kind() == record.Object {
		return nil, false, driver.Localf("the reply is not a list; set search.envelope to where the list is")
	}
	if rows, err = unwrap(reply.Body, search.Envelope, "search.envelope"); err != nil {
		return nil, false, err
	}
	at.Pages, at.Rows, at.Next = at.Pages+1, at.Rows+len(rows), ""
	next := driver.Field(reply.Body, search.Next)
	switch given := next.Scalar() && next.Kind() != record.Bool && next.Reveal() != ""; search.Paging {
	case spec.PagingNone:
	case spec.PagingOffset, spec.PagingPage: // a short page proves nothing: services cap the size
		more = len(rows) > 0
	case spec.PagingCursor:
		at.Next, more = string(record.AppendJSON(nil, next)), given
	default:
		if given {
			reply.Link = next.Reveal()
		}
		if more = reply.Link != ""; more {
			at.Next, err = resolve(reply.Self, reply.Link)
		}
	}
	if follows := search.Paging == spec.PagingCursor || search.Paging == spec.PagingLink; follows && !more && search.Next != "" && !blank(next) {
		return nil, false, driver.Localf("the reply has more pages, but %q is not one cursor or link; check search.next", search.Next)
	}
	digest := sha256.Sum256(record.AppendJSON([]byte(at.Next), record.ArrayValue(rows)))
	if more && slices.Equal(at.Previous, digest[:]) {
		return nil, false, driver.Localf("the source gave the same page twice; check search.paging and search.page-parameter")
	}
	at.Previous = digest[:]
	return rows, more, err
}

// blank reports whether v holds nothing but nulls, empty text and false.
func blank(v record.Value) bool {
	if v.Scalar() {
		return v.Reveal() == "" || v.Kind() == record.Bool && v.Reveal() == "false"
	}
	return !slices.ContainsFunc(v.Items(), func(item record.Value) bool { return !blank(item) })
}

func (t *table) request(bindings []binding, at *position) (r Request) {
	search := t.at.Search
	for _, b := range bindings {
		r.Parameters = append(r.Parameters, b.Parameter)
	}
	number := func(n int) record.Value { return record.NumberValue(strconv.Itoa(n)) }
	if search.SizeParameter != "" {
		r.Parameters = append(r.Parameters, Parameter{Name: search.SizeParameter, Value: number(cmp.Or(search.PageSize, 100))})
	}
	var from record.Value
	switch {
	case search.Paging == spec.PagingOffset:
		from = number(at.Rows)
	case search.Paging == spec.PagingPage:
		from = number(at.Pages + 1)
	case search.Paging == spec.PagingCursor && at.Next != "":
		from, _ = record.Parse([]byte(at.Next)) // written by page
	default:
		r.Link = at.Next
	}
	if from.Held() {
		r.Parameters = append(r.Parameters, Parameter{Name: cmp.Or(search.PageParameter, string(search.Paging)), Value: from})
	}
	return r
}

func resolve(base, link string) (string, error) {
	u, err := url.Parse(base)
	if err == nil {
		u, err = u.Parse(link)
	}
	if err != nil {
		return "", driver.Localf("the link to the next page is not a URL; check search.paging and search.next")
	}
	return u.String(), nil
}
