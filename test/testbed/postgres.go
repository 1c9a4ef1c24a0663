package testbed

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
)

var postgresServer databaseServer

// Postgres returns the URL of a new, empty PostgreSQL database on loopback, and
// a connection that can fill it, with several statements at a time.
func Postgres(t testing.TB) (dsn string, db *sql.DB) {
	t.Helper()
	initdb := findProgram(t, "initdb", "/usr/lib/postgresql/*/bin/initdb", "postgresql")
	s := &postgresServer
	s.once.Do(func() {
		script, as := unprivileged()
		script += fmt.Sprintf(`%[1]s %[2]q/initdb -D data -U postgres -A trust -E UTF8 --locale=C --no-sync && `+
			`exec %[1]s %[2]q/postgres -D data -h 127.0.0.1 -p "$PORT" -k '' -F -c max_connections=300`, as, filepath.Dir(initdb))
		s.err = s.start(script, "QUIT", "pgx", func(address string) string { return postgresURL(address, "postgres") })
	})
	dsn = postgresURL(s.address, s.create(t))
	return dsn, connect(t, "pgx", dsn)
}

func postgresURL(address, database string) string {
	return "postgres://postgres@" + address + "/" + database + "?sslmode=disable"
}

// unprivileged returns the start of a script, and what to put before a server that refuses to run as root.
func unprivileged() (prepare, as string) {
	if os.Geteuid() != 0 {
		return "", ""
	}
	return "chown 65534 . && ", "setpriv --reuid=65534 --regid=65534 --clear-groups"
}
