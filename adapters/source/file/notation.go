package file

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	textwidth "golang.org/x/text/width"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A notation is one way to write values of a type. It returns a cell's value in
// the standard form, if the cell is written that way.
type notation func(text string) (string, bool)

func plainNumber(text string) (string, bool) { return text, record.IsNumber(text) }

// wholeNumber also takes "12.0", as data frames write ids.
func wholeNumber(text string) (string, bool) {
	text = strings.TrimSuffix(text, ".0")
	return text, record.IsNumber(text) && !strings.ContainsAny(text, ".eE")
}

var (
	pointNumber = localNumber(".", ",")
	commaNumber = localNumber(",", ".")
)

// localNumber reads numbers with a decimal mark, groups of thousands and any of
// the ways in which accounts write a minus.
func localNumber(mark, group string) notation {
	shape := regexp.MustCompile(`^(0|[1-9]\d*|[1-9]\d{0,2}([` + group + `' \x{a0}\x{202f}]\d{3})+)([` + mark + `]\d+)?$`)
	standard := strings.NewReplacer(mark, ".", group, "", "'", "", " ", "", "\u00a0", "", "\u202f", "")
	return func(text string) (string, bool) {
		if mark == "." && record.IsNumber(text) {
			return text, true
		}
		text = textwidth.Narrow.String(text)
		sign := ""
		for _, minus := range [][2]string{{"-", ""}, {"−", ""}, {"", "-"}, {"(", ")"}} {
			if inner, ok := strings.CutPrefix(text, minus[0]); ok && sign == "" && strings.HasSuffix(inner, minus[1]) {
				text, sign = strings.TrimSuffix(inner, minus[1]), "-"
			}
		}
		return sign + standard.Replace(text), shape.MatchString(text)
	}
}

var unit = regexp.MustCompile(`^(-?)(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3} )\s*|[\s\x{a0}]*(?:\p{Sc}|%| [A-Z]{3})$`)

// withoutUnit takes a currency or a per cent sign off a number.
func withoutUnit(text string) string { return unit.ReplaceAllString(strings.TrimSpace(text), "$1") }

// isAmount reports whether text is a number in any notation, with or without a unit.
func isAmount(text string) bool {
	text = withoutUnit(text)
	_, point := pointNumber(text)
	_, comma := commaNumber(text)
	return point || comma
}

// placeholders are what exports and people write where they have no value.
var placeholders = []string{"null", "(null)", `\n`, "nil", "none", "nan", "nat", "na", "n/a", "n.a.", "#n/a", "-", "--", "–", "—", "?"}

func isPlaceholder(text string) bool {
	text = strings.TrimSpace(text)
	return len(text) <= len("(null)") && slices.ContainsFunc(placeholders, func(p string) bool { return len(p) == len(text) && strings.EqualFold(p, text) })
}

// orSerial also reads a spreadsheet's count of days. Five digits reach from 1927
// to 2173, and cannot be a year.
func orSerial(read notation, from1904 bool) notation {
	return func(text string) (string, bool) {
		if whole, _, _ := strings.Cut(text, "."); len(whole) == 5 && record.IsNumber(text) {
			if days, err := strconv.ParseFloat(text, 64); err == nil && days >= 1e4 && days < 1e5 {
				return numberFormat{date: true}.apply(text, days, from1904).Reveal(), true
			}
		}
		return read(text)
	}
}

func plainBoolean(text string) (string, bool) {
	text = strings.ToLower(text)
	return text, text == "true" || text == "false"
}

func anyBoolean(text string) (string, bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "t", "1":
		return "true", true
	case "false", "no", "n", "f", "0":
		return "false", true
	}
	return "", false
}

// dates returns the two notations of dates, day first and month first. Both
// also read the layouts that leave no doubt, and any extra ones.
func dates(extra ...string) []notation {
	plain := slices.Concat(extra, []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006",
		"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"})
	return []notation{
		dateNotation(append([]string{"2/1/2006", "2-1-2006"}, plain...)),
		dateNotation(append([]string{"1/2/2006", "1-2-2006"}, plain...)),
	}
}

func dateNotation(days []string) notation {
	var layouts []string
	for _, day := range days {
		for _, clock := range []string{"", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM"} {
			layouts = append(layouts, day+clock)
		}
	}
	last := 0 // a column mostly keeps to one layout
	return func(text string) (string, bool) {
		if _, ok := query.Instant(text); ok {
			return strings.Replace(text, " ", "T", 1), true
		}
		for range layouts {
			if t, err := time.Parse(layouts[last], text); err == nil {
				return isoTime(t, strings.Contains(layouts[last], ":")), true
			}
			last = (last + 1) % len(layouts)
		}
		return "", false
	}
}

func isoTime(t time.Time, withClock bool) string {
	if withClock {
		return t.Format("2006-01-02T15:04:05.999999999")
	}
	return t.Format(time.DateOnly)
}
