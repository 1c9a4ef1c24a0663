package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed/product"
)

func TestSourceStatuses(t *testing.T) {
	t.Parallel()
	a := newAPI(t, "/up/1", `{"id": 1, "status": "OPEN"}`)
	a.handle("/broken/1", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no row for Ann Byrne", http.StatusInternalServerError)
	})
	a.handle("/broken/2", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no row for Ann Byrne", http.StatusInternalServerError)
	})
	a.hang("/slow/1")
	h := a.home(t, `
sources:
  up: {type: rest, url: "API", timeout: 1m}
  empty: {type: rest, url: "API", timeout: 1m, breaker: {failures: 1}}
  slow: {type: rest, url: "API", timeout: 50ms, breaker: {disabled: true}}
  broken: {type: rest, url: "API", timeout: 1m, headers: {Authorization: Bearer hunter2}, breaker: {failures: 2, cooldown: 1h}}
entities:
  CUSTOMER:
    records:
      up: {path: "/up/{id}", key: id, fields: {status: PUBLIC}}
      empty: {path: "/empty/{id}", key: id}
      slow: {path: "/slow/{id}", key: id}
      broken: {path: "/broken/{id}", key: id}
  OTHER:
    records:
      up: {path: "/up/{id}", key: id, fields: {status: PUBLIC}}
`+everyRight)
	client := h.Stdio()
	client.Must(contextTool, subject, "1").Want(t,
		"sources", `{"up":"ANSWERED","empty":"NO_DATA","slow":"TIMED_OUT","broken":"FAILED"}`, "partial", "true", "entity.status", "OPEN")
	client.Call(contextTool, subject, "2").Refused(t, event.SourcesUnavailable)
	client.Must(compareTool, subject, "1").Want(t, "sources.broken", "CIRCUIT_OPEN", "sources.empty", "NO_DATA", "partial", "true")
	client.Call("getRecord", byID, "OTHER", "2").Refused(t, event.NotFound)
	client.Must("getRecord", byID, "OTHER", "1").Want(t, "partial", "")
	client.Call("findRecords", `{"entity": "OTHER"}`).Refused(t, event.SearchUnsupported)
	client.Must("findRecords", `{"entity": "OTHER", "filter": {"field": "id", "operator": "EQ", "value": 1}}`).Want(t, "records.#", "1")

	if !strings.Contains(h.Log(), "500") {
		t.Errorf("the log does not tell the operator why the source failed:\n%s", h.Log())
	}
	h.Audit()
	h.NoLeaks("Ann Byrne", "hunter2")
}

func TestASourceAtItsCapIsSkipped(t *testing.T) {
	t.Parallel()
	a := newAPI(t, "/up/1", `{"id": 1}`)
	arrived := a.hang("/busy")
	client := a.home(t, `
sources:
  up: {type: rest, url: "API", timeout: 1m}
  busy: {type: rest, url: "API", timeout: 50ms, concurrency: 1}
entities:
  CUSTOMER:
    records:
      up: {path: "/up/{id}", key: id}
      busy: {path: "/busy/{id}", key: id, search: {path: /busy}}
`+everyRight).Stdio()
	client.Must("findRecords", `{"entity": {"name": "CUSTOMER", "source": "busy"}, "execution": {"mode": "ASYNC"}}`)
	<-arrived // the job holds the one slot
	client.Must(contextTool, subject, "1").Want(t, "sources", `{"up":"ANSWERED","busy":"SKIPPED_OVER_LIMIT"}`)
}

func TestOnlyDeclaredShapesAreReleased(t *testing.T) {
	t.Parallel()
	const secret = "ann.byrne@mail.example"
	a := newAPI(t)
	h := a.home(t, `
sources: {crm: {type: rest, url: "API"}}
entities:
  CUSTOMER:
    records:
      crm:
        path: /c/{id}
        key: id
        fields: &fields
          status: PUBLIC
          a.b: PUBLIC
          grid[][].n: PUBLIC
          grid[][].pin: CREDENTIAL
          'No\. of pets': PUBLIC
  LENIENT:
    records:
      crm: {path: "/c/{id}", key: id, undeclared: drop, fields: *fields}
`+everyRight)
	client := h.Stdio()
	for document, dropped := range map[string]string{
		`"extra": "S"`:                 `{}`,
		`"extra": null`:                `{}`,
		`"S": 1`:                       `{}`,
		`"grid": [[{"x": "S"}]]`:       `{"grid":[[{}]]}`,
		`"a.b": "S", "a": {"b": 1}`:    `{"a":{"b":1}}`,
		`"status": {"x": "S"}`:         ``,
		`"status": ["S"]`:              ``,
		`"a": "S"`:                     ``,
		`"grid": ["S"]`:                ``,
		`"status": 1, "status": "S"`:   ``,
		`"a": {"b": 1, "\u0062": "S"}`: ``,
	} {
		a.set("/c/1", `{"id": 1, `+strings.ReplaceAll(document, "S", secret)+`}`)
		refused := client.Call(contextTool, subject, "1")
		refused.Refused(t, event.UnclassifiedField)
		lenient := client.Call("getRecord", byID, "LENIENT", "1")
		if lenient.Want(t, "fields", dropped); dropped == "" {
			lenient.Refused(t, event.UnclassifiedField)
		}
		product.Absent(t, "the answer", refused.Hint+lenient.Text, secret)
	}

	for document, want := range map[string]string{
		`"status": null, "a": null, "grid": null`:                    ``,
		`"status": "", "a": {}, "grid": []`:                          ``,
		`"a": {"b": null}, "grid": [[], null, [null, {"n": 1e400}]]`: ``,
		`"status": 12345678901234567890.10, "No. of pets": true`:     ``,
		`"grid": [[{"pin": "1", "n": "a\u2028\"<b>"}]]`:              `"grid":[[{"n":"a` + "\u2028" + `\"<b>"}]]`,
	} {
		if want == "" {
			want = strings.NewReplacer(": ", ":", ", ", ",").Replace(document)
		}
		a.set("/c/1", `{"id": 1, `+document+`}`)
		client.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "fields", "{"+want+"}")
	}
	h.Audit()
	h.NoLeaks(secret)
}

