package e2e

import (
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

const (
	aCustomer     = `{"entity": "CUSTOMER", "id": %v}`
	allDuplicates = `{"entity": "CUSTOMER"}`
	mergeOf       = `{"entity": "CUSTOMER", "ids": %s, "reason": "Ring Ottoline first"}`
)

// crmLine returns the line of the demo's CRM file that has a customer.
func crmLine(h *product.Home, id string) string {
	lines := slices.Collect(strings.Lines(h.Read("data/crm.csv")))
	return lines[slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, id+",") })]
}

func TestAMergeFromProposalToWithdrawal(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	agent, sam := h.Stdio(), h.Token("sam", "steward", "", "")
	name := strings.Split(crmLine(h, "40"), ",")[1]
	kept := agent.Must("getRecord", aCustomer, 40).Get("id")
	group := agent.Must("findDuplicates", aCustomer, 40)
	duplicate := group.Get("groups.0.ids.1")
	proposed := agent.Must("proposeMerge", mergeOf, group.Get("groups.0.ids"))
	id := proposed.Get("taskId")
	agent.Must("findTasks", aCustomer, 298).Want(t, "tasks.0.type", "MERGE_REVIEW", "tasks.0.record", kept, "tasks.0.duplicates.0", duplicate)
	agent.Must("getDraft", `{"draftId": %q}`, proposed.Get("draftId")).Want(t, "duplicates.0", duplicate, "changes", "[]")
	agent.Call("proposeMerge", mergeOf, `[40, "`+kept+`"]`).Refused(t, event.InvalidArguments)
	agent.Call("proposeMerge", mergeOf, `[40, 9999]`).Refused(t, event.NotFound)
	agent.Must("findDuplicates", allDuplicates).Want(t, "total", "3")

	shown := h.Must("task", "show", id, "--token", sam)
	wantShown(t, shown, name+`" (crm`, "298", "≠", "Ring Ottoline first")
	product.Absent(t, "what the steward saw", shown, "password_hash")
	overseerRefused(h, "SECOND_PERSON_NEEDED", "task", "approve", id, "--token", h.Token("local-caller", "steward", "", ""))
	h.Must("task", "approve", id, "--token", sam)

	agent.Must("findDuplicates", allDuplicates).Want(t, "total", "2")
	agent.Must("getRecord", aCustomer, 298).Want(t, "duplicateOf", kept)
	agent.Must("get_entity_context", `{"entityType": "CUSTOMER", "subjectId": 298}`).Want(t, "duplicateOf", kept)
	const both = `{"entity": "CUSTOMER", "filter": {"field": "id", "operator": "IN", "value": [40, 298]}, "format": %q}`
	agent.Must("findRecords", both, "table").Want(t, "duplicates", `{"`+duplicate+`":"`+kept+`"}`)
	if records := agent.Must("findRecords", both, "records"); strings.Count(records.Text, "duplicateOf") != 1 {
		t.Errorf("only the duplicate should say whose it is: %s", records.Text)
	}
	product.Answer{Text: h.Must("task", "changes")}.Want(t, "action", "approve", "id", "40", "duplicates", `["298"]`, "changes", "[]")
	if seen := h.Must("audit", "who", "CUSTOMER", "298"); !strings.Contains(seen, "task.show") || !strings.Contains(seen, "task.changes") {
		t.Errorf("those who saw the duplicate's real values are not listed:\n%s", seen)
	}

	h.Must("task", "withdraw", id)
	agent.Must("findDuplicates", allDuplicates).Want(t, "total", "3")
	product.Absent(t, "the record after the withdrawal", agent.Must("getRecord", aCustomer, 298).Text, "duplicateOf")
	product.Answer{Text: h.Must("task", "changes", "--after", "2")}.Want(t, "action", "withdraw", "duplicates", `["298"]`)
	h.NoLeaks(name, "Ottoline")
	h.Audit()
}

// enterAgain adds a copy of a customer to the demo's CRM file, under another id.
func enterAgain(h *product.Home, id, as string) {
	h.Write("data/crm.csv", h.Read("data/crm.csv")+as+strings.TrimPrefix(crmLine(h, id), id))
}

func replaceCustomer(h *product.Home, id, line string) {
	h.Write("data/crm.csv", strings.Replace(h.Read("data/crm.csv"), "\n"+crmLine(h, id), "\n"+line, 1))
}

