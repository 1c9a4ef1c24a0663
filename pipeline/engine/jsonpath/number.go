package jsonpath

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"scrim/pipeline/model/record"
)

// A scale makes the library's comparisons exact. The library compares float64s,
// so each number of the path and the document gets one to stand in for it, in
// the same order as the numbers themselves.
type scale map[string]float64

// length() and count() give true whole numbers below mostCounted, so stand-ins
// keep their place among those too. A step tells apart the numbers between two
// of them: a reply holds fewer than 1/step, and the sum fits a float64 exactly.
const (
	mostCounted = 1 << 27
	step        = 1.0 / (1 << 25)
)

func newScale(path string, document record.Value) scale {
	s := scale{}
	replaceOperands(path, func(number string) string {
		s.add(number)
		return number
	})
	s.addAll(document)

	type number struct {
		text    string
		rounded float64
	}
	numbers := make([]number, 0, len(s))
	for text, rounded := range s {
		numbers = append(numbers, number{text, rounded})
	}
	compare := func(a, b number) int {
		if a.rounded != b.rounded {
			return cmp.Compare(a.rounded, b.rounded)
		}
		return record.CompareNumbers(a.text, b.text)
	}
	slices.SortFunc(numbers, compare)
	rank := 0
	for i, n := range numbers {
		if i == 0 || compare(numbers[i-1], n) != 0 {
			rank++
		}
		whole, side := min(max(math.Floor(n.rounded), -1), mostCounted), 1
		if whole == n.rounded && whole >= 0 && whole < mostCounted {
			side = record.CompareNumbers(n.text, strconv.Itoa(int(whole)))
		}
		if side < 0 { // it was rounded up
			whole--
		}
		if s[n.text] = whole; side != 0 {
			s[n.text] += float64(rank) * step
		}
	}
	return s
}

func (s scale) add(number string) {
	s[number], _ = strconv.ParseFloat(number, 64) // out of range, it is an infinity
}

func (s scale) addAll(v record.Value) {
	if v.Kind() == record.Number {
		s.add(v.Reveal())
	}
	for _, item := range v.Items() {
		s.addAll(item)
	}
}

func (s scale) literal(number string) string { return strconv.FormatFloat(s[number], 'f', -1, 64) }

// pathWords finds the texts, names and numbers of a path.
var pathWords = regexp.MustCompile(literals.String() + `|[A-Za-z_[:^ascii:]][\w[:^ascii:]]*|[-\d][-+.\w]*`)

// replaceOperands replaces each number that a path compares, and no index.
func replaceOperands(path string, replace func(number string) string) string {
	const blank = " \t\r\n"
	var out strings.Builder
	done := 0
	for _, at := range pathWords.FindAllStringIndex(path, -1) {
		before, after := strings.TrimRight(path[:at[0]], blank), strings.TrimLeft(path[at[1]:], blank)
		compared := strings.TrimRight(before, "<=>") != before || strings.TrimLeft(after, "<=>!") != after
		if word := path[at[0]:at[1]]; compared && record.IsNumber(word) {
			out.WriteString(path[done:at[0]] + replace(word))
			done = at[1]
		}
	}
	return out.String() + path[done:]
}
