package testbed

import (
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
)

// A databaseServer is started once for a test binary, on first use.
type databaseServer struct {
	server
	once      sync.Once
	admin     *sql.DB
	err       error
	databases atomic.Int32
}

// start launches the server, and waits until dsn connects.
func (s *databaseServer) start(script, signal, driver string, dsn func(address string) string) error {
	return s.launch(driver, script, signal, func() (err error) {
		if s.admin == nil {
			if s.admin, err = sql.Open(driver, dsn(s.address)); err != nil {
				return err
			}
		}
		return s.admin.Ping()
	})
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

func connect(t testing.TB, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
