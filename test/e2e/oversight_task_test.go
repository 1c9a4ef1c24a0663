package e2e

import (
	"bufio"
	"strings"
	"testing"

	"scrim/test/testbed/product"
)

const overseenProposal = `{"entity": {"name": "CUSTOMER"}, "id": "cust-4471", "reason": "` + overseenReason + `",
	"changes": [{"field": "status", "value": "DORMANT"}, {"field": "email", "source": "billing"}]}`

func TestOversightReviewAPendingChange(t *testing.T) {
	h := overseen(t, "")
	server := h.Serve()
	proposer, sam := h.Stdio(), h.Token("sam", "agent", "support", "CASE-2", "--role", "steward")
	before := proposer.Must("getRecord", overseenRecord)
	id := proposer.Must("proposeChange", overseenProposal).Get("taskId")
	proposer.Must("getRecord", overseenRecord).Want(t, "fields", before.Get("fields"))
	h.Must("task", "assign", id, "sam")

	// Sam's agent works in another case, and so with other pseudonyms.
	agent := server.Client(sam)
	record := agent.Must("getRecord", overseenRecord)
	agent.Must("findTasks", `{"assignedToMe": true, "fromClosed": false}`).Want(t, "tasks.#", "1", "tasks.0.id", id, "tasks.0.record", record.Get("id"))
	proposer.Must("findTasks", `{"assignedToMe": true}`).Want(t, "tasks.#", "0")
	task := agent.Must("getTask", `{"taskId": %q}`, id)
	task.Want(t, "state", "OPEN", "assignee", "sam", "history.*.action", `["propose","assign"]`, "transitions", `["assign","approve","reject"]`)
	proposer.Must("getTask", `{"taskId": %q}`, id).Want(t, "transitions", `["assign","reject"]`)
	draft := agent.Must("getDraft", `{"draftId": %q}`, task.Get("draftId"))
	draft.Want(t, "changes.0.before", "ACTIVE", "changes.0.after", "DORMANT", "changes.1.before", record.Get("fields.email"), "changes.1.differs", "true")
	product.Absent(t, "what the agent saw", task.Text+draft.Text, append(overseenValues, before.Get("id"))...)

	follow := h.Command("task", "changes", "--follow")
	notices, err := follow.StdoutPipe()
	if err == nil {
		err = follow.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = follow.Process.Kill(), follow.Wait() }()
	lines := bufio.NewScanner(notices)

	overseerReport(h, "task", "show", id, "--token", sam).Want(t,
		"id", "cust-4471", "reason", overseenReason, "changes.1.before", "orla@old.example", "changes.1.after", "orla@new.example", "changes.1.from", "billing")
	overseerRefused(h, "SECOND_PERSON_NEEDED", "task", "approve", id, "--token", h.Token("local-caller", "steward", "", ""))
	h.Must("task", "approve", id, "--token", sam)
	agent.Must("getRecord", overseenRecord).Want(t, "fields.status", "DORMANT", "fields.email", draft.Get("changes.1.after"))
	proposer.Must("findRecords", `{"entity": {"name": "CUSTOMER"}, "filter": {"field": "status", "operator": "EQ", "value": "DORMANT"}}`).
		Want(t, "records.*.id", `["`+before.Get("id")+`"]`)
	agent.Must("findTasks", `{}`).Want(t, "tasks.#", "0")
	agent.Must("findTasks", `{"fromClosed": true}`).Want(t, "tasks.0.state", "APPROVED")
	overseerRefused(h, "WRONG_STATE", "task", "reject", id)
	lines.Scan()
	approval := product.Answer{Text: lines.Text()}
	approval.Want(t, "action", "approve", "by", "sam", "id", "cust-4471", "changes.*.after", `["DORMANT","orla@new.example"]`)

	h.Must("task", "withdraw", id)
	proposer.Must("getRecord", overseenRecord).Want(t, "fields", before.Get("fields"))
	lines.Scan()
	product.Answer{Text: lines.Text()}.Want(t, "action", "withdraw", "changeId", approval.Get("changeId"))
	if rest := h.Must("task", "changes", "--after", approval.Get("sequence")); strings.TrimSpace(rest) != lines.Text() {
		t.Errorf("after the approval comes %s", rest)
	}
	if !strings.Contains(h.Read("crm.csv"), "orla@old.example,ACTIVE") {
		t.Error("the source was written")
	}
	h.NoLeaks(overseenValues...)
	h.Audit()
}
