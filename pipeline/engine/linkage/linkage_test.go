package linkage

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"scrim/test/testbed/must"
)

var kinds = []Kind{Given, Family, Born, Address, Shared, Plain}

// town returns the rows of some households, some of whose members are entered twice with errors.
// A row is its key, which begins with its person's number, and then its texts.
func town(households int) (rows [][]string, duplicates int) {
	dice := rand.New(rand.NewPCG(7, 7))
	word := func(among int) string {
		letters, text := rand.New(rand.NewPCG(uint64(dice.IntN(1+dice.IntN(among))), uint64(among))), ""
		for range 3 {
			text += string("bdfgklmnprstvz"[letters.IntN(14)]) + string("aeiou"[letters.IntN(5)])
		}
		return text
	}
	for range households {
		family, home, phone, place := word(900), fmt.Sprint(1+dice.IntN(90), " ", word(400)), fmt.Sprint(1e8+dice.IntN(9e8)), word(12)
		for range 1 + dice.IntN(3) {
			born := fmt.Sprintf("%d-%02d-%02d", 1930+dice.IntN(80), 1+dice.IntN(12), 1+dice.IntN(28))
			person := []string{fmt.Sprint(len(rows), "/a"), word(300), family, born, home, phone, place}
			rows = append(rows, person)
			if dice.IntN(5) > 0 {
				continue
			}
			again := slices.Clone(person)
			again[0] = strings.Replace(again[0], "/a", "/b", 1)
			if dice.IntN(8) == 0 {
				again[1], again[2] = again[2], again[1]
			}
			mistyped := 1 + dice.IntN(6)
			again[mistyped] = again[mistyped][:2] + "x" + again[mistyped][3:]
			again[3+dice.IntN(4)] = ""
			rows, duplicates = append(rows, again), duplicates+1
		}
	}
	return rows, duplicates
}

type meter struct{ bytes int }

func (m *meter) Keep(bytes int)  { m.bytes += bytes }
func (*meter) Compared(int, int) {}

func tableOf(rows [][]string) *Table {
	table := NewTable(kinds, new(meter))
	for _, r := range rows {
		given, title := Bare(r[1])
		family, suffix := Bare(r[2])
		table.Add(r[0], append([]string{given, family}, r[3:]...), title|suffix)
	}
	return table
}

// grouped returns each group's keys, score and evidence.
func grouped(t *testing.T, rows [][]string) (keys [][]string, details []string) {
	table := tableOf(rows)
	groups, err := table.Groups(t.Context(), DefaultScore)
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range groups {
		keys, details = append(keys, g.Keys), append(details, fmt.Sprintf("%v %d %v", g.Keys, g.Score, table.Evidence(g.Keys)))
	}
	return keys, details
}

func TestDuplicatesAreFoundAmongRelativesInAnyOrder(t *testing.T) {
	rows, duplicates := town(2000)
	groups, details := grouped(t, rows)
	right := 0
	for _, keys := range groups {
		if len(keys) == 2 && strings.TrimSuffix(keys[0], "a") == strings.TrimSuffix(keys[1], "b") {
			right++
		}
	}
	if right*100 < duplicates*90 || right*100 < len(groups)*99 {
		t.Errorf("%d of %d groups are right, and there are %d duplicates", right, len(groups), duplicates)
	}
	slices.Reverse(rows)
	_, reversed := grouped(t, rows)
	if diff := cmp.Diff(details, reversed); diff != "" {
		t.Error(diff)
	}
}

