package total_test

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

func parse(t testing.TB, text string) record.Value {
	t.Helper()
	v, err := record.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func show(values ...record.Value) string {
	return strings.Trim(string(record.AppendJSON(nil, record.ArrayValue(values))), "[]")
}

const sample = `{"a":6,"b":"0.5","a-b":100,"unit price":2.50,"prix.été":3,"net (€)":7,"q\"x":2,"2024":9,"none":null,"word":"n/a",
	"from":"2024-02-28","to":"2024-03-01T07:00:00+01:00","big":12345678901234567890.10}`

func TestExpressions(t *testing.T) {
	row := parse(t, sample)
	isName := func(name string) bool { return slices.Contains(row.Keys(), name) }
	for _, c := range []struct{ text, value, shape string }{
		{"word", `"n/a"`, "word"},
		{" unit price ", "2.50", "unit price"},
		{"a-b", "100", "a-b"},
		{"a - b", "5.5", "a - b"},
		{"a-b-b", "99.5", "`a-b` - b"},
		{"`a`-b", "5.5", "a - b"},
		{`"q""x"*net (€)`, "14", "`q\"x` * `net (€)`"},
		{"unit price*prix.été*(1 - .1)", "6.75", "(`unit price` * prix.été) * (? - ?)"},
		{"1+2*-a-2024", "-20", "(? + (? * (? - a))) - 2024"},
		{"a/3/2", "1", "(a / ?) / ?"},
		{"-4/a", "-0.666666666667", "(? - ?) / a"},
		{"5e-13/1", "0.000000000001", "? / ?"},
		{"-1e-13/1", "0", "(? - ?) / ?"},
		{"big*100+1e0", "1234567890123456789011", "(big * ?) + ?"},
		{"a/(b-0.5)+1", "null", "(a / (b - ?)) + ?"},
		{"none*word", "null", "none * word"},
		{"DAYS (from, to)", "2.25", "days(from, to)"},
		{"days(to,from)*24", "-54", "days(to, from) * ?"},
	} {
		e, err := total.Parse(c.text, isName)
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		var values []record.Value
		for _, path := range e.Paths {
			values = append(values, row.At(path))
		}
		if v, err := e.Eval(values); show(v) != c.value || e.Shape() != c.shape || err != nil {
			t.Errorf("%s = %s, %v, shaped %s; want %s, shaped %s", c.text, show(v), err, e.Shape(), c.value, c.shape)
		}
	}
	for text, want := range map[string]error{
		"": total.ErrSyntax, "a +": total.ErrSyntax, "(a": total.ErrSyntax, "a)": total.ErrSyntax, "sum(a)": total.ErrSyntax,
		"days(from)": total.ErrSyntax, "days(from, to, a)": total.ErrSyntax, "1e999": total.ErrTooLong,
		strings.Repeat("(", 100) + "a": total.ErrTooLong, strings.Repeat(" ", 2000) + "a": total.ErrTooLong,
		"a * the cost + 1": total.UnknownName{Start: 4, End: 12}, "`x`": total.UnknownName{Start: 1, End: 2},
		"2a": total.UnknownName{End: 2},
	} {
		if _, err := total.Parse(text, isName); !errors.Is(err, want) {
			t.Errorf("%.20q: got %#v, want %#v", text, err, want)
		}
	}
}

func TestArithmeticEqualsFractions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	e, _ := total.Parse("(a * b - a) / c", func(name string) bool { return len(name) == 1 && name >= "a" })
	for range 2000 {
		var values []record.Value
		var n [3]big.Rat
		for i := range n {
			text := strconv.FormatInt((r.Int64()>>r.IntN(63)|1)*int64(1-2*r.IntN(2)), 10)
			text += []string{"", ".5", ".0250", "e-9", "E3"}[r.IntN(5)]
			values = append(values, record.NumberValue(text))
			n[i].SetString(text)
		}
		want := new(big.Rat).Mul(&n[0], &n[1])
		want.Quo(want.Sub(want, &n[0]), &n[2])
		if got, err := e.Eval(values); got.Reveal() != record.Reduce(want.FloatString(total.Places)) || err != nil {
			t.Fatalf("%s gave %s, %v; want %s", show(values...), show(got), err, want.FloatString(total.Places))
		}
	}
}

func tally(r total.Request, values []record.Value) (string, error) {
	tally := total.NewTally(r)
	for i := range values {
		g, err := tally.Group(values[i : i+1])
		if err == nil {
			err = g.Add(0, values[i:i+1], 1)
		}
		if err != nil {
			return "", err
		}
	}
	var rows []string
	for _, row := range tally.Rows() {
		rows = append(rows, show(row...))
	}
	return strings.Join(rows, " "), nil
}

