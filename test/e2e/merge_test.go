package e2e

import (
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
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
