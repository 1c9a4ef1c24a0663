// Package product runs Scrim for tests as its users do: the built binary, in a
// folder of its own, driven by commands and by a real MCP client.
package product

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"scrim/adapters/demo"
	"scrim/audit/event"
)

var binaryDir string

var syncDelay = flag.Duration("sync", 0, "how much longer each of Scrim's syncs takes, as on a cloud's disk; needs strace")

// Main is the TestMain of a package that uses the binary.
func Main(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "scrim-binary"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	// These tests mostly wait for processes and timers, so several share a core, unless -parallel says otherwise.
	if !racing() {
		_ = flag.Set("test.parallel", fmt.Sprint(4*runtime.GOMAXPROCS(0))) // m.Run reads the command line afterwards
	}
	m.Run()
}

func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var build = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("the package's TestMain must call product.Main")
	}
	path := filepath.Join(binaryDir, "scrim")
	args := []string{"build", "-ldflags=-s -w", "-o", path}
	if racing() {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "scrim/cmd/scrim")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building scrim: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of scrim, built once, and with the race detector if the test is.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// A Home is a folder with a scrim.yaml, in which commands run.
type Home struct {
	T   testing.TB
	Dir string
	Env []string // added to the test's own
	// Program is another binary to run in place of the one built from this code.
	Program string

	log *Buffer
}

// NewHome makes a folder with this configuration, unless that is empty.
func NewHome(t testing.TB, configuration string) *Home {
	t.Helper()
	h := &Home{T: t, Dir: t.TempDir(), log: new(Buffer)}
	if configuration != "" {
		h.Write("scrim.yaml", configuration)
	}
	t.Cleanup(func() {
		if log := h.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("scrim broke down:\n%s", log)
		}
	})
	return h
}

// Demo makes a folder with the demo's data and configuration, listening on any free port.
func Demo(t testing.TB) *Home {
	t.Helper()
	h := NewHome(t, "")
	if _, err := demo.Write(t.Context(), h.Dir); err != nil {
		t.Fatal(err)
	}
	h.Edit("127.0.0.1:8080", "127.0.0.1:0")
	return h
}

// Path returns the path of a file in the folder.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

// Write makes or replaces a file in the folder.
func (h *Home) Write(name, content string) {
	h.T.Helper()
	if err := os.WriteFile(h.Path(name), []byte(content), 0o600); err != nil {
		h.T.Fatal(err)
	}
}

// Read returns a file in the folder.
func (h *Home) Read(name string) string {
	h.T.Helper()
	content, err := os.ReadFile(h.Path(name))
	if err != nil {
		h.T.Fatal(err)
	}
	return string(content)
}

// Edit replaces the first of some text in scrim.yaml, which must have it.
func (h *Home) Edit(old, replacement string) {
	h.T.Helper()
	configuration := h.Read("scrim.yaml")
	if !strings.Contains(configuration, old) {
		h.T.Fatalf("scrim.yaml does not have %q", old)
	}
	h.Write("scrim.yaml", strings.Replace(configuration, old, replacement, 1))
}

// Log returns all that the folder's processes have written to standard error.
func (h *Home) Log() string { return h.log.String() }

// Command prepares a command, whose standard error goes to Log.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.T.Helper()
	program := h.Program
	if program == "" {
		program = Binary(h.T)
	}
	line := slices.Concat(slowSyncs(), []string{program}, args)
	cmd := exec.CommandContext(context.Background(), line[0], line[1:]...)
	cmd.Dir, cmd.Stderr = h.Dir, h.log
	cmd.Env = slices.Concat(os.Environ(), []string{"GORACE=atexit_sleep_ms=0"}, h.Env)
	return cmd
}

// slowSyncs returns the start of a command line that holds back each sync. The process keeps its id and its parent.
func slowSyncs() []string {
	if *syncDelay == 0 {
		return nil
	}
	return []string{"strace", "-D", "-f", "-qq", "--seccomp-bpf", "-o", os.DevNull, "-e", "trace=fsync,fdatasync",
		"-e", fmt.Sprint("inject=fsync,fdatasync:delay_exit=", syncDelay.Microseconds())}
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs a command to its end.
func (h *Home) Run(args ...string) Result {
	h.T.Helper()
	return h.Feed("", args...)
}

// Feed is Run with standard input.
func (h *Home) Feed(input string, args ...string) Result {
	h.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := h.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		h.T.Fatal(err)
	}
	_, _ = h.log.Write(stderr.Bytes())
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Must runs a command that must succeed, and returns its output.
func (h *Home) Must(args ...string) string {
	h.T.Helper()
	result := h.Run(args...)
	if result.Exit != 0 {
		h.T.Fatalf("scrim %s: exit %d\n%s%s", strings.Join(args, " "), result.Exit, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Token returns a bearer token. An empty purpose or case is left out.
func (h *Home) Token(principal, role, purpose, caseName string, more ...string) string {
	h.T.Helper()
	args := append([]string{"token", "--principal", principal, "--role", role, "--purpose", purpose, "--case", caseName}, more...)
	return strings.TrimSpace(h.Must(args...))
}

// Events returns the audit log, as it is exported.
func (h *Home) Events() (events []*event.Event) {
	h.T.Helper()
	for line := range strings.Lines(h.Must("audit", "export", "--format", "jsonl")) {
		e, err := event.Decode([]byte(strings.TrimSpace(line)))
		if err != nil {
			h.T.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

// Audit requires that the log verifies, and replays with no difference.
func (h *Home) Audit() {
	h.T.Helper()
	h.Must("audit", "verify")
	h.Must("replay")
}

// A Buffer collects the output of processes. It is safe for concurrent use.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
