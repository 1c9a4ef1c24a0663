//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"scrim/test/testbed/cluster"
	"scrim/test/testbed/must"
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
	must.Eventually(t, func() error {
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

func TestStartingWithTwoOfThreeLostBrokers(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t)
	h := overseenWith(t, c.Section("serve"))
	before := product.Answer{Text: h.Must("call", "getRecord", overseenRecord)}
	for _, server := range c.Servers {
		server.Kill()
	}
	c.Servers[0].Start()
	c.Servers[1].Start()

	// A command can fail while elections go on, but none would ever succeed if the stream of calls were left without a leader.
	var after product.Result
	must.Eventually(t, func() error {
		if after = h.Run("call", "getRecord", overseenRecord); after.Exit != 0 {
			return fmt.Errorf("got %+v", after)
		}
		return nil
	})
	product.Answer{Text: after.Stdout}.Want(t, "structuredContent.id", before.Get("structuredContent.id"), "structuredContent.fields.status", "ACTIVE")
}
