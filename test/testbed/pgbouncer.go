package testbed

import (
	"database/sql"
	"fmt"
	"net"
	"strings"
	"testing"
)

var poolers = map[PoolMode]*databaseServer{SessionPooling: {}, TransactionPooling: {}}

// A PoolMode says for how long a client of PgBouncer keeps a connection to the database.
type PoolMode string

// The modes.
const (
	SessionPooling     PoolMode = "session"
	TransactionPooling PoolMode = "transaction"
)

// PgBouncer is Postgres, with a URL that leads through PgBouncer in its default settings.
// The connection that fills the database does not.
func PgBouncer(t testing.TB, mode PoolMode) (dsn string, db *sql.DB) {
	t.Helper()
	program := findProgram(t, "pgbouncer", "/usr/sbin/pgbouncer", "pgbouncer")
	dsn, db = Postgres(t)
	s := poolers[mode]
	s.once.Do(func() {
		_, port, _ := net.SplitHostPort(postgresServer.address)
		prepare, as := unprivileged()
		// Taking turns makes a client meet each session, and idle ones go so that many databases fit the server.
		script := fmt.Sprintf(`%s printf '%%s\n' '[databases]' '* = host=127.0.0.1 port=%s user=postgres' '[pgbouncer]' listen_addr=127.0.0.1 `+
			`"listen_port=$PORT" unix_socket_dir= auth_type=any pool_mode=%s max_client_conn=500 server_round_robin=1 server_idle_timeout=2 `+
			`log_connections=0 log_disconnections=0 >pgbouncer.ini && exec %s %q pgbouncer.ini`, prepare, port, mode, as, program)
		s.err = s.start(script, "KILL", "pgx", func(address string) string { return postgresURL(address, "postgres") })
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return strings.Replace(dsn, postgresServer.address, s.address, 1), db
}