func TestDecisionsOnMergesOutliveTheirCaseAndARestore(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	h := product.Demo(t)
	enterAgain(h, "40", "301")
	agent := h.Stdio()
	propose := func(ids string) string { return agent.Must("proposeMerge", mergeOf, ids).Get("taskId") }
	three, apart, open := propose("[40, 298, 301]"), propose("[41, 299]"), propose("[42, 300]")
	overseerRefused(h, "INVALID_ARGUMENTS", "task", "approve", three, "--keep", "7")
	overseerRefused(h, "INVALID_ARGUMENTS", "task", "approve", three, "--apart", "40", "--apart", "298")
	h.Must("task", "approve", three, "--keep", "298", "--apart", "301")
	overseerRefused(h, "WRONG_STATE", "task", "reject", propose("[40, 298]"))
	rejection := overseerReport(h, "task", "reject", apart).Get("changeId")
	agent.Close()
	h.Must("case", "erase", "CASE-1", "--yes")
	h.Must("backup", "backup", "--keyring", "keys.json")

	restored := product.Demo(t)
	restored.Write("data/crm.csv", h.Read("data/crm.csv"))
	restored.Edit("CASE-1", "CASE-2")
	restored.Must("restore", h.Path("backup"), "--keyring", h.Path("keys.json"))
	agent = restored.Stdio()
	overseerRefused(restored, "NOT_FOUND", "task", "show", open)
	agent.Must("findDuplicates", allDuplicates).Want(t, "total", "1", "groups.0.ids.0", agent.Must("getRecord", aCustomer, 42).Get("id"))
	agent.Must("getRecord", aCustomer, 40).Want(t, "duplicateOf", agent.Must("getRecord", aCustomer, 298).Get("id"))
	product.Absent(t, "what is left of the tasks", restored.Must("task", "list", "--closed", "--json")+restored.Must("task", "show", rejection),
		"TASK-", "CASE-1", "local-caller", "Ottoline")

	restored.Must("task", "withdraw", rejection)
	agent.Must("findDuplicates", allDuplicates).Want(t, "total", "2")
	// The owning system hears nothing of a rejection, or of its withdrawal.
	product.Answer{Text: restored.Must("task", "changes")}.Want(t, "id", "298", "duplicates", `["40"]`)
	restored.Audit()
}

func TestADecisionHoldsOnlyForThePeopleThatItWasAbout(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	for first, second := range map[string]string{"10": "310", "11": "311", "12": "312"} {
		enterAgain(h, first, second)
	}
	agent := h.Stdio()
	decide := func(action, ids string) string {
		return overseerReport(h, "task", action, agent.Must("proposeMerge", mergeOf, ids).Get("taskId")).Get("taskId")
	}
	reused, applied := decide("approve", "[10, 310]"), decide("approve", "[11, 311]")
	decide("reject", "[12, 312]")
	agent.Must("findDuplicates", aCustomer, 12).Want(t, "total", "0")

	replaceCustomer(h, "310", "310"+strings.TrimPrefix(crmLine(h, "20"), "20"))
	replaceCustomer(h, "311", "")
	product.Absent(t, "the record of the id's new holder", agent.Must("getRecord", aCustomer, 310).Text, "duplicateOf")
	decide("approve", "[310, 20]") // which must not make 20 a duplicate of 10
	agent.Must("getRecord", aCustomer, 20).Want(t, "duplicateOf", agent.Must("getRecord", aCustomer, 310).Get("id"))
	overseerReport(h, "task", "list").Want(t, "*.taskId", `["`+reused+`"]`)
	overseerReport(h, "task", "show", applied).Want(t, "state", "APPLIED", "records.1.gone", "true")
	wantShown(t, h.Must("task", "show", reused), "may now be someone else's")

	h.Write("data/crm.csv", "")
	overseerRefused(h, "SOURCES_UNAVAILABLE", "task", "reject", reused)
	h.Audit()
}

func TestAMergeTellsNothingOfARecordThatTheCallerMayNotSee(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	h.Edit("capabilities: [READ_METADATA,", "capabilities: [READ_TASKS, PROPOSE_CHANGES, READ_METADATA,")
	h.Edit("    auditor:", "    narrow: {capabilities: [STEWARD_TASKS], entities: {CUSTOMER: {hide: [balance]}}}\n    auditor:")
	replaceCustomer(h, "7", "7,Ita Roe,,CLOSED,,,,\n")
	server := h.Serve()
	all, support := server.Client(h.Token("a", "investigator", "investigation", "C")), server.Client(h.Token("s", "support", "", "C"))
	id := all.Must("proposeMerge", mergeOf, "[7, 123]").Get("taskId")
	support.Call("proposeMerge", mergeOf, "[123, 7]").Refused(t, event.NotFound)
	support.Must("findTasks", `{}`).Want(t, "tasks", "[]")
	support.Call("getTask", `{"taskId": %q}`, id).Refused(t, event.NotFound)

	wantShown(t, h.Must("task", "show", id), "1520.75")
	product.Absent(t, "what the narrow steward saw", h.Must("task", "show", id, "--token", h.Token("n", "narrow", "", "")), "1520.75")
	h.Must("task", "approve", id)
	kept := all.Must("getRecord", aCustomer, 123).Get("duplicateOf")
	product.Absent(t, "what support saw", support.Must("getRecord", aCustomer, 123).Text, "duplicateOf", kept)
}

func TestInitGrantsDuplicatesOnlyWhereThereArePeople(t *testing.T) {
	t.Parallel()
	for content, granted := range map[string]bool{"id,first_name,last_name\n1,Ann,Byrne\n2,Tom,Nolan\n": true, "id,colour,price\n1,red,5\n2,blue,6\n": false} {
		h := product.NewHome(t, "")
		h.Write("items.csv", content)
		h.Must("init", "items.csv")
		if result := h.Run("duplicates", "ITEM"); (result.Exit == 0) != granted || !granted && !strings.Contains(result.Stderr, "TOOL_NOT_PERMITTED") {
			t.Errorf("after a draft for %q: %+v", content, result)
		}
	}
}
