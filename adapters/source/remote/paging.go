package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
)

// A position is how far a search has got.
type position struct {
	Spelling  int    // which spelling of the parameters is being listed
	FirstPage int    // the number of the service's first page
	Pages     int    // read so far
	Rows      int    // read so far
	Total     int    // the least that a page has given as the list's length, which may change meanwhile
	Promised  bool   // the page before said that another follows
	Next      string // the cursor as JSON, or the link
	Previous  []byte // a digest of the page before
}

// page reads the page at a position, and moves the position on. It fails rather
// than end a list of which the service has shown that there is more.
func (t *table) page(ctx context.Context, bindings []binding, at *position) (rows []record.Value, more bool, err error) {
	if t.paging == spec.PagingPage && at.Pages == 0 {
		if at.FirstPage, err = t.firstPage(ctx, bindings); err != nil {
			return nil, false, err
		}
	}
	reply, rows, shown, err := t.list(ctx, t.request(bindings, at))
	if errors.Is(err, ErrRefused) && at.Pages > 0 && !at.Promised && at.Rows >= at.Total {
		return nil, false, nil // past the last page
	} else if err != nil {
		return nil, false, err
	}
	if at.Pages == 0 || len(rows) > 0 && shown.total > 0 && shown.total < at.Total {
		at.Total = shown.total
	}
	at.Pages, at.Rows = at.Pages+1, at.Rows+len(rows)
	if more, err = t.advance(at, reply, rows, shown); err != nil {
		return nil, false, err
	}
	at.Promised = t.promises(at, reply, shown, more)
	if !more && (at.Promised || at.Rows < at.Total) {
		return nil, false, t.cutShort(at)
	}
	digest := sha256.Sum256(record.AppendJSON([]byte(at.Next), record.ArrayValue(rows)))
	if more && slices.Equal(at.Previous, digest[:]) {
		return nil, false, driver.Localf("the source gave the same page twice; check search.paging and search.page-parameter")
	}
	at.Previous = digest[:]
	return rows, more, nil
}

// list asks for one page, and takes its reply apart.
func (t *table) list(ctx context.Context, request PageRequest) (reply Reply, rows []record.Value, shown signs, err error) {
	if reply, err = t.service.List(ctx, request); err != nil {
		return reply, nil, shown, err
	}
	envelope := t.at.Search.Envelope
	shown = readSigns(reply, t.at.Search, t.firstKey())
	switch list := find(reply.Body, envelope); {
	case list.Kind() == record.Object && reply.OrItem && (len(t.layout.Key) == 0 || driver.Field(list, t.firstKey()).Scalar()):
		return Reply{}, []record.Value{list}, signs{}, nil
	case list.Kind() == record.Object:
		err = driver.Localf("the reply is not a list; set search.envelope to where the list is")
	case !list.Held() && shown.failure:
		err = driver.Localf("the reply has an error or a message, and nothing at %q; check the request and search.envelope", envelope)
	case list.Held() || list.Kind() == record.Absent && (shown.otherData || reply.Body.Scalar()):
		rows, err = unwrap(reply.Body, envelope, "search.envelope")
	}
	return reply, rows, shown, err
}

// advance sets at.Next, and reports whether there is a page to ask for.
func (t *table) advance(at *position, reply Reply, rows []record.Value, shown signs) (more bool, err error) {
	switch t.paging {
	case spec.PagingOffset, spec.PagingPage: // a short page proves nothing: services cap the size
		return len(rows) > 0, nil
	case spec.PagingAfter:
		if len(rows) == 0 || shown.last && !shown.more {
			return false, nil
		}
		field := cmp.Or(t.at.Search.Next, t.firstKey())
		last := find(rows[len(rows)-1], field)
		if !last.Scalar() {
			return false, driver.Localf("a page's last record has no %q to ask for the next page with; check search.next", field)
		}
		at.Next = string(record.AppendJSON(nil, last))
		return true, nil
	case spec.PagingCursor, spec.PagingLink:
		return t.follow(at, reply, shown)
	}
	return false, nil
}

