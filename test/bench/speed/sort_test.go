package speed

import (
	"fmt"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/product"
)

// BenchmarkSortOfTwoSources times a lone sort by a column that two sources of 500,000 rows both hold, and neither has an index on.
func BenchmarkSortOfTwoSources(b *testing.B) {
	for _, kind := range []sourcetest.Kind{sourcetest.Postgres, sourcetest.MySQL, sourcetest.SQLite, sourcetest.CSV} {
		b.Run(string(kind), func(b *testing.B) {
			first, location := ledger(b, kind, 500_000)
			second, _ := ledger(b, kind, 500_000)
			record := "{" + location + "key: id, fields: {buyer: {class: PII, namespace: PERSON_NAME}, total: PUBLIC}}"
			configuration := fmt.Sprintf("sources: {a: %s, b: %s}\nentities: {ORDER: {records: {a: %s, b: %[3]s}}}\n", first, second, record)
			c := serve(product.NewHome(b, configuration+agentPolicy)).dial(b)
			page := func(pagination string) float64 {
				arguments := `{"entity":"ORDER","sort":[{"field":"total"}],"pagination":{` + pagination + `}}`
				return latency(b, func() error { return c.call("findRecords", arguments, `"buyer"`, 30) })
			}
			report(b, page(""), "ms-first-page", page(`"offset":5000`), "ms-from-5000",
				page(`"includeTotal":true`), "ms-with-total", page(`"offset":400000`), "ms-from-400000")
		})
	}
}
