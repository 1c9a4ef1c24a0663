package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tools"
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
	used   map[string]bool // the tools that gave a reply
}

func (s *sampler) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *sampler) call(entity, tool, arguments string, args ...any) (reply record.Value, held replyFacts) {
	answer := s.client.Call(tool, arguments, args...)
	reply, _ = record.Parse([]byte(answer.Text))
	held = replyFacts{}.reply(entity, reply).reply(entity, reply.At("result"))
	if answer.Code == "" {
		s.used[tool] = true
		s.held[answer.Call], s.asked[answer.Call] = held, tool+" "+fmt.Sprintf(arguments, args...)+"\n"+answer.Text
	}
	return reply, held
}

func (s *sampler) search(entity, field, relation, far string) {
	fields := s.oneOf(``, `"`+field+`"`, fmt.Sprintf(`%q, "%s.id", "%[2]s.%s"`, field, relation, far))
	ticket, _ := s.call(entity, "findRecords", `{"entity": %q, "fields": [%s], "format": %q, "pagination": {"limit": %d}, "execution": {"mode": %q}}`,
		entity, fields, s.oneOf("records", "table"), s.IntN(9), s.oneOf("SYNC", "ASYNC"))
	s.finish(entity, ticket)
}

// finish collects the job of a ticket, cancels it or leaves it.
func (s *sampler) finish(entity string, ticket record.Value) {
	if !ticket.At("jobId").Held() {
		return
	}
	switch s.IntN(4) {
	case 0:
		return
	case 1:
		s.call(entity, "cancelJob", `{"jobId": %q}`, ticket.At("jobId").Reveal())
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

func (s *sampler) propose(entity, tool, arguments string, args ...any) {
	task, _ := s.call(entity, tool, arguments, args...)
	s.call(entity, "getDraft", `{"draftId": %q}`, task.At("draftId").Reveal())
	s.call(entity, "getTask", `{"taskId": %q}`, task.At("taskId").Reveal())
	s.call(entity, "findTasks", `{"entity": %q}`, entity)
}

func (s *sampler) describe(entity string) {
	for _, tool := range []string{"describe_entity_model", "listEntityIds", "listInstanceEntities", "listMasterEntities"} {
		s.call(entity, tool, `{"offset": %d}`, s.IntN(2))
	}
}

func (s *sampler) survey(entity, id string) {
	const page = `{"entity": %q, %s"pagination": {"limit": %d}, "execution": {"mode": %q}}`
	for _, tool := range [][2]string{{"findDisagreements", `"kinds": ["INCONSISTENT"], `}, {"findDuplicates", fmt.Sprintf(`"id": %q, "minScore": 0.5, `, id)}} {
		ticket, _ := s.call(entity, tool[0], page, entity, s.oneOf("", tool[1]), s.IntN(4), s.oneOf("SYNC", "ASYNC"))
		s.finish(entity, ticket)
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
	switch s.IntN(14) {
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
		s.propose(entity, "proposeChange", `{"entity": %q, "id": %q, "changes": [{"field": %q, "value": "x"}]}`, entity, id, field)
		s.propose("CUSTOMER", "proposeMerge", `{"entity": "CUSTOMER", "ids": [%d, %d]}`, 1+s.IntN(7), 8+s.IntN(200))
	case 5:
		s.describe(entity)
	case 6, 7:
		s.survey(entity, id)
	case 8, 9:
		s.selection(entity, id, relation, far)
	default:
		s.search(entity, field, relation, far)
	}
}

func wantLogged(t *testing.T, e *event.Event, facts replyFacts, asked string) {
	t.Helper()
	logged, held := append(e.Release.FieldNames(), e.Release.Subjects...), slices.Sorted(maps.Keys(facts))
	if slices.Sort(logged); !slices.Equal(logged, held) || e.Release.Fields == nil {
		t.Errorf("%.900s\nthe log has %v\nthe reply   %v", asked, logged, held)
	}
}

func TestTheLogSaysWhatEachReplyHeld(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	server := h.Serve()
	s := &sampler{Rand: rand.New(rand.NewPCG(21, 1)), t: t, held: map[string]replyFacts{}, asked: map[string]string{}, used: map[string]bool{}}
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

	for _, tool := range tools.Definitions() {
		if !s.used[tool.Name] {
			t.Errorf("the sample has no reply of %s: add it to the sampler", tool.Name)
		}
	}
	compared, collected := 0, 0
	for _, e := range h.Events() {
		if e.Release == nil || e.Outcome != event.OK || e.Release.Kept {
			continue
		}
		wantLogged(t, e, s.held[e.Call], s.asked[e.Call])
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

func TestWhatIfDoesNotClaimThatAPathOrADraftWouldShowAField(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	h.Write("new.yaml", h.Read("scrim.yaml"))
	h.Edit("balance: FINANCIAL", "balance: CREDENTIAL")
	agent := h.Stdio()
	agent.Must("getRecord", featuredRecord)
	agent.Must("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 123, "jsonPath": "$.fields.email"}`)
	agent.Must("getDraft", `{"draftId": %q}`, agent.Must("proposeChange", statusProposal, "CLOSED", "Asked to.").Get("draftId"))
	report := product.Answer{Text: h.Run("replay", "--policy", "new.yaml", "--json").Stdout}
	changes := map[string]string{}
	for i, tool := range report.List("groups.*.tool") {
		changes[tool] += report.List("groups.*.change")[i]
	}
	if want := map[string]string{"getRecord": "newly shown", "getRecordWithRelation": "unknown", "getDraft": "unknown"}; !maps.Equal(changes, want) {
		t.Errorf("got %v, want %v", changes, want)
	}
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
