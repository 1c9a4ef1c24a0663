package file

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"scrim/pipeline/model/record"
)

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand total|totals?|sum|summe|gesamt|totale|totaal):?\s*$`)

// dropTotals removes a last row that evidently sums up the others, and says how
// that shows. Its label is not enough, since Total is also a company.
func (b *builder) dropTotals() (reason string) {
	if b.count < 2 {
		return ""
	}
	labelled := func(g *growing) bool { return totalLabel.Match(g.text[g.ends[b.count-2]:]) }
	i := slices.IndexFunc(b.columns, func(g *growing) bool { return g.isKey })
	if i < 0 {
		i = slices.IndexFunc(b.columns, labelled)
	}
	if i < 0 || !labelled(b.columns[i]) {
		return ""
	}
	if reason = b.signOfTotals(b.columns[i]); reason != "" {
		b.count--
		for _, g := range b.columns {
			g.text, g.ends, g.kinds = g.text[:g.ends[b.count-1]], g.ends[:b.count], g.kinds[:b.count]
		}
	}
	return reason
}

func (b *builder) signOfTotals(key *growing) string {
	var sums, otherNumbers, texts, gaps int
	var numbered bool
	for _, g := range b.columns {
		c := g.finish()
		last := strings.TrimSpace(c.cell(uint32(b.count - 1)))
		c.ends, c.kinds = c.ends[:b.count-1], c.kinds[:b.count-1]
		switch {
		case g == key:
			numbered = c.convert(record.Number, wholeNumber).misfit < 0
		case last == "" && !slices.Contains(c.kinds, record.Null) && !isAmount(c.cell(0)):
			gaps++
		case last == "":
		case !isAmount(last):
			texts++
		case c.addsUpTo(last):
			sums++
		default:
			otherNumbers++
		}
	}
	switch {
	case sums > 0 && otherNumbers == 0 && (texts == 0 || b.count > 2):
		return "its numbers are the sums of their columns"
	case texts == 0 && gaps > 0:
		return "its text cells are empty"
	case texts == 0 && numbered:
		return "every other key is a number"
	}
	return ""
}

// addsUpTo reports whether the column's numbers have this sum, other than zero.
func (c *column) addsUpTo(total string) bool {
	return slices.ContainsFunc([]notation{pointNumber, commaNumber}, func(read notation) bool {
		value := func(text string) (n float64) {
			if digits, ok := read(withoutUnit(text)); ok {
				n, _ = strconv.ParseFloat(digits, 64) // out of range is an infinity, which equals no sum
			}
			return n
		}
		sum := 0.0
		for row := range c.kinds {
			sum += value(c.cell(uint32(row)))
		}
		return sum != 0 && math.Abs(sum-value(total)) < 1e-9*math.Abs(sum)
	})
}
