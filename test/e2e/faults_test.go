package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed/product"
)

func TestDatesDoNotDependOnTheMachinesZone(t *testing.T) {
	t.Parallel()
	const row = `INSERT INTO t VALUES (1, '1990-01-01', '2024-03-10 02:30:00')` // an hour that Chicago skipped
	pg, _ := sourcetest.Database(t, sourcetest.Postgres, `CREATE TABLE t (id int PRIMARY KEY, born date, seen timestamp)`, row)
	my, _ := sourcetest.Database(t, sourcetest.MySQL, `CREATE TABLE t (id int PRIMARY KEY, born date, seen datetime)`, row)
	lite, _ := sourcetest.Database(t, sourcetest.SQLite, `CREATE TABLE t (id int PRIMARY KEY, born date, seen datetime)`, row)
	h := product.NewHome(t, fmt.Sprintf(`
sources:
  pg: {type: postgres, dsn: %q, timeout: 1m}
  my: {type: mysql, dsn: %q, timeout: 1m}
  lite: {type: sqlite, path: %q, timeout: 1m}
  file: {type: file, path: t.csv, timeout: 1m}
entities:
  CUSTOMER:
    records:
      pg: &table {table: t, key: id, fields: &fields {born: PUBLIC, seen: PUBLIC}}
      my: *table
      lite: *table
      file: {key: id, fields: *fields}
`, pg.DSN, my.DSN, lite.Path)+everyRight)
	h.Write("t.csv", "id,born,seen\n1,1990-01-01,2024-03-10T02:30:00\n")
	for _, zone := range []string{"Asia/Kolkata", "America/Chicago"} {
		h.Env = []string{"TZ=" + zone}
		client := h.Stdio()
		for _, source := range []string{"pg", "my", "lite", "file"} {
			client.Must("findRecords", `{"entity": {"name": "CUSTOMER", "source": %q}, "filter": [
				{"field": "born", "operator": "EQ", "value": "1990-01-01"}, {"field": "seen", "operator": "EQ", "value": "2024-03-10T02:30:00"}]}`, source).
				Want(t, "records.*.fields", `[{"born":"1990-01-01","seen":"2024-03-10T02:30:00"}]`)
		}
	}
}

func TestTextInAnyColumnTypeIsScrubbed(t *testing.T) {
	t.Parallel()
	const mail = "ann.byrne@mail.example"
	pg, _ := sourcetest.Database(t, sourcetest.Postgres, `CREATE TABLE t (id int PRIMARY KEY, bytes bytea, list text[], doc jsonb, secret text)`,
		`INSERT INTO t VALUES (1, 'Mail `+mail+`', '{`+mail+`}', '{"to": "`+mail+`"}', 'hunter2'), (2, NULL, NULL, NULL, NULL), (3, '', NULL, NULL, '')`)
	my, _ := sourcetest.Database(t, sourcetest.MySQL, `CREATE TABLE t (id int PRIMARY KEY, note text, bytes blob)`,
		`INSERT INTO t VALUES (1, 'Mail `+mail+`', 'Mail `+mail+`')`)
	client := product.NewHome(t, fmt.Sprintf(`
sources:
  pg: {type: postgres, dsn: %q, timeout: 1m}
  my: {type: mysql, dsn: %q, timeout: 1m}
entities:
  PG: {records: {pg: {table: t, key: id, fields: {bytes: FREE_TEXT, list: PUBLIC, doc: PUBLIC, secret: CONFIDENTIAL}}}}
  MY: {records: {my: {table: t, key: id, fields: {note: FREE_TEXT, bytes: PUBLIC}}}}
`, pg.DSN, my.DSN)+everyRight).Stdio()
	client.Must("findRecords", `{"entity": "PG"}`).Want(t,
		"records.0.fields", `{"bytes":"Mail [EMAIL]","list":"{[EMAIL]}","doc":"{\"to\": \"[EMAIL]\"}","secret":"[REDACTED]"}`,
		"records.1.fields", `{"bytes":null,"list":null,"doc":null,"secret":null}`,
		"records.2.fields", `{"bytes":"","list":null,"doc":null,"secret":""}`)
	client.Must("getRecord", byID, "MY", "1").Want(t, "fields", `{"note":"Mail [EMAIL]","bytes":"Mail [EMAIL]"}`)
}

