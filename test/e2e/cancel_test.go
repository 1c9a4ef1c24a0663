package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// A slowDatabase has a table called quick, and a view called slow that never answers.
type slowDatabase struct {
	kind, view string
	running    string // counts the reads of the view
}

const quickTable = `CREATE TABLE quick (id int PRIMARY KEY, note text); INSERT INTO quick VALUES (1, 'one'); `

var slowDatabases = map[sourcetest.Kind]slowDatabase{
	sourcetest.Postgres: {
		"postgres", `CREATE VIEW slow AS SELECT id, note FROM quick, pg_sleep(600)`,
		`SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()`,
	},
	sourcetest.MySQL: {
		"mysql", `CREATE VIEW slow AS SELECT id, note FROM quick WHERE BENCHMARK(1e12, SLEEP(0.05) + id) = 0`,
		`SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND command = 'Execute' AND info LIKE '%slow%ORDER BY%'`,
	},
}

func (d slowDatabase) home(t *testing.T, dsn, timeout string) *product.Home {
	return product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: %s, dsn: %q, timeout: %s, breaker: {failures: 2, cooldown: 1h}}}
entities:
  SLOW: {records: {db: {table: slow, key: id, fields: {note: PUBLIC}}}}
  QUICK: {records: {db: {table: quick, key: id, fields: {note: PUBLIC}}}}
