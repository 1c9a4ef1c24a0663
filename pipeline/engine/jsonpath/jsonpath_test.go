package jsonpath

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/record"
)

func TestJSONPathKeepsDigitsAndOrder(t *testing.T) {
	document, _ := record.Parse([]byte(`{"z": {"n": 9007199254740993}, "m": [{"n": 1.10}, {"n": 2}], "a": {"n": null}}`))
	for text, want := range map[string]string{
		`$..n`: `[9007199254740993,1.10,2,null]`, `$.*.n`: `[9007199254740993,null]`, `$.m[::-1].n`: `[2,1.10]`,
		`$.m[?@.n == $.m[1].n]`: `[{"n":2}]`, `$['a','z'].n`: `[null,9007199254740993]`, `$.q`: `[]`, `$[?match(@.n, 'a,b'), 'a'].n`: `[null]`,
	} {
		path, ok := Parse(text)
		if !ok {
			t.Fatalf("%s is refused", text)
		}
		if got, err := selected(t, path, document); string(got) != want {
			t.Errorf("%s gives %s, %v", text, got, err)
		}
	}
}

func TestJSONPathComparesNumbersExactly(t *testing.T) {
	document, _ := record.Parse([]byte(`{
		"big": [9007199254740992, 9007199254740993, -9007199254740993, 12345678901234567890.10, 12345678901234567890.11, 1e400],
		"small": [2, 2.0, 1.99999999999999999999, 2.00000000000000000001, -0, 1e-400, -1e-400, "2"],
		"pair": [0, 0], "sets": [[9007199254740992], [9007199254740993]], "names": [{"n1": 1, "é2": 2, "3 < 4": "5 == 6"}]}`))
	for text, want := range map[string]string{
		`$.big[?@ == 9007199254740993]`:                    `[9007199254740993]`,
		`$.big[?9007199254740992==@]`:                      `[9007199254740992]`,
		`$.big[?@ == 9.007199254740993e15]`:                `[9007199254740993]`,
		`$.big[?@ == $.big[1]]`:                            `[9007199254740993]`,
		`$.big[?@ < -9007199254740992]`:                    `[-9007199254740993]`,
		`$.big[?@ > 12345678901234567890.1]`:               `[12345678901234567890.11,1e400]`,
		`$.big[?@ >= 99999999999999999999 && @ != 2e400]`:  `[1e400]`,
		`$.small[?@ == 2]`:                                 `[2,2.0]`,
		`$.small[?'2' == @]`:                               `["2"]`,
		`$.small[?@ == 0]`:                                 `[-0]`,
		`$.small[?@ == -0.0e1]`:                            `[-0]`,
		`$.small[?@ == length($.pair)]`:                    `[2,2.0]`,
		`$.small[?@ > length($.pair)]`:                     `[2.00000000000000000001]`,
		`$.small[?@ > 0 && @ < length($.pair)]`:            `[1.99999999999999999999,1e-400]`,
		`$[?count(@.*) < 2.00000000000000000001][1]`:       `[0,[9007199254740993]]`,
		`$.sets[?@ == $.sets[1]]`:                          `[[9007199254740993]]`,
		`$.sets[?@[?@ > 9007199254740992]][-1]`:            `[9007199254740993]`,
		`$.names[?@.n1<@.é2 && @['3 < 4'] == "5 == 6"].n1`: `[1]`,
	} {
		if path, ok := Parse(text); !ok {
			t.Errorf("%s is refused", text)
		} else if got, err := selected(t, path, document); string(got) != want {
			t.Errorf("%s gives %s, %v", text, got, err)
		}
	}
	for _, text := range []string{`$[?@ == 01]`, `$[?@ == 1.]`, `$[?@ == 1.5.2]`, `$[?@ == --1]`, `$[?@ == .5]`} {
		if _, ok := Parse(text); ok {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestAJSONPathCannotBlowUp(t *testing.T) {
	for _, text := range []string{`$..*..*..*`, `$[?$..a]`, `$[?count(@[*,*][*,*]) > 0]`, `$[?@.a == $.b && count($ .*) > 1]`, "$" + strings.Repeat(".a", 512)} {
		if _, ok := Parse(text); ok {
			t.Errorf("%.40s is accepted", text)
		}
	}
	document, _ := record.Parse([]byte(strings.Repeat("[", 30) + strings.Repeat("]", 30)))
	path, _ := Parse("$" + strings.Repeat("[0,0,0,0]", 29))
	if _, err := selected(t, path, document); !errors.Is(err, engine.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAFilterReachesOneNodeOfTheRootByAnyName(t *testing.T) {
	for _, name := range []string{"a", "é", "price€", "e\u0301", "नाम", "a\u00a0b", "🙂"} {
		if _, ok := Parse("$[?$." + name + "]"); !ok {
			t.Errorf("%q is refused", name)
		}
		for _, several := range []string{".*", "..a", "[*]", "[1:]", "[?@]"} {
			if _, ok := Parse("$[?$." + name + several + "]"); ok {
				t.Errorf("%q is accepted", name+several)
			}
		}
	}
}

func TestJSONPathResultsAtTheLimitsAndOneOver(t *testing.T) {
	text := strings.Repeat("x", 32<<20)
	for over, want := range []error{nil, engine.ErrTooLarge} {
		for name, items := range map[string][]record.Value{
			"32 MiB":        {record.StringValue(text[len(`""`)-over:])},
			"300,000 nodes": slices.Repeat([]record.Value{record.NullValue()}, 300_000+over),
		} {
			path, _ := Parse("$[*]")
			if _, err := selected(t, path, record.ArrayValue(items)); !errors.Is(err, want) {
				t.Errorf("%s and %d: %v", name, over, err)
			}
		}
	}
}

// FuzzJSONPath checks that a path which authorize accepts can be run, whatever stands in for its numbers.
func FuzzJSONPath(f *testing.F) {
	for _, seed := range []string{`$..n`, `$.m[?@.n >= -1.5e3 && 2 != length(@)][0:1]`, `$[?match(@['1 < 2'], "[,(]") || !(@.é1==1e999)]`} {
		f.Add(seed)
	}
	document, _ := record.Parse([]byte(`{"m": [{"n": 1.10}, {"n": -2}, "x"], "n": 9007199254740993}`))
	f.Fuzz(func(t *testing.T, text string) {
		path, ok := Parse(text)
		if !ok {
			return
		}
		matches, err := selected(t, path, document)
		if err == nil {
			_, err = record.Parse(matches)
		}
		if err != nil && !errors.Is(err, engine.ErrTooLarge) {
			t.Fatal(err)
		}
	})
}

// selected returns a path's matches as JSON.
func selected(t testing.TB, path Path, document record.Value) ([]byte, error) {
	matches, err := Select(t.Context(), path, document)
	return record.AppendJSON(nil, record.ArrayValue(matches)), err
}
