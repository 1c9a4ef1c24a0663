package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// A position is how far a search has got.
type position struct {
	Spelling int    // which spelling of the parameters is being listed
	Pages    int    // read so far
	Rows     int    // read so far
	Next     string // the cursor as JSON, or the link
	Previous []byte // a digest of the page before
}

// Search sends the equality tests that the service has parameters for. Its
// pages are neither sorted nor exact, as nothing is known of how it compares.
func (t *table) Search(ctx context.Context, s query.Search) (query.Page, error) {
	if by, ok := t.keysOf(s.Where); ok {
		rows, err := t.Lookup(ctx, by, maxListed)
		return query.Page{Rows: rows}, err
	}
	if t.at.Search == nil {
		return query.Page{}, query.ErrSearchUnsupported
	}
	var at position
	variants := t.parameters(driver.Required(s.Where))
	if s.After != "" && json.Unmarshal([]byte(s.After), &at) != nil || at.Spelling >= len(variants) {
		return query.Page{}, driver.Localf("the position belongs to another search; start this one again")
	}
	rows, more, err := t.page(ctx, variants[at.Spelling], &at)
	if err != nil {
		return query.Page{}, err
	}
	page := query.Page{Rows: ownRows(rows, variants, at.Spelling), Unique: t.at.Search.Complete}
	if !more {
		at = position{Spelling: at.Spelling + 1}
	}
	if at.Spelling < len(variants) {
		var next []byte
		next, err = json.Marshal(at)
		page.Next = string(next)
	}
	return page, err
}

// maxListed bounds the rows of a search that names its keys.
const maxListed = 100_000

// keysOf turns a filter that names whole keys by id into a lookup.
func (t *table) keysOf(f query.Filter) (by []query.Match, ok bool) {
	for _, field := range t.layout.Key {
		ids, ok := idsOf(f, field)
		if !ok {
			return nil, false
		}
		by = append(by, query.Match{Field: field, IDs: ids})
	}
	return by, by != nil && t.at.Target() != ""
}

// idsOf returns the ids among which field must lie for f to hold, if f says.
func idsOf(f query.Filter, field string) (ids []string, ok bool) {
	if !f.Group() {
		return []string{f.Value.Reveal()}, f.Operator == query.Is && f.Field == field
	}
	for _, c := range f.Conditions {
		some, ok := idsOf(c, field)
		if ok != (f.Operator == query.Or) {
			return some, ok
		}
		ids = append(ids, some...)
	}
	return ids, f.Operator == query.Or
}

// A binding is a parameter, with the field that it tests.
type binding struct {
	Parameter
	field string
}

// parameters returns the sets of parameters whose results together hold every
// row that passes tests: one set, or one for each spelling of accented text or a UUID.
func (t *table) parameters(tests []query.Filter) [][]binding {
	variants := [][]binding{nil}
	for _, field := range slices.Sorted(maps.Keys(t.at.Search.Parameters)) {
		i := slices.IndexFunc(tests, func(f query.Filter) bool {
			_, isTime := query.Instant(f.Value.Reveal()) // which has too many spellings
			return f.Field == field && (f.Operator == query.Is || f.Operator == query.Eq && !isTime)
		})
		if i < 0 {
			continue
		}
		var longer [][]binding
		for _, v := range spellings(tests[i].Value) {
			for _, variant := range variants {
				longer = append(longer, append(slices.Clip(variant), binding{Parameter{Name: t.at.Search.Parameters[field], Value: v, Sought: true}, field}))
			}
		}
		variants = longer
	}
	return variants
}

func spellings(v record.Value) []record.Value {
	if v.Kind() != record.String {
		return []record.Value{driver.Scalar(v.Kind(), record.ID(v))}
	}
	var all []record.Value
	for _, text := range driver.Spellings(record.ID(v)) {
		all = append(all, record.StringValue(text))
	}
	return all
}

// ownRows keeps each row under only one spelling, since a service that ignores
// case or accents returns it for all of them.
func ownRows(rows []record.Value, variants [][]binding, current int) []record.Value {
	if len(variants) == 1 {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row record.Value) bool {
		owner := slices.IndexFunc(variants, func(variant []binding) bool {
			return !slices.ContainsFunc(variant, func(b binding) bool { return driver.Field(row, b.field).Reveal() != b.Value.Reveal() })
		})
		return max(owner, 0) != current
	})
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
	digest := sha256.Sum256(record.AppendJSON([]byte(at.Next), record.ArrayValue(rows)))
	if more && slices.Equal(at.Previous, digest[:]) {
		return nil, false, driver.Localf("the source gave the same page twice; check search.paging and search.page-parameter")
	}
	at.Previous = digest[:]
	return rows, more, err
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

// lookupByList finds rows by a field other than the key: with one listing for
// each id if the service has a parameter for the field, and otherwise with one of everything.
func (t *table) lookupByList(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	if t.at.Search == nil {
		return nil, query.ErrSearchUnsupported
	}
	sent := slices.IndexFunc(by, func(m query.Match) bool { return t.at.Search.Parameters[m.Field] != "" })
	if sent < 0 {
		return t.listAll(ctx, nil, by, limit)
	}
	ids := distinct(by[sent].IDs)
	return t.gather(ctx, len(ids), limit, func(ctx context.Context, i int) ([]record.Value, error) {
		one := slices.Clone(by)
		one[sent].IDs = ids[i : i+1]
		return t.listAll(ctx, []query.Filter{{Operator: query.Is, Field: by[sent].Field, Value: record.StringValue(ids[i])}}, one, limit)
	})
}

func (t *table) listAll(ctx context.Context, tests []query.Filter, by []query.Match, limit int) (found []record.Value, err error) {
	matches, variants := driver.Matcher(by), t.parameters(tests)
	for i, variant := range variants {
		var at position
		for more := true; more; {
			var rows []record.Value
			if rows, more, err = t.page(ctx, variant, &at); err != nil {
				return nil, err
			}
			for _, row := range ownRows(rows, variants, i) {
				if matches(row) {
					found = append(found, row)
				}
			}
			if len(found) > limit {
				return nil, query.ErrTooManyRows
			}
		}
	}
	return found, nil
}