// check totals values in both orders. want is the rows, or an error.
func check(t *testing.T, r total.Request, values string, want any) {
	t.Helper()
	items := parse(t, "["+values+"]").Items()
	for range 2 {
		got, err := tally(r, items)
		if wanted, _ := want.(error); !errors.Is(err, wanted) || err == nil && got != want {
			t.Errorf("%s of %s: got %s, %v; want %v", r.Measures[0].Op, values, got, err, want)
		}
		slices.Reverse(items)
	}
}

func TestMeasures(t *testing.T) {
	for _, c := range []struct {
		op     total.Op
		values string
		want   any
	}{
		{total.Count, `1,null,""`, "2"}, {total.Count, ``, "0"}, {total.Count, `[1]`, total.ErrNotScalar},
		{total.CountDistinct, `1,1.0,"1",true,"zoë","zoe\u0308","Zoë","2024-03-01","2024-03-01T01:00:00+01:00",null`, "4"},
		{total.Sum, `0.1,0.2,"0.70",null`, "1"}, {total.Sum, `null`, "null"}, {total.Sum, `9223372036854775807,1`, "9223372036854775808"},
		{total.Sum, `1,"n/a"`, total.ErrNotNumber}, {total.Sum, `true`, total.ErrNotNumber}, {total.Sum, `1e9999`, total.ErrNotNumber},
		{total.Avg, `1,1,0,null`, "0.666666666667"},
		{total.Min, `10,9.50,null`, "9.5"}, {total.Max, `"2024-03-01T01:00:00+05:30","2024-02-29T23:00:00"`, `"2024-02-29T23:00:00"`},
		{total.Max, `"2024-03-01T00:00:00","2024-03-01"`, `"2024-03-01"`},
		{total.Median, `10,9,1,1.0,200`, "9"}, {total.Median, `1,2,2,0.5`, "1.5"}, {total.Median, ``, "null"},
	} {
		check(t, total.Request{Measures: []total.Measure{{Op: c.op, Of: total.Path("x")}}}, c.values, c.want)
	}
}

func TestGroups(t *testing.T) {
	const times = `"2023-01-01T00:30:00","2024-12-30","2023-01-01T00:30:00+01:00"`
	count := []total.Measure{{Op: total.Count}}
	for _, c := range []struct {
		by, values string
		want       any
	}{
		{`"Year"`, times, `"2022",1 "2023",1 "2024",1`},
		{`"quarter"`, times, `"2022-Q4",1 "2023-Q1",1 "2024-Q4",1`},
		{`"month"`, times, `"2022-12",1 "2023-01",1 "2024-12",1`},
		{`"week"`, times, `"2022-W52",2 "2025-W01",1`},
		{`"day"`, times, `"2022-12-31",1 "2023-01-01",1 "2024-12-30",1`},
		{`"weekday"`, times + `,null,"2025-01-03"`, `"Monday",1 "Friday",1 "Saturday",1 "Sunday",1 null,1`},
		{`"hour"`, times, `"00",2 "23",1`},
		{`"day"`, `"soon"`, total.ErrNotTime},
		{`"day"`, `"2024-01-01","2024-01-01T25:00:00"`, total.ErrNotTime},
		{`"day"`, `"2024-01-01","2024-01-01T10:60:00"`, total.ErrNotTime},
		{`2.5`, `-0.1,-2.5,0,2.49,10,"11"`, `-2.5,2 0,2 10,2`},
		{`"10"`, `"many"`, total.ErrNotNumber},
	} {
		bucket, err := total.ParseBucket(parse(t, c.by))
		if err != nil {
			t.Fatal(err)
		}
		check(t, total.Request{By: []total.Grouping{{Bucket: bucket}}, Measures: count}, c.values, c.want)
	}
	for _, by := range []string{`0`, `-1`, `"decade"`, `true`, `null`} {
		if _, err := total.ParseBucket(parse(t, by)); err == nil {
			t.Errorf("%s is a bucket", by)
		}
	}
	plain := []total.Grouping{{}}
	check(t, total.Request{By: plain, Measures: count}, `"42",42.0,"042","a","A","",null`, `42,2 "",1 "042",1 "A",1 "a",1 null,1`)
	check(t, total.Request{By: []total.Grouping{{Subject: true}}, Measures: count},
		`"42",42.0,"",null,"0E3B4C1A-1111-4222-8333-ABCDEFABCDEF","0e3b4c1a-1111-4222-8333-abcdefabcdef"`,
		`"0e3b4c1a-1111-4222-8333-abcdefabcdef",2 "42",2 null,2`)
	check(t, total.Request{By: plain, Measures: count, MaxGroups: 2}, `1,2,1`, `1,2 2,1`)
	check(t, total.Request{By: plain, Measures: count, MaxGroups: 2}, `1,2,3`, total.ErrTooManyGroups)
	distinct := total.Request{Measures: []total.Measure{{Op: total.CountDistinct, Of: total.Path("x")}}, MaxBytes: 1000}
	check(t, distinct, strings.Repeat("1,", 100)+"2", "2")
	check(t, distinct, `"`+strings.Repeat("x", 1000)+`"`, total.ErrTooLarge)
}
