package rest_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
)

// A listing is a service with 25 records, 10 to a page. In its texts ROWS is the
// page, ENTRIES the page as FHIR gives it, and NEXT the offset after it.
type listing struct {
	more, last string // the reply while pages follow, and at the end
	header     string // a header of each reply
	fromZero   bool   // pages are numbered from 0
	below      int    // the status for a page before the first, which is otherwise the first
	beyond     int    // the status past the last page
}

func (l listing) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.FormValue("offset") + r.FormValue("cursor") + r.FormValue("starting_after"))
	if page, err := strconv.Atoi(r.FormValue("page")); err == nil && l.fromZero {
		from = 10 * page
	} else if err == nil {
		from = 10 * (page - 1)
	}
	if from < 0 && l.below != 0 {
		w.WriteHeader(l.below)
	} else if from >= 25 && l.beyond != 0 {
		w.WriteHeader(l.beyond)
		return
	}
	from = max(from, 0)
	var rows, entries []string
	for id := from + 1; id <= min(from+10, 25); id++ {
		rows, entries = append(rows, fmt.Sprintf(`{"id":%d}`, id)), append(entries, fmt.Sprintf(`{"resource":{"id":%d}}`, id))
	}
	text := l.more
	if from+10 >= 25 && l.last != "" {
		text = l.last
	}
	if name, value, ok := strings.Cut(l.header, ": "); ok {
		w.Header().Set(name, value)
	}
	_, _ = strings.NewReplacer("ROWS", "["+strings.Join(rows, ",")+"]", "ENTRIES", "["+strings.Join(entries, ",")+"]",
		"NEXT", strconv.Itoa(from+10)).WriteString(w, text)
}

func (l listing) read(t *testing.T, s spec.Search) (query.Page, error) {
	if s.Path = "/c"; s.Envelope == "" && strings.Contains(l.more, `"data"`) {
		s.Envelope = "data"
	}
	return sourcetest.SearchAll(t, open(t, serve(t, l.ServeHTTP), source.Location{Search: &s}), query.Search{})
}

var (
	bare   = listing{more: `ROWS`}
	stripe = listing{more: `{"object":"list","url":"/c","has_more":true,"data":ROWS}`, last: `{"has_more":false,"data":ROWS}`}
	fhir   = listing{
		more: `{"id":"b","link":[{"relation":"self","url":"/c"},{"relation":"next","url":"/c?offset=NEXT"}],"entry":ENTRIES}`,
		last: `{"id":"b","link":[{"relation":"self","url":"/c"},{"relation":"previous","url":"/c"}],"entry":ENTRIES}`,
	}
	odata   = listing{more: `{"data":ROWS,"@odata.nextLink":"/c?$filter=city eq 'São Paulo'&offset=NEXT"}`, last: `{"data":ROWS}`}
	hal     = listing{more: `{"data":ROWS,"_links":{"next":{"href":"?offset=NEXT"}}}`, last: `{"data":ROWS}`}
	cursors = listing{more: `{"data":ROWS,"meta":{"resume_at":"NEXT"}}`, last: `{"data":ROWS,"meta":{"cursor":"20"}}`}
	zendesk = listing{
		more: `{"data":ROWS,"meta":{"has_more":true},"links":{"next":"/c?offset=NEXT"}}`,
		last: `{"data":ROWS,"meta":{"has_more":false,"after_cursor":"x"},"links":{"next":"/c?offset=0"}}`,
	}
	byPage = spec.Search{Paging: spec.PagingPage}
)

func TestAListIsReadToItsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		listing
		spec.Search
	}{
		"Stripe":                   {stripe, spec.Search{Paging: spec.PagingAfter}},
		"after, with no flag":      {bare, spec.Search{Paging: spec.PagingAfter}},
		"FHIR":                     {fhir, spec.Search{Envelope: "entry[].resource"}},
		"FHIR, declared":           {fhir, spec.Search{Envelope: "entry[].resource", Next: "link"}},
		"OData":                    {odata, spec.Search{}},
		"OData, declared":          {odata, spec.Search{Next: "@odata.nextLink"}},
		"OData, escaped":           {odata, spec.Search{Next: `@odata\.nextLink`}},
		"HAL":                      {hal, spec.Search{}},
		"a link on the last page":  {zendesk, spec.Search{}},
		"a cursor, with no paging": {cursors, spec.Search{Next: "meta.resume_at", PageParameter: "cursor"}},
		"pages from 0":             {listing{more: `ROWS`, fromZero: true}, byPage},
		"pages from 0, declared":   {listing{more: `ROWS`, fromZero: true}, spec.Search{Paging: spec.PagingPage, FirstPage: new(0)}},
		"page 0 is page 1":         {bare, byPage},
		"page 0 is refused":        {listing{more: `ROWS`, below: 400}, byPage},
		"page 0 fails":             {listing{more: `ROWS`, below: 500}, byPage},
		"404 past the end":         {listing{more: `{"data":ROWS,"total":25}`, beyond: 404}, byPage},
		"400 past the end":         {listing{more: `ROWS`, beyond: 400}, spec.Search{Paging: spec.PagingOffset}},
		"204 past the end":         {listing{more: `ROWS`, beyond: 204}, byPage},
		"a list that grows":        {listing{more: `{"data":ROWS,"total":25}`, last: `{"data":ROWS,"total":26}`}, byPage},
		"other counts":             {listing{more: `{"data":ROWS,"quota":{"total":900},"next_sync_token":"x"}`}, byPage},
		"a total of another thing": {listing{more: `{"data":ROWS,"total":900}`}, spec.Search{Paging: spec.PagingPage, Total: "none"}},
	} {
		all, err := c.read(t, c.Search)
		if err != nil || len(all.Rows) != 25 || all.Rows[0].At("id").Reveal() != "1" || all.Rows[24].At("id").Reveal() != "25" {
			t.Errorf("%s: %s, %v", name, sourcetest.JSON(all.Rows), err)
		}
	}
}

