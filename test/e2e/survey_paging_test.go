package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"scrim/test/testbed/product"
)

const pagedOpenAPI = `
openapi: 3.0.3
info: {title: Paged, version: "1"}
paths:
  /charges/{charge}: &one
    get: {responses: {"200": {description: one, content: {application/json: {schema: &record {type: object, properties: {id: {type: integer}}}}}}}}
  /Encounter/{id}: *one
  /parcels/{id}: *one
  /Products({id}): *one
  /charges:
    get:
      parameters: [{name: starting_after, in: query}, {name: ending_before, in: query}, {name: limit, in: query}]
      responses:
        "200":
          description: a page
          content: {application/json: {schema: {properties: {has_more: {type: boolean}, data: &list {type: array, items: *record}}}}}
  /Encounter:
    get:
      parameters: [{name: _count, in: query}]
      responses:
        "200":
          description: a bundle
          content:
            application/fhir+json:
              schema:
                properties:
                  link: {type: array, items: {properties: {relation: {type: string}, url: {type: string}}}}
                  entry: {type: array, items: {properties: {id: {type: string}, resource: {type: object}}}}
  /parcels:
    get:
      parameters: [{name: page, in: query, schema: {type: integer, default: 0}}]
      responses: {"200": {description: a page, content: {application/json: {schema: *list}}}}
  /Products:
    get:
      parameters: [{name: $top, in: query}]
      responses:
        "200": {description: a page, content: {application/json: {schema: {properties: {value: *list, "@odata.nextLink": {type: string}}}}}}
`

// servePages holds 25 records of each kind, and gives 10 to a page.
func servePages(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.FormValue("starting_after") + r.FormValue("from"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	from += 10 * page
	list := func(format string) string {
		var rows []string
		for id := from + 1; id <= min(from+10, 25); id++ {
			rows = append(rows, fmt.Sprintf(format, id))
		}
		return "[" + strings.Join(rows, ",") + "]"
	}
	next := func(format string) string {
		if from+10 >= 25 {
			return ""
		}
		return fmt.Sprintf(format, fmt.Sprintf("http://%s%s?order=id asc&from=%d", r.Host, r.URL.Path, from+10))
	}
	switch path := r.URL.Path; path {
	case "/openapi.yaml":
		_, _ = io.WriteString(w, pagedOpenAPI)
	case "/charges":
		fmt.Fprintf(w, `{"has_more":%t,"data":%s}`, from+10 < 25, list(`{"id":%d}`))
	case "/Encounter":
		fmt.Fprintf(w, `{"total":25,"link":[%s],"entry":%s}`, next(`{"relation":"next","url":%q}`), list(`{"resource":{"id":%d}}`))
	case "/parcels":
		fmt.Fprint(w, list(`{"id":%d}`))
	case "/Products":
		fmt.Fprintf(w, `{%s"value":%s}`, next(`"@odata.nextLink":%q,`), list(`{"id":%d}`))
	default:
		fmt.Fprintf(w, `{"id":%s}`, strings.TrimSuffix(path[strings.LastIndexAny(path, "/(")+1:], ")"))
	}
}

func TestSurveyDraftsEachWayOfPaging(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(servePages))
	t.Cleanup(server.Close)
	h := surveyInit(t, nil, server.URL+"/openapi.yaml")
	surveyHas(t, h.Read("scrim.yaml"), "paging: after", "first-page: 0", "next: link")
	agent := h.Stdio()
	for _, entity := range []string{"CHARGE", "ENCOUNTER", "PARCEL", "PRODUCT"} {
		answer := agent.Must("findRecords", `{"entity": {"name": %q}, "pagination": {"limit": 50}}`, entity)
		if found := len(answer.List("records")); found != 25 {
			t.Errorf("%s has %d records", entity, found)
		}
	}
	h.Edit("paging: after, page-parameter: starting_after, size-parameter: limit, next: id", "paging: none")
	if result := h.Run("check"); result.Exit != 1 || !strings.Contains(result.Stdout, "more pages follow") {
		t.Errorf("check passes a list that is cut short: %+v", result)
	}
}

func TestAnErrorPastTheLastPageEndsAList(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page, _ := strconv.Atoi(r.URL.Query().Get("page"))
			if page > 3 {
				w.WriteHeader(status)
				return
			}
			var rows []string
			for id := 10*page - 9; id <= min(10*page, 25); id++ {
				rows = append(rows, fmt.Sprintf(`{"id": %d, "n": 1}`, id))
			}
			fmt.Fprintf(w, "[%s]", strings.Join(rows, ","))
		}))
		t.Cleanup(api.Close)
		product.NewHome(t, fmt.Sprintf(`
sources: {api: {type: rest, timeout: 1m, url: %q}}
entities: {E: {records: {api: {key: id, fields: {n: PUBLIC}, search: {path: /e, paging: page, first-page: 1, complete: true}}}}}
`, api.URL)+everyRight).Stdio().Must("findRecords", `{"entity": "E", "pagination": {"limit": 0}}`).Want(t, "total", "25")
	}
}
