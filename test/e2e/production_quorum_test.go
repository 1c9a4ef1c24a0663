//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/test/testbed/cluster"
	"scrim/test/testbed/product"
)

// The steps are those of "When two brokers were down" in docs/operations.md.
func TestServingAgainWithOneOfTwoLostBrokers(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t)
	h := overseenWith(t, c.Section("serve"))
	agent := h.Stdio()
	before := agent.Must("getRecord", overseenRecord)

	// A leader that stayed up might refill the empty server before it missed its quorum.
	at := slices.Index(c.Servers[:], c.Leader("SCRIM_CALLS"))
	gone, restarted, stayed := c.Servers[at], c.Servers[(at+1)%3], c.Servers[(at+2)%3]
	gone.Kill()
	restarted.Kill()
	restarted.Start()

	system := c.Connect("system")
	product.Eventually(t, func() error {
		reply, err := system.Request("$JS.API.META.LEADER.STEPDOWN", fmt.Appendf(nil, `{"placement": {"preferred": %q}}`, stayed.Name), time.Second)
		if err == nil && !strings.Contains(string(reply.Data), "already leader") {
			return fmt.Errorf("%s does not lead yet: %s", stayed.Name, reply.Data)
		}
		return err
	})
	operator, err := jetstream.New(c.Connect("operator"))
	if err != nil {
		t.Fatal(err)
	}
	for _, stream := range []string{"SCRIM_BODIES", "SCRIM_CALLS"} {
		product.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			if err := operator.DeleteStream(ctx, stream); !errors.Is(err, jetstream.ErrStreamNotFound) {
				return err
			}
			return nil
		})
	}

	var after product.Answer
	product.Eventually(t, func() error {
		if after = agent.Call("getRecord", overseenRecord); after.Code != "" {
			return fmt.Errorf("refused with %s", after.Code)
		}
		return nil
	})
	after.Want(t, "id", before.Get("id"), "fields", before.Get("fields"))
	gone.Start()
	c.AwaitWhole()
	agent.Must("getRecord", overseenRecord)
	h.Audit()
	if log := h.Must("audit", "export"); len(product.Find(log, []string{before.Call, after.Call})) != 2 {
		t.Errorf("the log lacks a call from before or after:\n%s", log)
	}
}
