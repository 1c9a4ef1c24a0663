package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/model/record"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// The demo's fields that can be asked for, and where its relations lead.
var (
	demoFields = map[string][]string{
		"CUSTOMER": {"status", "customerName", "email", "phone", "born", "balance", "note", "orderId"},
		"INVOICE":  {"customer_id", "issued", "total", "paid"},
		"PRODUCT":  {"name", "price", "valid_to", "supplier_id"},
		"SUPPLIER": {"name", "contact_name"},
	}
	demoRelation = map[string]string{"CUSTOMER": "invoices", "INVOICE": "customer", "PRODUCT": "parts", "SUPPLIER": "products"}
	demoTarget   = map[string]string{"invoices": "INVOICE", "customer": "CUSTOMER", "parts": "PRODUCT", "products": "PRODUCT"}
	subjectID    = regexp.MustCompile(`SUBJ-\w+`)
)

// replyFacts is what a reply holds, read from its text alone: pseudonyms, and fields as "ENTITY.name".
type replyFacts map[string]bool

func (f replyFacts) text(v record.Value) replyFacts {
	for _, id := range subjectID.FindAllString(string(record.AppendJSON(nil, v)), -1) {
		f[id] = true
	}
	return f
}

func (f replyFacts) field(entity, name string, v record.Value) {
	relation, rest, _ := strings.Cut(name, ".")
	switch {
	case name == "id", v.Kind() == record.Absent, name == "delivery" && !v.Held():
	case demoTarget[relation] != "":
		if v.Kind() != record.Array || len(v.Items()) > 0 {
			f.field(demoTarget[relation], rest, v)
		}
	case v.Kind() == record.Object:
		f.fields(entity, name+".", v)
	default:
		f[entity+"."+strings.Replace(name, "delivery.notes", "delivery.notes[]", 1)] = true
	}
}

func (f replyFacts) fields(entity, prefix string, object record.Value) {
	for _, name := range object.Keys() {
		f.field(entity, prefix+name, object.At(name))
	}
}

// reply reads any reply, or a record inside one.
func (f replyFacts) reply(entity string, v record.Value) replyFacts {
	for _, member := range []string{"fields", "entity", "identity"} {
		f.fields(entity, "", v.At(member))
	}
	for _, item := range v.At("records").Items() {
		f.reply(entity, item)
	}
	for _, name := range v.At("relations").Keys() {
		for _, item := range v.At("relations", name).Items() {
			f.reply(demoTarget[name], item)
		}
	}
	for _, row := range v.At("table", "rows").Items() {
		for i, column := range v.At("table", "columns").Items() {
			f.field(entity, column.Reveal(), row.Items()[i])
		}
	}
	for _, change := range v.At("changes").Items() {
		f.field(entity, change.At("field").Reveal(), change.At("before"))
	}
	return f.text(v)
}

// A sampler makes random calls, and keeps what each reply held.
type sampler struct {
	*rand.Rand
	t      *testing.T
	client *product.Client
	held   map[string]replyFacts // by call
	asked  map[string]string
}

func (s *sampler) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *sampler) call(entity, tool, arguments string, args ...any) (reply record.Value, held replyFacts) {
	answer := s.client.Call(tool, arguments, args...)
	reply, _ = record.Parse([]byte(answer.Text))
	held = replyFacts{}.reply(entity, reply).reply(entity, reply.At("result"))
	if answer.Code == "" {
		s.held[answer.Call], s.asked[answer.Call] = held, tool+" "+fmt.Sprintf(arguments, args...)+"\n"+answer.Text
	}
	return reply, held
}

func (s *sampler) search(entity, field, relation, far string) {
	fields := s.oneOf(``, `"`+field+`"`, fmt.Sprintf(`%q, "%s.id", "%[2]s.%s"`, field, relation, far))
	ticket, _ := s.call(entity, "findRecords", `{"entity": %q, "fields": [%s], "format": %q, "pagination": {"limit": %d}, "execution": {"mode": %q}}`,
		entity, fields, s.oneOf("records", "table"), s.IntN(9), s.oneOf("SYNC", "ASYNC"))
	if !ticket.At("jobId").Held() || s.IntN(3) == 0 { // some are never collected
		return
	}
	must.Eventually(s.t, func() error {
		if job, _ := s.call(entity, "getJob", `{"jobId": %q}`, ticket.At("jobId").Reveal()); job.At("state").Reveal() == "RUNNING" {
			return fmt.Errorf("the job of %s is running", entity)
		}
		return nil
	})
}

