package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"scrim/adapters/operator"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

const orla = "cust-4471,Orla Quillfeather,orla@old.example,ACTIVE"

// A reviewDesk is a folder in which an agent has proposed that Orla's status be VERIFIED.
type reviewDesk struct {
	*product.Home
	task string
}

func newReviewDesk(t *testing.T) reviewDesk {
	h := overseen(t, "")
	h.Write("scrim.yaml", strings.Replace(h.Read("scrim.yaml"), "agent: [", "agent: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, ", 1))
	d := reviewDesk{Home: h}
	d.task = d.call("proposeChange", `{"entity": "CUSTOMER", "id": "cust-4471", "reason": "checked",
		"changes": [{"field": "status", "value": "VERIFIED"}]}`).Get("taskId")
	return d
}

// call uses a new process, which reads the files as they are now.
func (d reviewDesk) call(name, arguments string) product.Answer {
	d.T.Helper()
	return product.Answer{Text: product.Answer{Text: d.Must("call", name, arguments)}.Get("structuredContent")}
}

func (d reviewDesk) edit(file, old, replacement string) {
	d.T.Helper()
	if !strings.Contains(d.Read(file), old) {
		d.T.Fatalf("%s lacks %q", file, old)
	}
	d.Write(file, strings.Replace(d.Read(file), old, replacement, 1))
}

func (d reviewDesk) want(status, state string) {
	d.T.Helper()
	d.call("getRecord", overseenRecord).Want(d.T, "fields.status", status)
	overseerReport(d.Home, "task", "show", d.task).Want(d.T, "state", state)
}

func TestAnOverrideEndsWhenTheSourceChanges(t *testing.T) {
	must.HaveTime(t, "many processes")
	d := newReviewDesk(t)
	d.Must("task", "approve", d.task, "--token", d.Token("sam", "steward", "", ""))
	overridden := func(tool string) bool {
		return strings.Contains(d.call(tool, `{"entityType": "CUSTOMER", "subjectId": "cust-4471"}`).Text,
			`{"field":"status","namespace":"NONE","kind":"OVERRIDDEN"`)
	}
	if !overridden(contextTool) || !overridden("compare_entity_sources") {
		t.Error("the context tools do not tell of the override")
	}
	d.edit("crm.csv", "Orla Quillfeather,orla@old.example", "ORLA QUILLFEATHER,orla@moved.example") // she is still the same person
	d.want("VERIFIED", "APPROVED")

	d.edit("crm.csv", "moved.example,ACTIVE", "moved.example,FRAUD_BLOCKED")
	for status, total := range map[string]string{"VERIFIED": "0", "FRAUD_BLOCKED": "1"} {
		d.call("findRecords", `{"entity": "CUSTOMER", "filter": {"field": "status", "operator": "EQ", "value": "`+status+`"}}`).
			Want(t, "records.#", total)
	}
	d.want("FRAUD_BLOCKED", "OPEN")
	if overridden(contextTool) {
		t.Error("the context tool tells of an override that has ended")
	}
	overseerReport(d.Home, "task", "show", d.task).Want(t, "assignee", "sam", "history.*.action", `["propose","approve","return"]`,
		"changes.0.before", "ACTIVE", "changes.0.now", "FRAUD_BLOCKED")
	d.edit("crm.csv", "FRAUD_BLOCKED", "ACTIVE")
	d.want("ACTIVE", "OPEN") // only a steward brings it back

	d.Must("task", "approve", d.task)
	d.edit("crm.csv", "moved.example,ACTIVE", "moved.example,VERIFIED")
	overseerReport(d.Home, "task", "list", "--closed").Want(t, "*.state", `["APPLIED"]`) // with no call in between
	d.edit("crm.csv", "VERIFIED", "ACTIVE")
	d.want("ACTIVE", "APPLIED")

	if notices := d.Must("task", "changes"); strings.Count(notices, "\n") != 2 || strings.Count(notices, `"action":"approve"`) != 2 {
		t.Errorf("the owning system is told %s", notices)
	}
	log := d.Must("audit", "export", "--format", "jsonl")
	if strings.Count(log, `"task.return"`) != 1 || strings.Count(log, `"task.apply"`) != 1 {
		t.Error("each ending should be in the log once")
	}
	product.Absent(t, "the log", log, append(overseenValues, "FRAUD_BLOCKED")...)
	d.Audit()
}

