package e2e

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

func TestOversightRateAtItsValueAndOneOver(t *testing.T) {
	h := overseen(t, "calls-per-minute: 30")
	first := h.Stdio()
	for range 28 {
		first.Must("getRecord", overseenRecord)
	}
	for range 2 {
		h.Must("call", "getRecord", overseenRecord)
	}
	over := first.Call("getRecord", overseenRecord)
	over.Refused(t, event.RateLimited)
	if got := trail(h, over.Call); got != "authorize refused RATE_LIMITED" {
		t.Errorf("the refusal is recorded as %q", got)
	}
	h.Serve().Client(h.Token("alice", "agent", "support", "CASE-1")).Must("getRecord", overseenRecord)
	h.Audit()
}

func TestOversightBudgetAtItsValueAndOneOver(t *testing.T) {
	h := overseen(t, "records-per-case: 5")
	h.Must("call", "findRecords", overseenAll)
	agent := h.Stdio()
	agent.Call("findRecords", overseenAll).Refused(t, event.BudgetExhausted) // three more do not fit, which costs one to learn
	agent.Must("getRecord", overseenRecord)
	agent.Call("getRecord", overseenRecord).Refused(t, event.BudgetExhausted)
	h.Must("call", "getRecord", overseenRecord, "--case", "CASE-2")

	overseerReport(h, "case", "budget", "CASE-1", "6").Want(t, "used", "5", "limit", "6")
	agent.Must("getRecord", overseenRecord)
	agent.Call("getRecord", overseenRecord).Refused(t, event.BudgetExhausted)
	h.Audit()
}

func TestOversightTwoProcessesShareOneBudget(t *testing.T) {
	h := overseen(t, "records-per-case: 150")
	spendOverseenBudget(t, h, h.Stdio(), h.Stdio())
}

// spendOverseenBudget has two agents ask at once for more than CASE-1's 150 records.
func spendOverseenBudget(t *testing.T, h *product.Home, agents ...*product.Client) {
	t.Helper()
	var released atomic.Int64
	var calling sync.WaitGroup
	for _, agent := range agents {
		for range 4 {
			calling.Go(func() {
				for range 30 {
					if answer := agent.Call("getRecord", overseenRecord); answer.Text != "" {
						released.Add(1)
					} else {
						answer.Refused(t, event.BudgetExhausted)
					}
				}
			})
		}
	}
	calling.Wait()
	if released.Load() != 150 {
		t.Errorf("%d records were released of 150", released.Load())
	}
	overseerReport(h, "case", "show", "CASE-1").Want(t, "used", "150")
}

func TestOversightCaseMembersAndClosing(t *testing.T) {
	h := overseen(t, "")
	overseerReport(h, "case", "open", "FRAUD-7", "--expires", "30d", "--member", "alice").Want(t, "state", "open", "members", `["alice"]`)
	bob := h.Serve().Client(h.Token("bob", "agent", "support", ""), "Scrim-Case", "FRAUD-7")
	bob.Call("getRecord", overseenRecord).Refused(t, event.CaseNotPermitted)
	h.Must("case", "members", "FRAUD-7", "--add", "bob")
	id := bob.Must("getRecord", overseenRecord).Get("id")
	h.Must("case", "close", "FRAUD-7")
	bob.Call("getRecord", overseenRecord).Refused(t, event.CaseClosed)
	overseerReport(h, "reidentify", id).Want(t, "identities.0.id", "cust-4471")
	h.Must("case", "open", "FRAUD-7")
	bob.Must("getRecord", overseenRecord).Want(t, "id", id)
	h.Must("case", "members", "FRAUD-7", "--remove", "bob")
	bob.Call("getRecord", overseenRecord).Refused(t, event.CaseNotPermitted)
	h.Audit()
}

