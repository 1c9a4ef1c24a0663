package file

import (
	"regexp"
	"strings"
	"time"

	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// convert gives a cell its column's declared type, or says why it cannot.
func convert(v record.Value, to query.Type) (converted record.Value, problem string) {
	text := strings.TrimSpace(v.Reveal())
	switch {
	case to == "":
		return v, ""
	case to == query.TypeString:
		return record.StringValue(v.Reveal()), ""
	case text == "":
		return record.NullValue(), ""
	case to == query.TypeBoolean:
		switch strings.ToLower(text) {
		case "true", "yes", "y", "t", "1":
			return record.BoolValue(true), ""
		case "false", "no", "n", "f", "0":
			return record.BoolValue(false), ""
		}
		return v, "is declared boolean, but is not true, false, yes, no, 1 or 0"
	case to == query.TypeDate || to == query.TypeDateTime:
		if iso, ok := readTime(text); ok {
			return record.StringValue(iso), ""
		}
		return v, "is declared a date, but is not one or leaves the order of day and month open; write it as 2024-12-31"
	}
	if digits, ok := readNumber(text); ok {
		return record.NumberValue(digits), ""
	}
	return v, "is declared a number, but is not one or leaves the decimal mark open; write it as 1234.5, or declare type: string"
}

// Numbers with groups of thousands, or a decimal comma.
var (
	pointNumber = regexp.MustCompile(`^-?(\d+|[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+)(\.\d+)?$`)
	commaNumber = regexp.MustCompile(`^-?(\d+|[1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+)(,\d+)?$`)
	grouping    = strings.NewReplacer("'", "", " ", "", "\u00a0", "", "\u202f", "")
)

// readNumber reads a number that has only one meaning, as "1,234" has not.
func readNumber(text string) (string, bool) {
	if text = strings.TrimPrefix(text, "+"); record.IsNumber(text) {
		return text, true
	}
	var point, comma string
	if pointNumber.MatchString(text) {
		point = strings.ReplaceAll(grouping.Replace(text), ",", "")
	}
	if commaNumber.MatchString(text) {
		comma = strings.Replace(strings.ReplaceAll(grouping.Replace(text), ".", ""), ",", ".", 1)
	}
	if point == "" {
		point = comma
	}
	return point, (comma == "" || comma == point) && record.IsNumber(point)
}

var (
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "20060102", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	clockLayouts = []string{"", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM"}
)

// readTime returns a date or time in ISO form, if all the ways to read it agree.
func readTime(text string) (iso string, ok bool) {
	if _, ok := query.Instant(text); ok {
		return strings.Replace(text, " ", "T", 1), true
	}
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			t, err := time.Parse(date+clock, text)
			if err != nil {
				continue
			}
			reading := isoTime(t, clock != "")
			if ok && reading != iso {
				return "", false
			}
			iso, ok = reading, true
		}
	}
	return iso, ok
}

func isoTime(t time.Time, withClock bool) string {
	if withClock {
		return t.Format("2006-01-02T15:04:05.999999999")
	}
	return t.Format(time.DateOnly)
}
