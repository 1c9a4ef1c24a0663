package e2e

import (
	"os"
	"strings"
	"sync"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// backedUp returns a folder with some history, its backup taken under load, and a reply from before that.
func backedUp(t *testing.T) (*product.Home, *product.Server, product.Answer) {
	h := overseenWith(t, "limits: {calls-per-minute: 10000000, records-per-case: 10000000}\n")
	server := h.Serve()
	agent := server.Client(h.Token("alice", "agent", "support", "CASE-1"))
	h.Must("task", "approve", agent.Must("proposeChange", overseenProposal).Get("taskId"))
	h.Must("case", "open", "CASE-9")
	h.Must("pause", "--case", "CASE-9")
	h.Must("audit", "prune", "--before", "0s", "--archive", "archive")
	reply := agent.Must("getRecord", overseenRecord)
	h.Write("checkpoint", h.Must("audit", "checkpoint"))

	done := make(chan struct{})
	var calling sync.WaitGroup
	calling.Go(func() {
		defer close(done)
		if r := h.Run("backup", "backup", "--keyring", "keys.json"); r.Exit != 0 {
			t.Errorf("backup: %+v", r)
		}
	})
	defer calling.Wait()
	for {
		select {
		case <-done:
			return h, server, reply
		default:
			agent.Must("findRecords", overseenAll)
		}
	}
}

// carriesOn requires that a restored folder has the log, the pseudonyms, the override and the pause of backedUp.
func carriesOn(t *testing.T, restored, old *product.Home, reply product.Answer) {
	t.Helper()
	overseerReport(restored, "reidentify", reply.Get("id")).Want(t, "identities.0.id", "cust-4471")
	server := restored.Serve()
	again := server.Client(old.Token("bob", "agent", "support", "CASE-1")).Must("getRecord", byID, "CUSTOMER", reply.Get("id"))
	again.Want(t, "id", reply.Get("id"), "fields", reply.Get("fields"), "fields.status", "DORMANT")
	server.Client(old.Token("bob", "agent", "support", "CASE-9")).Call("getRecord", overseenRecord).Refused(t, event.Paused)
	overseerReport(restored, "audit", "verify", "--checkpoint", old.Path("checkpoint")).Want(t, "extends", "true")
	restored.Must("replay")
	if log := restored.Must("audit", "export"); len(product.Find(log, []string{reply.Call, string(event.BackedUp), string(event.Restored)})) != 3 {
		t.Errorf("the restored log lacks the call, the backup or the restore:\n%s", log)
	}
}

func failsSaying(h *product.Home, status int, says string, args ...string) {
	h.T.Helper()
	if r := h.Run(args...); r.Exit != status || !strings.Contains(r.Stderr, says) {
		h.T.Errorf("scrim %s: %+v, want exit %d and %q", strings.Join(args, " "), r, status, says)
	}
}

func TestABackupRestoresWholeOrNotAtAll(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	old, _, reply := backedUp(t)
	product.Absent(t, "the backup", product.Files(t, old.Path("backup")), `"secret"`)
	failsSaying(old, 2, "name a new folder", "backup", "backup", "--keyring", "other.json")
	failsSaying(old, 2, "nothing is ever restored over", "restore", "backup")

	h, stranger := overseenWith(t, ""), overseenWith(t, "")
	stranger.Must("keys", "list")
	restore := []string{"restore", old.Path("backup"), "--keyring", old.Path("keys.json")}
	failsSaying(h, 2, "--keyring", restore[:2]...)
	failsSaying(h, 2, "lacks keys", "restore", old.Path("backup"), "--keyring", stranger.Path("state/keyring.json"))
	old.Must("keys", "rotate", "wrapping")
	failsSaying(h, 2, "lacks keys", "restore", old.Path("backup"), "--keyring", old.Path("state/keyring.json"))
	const snapshot = "backup/SCRIM_INDEX.snapshot"
	whole := old.Read(snapshot)
	old.Write(snapshot, whole[:len(whole)-1])
	failsSaying(h, 2, "SCRIM_INDEX.snapshot is damaged", restore...)
	if _, err := os.Stat(h.Path("state")); err == nil {
		t.Error("a refused restore left a state folder")
	}
	old.Write(snapshot, whole)

	h.Must(restore...)
	carriesOn(t, h, old, reply)
	h.NoLeaks(overseenValues...)
}

func TestARestoreDoesNotHideLaterEvents(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	h, server, _ := backedUp(t)
	server.Stop()
	h.Must("call", "getRecord", overseenRecord)
	h.Must("audit", "export", "--format", "bundle", "--output", "bundle")
	removeFromState(h, "jetstream", "copy", "positions")
	failsSaying(h, 1, "audit recover", "restore", "backup")
	if r := h.Run("call", "getRecord", overseenRecord); !strings.Contains(r.Stdout, string(event.AuditUnavailable)) {
		t.Errorf("a call on a log that fell short: %+v", r)
	}
	h.Must("audit", "recover", "--bundle", "bundle", "--accept-loss")
	h.Must("call", "getRecord", overseenRecord)
}
