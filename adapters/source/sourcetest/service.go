package sourcetest

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/spec"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// pageSize is small, so that a search of a service takes several pages.
const pageSize = 25

// matching returns the rows that have the given value in each of fields for which one is given.
func (d Data) matching(fields []string, argument func(name string) record.Value) (rows []record.Value) {
rows:
	for _, row := range d.Rows {
		for _, field := range fields {
			want, test := argument(field), query.Filter{Operator: query.Eq, Value: argument(field)}
			got := row.At(field)
			if want.Held() && (got.Kind() == record.String && got.Reveal() != want.Reveal() || !test.Holds(got)) {
				continue rows
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// get answers a request for one key, and is nil when there is no such row.
func (d Data) get(argument func(string) record.Value) []byte {
	switch rows := d.matching(d.Layout.Key, argument); len(rows) {
	case 0:
		return nil
	case 1:
		return record.AppendJSON(nil, rows[0])
	default:
		return []byte(JSON(rows))
	}
}

func (d Data) list(argument func(string) record.Value) []byte {
	rows := d.matching(d.Layout.Lookups, argument)
	from, _ := strconv.Atoi(argument("cursor").Reveal())
	to, next := min(from+pageSize, len(rows)), "null"
	if to < len(rows) {
		next = strconv.Itoa(to)
	}
	return []byte(`{"items":` + JSON(rows[from:to]) + `,"next":` + next + `}`)
}

func (d Data) search() *spec.Search {
	s := &spec.Search{Envelope: "items", Paging: spec.PagingCursor, Next: "next", Parameters: map[string]string{}}
	for _, field := range d.Layout.Lookups {
		s.Parameters[field] = field
	}
	return s
}

func serveREST(t testing.TB, data Data) (source.Config, source.Location) {
	at := source.Location{Path: "/records", Search: data.search()}
	at.Search.Path = "/records"
	for _, field := range data.Layout.Key {
		at.Path += "/{" + field + "}"
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+at.Path, func(w http.ResponseWriter, r *http.Request) {
		reply := data.get(func(name string) record.Value { return record.StringValue(r.PathValue(name)) })
		if reply == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(reply)
	})
	mux.HandleFunc("GET /records", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(data.list(func(name string) (v record.Value) {
			if r.URL.Query().Has(name) {
				v = record.StringValue(r.URL.Query().Get(name))
			}
			return v
		}))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return source.Config{Type: spec.REST, URL: server.URL}, at
}
