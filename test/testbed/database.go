// Package testbed starts the real servers that tests run against, on loopback.
package testbed

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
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

// A databaseServer is started once for a test binary, on first use.
type databaseServer struct {
	once      sync.Once
	address   string
	admin     *sql.DB
	lifeline  io.Closer // held so that it stays open
	err       error
	databases atomic.Int32
}

// start runs a shell script that ends by executing the server on $PORT, and
// waits until dsn connects. The signal must stop the server at once.
func (s *databaseServer) start(script, signal, driver string, dsn func(address string) string) error {
	dir, err := os.MkdirTemp("", "scrim-"+driver)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	_ = listener.Close()

	supervisor := exec.Command("sh", "-c", supervise, dir, script, signal)
	supervisor.Env = append(os.Environ(), "PORT="+strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if s.lifeline, err = supervisor.StdinPipe(); err != nil {
		return err
	}
	if err := supervisor.Start(); err != nil {
		return err
	}
	if s.admin, err = sql.Open(driver, dsn(s.address)); err != nil {
		return err
	}
	deadline := time.Now().Add(2 * time.Minute)
	for range time.Tick(50 * time.Millisecond) {
		if err = s.admin.Ping(); err == nil || time.Now().After(deadline) {
			break
		}
	}
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		return fmt.Errorf("the server did not start: %w\n%s", err, log)
	}
	return nil
}

// create makes an empty database, which lasts as long as the server.
func (s *databaseServer) create(t testing.TB) string {
	t.Helper()
	if s.err != nil {
		t.Fatal(s.err)
	}
	name := fmt.Sprint("test", s.databases.Add(1))
	if _, err := s.admin.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return name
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

func connect(t testing.TB, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