// follow takes the cursor or link from a reply.
func (t *table) follow(at *position, reply Reply, shown signs) (more bool, err error) {
	setting, link := t.at.Search.Next, cmp.Or(reply.Link, shown.link)
	if setting != "" {
		next := t.declaredNext(reply)
		given := next.Scalar() && next.Kind() != record.Bool && next.Reveal() != ""
		switch {
		case given && t.paging == spec.PagingCursor:
			at.Next = string(record.AppendJSON(nil, next))
			return true, nil
		case given && !strings.ContainsAny(next.Reveal(), "/?."):
			return false, driver.Localf("%q holds a cursor and no link; set search.paging to cursor", setting)
		case given:
			link = next.Reveal()
		case t.paging == spec.PagingLink && reply.Link != "":
		case !blank(next):
			return false, driver.Localf("the reply has more pages, but %q is not one cursor or link; check search.next", setting)
		default:
			return false, nil
		}
	}
	if link == "" || setting == "" && reply.Link == "" && shown.last && !shown.more {
		return false, nil
	}
	at.Next, err = resolve(reply.Self, link)
	return true, err
}

// declaredNext returns what a reply has at search.next.
func (t *table) declaredNext(reply Reply) record.Value {
	if t.at.Search.Next == "" {
		return record.Value{}
	}
	next := find(reply.Body, t.at.Search.Next)
	if t.paging != spec.PagingLink {
		return next
	}
	if links := next.Items(); next.Kind() == record.Array && len(links) > 0 && relation(links[0]) != "" {
		next = related(next)
	}
	return address(next)
}

// promises reports whether a reply says that another page follows it.
func (t *table) promises(at *position, reply Reply, shown signs, more bool) bool {
	follows := t.paging == spec.PagingCursor || t.paging == spec.PagingLink
	switch {
	case shown.more, follows && more, shown.pages > at.Pages:
		return true
	case shown.last, at.Total > 0 && at.Rows == at.Total && t.paging != spec.PagingNone && !follows:
		return false
	case follows && t.at.Search.Next != "" && (at.Pages > 1 || t.declaredNext(reply).Kind() != record.Absent):
		return false // search.next is right, so any other cursor is this page's own
	}
	return shown.next
}

func (t *table) cutShort(at *position) error {
	if at.Promised {
		return driver.Localf("the reply says that more pages follow, but not in the way that is declared; check search.paging and search.next")
	}
	return driver.Localf("the reply counts more records than its pages gave; check search.paging and search.next, " +
		"or set search.total to none if it counts something else")
}

func (t *table) firstKey() string {
	if len(t.layout.Key) == 0 {
		return "id"
	}
	return t.layout.Key[0]
}

func number(n int) record.Value { return record.NumberValue(strconv.Itoa(n)) }

// request asks for the page at a position or, with none, for whichever the service gives first.
func (t *table) request(bindings []binding, at *position) (r PageRequest) {
	search := t.at.Search
	for _, b := range bindings {
		r.Parameters = append(r.Parameters, b.Parameter)
	}
	if search.SizeParameter != "" {
		r.Parameters = append(r.Parameters, Parameter{Name: search.SizeParameter, Value: number(cmp.Or(search.PageSize, 100))})
	}
	var from record.Value
	switch {
	case at == nil:
	case t.paging == spec.PagingOffset:
		from = number(at.Rows)
	case t.paging == spec.PagingPage:
		from = number(at.FirstPage + at.Pages)
	case t.paging == spec.PagingLink:
		r.Link = at.Next
	case at.Next != "":
		from, _ = record.Parse([]byte(at.Next)) // written by advance
	}
	if from.Held() {
		r.Parameters = append(r.Parameters, Parameter{Name: cmp.Or(search.PageParameter, t.paging.Parameter()), Value: from})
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