func TestIDsAreExact(t *testing.T) {
	t.Parallel()
	const uuid = "0B7E2A64-5C1D-4F3A-9E8B-7D6C5B4A3F2E"
	db, _ := sourcetest.Database(t, sourcetest.Postgres,
		`CREATE TABLE big (id bigint PRIMARY KEY, amount numeric, doc jsonb)`,
		`INSERT INTO big VALUES (9007199254740992, 12345678901234567890.10, '{"n": 9007199254740992}'), (9007199254740993, NULL, '{"n": 9007199254740993}')`,
		`CREATE TABLE thing (id uuid PRIMARY KEY, label text)`,
		`INSERT INTO thing VALUES ('`+uuid+`', 'from the table')`)
	a := newAPI(t,
		"/big/9007199254740993", `{"id": 9007199254740993, "echo": 9007199254740993}`,
		"/big/9007199254740992", `{"id": 9007199254740993, "echo": "another subject's"}`,
		"/thing/"+uuid, `{"id": "`+uuid+`", "colour": "red"}`)
	client := a.home(t, fmt.Sprintf(`
sources:
  db: {type: postgres, dsn: %q, timeout: 1m}
  api: {type: rest, url: "API", timeout: 1m}
entities:
  BIG:
    records:
      db: {table: big, key: id, fields: {amount: PUBLIC, doc.n: PUBLIC}}
      api: {path: "/big/{id}", key: id, fields: {echo: PUBLIC}}
  THING:
    records:
      db: {table: thing, key: id, fields: {label: PUBLIC}}
      api: {path: "/thing/{id}", key: id, fields: {colour: PUBLIC}}
`, db.DSN)+everyRight).Stdio()

	even, odd := client.Must("getRecord", `{"entity": "BIG", "id": 9007199254740992}`), client.Must("getRecord", `{"entity": "BIG", "id": 9007199254740993}`)
	even.Want(t, "fields", `{"amount":12345678901234567890.10,"doc":{"n":9007199254740992}}`, "sources.api", "FAILED")
	odd.Want(t, "fields", `{"amount":null,"doc":{"n":9007199254740993},"echo":9007199254740993}`)
	if even.Get("id") == odd.Get("id") {
		t.Error("two subjects share a pseudonym")
	}
	for _, id := range []string{"abc", "1 OR 1=1", "../thing/" + uuid, "..", "09007199254740993"} {
		client.Call("getRecord", byID, "BIG", id).Refused(t, event.NotFound)
	}
	upper := client.Must("getRecord", byID, "THING", uuid)
	upper.Want(t, "fields", `{"label":"from the table","colour":"red"}`)
	client.Must("getRecord", byID, "THING", strings.ToLower(uuid)).Want(t, "id", upper.Get("id"))
	client.Call("getRecord", byID, "BIG", upper.Get("id")).Refused(t, event.NotFound)
}

func TestAClientThatHangsUpIsRecorded(t *testing.T) {
	t.Parallel()
	a, h := patrick(t)
	arrived := a.hang("/orders/123")
	client := h.Stdio()
	ctx, hangUp := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	calling.Go(func() {
		if _, err := client.CallTool(ctx, &mcp.CallToolParams{Name: contextTool, Arguments: json.RawMessage(fmt.Sprintf(subject, "123"))}); err == nil {
			t.Error("the call was answered")
		}
	})
	<-arrived
	hangUp()
	calling.Wait()
	follow(t, h, `"outcome":"abandoned","code":"CANCELLED"`)
}

// follow waits until the audit log has an event that holds some text.
func follow(t *testing.T, h *product.Home, text string) {
	t.Helper()
	cmd := h.Command("audit", "export", "--format", "jsonl", "--follow")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	for lines := json.NewDecoder(out); ; {
		var line json.RawMessage
		if err := lines.Decode(&line); err != nil {
			t.Fatalf("the log ended without %s: %v\n%s", text, err, h.Log())
		}
		if strings.Contains(string(line), text) {
			return
		}
	}
}

func TestConfigurationsShareAStateFolder(t *testing.T) {
	t.Parallel()
	const configuration = `
sources: {crm: {type: rest, url: "${HOST}", timeout: 1m}}
entities:
  CUSTOMER: {records: {crm: {path: "/c/{id}", key: id, search: {path: /c}, fields: {host: PUBLIC}}}}
` + everyRight
	h := product.NewHome(t, configuration)
	clients := map[string]*product.Client{}
	for _, host := range []string{"east", "west"} {
		row := `{"id": 1, "host": "` + host + `"}`
		h.Env = []string{"HOST=" + newAPI(t, "/c/1", row, "/c", "["+row+"]").URL}
		clients[host] = h.Stdio()
	}
	for range 5 {
		for host, client := range clients {
			client.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "fields.host", host)
			collect(client, client.Must("findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`)).Want(t, "result.records.0.fields.host", host)
		}
	}
	h.Audit()
}
