package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// runLoneServer runs an outside server whose files are in the folder's "outside", until stop.
func runLoneServer(t *testing.T, h *product.Home) (stop func()) {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: h.Path("outside"), SyncAlways: true,
	})
	succeed(t, err)
	s.Start()
	stop = func() { s.Shutdown(); s.WaitForShutdown() }
	t.Cleanup(stop)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	h.Env = []string{"BROKER=" + s.ClientURL()}
	return stop
}

func TestALoneOutsideServerThatLostADecisionIsRefused(t *testing.T) {
	must.HaveTime(t, "many restarts")
	t.Parallel()
	for _, c := range []struct {
		stream string
		offset int
	}{{"SCRIM_PAUSES", -20}, {"SCRIM_TASKS", -20}, {"SCRIM_TASKS", 200}, {"KV_SCRIM_CASES", -20}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			h := overseenWith(t, "broker: {url: \"${BROKER}\", assume-sync-always: true}\n")
			stop := runLoneServer(t, h)
			h.Must("task", "approve", product.Answer{Text: h.Must("call", "proposeChange", overseenProposal)}.Get("structuredContent.taskId"))
			h.Must("pause", "--tool", "findRecords")
			stop()
			stop = runLoneServer(t, h)
			h.Must("call", "getRecord", overseenRecord)
			stop()
			flipAt(h, "outside/jetstream/$G/streams/"+c.stream+"/msgs/1.blk", c.offset)
			runLoneServer(t, h)
			failsSaying(h, 2, "stream "+c.stream+" has lost", "call", "getRecord", overseenRecord)
		})
	}
}
