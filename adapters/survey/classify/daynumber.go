package classify

import (
	"slices"
	"strconv"
	"strings"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// The days that spreadsheets number with five digits begin in 1927. Few records look past 2099.
const firstDay, lastDay = 10_000, 73_050

// dateWords cannot mean a length of time or a count, as others of the senses moment and stamp can.
var dateWords = strings.Fields("date dt datum fecha dated datetime timestamp created updated modified joined")

// NamesADate reports whether a column's name says that it holds dates.
func NamesADate(name string) bool {
	p := read(name)
	among := func(words []string) bool {
		return slices.ContainsFunc(p, func(w word) bool { return slices.Contains(words, w.text) })
	}
	last := p[max(len(p)-1, 0):]
	if slices.ContainsFunc(last, func(w word) bool { return w.text == "at" || w.text == "on" }) {
		return true
	}
	return (among(dateWords) || p.has(birth)) && !among(agents) && !p.has(quantity|price|sum|id|moneyOfPeople)
}

// DayNumbers watches all the values of a column for a spreadsheet's dates that lost their format.
type DayNumbers struct{ some, others bool }

// Add takes the column's next value.
func (d *DayNumbers) Add(v record.Value) {
	text := strings.TrimSpace(v.Reveal())
	if text == "" || d.others {
		return
	}
	if record.IsNumber(text) {
		days, _ := strconv.ParseFloat(text, 64) // out of range is an infinity, which is no day
		d.some, d.others = true, days < firstDay || days > lastDay
		return
	}
	_, isTime := query.Instant(text)
	_, isDate := normalise.Date(text, normalise.Form{})
	d.others = !isTime && !isDate
}

// Found reports whether some values are day numbers, and the rest dates.
func (d *DayNumbers) Found() bool { return d.some && !d.others }