func TestAnOverrideIsNotInheritedWithAnID(t *testing.T) {
	d := newReviewDesk(t)
	d.Must("task", "approve", d.task)
	d.Must("case", "erase", "CASE-1")
	d.edit("scrim.yaml", "case: CASE-1", "case: CASE-2")
	d.edit("crm.csv", orla, "cust-4471,Ivo Brandt,ivo@old.example,ACTIVE") // the same status as she had
	d.call("getRecord", overseenRecord).Want(t, "fields.status", "ACTIVE")
	returned := overseerReport(d.Home, "task", "list")
	returned.Want(t, "*.state", `["OPEN"]`)
	d.call("findTasks", `{}`).Want(t, "tasks.#", "0") // its case is erased
	overseerRefused(d.Home, operator.SourceChanged, "task", "approve", returned.Get("0.changeId"))
	d.Must("task", "reject", returned.Get("0.changeId"))
	overseerReport(d.Home, "task", "list").Want(t, "#", "0")
}

func TestAnOutageEndsNoOverride(t *testing.T) {
	d := newReviewDesk(t)
	crm := d.Read("crm.csv")
	if err := os.Remove(d.Path("crm.csv")); err != nil {
		t.Fatal(err)
	}
	if r := d.Run("task", "approve", d.task); r.Exit != 0 || !strings.Contains(r.Stderr, "could not be read") {
		t.Errorf("approval without the source: %+v", r)
	}
	d.call("getRecord", overseenRecord).Want(t, "partial", "true")
	overseerReport(d.Home, "task", "list").Want(t, "#", "0")
	d.Write("crm.csv", crm)
	d.want("VERIFIED", "APPROVED")
	d.edit("crm.csv", "Orla Quillfeather", "Ivo Brandt") // the proposal noted who she was
	d.want("ACTIVE", "OPEN")
	draft := d.call("getTask", `{"taskId": "`+d.task+`"}`).Get("draftId")
	product.Answer{Text: d.Run("call", "getDraft", `{"draftId": "`+draft+`"}`).Stdout}.Want(t, "content.0.text", "NOT_FOUND") // it has her values
}

func TestApprovalWarnsOfAChangeSinceTheProposal(t *testing.T) {
	d := newReviewDesk(t)
	d.edit("crm.csv", "orla@old.example,ACTIVE", "orla@old.example,SUSPENDED")
	r := d.Run("task", "approve", d.task)
	if r.Exit != 0 || !strings.Contains(r.Stderr, "changed in a source since the proposal") || !strings.Contains(r.Stdout, `now "SUSPENDED"`) {
		t.Errorf("the approval says %+v", r)
	}
	d.want("VERIFIED", "APPROVED")
	product.Answer{Text: d.Must("task", "changes")}.Want(t, "changes.0.before", "SUSPENDED")
}

func TestConsoleApprovesOnlyOverTheValuesShown(t *testing.T) {
	d := newReviewDesk(t)
	d.edit("crm.csv", "orla@old.example,ACTIVE", "orla@old.example,SUSPENDED")
	page, seen := "tasks/"+d.task, `name="seen" value="(\w+)"`
	first := serveConsole(d.Home)
	shown := first.signedIn("sam").get(page)
	shown.want(t, http.StatusOK, "changed in a source since the proposal", "SUSPENDED")
	first.server.Stop()

	d.edit("crm.csv", "SUSPENDED", "FRAUD_BLOCKED")
	sam := serveConsole(d.Home).signedIn("sam")
	again := sam.post(page, "action", "approve", "seen", shown.find(t, seen))
	again.want(t, http.StatusConflict, "since you were shown it", "FRAUD_BLOCKED")
	sam.post(page, "action", "approve", "seen", again.find(t, seen)).want(t, http.StatusOK, "Approved.")
	d.want("VERIFIED", "APPROVED")
}
