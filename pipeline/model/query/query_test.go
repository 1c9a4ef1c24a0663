package query

import (
	"slices"
	"strings"
	"testing"

	"scrim/pipeline/model/record"
)

func value(t *testing.T, text string) record.Value {
	t.Helper()
	v, err := record.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestWhichOperatorsHold(t *testing.T) {
	const unlike = "NOT_CONTAINS NOT_BEGINS_WITH NOT_ENDS_WITH IS_NOT_NULL"
	for _, c := range [][3]string{
		{`null`, `"a"`, "IS_NULL"},
		{`[]`, `"a"`, "IS_NULL"},
		{`"Äpfel"`, `"A\u0308pfel"`, "EQ GE LE CONTAINS BEGINS_WITH ENDS_WITH IS_NOT_NULL"},
		{`"Äpfel"`, `"äpfel"`, "NE LT LE CONTAINS BEGINS_WITH ENDS_WITH IS_NOT_NULL"},
		{`"axb"`, `"a_b"`, "NE GT GE " + unlike},
		{`"9"`, `"10"`, "NE GT GE " + unlike},
		{`"9"`, `10`, "NE LT LE " + unlike},
		{`10`, `"10.0"`, "EQ GE LE " + unlike},
		{`9007199254740993`, `9007199254740992`, "NE GT GE " + unlike},
		{`"007"`, `8`, "NE " + unlike},
		{`1`, `true`, "EQ GE LE " + unlike},
		{`"2024-03-01 00:00:00"`, `"2024-03-01T01:00+01:00"`, "EQ GE LE " + unlike},
		{`"2024-03-01T00:00:00.5Z"`, `"2024-03-01T00:00:00Z"`, "NE GT GE " + unlike},
	} {
		var holding []string
		for _, operator := range Tests {
			if test := (Filter{Operator: operator, Value: value(t, c[1])}); test.Holds(value(t, c[0])) {
				holding = append(holding, string(operator))
			}
		}
		if got := strings.Join(holding, " "); got != c[2] {
			t.Errorf("%s against %s: %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNullsSortLast(t *testing.T) {
	values := value(t, `[null, "a", 10, "B", 9, true]`).Items()
	for sort, want := range map[Sort]string{{}: `[9,10,true,"B","a",null]`, {Descending: true}: `["a","B",true,10,9,null]`} {
		if got := record.AppendJSON(nil, record.ArrayValue(slices.SortedFunc(slices.Values(values), sort.Order))); string(got) != want {
			t.Errorf("%+v gives %s", sort, got)
		}
	}
}
