//go:build unix

package e2e

import (
	"os"
	"sync"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/cluster"
	"scrim/test/testbed/product"
)

func TestOversightAcrossMachines(t *testing.T) {
	t.Parallel()
	settings := "limits: {records-per-case: 150}\n" + cluster.Start(t).Section("serve")
	first, second := overseenWith(t, settings), overseenWith(t, settings)
	token := first.Token("alice", "agent", "support", "CASE-1")
	if err := os.Mkdir(second.Path("state"), 0o700); err != nil {
		t.Fatal(err)
	}
	second.Write("state/keyring.json", first.Read("state/keyring.json"))
	auditor := product.NewHome(t, "")
	auditor.Write("scrim.pub", first.Must("audit", "key"))
	witness := auditor.Witness("scrim.pub")
	for _, h := range []*product.Home{first, second} {
		h.Write("scrim.yaml", h.Read("scrim.yaml")+"\naudit: {witnesses: ["+witness.Config()+"]}\n")
	}
	spendOverseenBudget(t, first, first.Serve().Client(token), second.Serve().Client(token))

	agent := second.Stdio("--case", "CASE-2")
	id := agent.Must("proposeChange", overseenProposal).Get("taskId")
	var results [2]product.Result
	var deciding sync.WaitGroup
	for i, h := range []*product.Home{first, second} {
		deciding.Go(func() { results[i] = h.Run("task", "approve", id) })
	}
	deciding.Wait()
	if results[0].Exit+results[1].Exit != 1 {
		t.Errorf("two approvals at once: %+v", results)
	}
	agent.Must("getRecord", overseenRecord).Want(t, "fields.status", "DORMANT")
	first.Must("pause", "--case", "CASE-2")
	agent.Call("getRecord", overseenRecord).Refused(t, event.Paused)
	first.Audit()

	// Both machines ask the one witness, and neither may take the other's checkpoints for a rollback.
	auditor.Write("witness.pub", witness.Key)
	second.Must("audit", "export", "--format", "bundle", "--output", auditor.Path("bundle"))
	auditExits(t, auditor, 0, "The required cosignatures cover", "audit verify --key scrim.pub --bundle bundle --witness witness.pub")
	product.Absent(t, "the logs", first.Log()+second.Log(), "a witness refuses")
}