func TestAListThatShowsMoreIsNeverTakenForWhole(t *testing.T) {
	for _, member := range []string{
		`"has_more":true`, `"pageInfo":{"hasNextPage":true}`, `"done":false`, `"isLast":false`, `"total":25`, `"@odata.count":25`,
		`"meta":{"pagination":{"total_count":"25"}}`, `"total_pages":3`, `"nextPageToken":"patrick"`, `"offset":"patrick/1"`,
		`"response_metadata":{"next_cursor":"patrick"}`, `"paging":{"next":{"after":"patrick"}}`,
	} {
		for _, s := range []spec.Search{{}, {Paging: spec.PagingNone}, {Paging: spec.PagingCursor, Next: "misspelt"}} {
			_, err := listing{more: `{"data":ROWS,` + member + `}`}.read(t, s)
			sourcetest.Fails(t, err, "check search.paging and search.next")
		}
	}
	for name, c := range map[string]struct {
		listing
		spec.Search
	}{
		"a misspelt link":     {odata, spec.Search{Next: "odata.nextlink"}},
		"a misspelt cursor":   {cursors, spec.Search{Paging: spec.PagingCursor, Next: "meta.resum_at"}},
		"a misplaced cursor":  {cursors, spec.Search{Paging: spec.PagingCursor, Next: "resume_at"}},
		"a count in a header": {listing{more: `ROWS`, header: "X-Total-Count: 25"}, spec.Search{}},
		"a range in a header": {listing{more: `ROWS`, header: "Content-Range: 0-9/25"}, spec.Search{}},
		"a link not followed": {listing{more: `ROWS`, header: `Link: </c?offset=10>; rel="next"`}, spec.Search{Paging: spec.PagingNone}},
		"a declared count":    {listing{more: `{"data":ROWS,"n":25}`}, spec.Search{Total: "n"}},
		"the wrong first page": {
			listing{more: `{"data":ROWS,"total":25}`, fromZero: true}, spec.Search{Paging: spec.PagingPage, FirstPage: new(1)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.read(t, c.Search)
			sourcetest.Fails(t, err, "check search.paging and search.next")
		})
	}
	_, err := cursors.read(t, spec.Search{Next: "meta.resume_at"})
	sourcetest.Fails(t, err, "set search.paging to cursor")
	for _, promise := range []string{`"total":40`, `"has_more":true`, `"next":"?offset=NEXT"`} {
		_, err := listing{more: `{"data":ROWS,` + promise + `}`, beyond: 400}.read(t, spec.Search{Paging: spec.PagingOffset})
		sourcetest.Fails(t, err, "HTTP 400")
	}
}

func TestAListThatIsLeftOut(t *testing.T) {
	for reply, want := range map[string]string{
		`{}`: "", `{"kind":"list","errors":[]}`: "", `{"id":"b","total":0,"meta":{"at":"now"},"link":[{"relation":"self","url":"/c"}]}`: "",
		`{"items":[{"id":1}]}`: "search.envelope", `{"items":{"1":{"id":1}}}`: "search.envelope", `"patrick"`: "search.envelope",
		`{"error":"patrick"}`: "an error", `{"ok":false}`: "an error", `{"data":null,"errors":["patrick"]}`: "an error",
		`{"total":3}`: "counts more records",
	} {
		all, err := listing{more: reply}.read(t, spec.Search{Envelope: "data"})
		if want != "" {
			sourcetest.Fails(t, err, want)
		} else if err != nil || len(all.Rows) != 0 {
			t.Errorf("%s: %s, %v", reply, sourcetest.JSON(all.Rows), err)
		}
	}
	for _, s := range []spec.Search{{Path: "/c"}, {Path: "/c", Paging: spec.PagingPage}} {
		_, err := sourcetest.SearchAll(t, open(t, serve(t, http.NotFound), source.Location{Search: &s}), query.Search{})
		sourcetest.Fails(t, err, "HTTP 404")
	}
}

func TestTheFirstPageIsFoundOutOnce(t *testing.T) {
	var requests atomic.Int32
	table := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		bare.ServeHTTP(w, r)
	}), source.Location{Search: &spec.Search{Path: "/c", Paging: spec.PagingPage}})
	for _, want := range []int32{6, 4} {
		_, err := sourcetest.SearchAll(t, table, query.Search{})
		if got := requests.Swap(0); got != want || err != nil {
			t.Errorf("%d requests, want %d: %v", got, want, err)
		}
	}
}
