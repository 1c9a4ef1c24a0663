package e2e

import (
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

const overseenConfig = `
listen: 127.0.0.1:0
sources:
  crm:     {type: file, path: crm.csv}
  billing: {type: file, path: billing.csv}
entities:
  CUSTOMER:
    records:
      crm:
        key: id
        fields:
          name: {class: PII, namespace: PERSON_NAME}
          email: {class: CONTACT, namespace: EMAIL, action: tokenise}
          status: PUBLIC
      billing:
        key: id
        fields:
          email: {class: CONTACT, namespace: EMAIL, action: tokenise}
security-policy:
  purposes: [investigation, support]
  roles:
    agent: [READ_RECORDS, FIND_RECORDS, READ_TASKS, PROPOSE_CHANGES, EXPOSE_SOURCE_NAMES]
    steward: [STEWARD_TASKS]
    officer: [REQUEST_REIDENTIFICATION, APPROVE_REIDENTIFICATION]
local-caller: {roles: [agent], purpose: investigation, case: CASE-1}
`

const (
	overseenRecord = `{"entity": {"name": "CUSTOMER"}, "id": "cust-4471"}`
	overseenAll    = `{"entity": {"name": "CUSTOMER"}}`
	overseenReason = "the ombudsman rang"
)

var overseenValues = []string{"cust-4471", "Quillfeather", "old.example", "new.example", "ombudsman"}

// overseen makes a folder with three customers, and these limits.
func overseen(t *testing.T, limits string) *product.Home {
	t.Parallel()
	return overseenWith(t, "limits: {"+limits+"}\n")
}

func overseenWith(t *testing.T, more string) *product.Home {
	h := product.NewHome(t, overseenConfig+more)
	h.Write("crm.csv", "id,name,email,status\ncust-4471,Orla Quillfeather,orla@old.example,ACTIVE\n"+
		"cust-4472,Ben Okafor,ben@old.example,ACTIVE\ncust-4473,Mei Tanaka,mei@old.example,ACTIVE\n")
	h.Write("billing.csv", "id,email\ncust-4471,orla@new.example\n")
	return h
}

// overseerReport runs a command that must succeed, with --json.
func overseerReport(h *product.Home, args ...string) product.Answer {
	h.T.Helper()
	return product.Answer{Text: h.Must(append(args, "--json")...)}
}

func overseerRefused(h *product.Home, code event.Code, args ...string) {
	h.T.Helper()
	if r := h.Run(args...); r.Exit != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, string(code)) {
		h.T.Errorf("scrim %s: %+v, want exit 1 and %s", strings.Join(args, " "), r, code)
	}
}

func TestOversightPauses(t *testing.T) {
	h := overseen(t, "")
	server := h.Serve()
	alice, local := server.Client(h.Token("alice", "agent", "support", "CASE-2")), h.Stdio()
	alice.Must("getRecord", overseenRecord)
	for _, c := range []struct {
		flags               []string
		search, otherCaller bool // whether they are paused too
	}{
		{nil, true, true},
		{[]string{"--tool", "getRecord"}, false, true},
		{[]string{"--principal", "alice"}, true, false},
		{[]string{"--case", "CASE-2"}, true, false},
	} {
		h.Must(append([]string{"pause"}, c.flags...)...)
		alice.Call("getRecord", overseenRecord).Refused(t, event.Paused)
		search, other := alice.Call("findRecords", overseenAll), local.Call("getRecord", overseenRecord)
		if (search.Code == event.Paused) != c.search || (other.Code == event.Paused) != c.otherCaller {
			t.Errorf("pause %v: a search gets %q, and another caller %q", c.flags, search.Code, other.Code)
		}
		h.Must(append([]string{"resume"}, c.flags...)...)
		alice.Must("getRecord", overseenRecord)
	}
	if r := h.Run("pause", "--principal", ""); r.Exit != 2 {
		t.Errorf("an empty flag: %+v", r)
	}
	overseerRefused(h, event.Unauthenticated, "pause", "--token", "")
	overseerRefused(h, "NOT_PERMITTED", "pause", "--token", h.Token("alice", "agent", "support", ""))
	overseerReport(h, "pause", "list").Want(t, "#", "0")

	h.Must("pause")
	server.Kill() // the other process takes the broker over
	h.Stdio().Call("getRecord", overseenRecord).Refused(t, event.Paused)
	h.Must("resume", "--all")
	local.Must("getRecord", overseenRecord)
	h.Audit()
}

func TestOversightKeysRotateWhileServing(t *testing.T) {
	must.HaveTime(t, "many processes")
	h := overseen(t, "")
	server, token := h.Serve(), h.Token("alice", "agent", "support", "CASE-1")
	agent := server.Client(token)
	before := agent.Must("getRecord", overseenRecord)
	proposed := agent.Must("proposeChange", overseenProposal)
	h.Write("checkpoint.txt", h.Must("audit", "checkpoint"))
	h.Write("key.txt", h.Must("audit", "key"))
	oldKeys := overseerReport(h, "keys", "list").List("*.id")

	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
				agent.Call("getRecord", overseenRecord).Want(t, "fields", before.Get("fields"))
			}
		}
	}()
	rotated := h.Run("keys", "rotate")
	again := h.Run("keys", "rotate", "envelopes", "wrapping")
	close(stop)
	<-stopped
	if rotated.Exit != 0 || again.Exit != 0 {
		t.Fatal(rotated, again)
	}
	keys := overseerReport(h, "keys", "list")
	for i, id := range keys.List("*.id") {
		if keys.List("*.current")[i] == "true" && slices.Contains(oldKeys, id) {
			t.Errorf("the %s key was not replaced", keys.List("*.purpose")[i])
		}
	}

	server.Stop()
	server = h.Serve()
	agent = server.Client(token)
	agent.Must("getRecord", `{"entity": {"name": "CUSTOMER"}, "id": %q}`, before.Get("id")).Want(t, "id", before.Get("id"), "fields", before.Get("fields"))
	h.Must("task", "approve", proposed.Get("taskId"))
	h.Must("audit", "verify", "--checkpoint", "checkpoint.txt")
	h.Must("audit", "export", "--format", "bundle", "--output", "bundle")
	h.Must("audit", "verify", "--bundle", "bundle", "--key", "key.txt", "--checkpoint", "checkpoint.txt")

	steward := h.Token("sam", "steward", "", "")
	h.Must("task", "list", "--token", steward)
	h.Must("keys", "revoke-tokens")
	overseerRefused(h, event.Unauthenticated, "task", "list", "--token", steward)
	h.Audit()
}
