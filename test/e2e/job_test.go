package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed/product"
)

const aboutJob = `{"jobId": %q}`

// collect asks about a ticket's job until it has ended.
func collect(client *product.Client, ticket product.Answer) product.Answer {
	for {
		if job := client.Must("getJob", aboutJob, ticket.Get("jobId")); job.Get("state") != "RUNNING" {
			return job
		}
	}
}

func TestAJobIsItsCallersAlone(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	first, replica := h.Serve(), h.Serve()
	token := h.Token("ann", "investigator", "investigation", "CASE-1")
	const search = `{"entity": "CUSTOMER", "filter": {"field": "email", "operator": %q, "value": "patrick.murphy@example.com"}, "execution": {"mode": %q}}`
	find := func(mode string) product.Answer {
		return first.Client(token).Must("findRecords", search, "EQ", mode)
	}
	now, ticket := find("SYNC"), find("ASYNC")
	ticket.Want(t, "state", "RUNNING", "records", "")
	job := collect(replica.Client(token), ticket)
	job.Want(t, "state", "DONE", "result", now.Text, "result.records.#", "1")
	replica.Client(token).Must("cancelJob", aboutJob, ticket.Get("jobId")).Want(t, "state", "DONE")
	if hybrid := find("HYBRID"); hybrid.Text != now.Text && collect(first.Client(token), hybrid).Get("result") != now.Text {
		t.Errorf("HYBRID gave %s", hybrid.Text)
	}

	for code, tokens := range map[event.Code][]string{
		event.NotFound:         {h.Token("bob", "investigator", "investigation", "CASE-1"), h.Token("ann", "investigator", "investigation", "CASE-2")},
		event.ToolNotPermitted: {h.Token("ann", "support", "investigation", "CASE-1"), h.Token("ann", "auditor", "investigation", "CASE-1")},
	} {
		for _, token := range tokens {
			replica.Client(token).Call("getJob", aboutJob, ticket.Get("jobId")).Refused(t, code)
		}
	}
	replica.Client(token).Call("getJob", aboutJob, "patrick.murphy@example.com").Refused(t, event.NotFound)
	first.Client(token).Call("findRecords", search, "GT", "ASYNC").Refused(t, event.FilterNotPermitted)

	for _, e := range h.Events() {
		if e.Call == job.Call && e.Release != nil && fmt.Sprint(e.Release.Subjects) != "["+now.Get("records.0.id")+"]" {
			t.Errorf("collecting the job is recorded as releasing %v", e.Release.Subjects)
		}
	}
	h.Audit()
	h.NoLeaks("Murphy", "ACC-1\"")
}

const listable = `
sources: {crm: {type: rest, url: "API", timeout: 50ms}}
entities:
  CUSTOMER: {records: {crm: {key: id, search: {path: /c}, fields: {note: PUBLIC}}}}
` + everyRight

func TestASlowHybridSearchBecomesAJob(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	release := make(chan struct{})
	// More than the broker takes in one message, as a call and as a stored result.
	note := strings.Repeat("Left at reception. ", 4000)
	a.handle("/c", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			rows := make([]string, 30)
			for i := range rows {
				rows[i] = fmt.Sprintf(`{"id": %d, "note": %q}`, i, note)
			}
			fmt.Fprint(w, "["+strings.Join(rows, ",")+"]")
		case <-r.Context().Done():
		}
	})
	client := a.home(t, listable).Stdio()
	client.Call("findRecords", `{"entity": "CUSTOMER"}`).Refused(t, event.SourcesUnavailable)
	ticket := client.Must("findRecords", `{"entity": "CUSTOMER", "pagination": {"limit": 30}, "execution": {"mode": "HYBRID"}}`)
	ticket.Want(t, "state", "RUNNING")
	close(release)
	collect(client, ticket).Want(t, "state", "DONE", "result.records.#", "30", "result.records.29.fields.note", note)
}

func TestAJobOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	arrived := a.hang("/c")
	h := a.home(t, listable)
	client := h.Stdio()
	ticket := client.Must("findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`)
	<-arrived
	a.set("/c", `[{"id": 1, "note": "found"}]`)
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	collect(h.Stdio(), ticket).Want(t, "result.records.0.fields.note", "found")

	// scrim call stays until its job has ended, and a failure is the job's, not getJob's.
	a.set("/c", `[{"id": 1, "undeclared": "x"}]`)
	started := product.Answer{Text: h.Must("call", "findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`)}
	collect(h.Stdio(), product.Answer{Text: started.Get("structuredContent")}).Want(t, "state", "FAILED", "code", "UNCLASSIFIED_FIELD")
	h.Audit()
}

func TestCancellingAJobStopsItsQuery(t *testing.T) {
	t.Parallel()
	source, db := sourcetest.Database(t, sourcetest.Postgres, `CREATE VIEW slow AS SELECT 1 AS id, pg_sleep(600)::text AS note`)
	h := product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: postgres, dsn: %q}}
entities:
  CUSTOMER: {records: {db: {table: slow, key: id, fields: {note: PUBLIC}}}}
`, source.DSN)+everyRight)
	client := h.Stdio()
	ticket := client.Must("findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`)
	awaitSleepers(t, db, 1)
	h.Stdio().Must("cancelJob", aboutJob, ticket.Get("jobId")).Want(t, "state", "CANCELLED")
	awaitSleepers(t, db, 0)
	client.Must("getJob", aboutJob, ticket.Get("jobId")).Want(t, "state", "CANCELLED", "result", "")
	follow(t, h, `"stage":"fetch","outcome":"refused","code":"CANCELLED"`)
}

func awaitSleepers(t *testing.T, db *sql.DB, want int) {
	t.Helper()
	for got := -1; got != want; {
		if err := db.QueryRow(`SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()`).Scan(&got); err != nil {
			t.Fatal(err)
		}
	}
}