func TestSmallTables(t *testing.T) {
	const william = "a,william,hartley,1961-04-09,4 mill ln,851234567,cork;"
	for _, test := range []struct{ name, rows, want string }{
		{"nickname", "b,bill,hartley,1961-04-09,4 mill ln,,cork", "[[a b]]"},
		{"swapped names", "b,hartley,william,1961-04-09,4 mill ln,,cork", "[[a b]]"},
		{"typing errors", "b,willaim,hartly,1961-04-09,4 mill ln,851234576,cork", "[[a b]]"},
		{"moved house", "b,william,hartley,1961-04-09,9 quay st,851234567,sligo", "[[a b]]"},
		{"day for month", "b,william,hartley,1961-09-04,4 mill ln,851234567,cork", "[[a b]]"},
		{"title and middle name", "b,dr william,james hartley,1961-04-09,4 mill ln,,cork", "[[a b]]"},
		{"middle initial", "b,ann,marie oakes,,7 weir rd,,cork;c,ann,m oakes,,7 weir rd,,cork", "[[b c]]"},
		{"father and son", "b,tom,oakes sr,,7 weir rd,871112222,cork;c,tom,oakes jr,,7 weir rd,871112222,cork", "[]"},
		{"Mr and Mrs", "b,mr j,oakes,,7 weir rd,871112222,cork;c,mrs j,oakes,,7 weir rd,871112222,cork", "[]"},
		{"brother and sister", "b,daniel,oakes,,7 weir rd,871112222,cork;c,daniela,oakes,,7 weir rd,871112222,cork", "[]"},
		{"a shared initial", "b,j,oakes,,7 weir rd,871112222,cork;c,john,oakes,,7 weir rd,871112222,cork;d,jane,oakes,,7 weir rd,871112222,cork", "[[b c]]"},
		{"wife", "b,susan,hartley,1964-11-23,4 mill ln,851234567,cork", "[]"},
		{"twin", "b,susan,hartley,1961-04-09,4 mill ln,851234567,cork", "[]"},
		{"son of the same name", "b,william,hartley,1990-12-30,4 mill ln,851234567,cork", "[]"},
		{"namesake", "b,william,hartley,1983-12-30,9 quay st,869990001,cork", "[]"},
		{"a row like two people", "b,william,hartley,,4 mill ln,851234567,cork;c,william,hartley,1990-12-30,4 mill ln,851234567,cork", "[[a b]]"},
	} {
		rows, _ := town(30)
		rows = slices.DeleteFunc(rows, func(r []string) bool { return strings.HasSuffix(r[0], "/b") })
		for line := range strings.SplitSeq(william+test.rows, ";") {
			rows = append(rows, strings.Split(line, ","))
		}
		if groups, details := grouped(t, rows); fmt.Sprint(groups) != test.want {
			t.Errorf("%s: got %v, want %s", test.name, details, test.want)
		}
	}
}

func TestACancelledMatchFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	rows, _ := town(10)
	if _, err := tableOf(rows).Groups(ctx, DefaultScore); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestLinksAreCounted(t *testing.T) {
	const people, entries = 200, 20
	once, _ := town(people)
	var often [][]string
	for i := range people * entries {
		often = append(often, append([]string{fmt.Sprint(i)}, once[i/entries][1:]...))
	}
	table := tableOf(often)
	counted := table.meter.(*meter)
	before := counted.bytes
	must.Get(table.Groups(t.Context(), DefaultScore))
	if links := people * entries * (entries - 1) / 2; counted.bytes-before < links*bytesPerLink/2 {
		t.Errorf("%d bytes were counted for about %d links", counted.bytes-before, links)
	}
}

func TestDistanceAgreesWithItsDefinition(t *testing.T) {
	var plain func(x, y string) int
	plain = func(x, y string) int {
		switch {
		case x == "" || y == "":
			return len(x + y)
		case x[0] == y[0]:
			return plain(x[1:], y[1:])
		}
		least := min(plain(x[1:], y), plain(x, y[1:]), plain(x[1:], y[1:]))
		if len(x) > 1 && len(y) > 1 && x[0] == y[1] && x[1] == y[0] {
			least = min(least, plain(x[2:], y[2:]))
		}
		return 1 + least
	}
	dice := rand.New(rand.NewPCG(3, 3))
	text := func(length int) (text string) {
		for range length {
			text += string("abc"[dice.IntN(3)])
		}
		return text
	}
	for range 5000 {
		length, most := dice.IntN(8), 1+dice.IntN(3)
		a, b := newValue(text(length)), newValue(text(length+dice.IntN(3)))
		if got, want := editsWithin(&a, &b, most), plain(a.text, b.text); min(got, most+1) != min(want, most+1) {
			t.Fatalf("%q and %q are %d apart, and within %d were found %d apart", a.text, b.text, want, most, got)
		}
	}
}
