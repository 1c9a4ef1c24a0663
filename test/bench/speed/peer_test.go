package speed

import (
	"encoding/pem"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var toolbox = flag.String("toolbox", "", "the `path` of MCP Toolbox's binary; without it, only Scrim is timed")

var secure = flag.Bool("https", false, "reach the REST sources over HTTPS")

const (
	customers = 100_000
	callers   = 64
)

func (c *caller) customer(among int) string { return fmt.Sprintf("C%06d", 1+c.IntN(among)) }

// restSource answers /ANYTHING/ID with a customer, after a delay.
func restSource(b *testing.B, delay time.Duration) string {
	server := httptest.NewServer(customerHandler(delay))
	b.Cleanup(server.Close)
	return server.URL
}

// secureSource is restSource over HTTPS. The processes that start afterwards trust it.
func secureSource(b *testing.B) string {
	server := httptest.NewTLSServer(customerHandler(0))
	b.Cleanup(server.Close)
	trusted := filepath.Join(b.TempDir(), "trusted.pem")
	must.OK(b, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	b.Setenv("SSL_CERT_FILE", trusted)
	return server.URL
}

func customerHandler(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		id := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":%q,"name":"Given%s Family%[2]s","email":"%[1]s@mail.example"}`, id, letters(id))
	}
}

func letters(id string) string {
	return strings.Map(func(r rune) rune { return 'a' + r%10 }, id)
}

const personal = `key: id, fields: {name: {class: PII, namespace: PERSON_NAME}, email: {class: CONTACT, namespace: EMAIL}}`

// restEntity declares an entity that has a record in each of n REST sources.
func restEntity(n int, url string) (sources, records string) {
	for i := range n {
		sources += fmt.Sprintf("  api%d: {type: rest, url: %q}\n", i, url)
		records += fmt.Sprintf("      api%d: {path: \"/t%[1]d/{id}\", %s}\n", i, personal)
	}
	return sources, "  REST:\n    records:\n" + records
}

func getContext(entity string, sources int) task {
	return func(c *caller) error {
		return c.call("get_entity_context", `{"entityType":"`+entity+`","subjectId":"`+c.customer(customers)+`"}`, `"ANSWERED"`, sources)
	}
}

func peerCalls(tools ...string) task {
	return func(c *caller) error {
		id := c.customer(customers)
		for _, tool := range tools {
			if err := c.call(tool, `{"id":"`+id+`"}`, id+"@mail.example", 1); err != nil {
				return err
			}
		}
		return nil
	}
}

// A workload is one job, as Scrim and the peer are asked to do it.
type workload struct {
	name         string
	ownCases     bool
	ours, theirs task
}

// A suite is the workloads, and the running sources that they share.
type suite struct {
	workloads     []workload
	dsn, api      string
	configuration string // of Scrim
}

// start serves a workload with a new process of some build, by default this one.
func (s suite) start(b *testing.B, w workload, program string) (*product.Home, endpoint) {
	home := product.NewHome(b, s.configuration)
	home.Program = program
	scrim := serve(home)
	for i := 0; w.ownCases && i < callers; i++ {
		scrim.tokens = append(scrim.tokens, home.Token(fmt.Sprint("agent-", i), "agent", "work", fmt.Sprint("CASE-", i)))
	}
	return home, scrim
}

// newSuite starts the sources.
func newSuite(b *testing.B) suite {
	var statements []string
	for i := range 3 {
		statements = append(statements, fmt.Sprintf(`CREATE TABLE t%d (id text PRIMARY KEY, name text, email text)`, i), fmt.Sprintf(`
			INSERT INTO t%d SELECT id, 'Given' || l || ' Family' || l, id || '@mail.example'
			FROM generate_series(1, %d) g, concat('C', lpad(g::text, 6, '0')) id, translate(id, 'C0123456789', 'hijabcdefgh') l`, i, customers))
	}
	db, _ := sourcetest.Database(b, sourcetest.Postgres, append(statements, `VACUUM ANALYZE`)...)
	api := restSource(b, 0)
	if *secure {
		api = secureSource(b)
	}
	sources, entity := restEntity(3, api)
	configuration := fmt.Sprintf(`
sources:
%[1]s  db0: {type: postgres, dsn: %[2]q}
  db1: {type: postgres, dsn: %[2]q}
  db2: {type: postgres, dsn: %[2]q}
entities:
%[3]s  TABLES:
    records: {db0: {table: t0, %[4]s}, db1: {table: t1, %[4]s}, db2: {table: t2, %[4]s}}
  ROW:
    records: {db0: {table: t0, %[5]s}}
`, sources, db.DSN, entity, personal, strings.Replace(personal, "fields: {", "fields: {id: PUBLIC, ", 1)) + agentPolicy

	page := func(format string) task {
		return func(c *caller) error {
			return c.call("findRecords", `{"entity":{"name":"ROW"},"filter":{"conditions":[{"field":"id","operator":"GT","value":"`+
				c.customer(customers-1000)+`"}]},"pagination":{"limit":1000}`+format+`}`, `"[REDACTED]"`, 1000)
		}
	}
	peerPage := func(c *caller) error {
		return c.call("page", `{"id":"`+c.customer(customers-1000)+`"}`, "@mail.example", 1000)
	}
	return suite{dsn: db.DSN, api: api, configuration: configuration, workloads: []workload{
		{"3-REST-sources", false, getContext("REST", 3), peerCalls("rest0", "rest1", "rest2")},
		{"3-REST-sources-in-64-cases", true, getContext("REST", 3), peerCalls("rest0", "rest1", "rest2")},
		{"3-tables", false, getContext("TABLES", 3), peerCalls("row0", "row1", "row2")},
		{"1-row", false, func(c *caller) error {
			id := c.customer(customers)
			return c.call("getRecord", `{"entity":{"name":"ROW"},"id":"`+id+`"}`, `"fields":{"id":"`+id+`"`, 1)
		}, peerCalls("row0")},
		{"1000-rows", false, page(""), peerPage},
		{"1000-rows-as-a-table", false, page(`,"format":"table"`), peerPage},
	}}
}

// BenchmarkPeer gives Scrim and a plain MCP data server the same sources and load, in turns.
func BenchmarkPeer(b *testing.B) {
	s := newSuite(b)
	var peer endpoint
	if *toolbox != "" {
		peer = startToolbox(b, s.dsn, s.api)
	}
	for _, work := range s.workloads {
		b.Run(work.name, func(b *testing.B) {
			home, scrim := s.start(b, work, "")
			var ours, theirs []float64
			for range *rounds {
				ours = append(ours, scrim.throughput(b, callers, work.ours))
				if scrim.settle(b); *toolbox != "" {
					theirs = append(theirs, peer.throughput(b, callers, work.theirs))
				}
			}
			if report(b, median(ours), "scrim/s", scrim.peakMiB(b), "scrim-MiB", copyShare(home), "copy-%"); *toolbox != "" {
				report(b, median(theirs), "peer/s", median(ours)/median(theirs), "ratio")
			}
		})
	}
}

func startToolbox(b *testing.B, dsn, api string) endpoint {
	db, _ := url.Parse(dsn)
	documents := []string{
		fmt.Sprintf(`{kind: source, name: db, type: postgres, host: %s, port: %q, database: %s, user: %s, password: unused}`,
			db.Hostname(), db.Port(), db.Path[1:], db.User.Username()),
		fmt.Sprintf(`{kind: source, name: api, type: http, baseUrl: %q, allowedIpRanges: [127.0.0.1/32]}`, api),
	}
	const id = `[{name: id, type: string, description: Which.}]`
	query := func(name, statement string) string {
		return fmt.Sprintf(`{kind: tool, name: %s, type: postgres-sql, source: db, description: Rows., parameters: %s, statement: %q}`, name, id, statement)
	}
	documents = append(documents, query("page", `SELECT id, name, email FROM t0 WHERE id > $1 ORDER BY id LIMIT 1000`))
	for i := range 3 {
		documents = append(documents, query(fmt.Sprint("row", i), fmt.Sprintf(`SELECT id, name, email FROM t%d WHERE id = $1`, i)),
			fmt.Sprintf(`{kind: tool, name: rest%d, type: http, source: api, description: A row., method: GET, path: "/t%[1]d/{{.id}}", pathParams: %s}`, i, id))
	}
	config := filepath.Join(b.TempDir(), "toolbox.yaml")
	if err := os.WriteFile(config, []byte(strings.Join(documents, "\n---\n")), 0o600); err != nil {
		b.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	address := free.Addr().(*net.TCPAddr)
	_ = free.Close()
	cmd := exec.CommandContext(b.Context(), *toolbox, "--config", config, "-a", "127.0.0.1", "-p", strconv.Itoa(address.Port),
		"--disable-version-check", "--disable-reload", "--log-level", "ERROR")
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() })
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			_ = conn.Close()
			return endpoint{url: "http://" + address.String() + "/mcp"}
		}
	}
	b.Fatal("the peer did not start")
	return endpoint{}
}

// BenchmarkLoneCall times one call at a time against a direct read of its slowest source.
func BenchmarkLoneCall(b *testing.B) {
	for _, c := range []struct {
		sources int
		delay   time.Duration
	}{{1, 0}, {3, 0}, {3, 20 * time.Millisecond}, {8, 20 * time.Millisecond}} {
		b.Run(fmt.Sprintf("%d-sources-of-%s", c.sources, c.delay), func(b *testing.B) {
			api := restSource(b, c.delay)
			sources, entity := restEntity(c.sources, api)
			ours, direct := serve(product.NewHome(b, "sources:\n"+sources+"entities:\n"+entity+agentPolicy)).dial(b), endpoint{url: api + "/t0/C1"}.dial(b)
			source := latency(b, func() error { return direct.exchange("") })
			call := latency(b, func() error { return getContext("REST", c.sources)(ours) })
			report(b, call, "ms", call-source, "ms-added")
		})
	}
}