func TestOneSubjectHoweverItsSourcesSpellIt(t *testing.T) {
	t.Parallel()
	client := newAPI(t, "/a/42", `{"id": 42, "name": "Zo\u00eb Byrne"}`, "/b/42", `{"id": "42", "name": "Zoe\u0308 Byrne"}`).home(t, `
sources: {a: {type: rest, url: "API", timeout: 1m}, b: {type: rest, url: "API", timeout: 1m}}
entities:
  CUSTOMER:
    records:
      a: {path: "/a/{id}", key: id, fields: &fields {name: {class: PII, namespace: PERSON_NAME, action: tokenise}}}
      b: {path: "/b/{id}", key: id, fields: *fields}
`+everyRight).Stdio()
	client.Must(compareTool, subject, "42").Want(t, "findings.*.kind", `["CONSISTENT"]`, "findings.0.agreementGroups", `[["a","b"]]`)
	const instance = `{"entity": {"name": "CUSTOMER", "source": %q}, "id": 42}`
	a := client.Must("getRecord", instance, "a")
	client.Must("getRecord", instance, "b").Want(t, "id", a.Get("id"), "fields", a.Get("fields"))
}

func TestASearchGivesAwayNoClosedField(t *testing.T) {
	t.Parallel()
	const typed = "typed.by.agent@mail.example"
	h := product.NewHome(t, `
sources: {file: {type: file, path: t.csv, timeout: 1m}}
entities:
  CUSTOMER: {records: {file: {key: id, fields: {status: PUBLIC, redacted: FINANCIAL, hidden: PUBLIC}}}}
local-caller: {roles: [clerk], purpose: work}
security-policy:
  purposes: [work]
  roles:
    clerk: {capabilities: [READ_RECORDS, FIND_RECORDS], entities: {CUSTOMER: {hide: [hidden]}}}
`)
	h.Write("t.csv", "id,status,redacted,hidden\n1,open,950,951\n")
	client := h.Stdio()
	for field, code := range map[string]event.Code{"redacted": event.FilterNotPermitted, "hidden": event.InvalidArguments, typed: event.InvalidArguments} {
		for _, search := range []string{
			`"filter": {"field": %q, "operator": "GT", "value": 1}`,
			`"filter": {"field": %q, "operator": "BEGINS_WITH", "value": "950"}`,
			`"filter": {"field": %q, "operator": "IS_NULL"}, "pagination": {"includeTotal": true}`,
			`"sort": [{"field": %q}]`,
		} {
			answer := client.Call("findRecords", `{"entity": "CUSTOMER", `+search+`}`, field)
			answer.Refused(t, code)
			product.Absent(t, "the hint", answer.Hint, typed, "hidden")
		}
	}
	for test, want := range map[string]string{`@.status == 'open'`: `["open"]`, `@.redacted > 1`: `[]`, `@.hidden > 1`: `[]`} {
		client.Must("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 1, "jsonPath": "$[?%s].status"}`, test).Want(t, "matches", want)
	}
	h.NoLeaks(typed)
}

func TestSourcesThatHangHoldUpNoOther(t *testing.T) {
	t.Parallel()
	const each = 4
	a, hanging := newAPI(t, "/up/1", `{"id": 1}`), []string{"a", "b", "c", "d"}
	sources, entities := "", ""
	for _, name := range append([]string{"up"}, hanging...) {
		sources += fmt.Sprintf("  %s: {type: rest, url: API, timeout: 1m, concurrency: %d, breaker: {failures: 1, cooldown: 1h}}\n", name, each)
		entities += fmt.Sprintf("  %s: {records: {%s: {path: '/%[2]s/{id}', key: id}}}\n", strings.ToUpper(name), name)
	}
	client := a.home(t, "sources:\n"+sources+"entities:\n"+entities+everyRight).Stdio()
	var stuck sync.WaitGroup
	arrived, release := make(chan struct{}, each*len(hanging)), make(chan struct{})
	defer stuck.Wait()
	defer close(release)
	for _, name := range hanging {
		for id := range each {
			a.handle(fmt.Sprintf("/%s/%d", name, id), func(w http.ResponseWriter, _ *http.Request) {
				arrived <- struct{}{}
				<-release
				w.WriteHeader(http.StatusInternalServerError)
			})
			stuck.Go(func() {
				client.Call("getRecord", byID, strings.ToUpper(name), fmt.Sprint(id)).Refused(t, event.SourcesUnavailable)
			})
			<-arrived
		}
	}
	for range 2 * each {
		client.Call("getRecord", byID, "UP", "2").Refused(t, event.NotFound)
		client.Must("getRecord", byID, "UP", "1").Want(t, "sources.up", "ANSWERED")
	}
}