// selection works out from the whole record what a JSONPath takes of it.
func (s *sampler) selection(entity, id, relation, far string) {
	const arguments = `{"entity": %q, "id": %q, "relations": [%q], "jsonPath": %q}`
	whole, _ := s.call(entity, "getRecordWithRelation", arguments, entity, id, relation, "")
	_, held := s.call(entity, "getRecordWithRelation", arguments, entity, id, relation, "$.relations."+relation+"[:1].fields."+far)
	held.text(whole.At("id"))
	if related := whole.At("relations", relation).Items(); len(related) > 0 && related[0].At("fields", far).Kind() != record.Absent {
		held.text(related[0].At("id")).field(demoTarget[relation], far, related[0].At("fields", far))
	}
}

func (s *sampler) any() {
	entity := s.oneOf("CUSTOMER", "CUSTOMER", "INVOICE", "PRODUCT", "SUPPLIER")
	relation := demoRelation[entity]
	field, far := s.oneOf(demoFields[entity]...), s.oneOf(demoFields[demoTarget[relation]]...)
	page, _ := s.call(entity, "findRecords", `{"entity": %q, "fields": [%q], "pagination": {"limit": 1, "offset": %d}}`, entity, field, s.IntN(8))
	id := "123"
	if records := page.At("records").Items(); len(records) > 0 {
		id = records[0].At("id").Reveal()
	}
	switch s.IntN(10) {
	case 0:
		s.call(entity, "getRecord", `{"entity": {"name": %q, "view": %q}, "id": %q}`, entity, s.oneOf("masters", "contact"), id)
	case 1:
		s.call(entity, s.oneOf("get_entity_context", "compare_entity_sources"), `{"entityType": %q, "subjectId": %q}`, entity, id)
	case 2:
		s.call(entity, "search_entity_data", `{"entityType": %q, "query": %q, "limit": 3}`, entity, s.oneOf("active", "seed", "evora"))
		s.call(entity, "getEntity", `{"entity": %q}`, entity)
	case 3:
		s.call("INVOICE", "aggregateRecords", `{"entity": "INVOICE", "groupBy": [%q], "measures": [{"op": "sum", "of": "total * 2", "as": "total"}],
			"pagination": {"limit": 4}}`, s.oneOf("paid", "customer_id", "customer.status"))
	case 4:
		task, _ := s.call(entity, "proposeChange", `{"entity": %q, "id": %q, "changes": [{"field": %q, "value": "x"}]}`, entity, id, field)
		s.call(entity, "getDraft", `{"draftId": %q}`, task.At("draftId").Reveal())
		s.call(entity, "getTask", `{"taskId": %q}`, task.At("taskId").Reveal())
		s.call(entity, "findTasks", `{"entity": %q}`, entity)
	case 5, 6:
		s.selection(entity, id, relation, far)
	default:
		s.search(entity, field, relation, far)
	}
}

func TestTheLogSaysWhatEachReplyHeld(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	server := h.Serve()
	s := &sampler{Rand: rand.New(rand.NewPCG(21, 1)), t: t, held: map[string]replyFacts{}, asked: map[string]string{}}
	pseudonyms := map[string]string{}
	for _, role := range []string{"support", "investigator"} {
		s.client = server.Client(h.Token(role+"-agent", role, "support", "CASE-9"))
		for range 70 {
			s.any()
		}
	}
	for _, id := range []string{"1", "2", "7", "123"} {
		customer, _ := s.call("CUSTOMER", "getRecord", `{"entity": "CUSTOMER", "id": %q}`, id)
		pseudonyms[id] = customer.At("id").Reveal()
	}

	compared, collected := 0, 0
	for _, e := range h.Events() {
		if e.Release == nil || e.Outcome != event.OK || e.Release.Kept {
			continue
		}
		logged, held := append(e.Release.FieldNames(), e.Release.Subjects...), slices.Sorted(maps.Keys(s.held[e.Call]))
		if slices.Sort(logged); !slices.Equal(logged, held) || e.Release.Fields == nil {
			t.Errorf("%.900s\nthe log has %v\nthe reply   %v", s.asked[e.Call], logged, held)
		}
		if compared++; e.Release.Result != nil {
			collected++
		}
	}
	if compared != len(s.held) || compared < 200 || collected == 0 {
		t.Errorf("%d replies, %d in the log, %d of jobs", len(s.held), compared, collected)
	}
	for id, pseudonym := range pseudonyms {
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(s.held)), func(call string) bool { return !s.held[call][pseudonym] })
		got := overseerReport(h, "audit", "who", "CUSTOMER", id).List("calls.*.call")
		if slices.Sort(got); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("customer %s: audit who lists %v, want %v", id, got, want)
		}
	}
	h.Audit()
}

