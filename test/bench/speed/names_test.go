package speed

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// BenchmarkRealNames times reveal and conceal over HTTP, on a million customers in PostgreSQL whose names have an index.
func BenchmarkRealNames(b *testing.B) {
	config, _ := sourcetest.Database(b, sourcetest.Postgres, `CREATE TABLE customers (id int PRIMARY KEY, name text)`,
		`INSERT INTO customers SELECT g, 'Anna Ko' || translate(g::text, '0123456789', 'abdeiklmno') FROM generate_series(1, 1000000) g`,
		`CREATE INDEX ON customers (name)`, `VACUUM ANALYZE`)
	settings, location := declared(config, "customers")
	h := product.NewHome(b, fmt.Sprintf(`
sources: {db: %s}
entities: {CUSTOMER: {records: {db: {%skey: id, fields: {name: {class: PII, namespace: PERSON_NAME}}}}}}
`, settings, location)+agentPolicy+"    clerk: [REVEAL]\n")
	scrim := serve(h)
	agent := scrim.dial(b)
	must.OK(b, agent.call("findRecords", `{"entity":"CUSTOMER","pagination":{"limit":1000,"offset":500000}}`, `"name"`, 1000))
	standIns := regexp.MustCompile(`\w+ \w+ \(\w{8}\)`).FindAllString(agent.reply.String(), 1000)

	post := func(path, text, want string, n int) float64 {
		clerk := endpoint{url: strings.TrimSuffix(scrim.url, "/mcp") + path, token: h.Token("ann", "clerk", "work", "CASE-1", "--scope", "reveal")}.dial(b)
		return latency(b, func() error {
			if err := clerk.exchange(fmt.Sprintf(`{"text": %q}`, text)); err != nil || bytes.Count(clerk.reply.Bytes(), []byte(want)) != n {
				return fmt.Errorf("%s gives %.300s: %w", path, clerk.reply.Bytes(), err)
			}
			return nil
		})
	}
	report(b, post("/reveal", "Dear "+strings.Join(standIns, ", and "), "Anna Ko", 1000), "ms-reveal-1000",
		post("/conceal", "Show the open task for Anna Kobdeikl, please.", "), please", 1), "ms-conceal")
}
