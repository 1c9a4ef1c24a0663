package file

import (
	"slices"
	"strings"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

const (
	unclearNumber = "leaves the decimal mark open; write numbers as 1234.5"
	unclearDate   = "leaves the order of day and month open; write dates as 2024-12-31"
	unclearMix    = "holds numbers or dates with units, or among other text; write them plainly, or declare type: string to compare it as text"
)

// A conversion is the outcome of reading a whole column in one notation.
type conversion struct {
	column
	misfit    int  // the row at which the best notation failed, or -1
	ambiguous bool // two notations fit and disagree; misfit is then where
}

// convert rewrites a column's text in the notation that fits all of it, so one
// 31/01/2024 settles what 01/02/2024 means.
func (c *column) convert(to record.Kind, notations ...notation) conversion {
	var result *column
	misfit := 0
	for _, read := range notations {
		rewritten, failed := c.rewrite(to, read)
		switch {
		case failed >= 0:
			misfit = max(misfit, failed)
		case result == nil:
			result = &rewritten
		default:
			for row := range c.kinds {
				if result.cell(uint32(row)) != rewritten.cell(uint32(row)) {
					return conversion{*c, row, true}
				}
			}
		}
	}
	if result == nil {
		return conversion{*c, misfit, false}
	}
	return conversion{*result, -1, false}
}

func (c *column) rewrite(to record.Kind, read notation) (rewritten column, misfit int) {
	var g growing
	for row, kind := range c.kinds {
		text, ok := strings.TrimSpace(c.cell(uint32(row))), true
		switch {
		case text == "" || kind == record.Null:
			text, kind = "", record.Null
		case kind == record.String || kind != to: // a workbook's own numbers are already standard
			text, ok = read(text)
			kind = to
		}
		if !ok {
			return column{}, row
		}
		g.add(kind, text)
	}
	return g.finish(), -1
}

// withNulls returns the column with cells such as NULL and n/a read as null, and
// whether there were any.
func (c *column) withNulls() (nulled column, found bool) {
	nulled = *c
	for row, kind := range c.kinds {
		if kind == record.String && isPlaceholder(c.cell(uint32(row))) {
			if !found {
				nulled.kinds, found = slices.Clone(c.kinds), true
			}
			nulled.kinds[row] = record.Null
		}
	}
	return nulled, found
}

// declared gives a column its declared type, or says which row prevents that and why.
func (c *column) declared(kind query.Type, isKey, from1904 bool) (typed column, row int, problem string) {
	if kind != query.TypeString && !isKey {
		*c, _ = c.withNulls()
	}
	var v conversion
	var unclear string
	switch kind {
	case query.TypeString:
		for row, kind := range c.kinds {
			if kind != record.Null {
				c.kinds[row] = record.String
			}
		}
		return *c, 0, ""
	case query.TypeBoolean:
		v = c.convert(record.Bool, anyBoolean)
	case query.TypeDate, query.TypeDateTime:
		orders := dates("20060102")
		v, unclear = c.convert(record.String, orSerial(orders[0], from1904), orSerial(orders[1], from1904)), unclearDate
	default:
		if v, unclear = c.convert(record.Number, plainNumber), unclearNumber; v.misfit >= 0 {
			v = c.convert(record.Number, pointNumber, commaNumber)
		}
	}
	switch {
	case v.ambiguous:
		problem = unclear
	case v.misfit >= 0:
		problem = "is declared " + string(kind) + ", but this cell is not one, or is written unlike the others; correct it, or declare type: string"
	}
	return v.column, v.misfit, problem
}

// recognised gives a column without a declared type the one that all its cells
// plainly have, placeholders aside. Otherwise it stays as typed: NA is also Namibia.
func (c *column) recognised(isKey bool, separator rune) column {
	if isKey {
		return c.inferred(true, separator)
	}
	nulled, found := c.withNulls()
	typed := nulled.inferred(false, separator)
	kind := typed.kind()
	if kind == query.TypeString && typed.unclear == "" {
		typed.markMixed()
	}
	if found && (kind == query.TypeString || kind == "") {
		c.unclear, c.plain = typed.unclear, typed.plain
		return *c
	}
	return typed
}

// markMixed notes that a column of text is mostly numbers or dates, which would
// be misordered as text. Codes such as 007 and +353 are meant as text.
func (c *column) markMixed() {
	const sampled = 1000
	var held, figures, standard int
	orders := dates()
	isDate := func(text string) bool {
		return slices.ContainsFunc(orders, func(read notation) bool { _, ok := read(text); return ok })
	}
	for row, stride := 0, 1; row < len(c.kinds); row += stride {
		text := strings.TrimSpace(c.cell(uint32(row)))
		if text == "" || c.kinds[row] == record.Null {
			continue
		}
		if held++; held == sampled { // then as many again, spread over the rest
			stride = len(c.kinds)/sampled + 1
		}
		switch _, isTime := query.Instant(text); {
		case isTime || record.IsNumber(text):
			figures, standard = figures+1, standard+1
		case len(text) > 1 && (text[0] == '0' || text[0] == '+') && strings.Trim(text[1:], "0123456789 ") == "":
			return
		case strings.ContainsAny(text, "0123456789") && (isAmount(text) || isDate(text)):
			figures++
		}
	}
	if figures > 0 && 2*figures >= held {
		c.unclear, c.plain = unclearMix, standard == figures
	}
}

// inferred converts a column if one type fits it. Text that may be an id or a
// phone number stays as it is.
func (c *column) inferred(isKey bool, separator rune) column {
	if !slices.Contains(c.kinds, record.String) || strings.TrimSpace(c.text) == "" {
		return *c
	}
	plain := plainNumber
	if isKey { // 1.1 and 1.10 are two keys
		plain = wholeNumber
	}
	switch v := c.convert(record.Number, plain); {
	case v.misfit < 0 && !isKey && separator == ';' && strings.Contains(c.text, ".") && c.convert(record.Number, commaNumber).misfit < 0:
		c.unclear = unclearNumber + ", or declare type: number" // where semicolons are used, 1.234 can be a thousand
		return *c
	case v.misfit < 0:
		return v.column
	case isKey:
		return *c
	}
	if v := c.convert(record.Bool, plainBoolean); v.misfit < 0 {
		return v.column
	}
	if v := c.convert(record.String, dates()...); v.ambiguous {
		c.unclear = unclearDate
	} else if v.misfit < 0 {
		return v.column
	}
	if strings.ContainsAny(c.text, ".,．") {
		// Where commas separate cells, "1,2" is as likely a list as a fraction.
		switch v := c.convert(record.Number, pointNumber, commaNumber); {
		case v.ambiguous, v.misfit < 0 && separator == ',' && c.convert(record.Number, pointNumber).misfit >= 0:
			c.unclear = unclearNumber
		case v.misfit < 0 && strings.Contains(v.text, "."):
			return v.column
		}
	}
	return *c
}
