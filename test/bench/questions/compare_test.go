package questions

import (
	"testing"

	"scrim/test/testbed/product"
)

func TestCompareFindsWrongAnswers(t *testing.T) {
	q := question{Aggregate: `{"sort": [{"field": "sum", "descending": true}], "pagination": {"limit": 2}}`}
	want := [][]string{{"a", "3.50"}, {null, "0.33333333"}, {"c", "0.33333333"}, {"d", "0"}}
	for rows, right := range map[string]bool{
		`["a",3.5],[null,0.333333333333]`: true,
		`["a",3.5],["c",0.333333333333]`:  true,
		`["a",3.5]`:                       false,
		`["a",3.5],["a",3.5]`:             false,
		`["a",3.5],["d",0]`:               false,
		`["a",3.500001],["c",0.3333333]`:  false,
		`["c",0.333333333333],["a",3.5]`:  false,
	} {
		reply := product.Answer{Text: `{"table": {"columns": ["name", "sum"], "rows": [` + rows + `]}}`}
		if err := compare(nil, q, reply, want); (err == nil) != right {
			t.Errorf("%s: %v", rows, err)
		}
	}
}