func TestOversightReidentification(t *testing.T) {
	h := overseen(t, "")
	answer := h.Stdio().Must("getRecord", overseenRecord)
	ann, olga := h.Token("ann", "officer", "", ""), h.Token("olga", "officer", "", "")
	h.Write("answer.md", "**"+answer.Get("fields.name")+"** can be reached at "+answer.Get("fields.email")+".")
	h.Write("ann.token", ann+"\n")

	overseerRefused(h, "SECOND_PERSON_NEEDED", "reidentify", answer.Get("id"), "--token", ann)
	id := overseerReport(h, "reidentify", "request", "--file", "answer.md", "--reason", overseenReason, "--token", "@ann.token").Get("requestId")
	overseerRefused(h, "WRONG_STATE", "reidentify", "collect", id, "--token", ann)
	overseerRefused(h, "SECOND_PERSON_NEEDED", "reidentify", "approve", id, "--token", ann)
	overseerReport(h, "reidentify", "show", id, "--token", olga).Want(t, "reason", overseenReason, "requester", "ann")
	product.Absent(t, "what the approver saw", h.Must("reidentify", "approve", id, "--token", olga), "cust-4471")

	var collected atomic.Int64
	var collecting sync.WaitGroup
	for range 3 {
		collecting.Go(func() {
			r := h.Run("reidentify", "collect", id, "--token", ann, "--json")
			if got := (product.Answer{Text: r.Stdout}); r.Exit == 0 {
				collected.Add(1)
				got.Want(t, "case", "CASE-1", "identities.0.id", "cust-4471", "identities.1.value", "orla@old.example")
			} else {
				got.Want(t, "code", "WRONG_STATE")
			}
		})
	}
	collecting.Wait()
	if collected.Load() != 1 {
		t.Errorf("one approval was used %d times", collected.Load())
	}
	product.Answer{Text: h.Feed(answer.Text, "reidentify", "--json").Stdout}.Want(t, "identities.0.id", "cust-4471")
	h.NoLeaks(overseenValues...)
	h.Audit()
}

func TestOversightErasure(t *testing.T) {
	h := overseen(t, "")
	agent := h.Stdio()
	erased := agent.Must("getRecord", overseenRecord).Get("id")
	open, approved := agent.Must("proposeChange", overseenProposal).Get("taskId"), agent.Must("proposeChange", overseenProposal).Get("taskId")
	h.Must("task", "approve", approved)
	_ = agent.Close()

	// The worst that the disk could keep is everything as it was before.
	old := product.NewHome(t, overseenConfig)
	if err := os.CopyFS(old.Path("state"), os.DirFS(h.Path("state"))); err != nil {
		t.Fatal(err)
	}
	old.Must("reidentify", erased)

	server := h.Serve()
	inside, outside := server.Client(h.Token("alice", "agent", "support", "CASE-1")), server.Client(h.Token("bob", "agent", "support", "CASE-2"))
	inside.Must("findRecords", overseenAll)
	kept := outside.Must("getRecord", overseenRecord)
	outside.Must("findTasks", `{}`).Want(t, "tasks.#", "1")
	overseerReport(h, "audit", "who", "CUSTOMER", "cust-4471").Want(t, "erasedCases", "0",
		"calls.*.principal", `["local-caller","local-caller","local-caller","alice","bob","bob"]`,
		"calls.*.tool", `["getRecord","proposeChange","proposeChange","findRecords","getRecord","findTasks"]`, "calls.3.purpose", "support")
	overseerReport(h, "audit", "who", "CUSTOMER", "cust-4472").Want(t, "calls.*.principal", `["alice"]`)

	overseerReport(h, "case", "erase", "CASE-1").Want(t, "state", "erased")
	inside.Call("getRecord", overseenRecord).Refused(t, event.CaseClosed)
	overseerRefused(h, event.NotFound, "reidentify", erased)
	overseerRefused(h, "CASE_ERASED", "reidentify", erased, "--case", "CASE-1")
	overseerRefused(h, "CASE_ERASED", "case", "open", "CASE-1")
	overseerRefused(h, event.NotFound, "task", "show", open)
	overseerRefused(h, event.NotFound, "task", "show", approved)
	overseerReport(h, "audit", "who", "CUSTOMER", "cust-4471").Want(t, "erasedCases", "1", "calls.*.case", `["CASE-2","CASE-2"]`)

	outside.Must("findTasks", `{}`).Want(t, "tasks.#", "0")
	outside.Must("getRecord", overseenRecord).Want(t, "id", kept.Get("id"), "fields.status", "DORMANT")
	overseerReport(h, "reidentify", kept.Get("id")).Want(t, "identities.0.id", "cust-4471")
	h.NoLeaks(append(overseenValues, open, approved)...)
	h.Audit()

	old.Write("state/keyring.json", h.Read("state/keyring.json"))
	if r := old.Run("reidentify", erased, "--case", "CASE-1"); r.Exit == 0 || product.Find(r.Stderr, []string{"lacks a key"}) == nil {
		t.Errorf("the old store with today's keyring: %+v", r)
	}
}
