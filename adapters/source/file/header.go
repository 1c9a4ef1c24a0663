package file

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// headerSearch is how many rows with content are searched for the header.
const headerSearch = 40

// A line is a row of text cells, with its number in the file.
type line struct {
	number int
	cells  []string
}

// width counts cells up to the last that has content.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

// A header is the line that names the columns.
type header struct {
	line
	units   []string // the line below it, if that gives the columns' units
	missing []string // declared columns that it lacks
	score   int      // how well it fits, against other separators or sheets
}

// names returns the header's cells without their padding and line breaks.
func (l line) names() []string {
	names := make([]string, width(l.cells))
	for i := range names {
		names[i] = tidy(l.cells[i])
	}
	return names
}

func tidy(name string) string { return norm.NFC.String(strings.Join(strings.Fields(name), " ")) }

// findHeader picks, from the first lines, the one that names most of the declared
// columns or, with none declared, the first that is as wide as the table.
func findHeader(lines []line, declared []query.Column) (best header) {
	if len(lines) == 0 {
		return best
	}
	if len(declared) == 0 {
		var widths []int
		for _, l := range lines {
			widths = append(widths, width(l.cells))
		}
		usual := slices.Sorted(slices.Values(widths))[len(widths)/2]
		i := slices.IndexFunc(widths, func(w int) bool { return w >= usual })
		best.line, best.units = lines[i], unitsIn(lines[i+1:])
		for _, l := range lines[i:] {
			if usual > 1 && len(l.cells) == len(best.cells) {
				best.score += 1000
			}
		}
		best.score += widths[i]
		return best
	}
	for i, l := range lines {
		h, names := header{line: l}, l.names()
		for _, c := range declared {
			if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, tidy(c.Name)) }) {
				h.score++
			} else {
				h.missing = append(h.missing, c.Name)
			}
		}
		if h.score > best.score {
			best = h
			best.units = unitsIn(lines[i+1:])
		}
	}
	return best
}

// unitsIn returns the first of a table's lines if it is like ",,kg,EUR": it has no
// first cell and no digit, and words only where the next line has numbers or dates.
func unitsIn(lines []line) []string {
	if len(lines) < 2 || strings.TrimSpace(lines[0].cells[0]) != "" || width(lines[0].cells) > len(lines[1].cells) {
		return nil
	}
	for i, name := range lines[0].names() {
		_, isTime := query.Instant(lines[1].cells[i])
		if name != "" && (strings.ContainsAny(name, "0123456789") || !isTime && !isAmount(lines[1].cells[i])) {
			return nil
		}
	}
	return lines[0].names()
}

// bind declares the builder's columns, and returns where each is in a row.
func (h header) bind(b *builder) (positions []int, err error) {
	names, declared := h.names(), b.layout.Columns
	switch {
	case h.score == 0 && len(declared) == 0:
		return nil, driver.Localf("there are no rows, not even a header")
	case h.score == 0:
		return nil, driver.Localf("the file is empty or has no header: none of its first %d rows names a declared column, such as %q", headerSearch, declared[0].Name)
	case h.missing != nil && !utf8.ValidString(strings.Join(h.cells, "")):
		return nil, driver.Localf(`%s: the header is not UTF-8; save the file as "CSV UTF-8"`, b.where(h.number))
	case h.missing != nil:
		return nil, driver.Localf("%s: the header has no column %q; remove it from fields or correct its name", b.where(h.number), h.missing[0])
	case len(declared) == 0:
		for i, name := range names {
			if _, isTime := query.Instant(name); isTime || strings.Contains(name, "@") || i == 0 && record.IsNumber(name) {
				return nil, driver.Localf("%s: looks like data; add a header that names the columns", b.where(h.number))
			}
			if name != "" {
				declared = append(declared, query.Column{Name: name})
			}
		}
	}
	for _, c := range declared {
		i := driver.FindName(names, tidy(c.Name))
		if i < 0 || slices.Contains(names[i+1:], names[i]) {
			return nil, driver.Localf("%s: the header has the column %q twice; rename one", b.where(h.number), c.Name)
		}
		b.declare(c)
		positions = append(positions, i)
	}
	return positions, nil
}

// skips reports whether a row is empty, gives the units, or is the header again, as where two exports were joined.
func (h header) skips(cells []string) bool {
	return width(cells) == 0 || len(cells) > 1 && slices.Equal(cells, h.cells) ||
		h.units != nil && strings.TrimSpace(cells[0]) == "" && slices.Equal(line{cells: cells}.names(), h.units)
}
