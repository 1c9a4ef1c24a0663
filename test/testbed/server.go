// Package testbed starts the real servers that tests run against, on loopback.
package testbed

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// supervise runs $1 in the folder $0 until its own input closes, which happens
// however the test binary ends. It then stops the server and removes the folder.
const supervise = `cd "$0" || exit
trap '' INT TERM HUP
sh -c "$1" </dev/null >log 2>&1 &
read -r _
kill -"$2" $! 2>/dev/null; wait; cd /; rm -rf "$0"`

// A server is another program that listens on loopback.
type server struct {
	address  string
	lifeline io.Closer // the server stops when it closes
}

// FreeAddress returns a loopback address on which nothing listens just now.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// launch runs a shell script that ends by executing the server on $PORT, and
// waits until it is ready. The signal must stop the server at once.
func (s *server) launch(name, script, signal string, ready func() error) error {
	dir, err := os.MkdirTemp("", "scrim-"+name)
	if err != nil {
		return err
	}
	if s.address, err = FreeAddress(); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(s.address)
	supervisor := exec.Command("sh", "-c", supervise, dir, script, signal)
	supervisor.Env = append(os.Environ(), "PORT="+port)
	if s.lifeline, err = supervisor.StdinPipe(); err != nil {
		return err
	}
	if err := supervisor.Start(); err != nil {
		return err
	}
	deadline := time.Now().Add(2 * time.Minute)
	for range time.Tick(50 * time.Millisecond) {
		if err = ready(); err == nil || time.Now().After(deadline) {
			break
		}
	}
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		return fmt.Errorf("the server did not start: %w\n%s", err, log)
	}
	return nil
}

// findProgram looks on the PATH and then for a pattern, and skips the test if it finds nothing.
func findProgram(t testing.TB, name, pattern, debianPackage string) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Skipf("%s is not installed; on Debian, install the package %s", name, debianPackage)
	}
	return paths[len(paths)-1]
}
