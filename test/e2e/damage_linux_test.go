package e2e

import (
	"net/http"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"scrim/audit/event"
)

func TestServiceReturnsAfterAFailedWrite(t *testing.T) {
	h := overseen(t, "")
	server := h.Serve()
	agent := server.Client(h.Token("ann", "agent", "support", "CASE-1"))
	id := agent.Must("getRecord", overseenRecord).Get("id")
	limitFiles := func(bytes uint64) {
		succeed(t, unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}

	limitFiles(uint64(len(h.Read(firstBlock("SCRIM_AUDIT"))) + 50))
	var waiting sync.WaitGroup // the broker does not answer the write that fails
	waiting.Go(func() { agent.Call("getRecord", overseenRecord) })
	server.AwaitStatus("/healthz", http.StatusServiceUnavailable)
	agent.Call("getRecord", overseenRecord).Refused(t, event.AuditUnavailable)

	limitFiles(unix.RLIM_INFINITY)
	waiting.Wait()
	server.AwaitStatus("/readyz", http.StatusOK)
	server.AwaitStatus("/healthz", http.StatusOK)
	agent.Must("getRecord", overseenRecord).Want(t, "id", id)
	h.Audit()
}
