package testbed

import (
	"database/sql"
	"fmt"
	"os"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the "mysql" driver

	"scrim/test/testbed/must"
)

var (
	mysqlServers [2]databaseServer
	oracleServer databaseServer
)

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
	s.once.Do(func() {
		// Without grant tables the server starts on an empty folder, in a fraction of the time.
		script := fmt.Sprintf(`mkdir data && exec %q --no-defaults --user="$(id -un)" --datadir="$PWD/data" --tmpdir="$PWD" --socket=socket `+
			`--bind-address=127.0.0.1 --port="$PORT" --skip-grant-tables --character-set-server=utf8mb4 `+
			`--innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0`, server)
		s.err = s.start(script, "KILL", "mysql", mysqlDSN)
	})
	return createMySQL(t, s)
}

// OracleMySQL is MySQL on Oracle's own server, which Debian does not have. The variable SCRIM_TEST_MYSQLD names its mysqld.
func OracleMySQL(t testing.TB) (dsn string, db *sql.DB) {
	t.Helper()
	must.HaveTime(t, "Oracle's MySQL")
	server, s := os.Getenv("SCRIM_TEST_MYSQLD"), &oracleServer
	if server == "" {
		t.Skip("Oracle's MySQL is not installed; set SCRIM_TEST_MYSQLD to its mysqld, such as that of conda-forge's mysql-server")
	}
	s.once.Do(func() {
		mysqld := fmt.Sprintf(`%q --no-defaults --user="$(id -un)" --datadir="$PWD/data" --tmpdir="$PWD" --skip-log-bin `+
			`--performance-schema=OFF --character-set-server=utf8mb4 --collation-server=utf8mb4_0900_ai_ci `+
			`--innodb-redo-log-capacity=16M --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync --innodb-doublewrite=OFF`, server)
		script := mysqld + ` --initialize-insecure && exec ` + mysqld +
			` --socket="$PWD/socket" --mysqlx=OFF --bind-address=127.0.0.1 --port="$PORT"`
		s.err = s.start(script, "KILL", "mysql", mysqlDSN)
	})
	return createMySQL(t, s)
}

func mysqlDSN(address string) string { return "root@tcp(" + address + ")/" }

func createMySQL(t testing.TB, s *databaseServer) (dsn string, db *sql.DB) {
	t.Helper()
	name := s.create(t)
	return "mysql://root@" + s.address + "/" + name, connect(t, "mysql", mysqlDSN(s.address)+name+"?multiStatements=true")
}
