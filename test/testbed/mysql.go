package testbed

import (
	"database/sql"
	"fmt"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the "mysql" driver
)

var mysqlServers [2]databaseServer

// MySQL returns the URL of a new, empty MariaDB database on loopback, and a
// connection that can fill it, with several statements at a time.
func MySQL(t testing.TB) (dsn string, db *sql.DB) {
	t.Helper()
	return mysqlOn(t, &mysqlServers[0])
}

// OtherMySQL is MySQL on a second server.
func OtherMySQL(t testing.TB) (dsn string, db *sql.DB) {
	t.Helper()
	return mysqlOn(t, &mysqlServers[1])
}

func mysqlOn(t testing.TB, s *databaseServer) (dsn string, db *sql.DB) {
	t.Helper()
	server := findProgram(t, "mariadbd", "/usr/sbin/mariadbd", "mariadb-server")
	native := func(address string) string { return "root@tcp(" + address + ")/" }
	s.once.Do(func() {
		// Without grant tables the server starts on an empty folder, in a fraction of the time.
		script := fmt.Sprintf(`mkdir data && exec %q --no-defaults --user="$(id -un)" --datadir="$PWD/data" --tmpdir="$PWD" --socket=socket `+
			`--bind-address=127.0.0.1 --port="$PORT" --skip-grant-tables --character-set-server=utf8mb4 `+
			`--innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0`, server)
		s.err = s.start(script, "KILL", "mysql", native)
	})
	name := s.create(t)
	return "mysql://root@" + s.address + "/" + name, connect(t, "mysql", native(s.address)+name+"?multiStatements=true")
}