`, d.kind, dsn, timeout)+everyRight)
}

func (d slowDatabase) await(t *testing.T, db *sql.DB, want int) {
	t.Helper()
	must.Eventually(t, func() error {
		var got int
		err := db.QueryRow(d.running).Scan(&got)
		if err == nil && got != want {
			return fmt.Errorf("%d slow statements are running, want %d", got, want)
		}
		return err
	})
}

func eachSlowDatabase(t *testing.T, test func(t *testing.T, d slowDatabase, dsn string, db *sql.DB)) {
	t.Parallel()
	for kind, d := range slowDatabases {
		t.Run(d.kind, func(t *testing.T) {
			t.Parallel()
			source, db := sourcetest.Database(t, kind, quickTable+d.view)
			test(t, d, source.DSN, db)
		})
	}
}

const (
	slowCall   = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"findRecords","arguments":{"entity":"SLOW"}}}` + "\n"
	cancelSlow = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}` + "\n"
	greeting   = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},` +
		`"clientInfo":{"name":"test","version":"1"}}}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
)

// postMessage sends a message over HTTP, and reads the answer unless ctx ends.
func postMessage(ctx context.Context, s *product.Server, token, message string) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(message))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		_ = response.Body.Close()
	}
}

// A call that is not cancelled ends at its deadline, and is then recorded with another code.
func wantCancelled(t *testing.T, h *product.Home, want int) {
	t.Helper()
	must.Eventually(t, func() error {
		counts := map[string]int{}
		for _, e := range h.Events() {
			counts[fmt.Sprint(e.Stage, " ", e.Outcome, " ", e.Code)]++
		}
		if counts["fetch refused CANCELLED"] != want || counts["gateway abandoned CANCELLED"] != want {
			return fmt.Errorf("want %d cancelled calls in %v", want, counts)
		}
		return nil
	})
	h.Audit()
}

func TestCancellingOverHTTPStopsTheStatement(t *testing.T) {
	eachSlowDatabase(t, func(t *testing.T, d slowDatabase, dsn string, db *sql.DB) {
		h := d.home(t, dsn, "10m")
		first, replica := h.Serve(), h.Serve()
		ann, bob := h.Token("ann", "agent", "work", "CASE-1"), h.Token("bob", "agent", "work", "CASE-1")
		bobWaits, hangUp := context.WithCancel(t.Context())
		go postMessage(t.Context(), first, ann, slowCall)
		go postMessage(bobWaits, first, bob, slowCall)
		d.await(t, db, 2)

		postMessage(t.Context(), replica, ann, cancelSlow) // Bob's call has the same id
		wantCancelled(t, h, 1)
		d.await(t, db, 1)
		hangUp()
		d.await(t, db, 0)
		wantCancelled(t, h, 2)
	})
}

func TestCancellingOverStdioStopsTheStatement(t *testing.T) {
	eachSlowDatabase(t, func(t *testing.T, d slowDatabase, dsn string, db *sql.DB) {
		h := d.home(t, dsn, "10m")
		cmd := h.Command("stdio")
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(in, greeting, slowCall)
		d.await(t, db, 1)
		fmt.Fprint(in, cancelSlow)
		d.await(t, db, 0)
		wantCancelled(t, h, 1)

		fmt.Fprint(in, slowCall)
		d.await(t, db, 1)
		_, _ = in.Close(), out.Close()
		d.await(t, db, 0)
		_ = cmd.Wait() // it reports the broken pipe
		wantCancelled(t, h, 2)
	})
}

// balance returns an address whose connections go to each target in turn.
func balance(t *testing.T, targets ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for turn := 0; ; turn++ {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", targets[turn%len(targets)])
			if err != nil {
				return
			}
			go pass(near, far)
			go pass(far, near)
		}
	}()
	return listener.Addr().String()
}

func TestCancellingBehindABalancerKillsNothingOnAnotherServer(t *testing.T) {
	t.Parallel()
	d := slowDatabases[sourcetest.MySQL]
	source, db := sourcetest.Database(t, sourcetest.MySQL, quickTable+d.view)
	otherDSN, other := testbed.OtherMySQL(t)
	own, _ := url.Parse(source.DSN)
	second, _ := url.Parse(otherDSN)
	if _, err := other.Exec("CREATE DATABASE IF NOT EXISTS " + own.Path[1:]); err != nil {
		t.Fatal(err)
	}
	own.Host = balance(t, own.Host, second.Host, second.Host)
	h := d.home(t, own.String(), "10m")
	waits, hangUp := context.WithCancel(t.Context())
	go postMessage(waits, h.Serve(), h.Token("ann", "agent", "work", "CASE-1"), slowCall)
	d.await(t, db, 1)
	hangUp()
	d.await(t, db, 0)

	var name, kills string
	err := other.QueryRow("SHOW GLOBAL STATUS LIKE 'Com_kill'").Scan(&name, &kills)
	if err != nil || kills != "0" {
		t.Errorf("the other server got %s KILL statements: %v", kills, err)
	}
}

func TestSlowReadsDoNotOpenTheBreaker(t *testing.T) {
	eachSlowDatabase(t, func(t *testing.T, d slowDatabase, dsn string, _ *sql.DB) {
		client := d.home(t, dsn, "2s").Stdio()
		ended := make(chan product.Answer)
		go func() { ended <- client.Call("getRecord", byID, "SLOW", "1") }()
		for range 12 { // more than there are connections
			go func() { ended <- client.Call("findRecords", `{"entity": "SLOW"}`) }()
		}
		for range 13 {
			(<-ended).Refused(t, event.SourcesUnavailable)
		}
		client.Must("getRecord", byID, "QUICK", "1")
	})
}

func TestSlowSearchesLeaveConnectionsForReadsByID(t *testing.T) {
	eachSlowDatabase(t, func(t *testing.T, d slowDatabase, dsn string, db *sql.DB) {
		h := d.home(t, dsn, "10m")
		server, token := h.Serve(), h.Token("ann", "agent", "work", "CASE-1")
		waits, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		for range 12 {
			go postMessage(waits, server, token, slowCall)
		}
		d.await(t, db, 7)
		server.Client(h.Token("bob", "agent", "work", "CASE-1")).Must("getRecord", byID, "QUICK", "1")
	})
}

func TestMySQLSortsLongTextsByAllTheirBytes(t *testing.T) {
	t.Parallel()
	source, _ := sourcetest.Database(t, sourcetest.MySQL, `
		CREATE TABLE t (id int PRIMARY KEY, huge mediumtext, edge longtext, over_edge longtext, wide varchar(2000));
		INSERT INTO t SELECT id, CONCAT(REPEAT('a', 300000), last), CONCAT(REPEAT('a', 1019), last), CONCAT(REPEAT('a', 1020), last),
			CONCAT(REPEAT('a', 1500), last) FROM (SELECT 1 AS id, 'c' AS last UNION SELECT 2, 'a' UNION SELECT 3, 'b') AS ends`)
	for _, setting := range []string{"", "?sort_buffer_size=12000"} { // with which a sort of text ends in error 1038
		client := product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: mysql, dsn: %q, timeout: 1m}}
entities:
  T: {records: {db: {table: t, key: id, fields: {id: PUBLIC, huge: PUBLIC, edge: PUBLIC, over_edge: PUBLIC, wide: PUBLIC}}}}
`, source.DSN+setting)+everyRight).Stdio()
		for _, field := range []string{"huge", "edge", "over_edge", "wide"} {
			found := client.Must("findRecords", `{"entity": "T", "fields": ["id"], "sort": [{"field": %q}], "pagination": {"limit": 2}}`, field)
			found.Want(t, "records.*.fields.id", "[2,3]")
		}
	}
}
