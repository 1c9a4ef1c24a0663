package rest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

const upperUUID = "0A1B2C3D-0000-4000-8000-00000000000F"

// summaries lists only ids, and compares a team exactly as it is spelled.
func summaries(t *testing.T) source.Config {
	teams := []string{"red", upperUUID, "red"}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		var listed []string
		for id, team := range teams {
			if r.URL.Path == fmt.Sprint("/c/", id) {
				_, _ = fmt.Fprintf(w, `{"id":%d,"team":%q}`, id, team)
				return
			}
			if wanted := r.FormValue("team"); wanted == "" || wanted == team {
				listed = append(listed, fmt.Sprintf(`{"id":%d}`, id))
			}
		}
		_, _ = fmt.Fprintf(w, "[%s]", strings.Join(listed, ","))
	})
}

func TestALookupByAFieldThatTheListLeavesOut(t *testing.T) {
	c := summaries(t)
	for _, parameters := range []map[string]string{nil, {"team": "team"}} {
		table := open(t, c, source.Location{Path: "/c/{id}", Search: &spec.Search{Path: "/c", Parameters: parameters}})
		for team, want := range map[string]string{
			"red": `[{"id":0,"team":"red"},{"id":2,"team":"red"}]`, "blue": "[]",
			strings.ToLower(upperUUID): `[{"id":1,"team":"` + upperUUID + `"}]`,
		} {
			if got, err := sourcetest.Lookup(t, table, "team", team); got != want || err != nil {
				t.Errorf("parameters %v, team %s: %s, %v", parameters, team, got, err)
			}
		}
	}
}

func TestASearchKeepsRowsFoundUnderAnotherSpelling(t *testing.T) {
	inArray := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("team") == upperUUID {
			_, _ = fmt.Fprintf(w, `[{"id":1,"team":["red",%q]}]`, upperUUID)
		} else {
			_, _ = fmt.Fprint(w, "[]")
		}
	})
	for name, c := range map[string]source.Config{"in a summary": summaries(t), "in an array": inArray} {
		table := open(t, c, source.Location{Path: "/c/{id}", Search: &spec.Search{Path: "/c", Parameters: map[string]string{"team": "team"}}})
		where := query.Filter{Operator: query.Eq, Field: "team", Value: record.StringValue(upperUUID)}
		if all, err := sourcetest.SearchAll(t, table, query.Search{Where: where}); err != nil || len(all.Rows) != 1 {
			t.Errorf("%s: %s, %v", name, sourcetest.JSON(all.Rows), err)
		}
	}
}

func TestANextPageThatCannotBeAskedForIsAFailure(t *testing.T) {
	for next, last := range map[string]bool{
		`null`: true, `""`: true, `false`: true, `{}`: true, `[]`: true, `{"href":null}`: true,
		`true`: false, `{"after":"patrick"}`: false, `["patrick",7]`: false,
	} {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"items":[{"id":1}],"next":%s}`, next)
		})
		for _, paging := range []spec.Paging{spec.PagingCursor, spec.PagingLink} {
			table := open(t, c, source.Location{Search: &spec.Search{Path: "/c", Envelope: "items", Paging: paging, Next: "next"}})
			all, err := sourcetest.SearchAll(t, table, query.Search{})
			if !last {
				sourcetest.Fails(t, err, "check search.next")
			} else if err != nil || len(all.Rows) != 1 {
				t.Errorf("%s with next %s: %s, %v", paging, next, sourcetest.JSON(all.Rows), err)
			}
		}
	}
}
