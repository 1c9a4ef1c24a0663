package questions

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"scrim/test/testbed/product"
)

// draftNames turns the names that sakila.scrim.yaml chose into those of init's draft.
var draftNames = strings.NewReplacer("copy.", "inventory.", `"relation": "copies"`, `"relation": "inventories"`, "country.name", "country.country")

// BenchmarkDraft puts the Sakila questions to the configuration that init writes, with no edit.
func BenchmarkDraft(b *testing.B) {
	if *data == "" {
		b.Skip("give -data")
	}
	var questions []question
	if err := yaml.Unmarshal([]byte(draftNames.Replace(read(b, "testdata", "sakila.yaml"))), &questions); err != nil {
		b.Fatal(err)
	}
	address, db := openSakila(b)
	h := product.NewHome(b, "")
	h.Must("init", address)
	c, answered := h.Stdio(), 0
	for i, q := range questions {
		if q.Unanswered != "" {
			continue
		}
		tool := "aggregateRecords"
		if q.Find != "" {
			tool = "findRecords"
		}
		if err := compare(c, q, c.Call(tool, q.Find+q.Aggregate), rowsOf(b, db, q.SQL)); err != nil {
			b.Errorf("%2d %s FAILED: %v", i+1, q.Question, err)
		} else {
			answered++
		}
	}
	b.Logf("%d of %d questions were answered in one call", answered, len(questions))
}