func TestConsoleAndWhatIfGoByTheFieldsOfEachReply(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	c := serveConsole(h)
	agent, dana := c.agent("fraud-agent", "FRAUD-1"), c.signedIn("dana")
	const page = `{"entity": %q, "fields": [%q], "pagination": {"limit": 1}, "execution": {"mode": %q}}`
	status := agent.Must("findRecords", page, "CUSTOMER", "status", "SYNC")
	agent.Must("findRecords", page, "INVOICE", "customer_id", "SYNC") // one record, two pseudonyms
	agent.Must("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 123, "jsonPath": "$.fields.email"}`)
	job := agent.Must("findRecords", page, "CUSTOMER", "status", "ASYNC").Get("jobId")
	var result product.Answer
	must.Eventually(t, func() error {
		if result = agent.Must("getJob", `{"jobId": %q}`, job); result.Get("state") != "DONE" {
			return fmt.Errorf("the job is %s", result.Get("state"))
		}
		return nil
	})

	for _, call := range []string{status.Call, result.Call} {
		body := dana.get("calls/"+call).want(t, http.StatusOK, "The reply was made of these fields", `class="first">status`, "Same result").body
		if n := strings.Count(body, `data-label="Treatment"`); n != 1 {
			t.Errorf("the page lists %d fields of a reply with one", n)
		}
	}
	listed := dana.get("calls?job="+job).want(t, http.StatusOK, "calls/"+job, "calls/"+result.Call).body
	product.Absent(t, "the job's calls", listed, status.Call)
	dana.get("overview").want(t, http.StatusOK, "<dt>Records released</dt><dd>4</dd>")
	wantShown(t, h.Must("audit", "export", "--format", "csv"), ",INVOICE.customer_id\n")
	wantShown(t, h.Must("audit", "export", "--format", "ocsf"), `"CUSTOMER.email"`)

	h.Write("new.yaml", strings.Replace(h.Read("scrim.yaml"), "status: {class: PUBLIC,", "status: {class: CONFIDENTIAL,", 1))
	report := product.Answer{Text: h.Run("replay", "--policy", "new.yaml", "--json").Stdout}
	report.Want(t, "groups.*.tool", `["findRecords","getJob"]`, "groups.*.field", `["CUSTOMER crm:status","CUSTOMER crm:status"]`)
}

func TestConsoleFollowsPoliciesThatComeBackAndSaysWhatIsArchived(t *testing.T) {
	t.Parallel()
	h, was := product.Demo(t), "FREE_TEXT"
	for _, class := range []string{"FREE_TEXT", "CONFIDENTIAL", "FINANCIAL", "CONFIDENTIAL"} {
		h.Edit("note: "+was, "note: "+class)
		h.Must("call", "listEntityIds")
		was = class
	}
	c := serveConsole(h)
	dana := c.signedIn("dana")
	history := dana.get("policy/history").want(t, http.StatusOK, "<del>FINANCIAL</del>", "<ins>CONFIDENTIAL</ins>").body
	if terms := strings.Count(history, `data-label="Until"`); terms != 4 {
		t.Errorf("the history has %d terms, want 4", terms)
	}
	const leftOut = "rchived calls are left out"
	product.Absent(t, "a whole log's overview", dana.get("overview").body, leftOut)
	h.Must("audit", "prune", "--before", "0s", "--archive", "archive")
	for _, page := range []string{"calls", "overview", "exports"} {
		dana.get(page).want(t, http.StatusOK, leftOut)
	}
	wantShown(t, dana.post("exports", "format", "csv").header.Get("Content-Disposition"), "without-archived-calls.csv")
	wantShown(t, h.Run("audit", "export", "--format", "csv").Stderr, leftOut)
}

func TestWhoListsThePeopleWhoSawRealValues(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	proposed := h.Stdio().Must("proposeChange", `{"entity": "CUSTOMER", "id": 123, "changes": [{"field": "status", "value": "CLOSED"}]}`)
	sam, task := h.Token("sam", "steward", "support", "CASE-1"), proposed.Get("taskId")
	h.Must("task", "show", task, "--token", sam)
	h.Must("task", "approve", task, "--token", sam) // which shows no value
	h.Must("task", "changes", "--token", sam)
	h.Must("reidentify", proposed.Get("record"))
	overseerReport(h, "audit", "who", "CUSTOMER", "123").Want(t, "calls.*.tool", `["proposeChange","task.show","task.changes","reidentify.alone"]`,
		"calls.0.realValues", "", "calls.1.realValues", "true", "calls.1.principal", "sam", "calls.1.fields", `["id","status"]`)
	overseerReport(h, "audit", "who", "CUSTOMER", "7").Want(t, "calls.#", "0")
}
