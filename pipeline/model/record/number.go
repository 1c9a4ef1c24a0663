package record

import (
	"cmp"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"
)

// IsNumber reports whether text is exactly a JSON number, so "007", "+1" and
// "1." are not.
func IsNumber(text string) bool {
	if text == "" || !isDigit(text[len(text)-1]) || text[0] != '-' && !isDigit(text[0]) {
		return false
	}
	return isNatural(text) || jsontext.Value(text).IsValid()
}

// CompareNumbers orders two JSON numbers by value, without rounding.
func CompareNumbers(a, b string) int {
	if isNatural(a) && isNatural(b) {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}
	var x, y apd.Decimal
	_, _, errX := x.SetString(a)
	_, _, errY := y.SetString(b)
	if errX != nil || errY != nil { // an exponent beyond 100,000
		return strings.Compare(a, b)
	}
	return x.Cmp(&y)
}

// Reduce returns the one spelling that all JSON numbers of equal value share:
// 42 for 42.0 and 4.2e1.
func Reduce(number string) string {
	if isNatural(number) {
		return number
	}
	var d apd.Decimal
	if _, _, err := d.SetString(number); err != nil {
		return number
	}
	d.Reduce(&d)
	const longest = 400 // covers every float64; written out, 1e99999 would be 100 kB
	if d.Exponent > longest || d.Exponent < -longest {
		return d.Text('e')
	}
	return d.Text('f')
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isNatural(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return len(text) == 1 || text != "" && text[0] != '0'
}
