package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

// numbered joins n copies of a text with commas, each with its number in place of "#".
func numbered(n int, text string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func TestArgumentLimitsAtTheirValueAndOneOver(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {file: {type: file, path: t.csv, timeout: 1m}}
entities:
  E: {records: {file: {key: id, fields: {up: {ref: E}, `+numbered(101, "f#: PUBLIC")+`}}}}
`+everyRight)
	long := func(n int) string { return strings.Repeat("x", n) }
	h.Write("t.csv", "id,up,"+numbered(101, "f#")+"\n1,1,"+numbered(101, "v#")+"\n"+long(1024)+",1,"+numbered(101, "v#")+"\n")
	copies := func(text string) func(int) string { return func(n int) string { return numbered(n, text) } }
	nested := func(n int) string {
		return strings.Repeat(`{"operator": "AND", "conditions": [`, n) + `{"field": "f0", "operator": "IS_NULL"}` + strings.Repeat("]}", n)
	}
	client := h.Stdio()
	for _, c := range []struct {
		tool, arguments string
		fill            func(int) string
		limit           int
	}{
		{"getRecord", `{"entity": "E", "id": "%s"}`, long, 1024},
		{"search_entity_data", `{"entityType": "E", "query": "%s"}`, long, 1024},
		{"findRecords", `{"entity": "E", "filter": {"field": "f0", "operator": "EQ", "value": "%s"}}`, long, 16 << 10},
		{"findRecords", `{"entity": "E", "filter": %s}`, nested, 8},
		{"findRecords", `{"entity": "E", "pagination": {"offset": %s}}`, func(n int) string { return fmt.Sprint(n) }, 10_000_000},
		{"findRecords", `{"entity": "E", "sort": [%s]}`, copies(`{"field": "f#"}`), 8},
		{"findRecords", `{"entity": "E", "fields": [%s]}`, copies(`"f0"`), 1000},
		{"getRecordWithRelation", `{"entity": "E", "id": 1, "relations": [%s]}`, copies(`"up"`), 32},
		{"getRecordWithRelation", `{"entity": "E", "id": 1, "jsonPath": "$.%s"}`, long, 1024 - len("$.")},
		{"proposeChange", `{"entity": "E", "id": 1, "changes": [%s]}`, copies(`{"field": "f#", "value": "new"}`), 100},
		{"proposeChange", `{"entity": "E", "id": 1, "changes": [{"field": "f0", "value": "%s"}]}`, long, 16 << 10},
		{"proposeChange", `{"entity": "E", "id": 1, "changes": [{"field": "f0", "value": "new"}], "reason": "%s"}`, long, 16 << 10},
	} {
		at, over := client.Call(c.tool, c.arguments, c.fill(c.limit)), client.Call(c.tool, c.arguments, c.fill(c.limit+1))
		if at.Text == "" || over.Code != event.InvalidArguments {
			t.Errorf("%s gives %q (%s) at %d, and %q one over", c.arguments, at.Code, at.Hint, c.limit, over.Code)
		}
	}
}

func TestRecordsInAReplyAtTheLimitAndOneOver(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources:
  parents: {type: file, path: parents.csv, timeout: 1m}
  children: {type: file, path: children.csv, timeout: 1m}
entities:
  CUSTOMER:
    records: {parents: {key: id, fields: {status: PUBLIC}}}
    relations: {children: {to: CHILD, by: parent}}
  CHILD: {records: {children: {key: id, fields: {parent: {ref: CUSTOMER}}}}}
`+everyRight)
	h.Write("parents.csv", "id,status\n1,open\n2,open\n")
	h.Write("children.csv", strings.ReplaceAll("id,parent\n"+numbered(9999, "a#,1\n")+numbered(10_000, "b#,2\n"), "\n,", "\n"))
	client := h.Stdio()
	const children = `{"entity": "CUSTOMER", "id": %d, "relations": ["children"], "jsonPath": "$.relations.children[9998, 9999].id"}`
	client.Must("getRecordWithRelation", children, 1).Want(t, "matches.#", "1")
	client.Call("getRecordWithRelation", children, 2).Refused(t, event.ResultTooLarge)
}

func TestRunningJobsAtTheLimitAndOneOver(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	a.handle("/c", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	h := a.home(t, listable)
	servers, token := []*product.Server{h.Serve(), h.Serve()}, h.Token("ann", "agent", "work", "CASE-1")
	ann := []*product.Client{servers[0].Client(token), servers[1].Client(token)}
	const search = `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`
	answers := make([]product.Answer, 48)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() { answers[i] = ann[i%2].Call("findRecords", search) })
	}
	callers.Wait()
	tickets := slices.DeleteFunc(answers, func(a product.Answer) bool { return a.Code == event.RateLimited })
	if len(tickets) != 32 {
		t.Fatalf("%d of 48 calls at once were let in", len(tickets))
	}
	servers[0].Client(h.Token("bob", "agent", "work", "CASE-1")).Must("findRecords", search)
	ann[0].Must("cancelJob", aboutJob, tickets[0].Get("jobId"))
	ann[1].Must("findRecords", search)
	ann[0].Call("findRecords", search).Refused(t, event.RateLimited)
	h.Audit()
}

func TestAGatewayRunsSixteenJobsAtOnce(t *testing.T) {
	t.Parallel()
	a, arrived, release := newAPI(t), make(chan struct{}, 17), make(chan struct{})
	var running atomic.Int32
	a.handle("/c", func(w http.ResponseWriter, _ *http.Request) {
		if n := running.Add(1); n > 16 {
			t.Errorf("%d jobs run at once", n)
		}
		arrived <- struct{}{}
		<-release
		running.Add(-1)
		fmt.Fprint(w, "[]")
	})
	client := a.home(t, listable).Stdio()
	var tickets []product.Answer
	for range 17 {
		tickets = append(tickets, client.Must("findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`))
	}
	for range 16 {
		<-arrived
	}
	for _, ticket := range tickets {
		client.Must("getJob", aboutJob, ticket.Get("jobId")).Want(t, "state", "RUNNING")
	}
	close(release)
	for _, ticket := range tickets {
		collect(client, ticket).Want(t, "state", "DONE")
	}
}

func TestConsoleLimitsAtTheirValueAndOneOver(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	visitor := c.signedIn("ann", "--expires", "12h")
	if got := c.Run("console", "--principal", "ann", "--expires", "12h1s"); got.Exit == 0 || !strings.Contains(got.Stderr, "at most 12h") {
		t.Errorf("a longer session: %+v", got)
	}
	form := "form-key=" + url.QueryEscape(visitor.formKey) + "&padding="
	form += strings.Repeat("x", 8<<20-len(form))
	visitor.send(http.MethodPost, "verify", form).want(t, http.StatusOK)
	visitor.send(http.MethodPost, "verify", form+"x").want(t, http.StatusBadRequest, "longer than 8192 KiB")
}

func TestSourcesOfAnEntityAtTheLimitAndOneOver(t *testing.T) {
	t.Parallel()
	a := newAPI(t, "/c/1", `{"id": 1, "name": "Ann Byrne"}`)
	home := func(n int) *product.Home {
		return a.home(t, "sources: {"+numbered(n, "s#: {type: rest, url: 'API', timeout: 1m}")+"}\nentities: {CUSTOMER: {records: {"+
			numbered(n, "s#: {path: '/c/{id}', key: id, fields: {name: {class: PII, namespace: PERSON_NAME}}}")+"}}}"+everyRight)
	}
	home(64).Stdio().Must(compareTool, subject, "1").Want(t, "findings.0.agreementGroups.0.#", "64", "findings.0.agreementGroups.0.63", "s63")
	if got := home(65).Run("check"); got.Exit == 0 || !strings.Contains(got.Stderr, "between 1 and 64 records") {
		t.Errorf("65 sources: %+v", got)
	}
}
