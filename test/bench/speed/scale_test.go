package speed

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// ledger makes a table of orders, ten to a customer, with an index on the customer.
func ledger(b *testing.B, kind sourcetest.Kind, rows int) (settings, location string) {
	const create, index = `CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, buyer VARCHAR(40), total INTEGER)`,
		`CREATE INDEX by_customer ON orders (customer)`
	var config source.Config
	switch kind {
	case sourcetest.Postgres:
		config, _ = sourcetest.Database(b, kind, create,
			fmt.Sprintf(`INSERT INTO orders SELECT g, g / 10, 'Given Family' || g, g %% 997 FROM generate_series(0, %d) g`, rows-1), index, `VACUUM ANALYZE`)
	case sourcetest.MySQL:
		config, _ = sourcetest.Database(b, kind, create,
			fmt.Sprintf(`INSERT INTO orders SELECT seq, seq DIV 10, CONCAT('Given Family', seq), seq %% 997 FROM seq_0_to_%d`, rows-1), index)
	case sourcetest.SQLite:
		config, _ = sourcetest.Database(b, kind, create, fmt.Sprintf(`WITH RECURSIVE s(g) AS (SELECT 0 UNION ALL SELECT g + 1 FROM s WHERE g < %d)
			INSERT INTO orders SELECT g, g / 10, 'Given Family' || g, g %% 997 FROM s`, rows-1), index)
	default:
		text := bytes.NewBufferString("id,customer,buyer,total\n")
		for g := range rows {
			fmt.Fprintf(text, "%d,%d,Given Family%[1]d,%[3]d\n", g, g/10, g%997)
		}
		config = sourcetest.File(b, "orders.csv", text.Bytes())
	}
	return declared(config, "orders")
}

// BenchmarkTableSize times lone calls on ten thousand rows and on a million.
func BenchmarkTableSize(b *testing.B) {
	for _, kind := range []sourcetest.Kind{sourcetest.Postgres, sourcetest.MySQL, sourcetest.SQLite, sourcetest.CSV} {
		for _, rows := range []int{10_000, 1_000_000} {
			b.Run(fmt.Sprint(kind, "-", rows), func(b *testing.B) {
				settings, location := ledger(b, kind, rows)
				h := product.NewHome(b, fmt.Sprintf(`
sources: {db: %s}
entities:
  ORDER: {records: {db: {%skey: id, fields: {customer: PUBLIC, buyer: {class: PII, namespace: PERSON_NAME}, total: PUBLIC}}}}
`, settings, location)+agentPolicy)
				product.Binary(b)
				start := time.Now()
				scrim := serve(h)
				c := scrim.dial(b)
				get := func() error {
					return c.call("getRecord", fmt.Sprintf(`{"entity":"ORDER","id":%d}`, c.IntN(rows)), `"buyer"`, 1)
				}
				if err := get(); err != nil {
					b.Fatal(err)
				}
				ready := time.Since(start).Seconds()
				find := func(arguments func() string, records int) float64 {
					return latency(b, func() error { return c.call("findRecords", `{"entity":"ORDER",`+arguments()+`}`, `"buyer"`, records) })
				}
				report(b, ready, "s-ready", latency(b, get), "ms-get",
					find(func() string {
						return fmt.Sprintf(`"filter":{"field":"customer","operator":"EQ","value":%d},"pagination":{"includeTotal":true}`, c.IntN(rows/10))
					}, 10), "ms-indexed",
					find(func() string { return `"pagination":{}` }, 30), "ms-first-page",
					find(func() string { return `"sort":[{"field":"total"}],"pagination":{"includeTotal":true}` }, 30), "ms-sort-all",
					latency(b, func() error {
						return c.call("search_entity_data", `{"entityType":"ORDER","query":"996"}`, `"buyer"`, 10)
					}), "ms-term",
					scrim.peakMiB(b), "MiB")
			})
		}
	}
}

// BenchmarkDeepSorts has eight callers sort two sources of 500,000 rows at once, while another principal reads by id.
func BenchmarkDeepSorts(b *testing.B) {
	const rows, sorters, record = 500_000, 8, `{table: orders, key: id, fields: {buyer: {class: PII, namespace: PERSON_NAME}, total: PUBLIC}}`
	first, _ := ledger(b, sourcetest.Postgres, rows)
	second, _ := ledger(b, sourcetest.Postgres, rows)
	h := product.NewHome(b, fmt.Sprintf("sources: {a: %s, b: %s}\nentities: {ORDER: {records: {a: %s, b: %[3]s}}}\n", first, second, record)+agentPolicy)
	scrim, start := serve(h), time.Now()
	var left, answered atomic.Int64
	left.Store(sorters)
	for range sorters {
		c := scrim.dial(b)
		go func() {
			defer left.Add(-1)
			if err := c.call("findRecords", `{"entity":"ORDER","sort":[{"field":"total"}],"pagination":{"offset":400000}}`, `"buyer"`, 30); err != nil {
				b.Log(err)
				return
			}
			answered.Add(1)
		}()
	}
	other := scrim
	other.token = h.Token("other", "agent", "work", "CASE-2")
	c := other.dial(b)
	var reads []float64
	for left.Load() > 0 {
		began := time.Now()
		must.OK(b, c.call("getRecord", fmt.Sprintf(`{"entity":"ORDER","id":%d}`, c.IntN(rows)), `"buyer"`, 1))
		reads = append(reads, time.Since(began).Seconds())
	}
	report(b, time.Since(start).Seconds(), "s", float64(answered.Load()), "sorts-answered", scrim.peakMiB(b), "MiB",
		1000*median(reads), "ms-read", 1000*slices.Max(reads), "ms-slowest-read")
}

// BenchmarkRecordSize times lone calls on records that are wide, or have long notes.
func BenchmarkRecordSize(b *testing.B) {
	const sentence = "Spoke to Mr Byrne about the late delivery of order 55120; he asked us to ring 087 123 4567 after six. "
	for _, size := range []struct{ fields, noteBytes int }{{10, 100}, {1000, 100}, {10, 100_000}, {10, 5_000_000}} {
		b.Run(fmt.Sprintf("%d-fields-%d-bytes-of-notes", size.fields, size.noteBytes), func(b *testing.B) {
			document := fmt.Sprintf(`{"id":1,"name":"Tom Byrne","note":%q`, strings.Repeat(sentence, size.noteBytes/100))
			fields := "name: {class: PII, namespace: PERSON_NAME}, note: FREE_TEXT"
			for i := range size.fields {
				document += fmt.Sprintf(`,"f%d":"value number %[1]d"`, i)
				fields += fmt.Sprintf(", f%d: %s", i, []string{"PUBLIC", "CONFIDENTIAL"}[i%2])
			}
			file := sourcetest.File(b, "one.jsonl", []byte(document+"}\n"))
			scrim := serve(product.NewHome(b, fmt.Sprintf("sources: {file: {type: file, path: %q}}\n"+
				"entities: {ONE: {records: {file: {key: id, fields: {%s}}}}}\n", file.Path, fields)+agentPolicy))
			c := scrim.dial(b)
			report(b, latency(b, func() error {
				return c.call("get_entity_context", `{"entityType":"ONE","subjectId":"1"}`, "[PHONE]", 1)
			}), "ms", scrim.peakMiB(b), "MiB")
		})
	}
}
