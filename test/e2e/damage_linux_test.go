package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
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

// smallDisk returns a folder on a file system of its own, which lasts as long as the test. It needs no privilege.
func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	holder := exec.CommandContext(t.Context(), "sh", "-c", `mount -t tmpfs -o "size=$0" tmpfs "$1" && echo && exec sleep 3600`, size, dir)
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	mounted := must.Get(holder.StdoutPipe())
	err := holder.Start()
	if err == nil {
		t.Cleanup(func() { _ = holder.Wait() }) // it was killed
		_, err = mounted.Read(make([]byte, 1))
	}
	if err != nil {
		t.Skipf("this system does not let a user mount a tmpfs in a namespace: %v", err)
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
}

func TestServiceReturnsAfterTheDiskWasFull(t *testing.T) {
	must.HaveTime(t, "a disk to fill")
	h, disk := overseen(t, ""), smallDisk(t, "72m")
	succeed(t, os.Symlink(disk, h.Path("state")))
	server := h.Serve()
	agent := server.Client(h.Token("ann", "agent", "support", "CASE-1"))
	id := agent.Must("getRecord", overseenRecord).Get("id")

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 72<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	// This stands for a write that was under way. Scrim begins none on a full disk.
	succeed(t, attach(t, h).Publish("scrim.audit.writer.late", make([]byte, 900<<10)))
	h.AwaitLog("1.blk: no space left on device", 1)
	server.AwaitStatus("/healthz", http.StatusServiceUnavailable)
	agent.Call("getRecord", overseenRecord).Refused(t, event.AuditUnavailable)

	succeed(t, os.Remove(filler))
	server.AwaitStatus("/readyz", http.StatusOK)
	server.AwaitStatus("/healthz", http.StatusOK)
	agent.Must("getRecord", overseenRecord).Want(t, "id", id)
	wantShown(t, h.Log(), "the disk takes writes again")
	product.Absent(t, "the process log", h.Log(), "mended a damaged file")
	h.Audit()
}
