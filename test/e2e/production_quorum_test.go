//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"scrim/test/testbed/cluster"
	"scrim/test/testbed/product"
)

func TestServingAgainWithOneOfTwoLostBrokers(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t)
	h := overseenWith(t, c.Section("serve"))
	agent := h.Stdio()
	before := agent.Must("getRecord", overseenRecord)

	// A leader that stayed up might refill the empty server before it missed its quorum.
	at := slices.Index(c.Servers[:], c.Leader("SCRIM_CALLS"))
	gone, restarted := c.Servers[at], c.Servers[(at+1)%3]
	gone.Kill()
	restarted.Kill()
	restarted.Start()

	var after product.Answer
	product.Eventually(t, func() error {
		if after = agent.Call("getRecord", overseenRecord); after.Code != "" {
			return fmt.Errorf("refused with %s", after.Code)
		}
		return nil
	})
	after.Want(t, "id", before.Get("id"), "fields", before.Get("fields"))
	gone.Start()
	c.AwaitWhole() // with three replicas of every stream
	agent.Must("getRecord", overseenRecord)
	h.Audit()
	if log := h.Must("audit", "export"); len(product.Find(log, []string{before.Call, after.Call})) != 2 {
		t.Errorf("the log lacks a call from before or after:\n%s", log)
	}
}
