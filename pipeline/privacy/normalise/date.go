package normalise

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"
)

// CheckLayout reports whether layout describes a date: D or DD, M to MMMM and
// YYYY in any order and case, with any separators, and optionally a time such
// as HH:mm after them. The empty layout is valid and declares nothing.
func CheckLayout(layout string) error {
	if layout == "" {
		return nil
	}
	_, err := parseLayout(layout)
	return err
}

// A layout is the order of day, month and year ('d', 'm', 'y').
type layout [3]byte

func parseLayout(text string) (order layout, err error) {
	const hint = "write it with D, M and YYYY, such as DD/MM/YYYY or D MMM YYYY"
	date, _, _ := strings.Cut(strings.ToLower(text), "h")
	date = strings.TrimRight(date, " t'")
	n := 0
	for date != "" {
		rest := strings.TrimLeft(date, date[:1])
		unit, width := date[0], len(date)-len(rest)
		date = rest
		switch {
		case !isLetter(unit) && !isDigit(unit):
			continue
		case unit == 'y' && width == 2:
			return order, errors.New("a two-digit year does not say its century; leave the layout out to compare such dates as text")
		case n < len(order) && (unit == 'd' && width <= 2 || unit == 'm' && width <= 4 || unit == 'y' && width == 4) &&
			unit != order[0] && unit != order[1]:
			order[n] = unit
			n++
		default:
			return order, errors.New("not a date layout; " + hint)
		}
	}
	if n < len(order) {
		return order, errors.New("a date layout needs a day, a month and a year; " + hint)
	}
	return order, nil
}

// Date returns the day that text names, as YYYY-MM-DD, by the declared layout
// or by any spelling that has only one reading. A time of day is ignored.
func Date(text string, f Form) (iso string, ok bool) {
	iso, _ = dateAndClock(text, f)
	return iso, iso != ""
}

// dateAndClock splits text into its date, if it is one, and the time after it.
func dateAndClock(text string, f Form) (iso, clock string) {
	const shortest, longest = len("1.1.1990"), 64
	if len(text) < shortest || len(text) > longest {
		return "", ""
	}
	date, clock := cutClock(Fold(text))
	parts, n := dateParts(date)
	if f.Layout != "" {
		if order, err := parseLayout(f.Layout); err == nil {
			if iso = order.read(parts, n); iso != "" {
				return iso, clock
			}
		}
	}
	if iso = (layout{'y', 'm', 'd'}).read(parts, n); iso != "" && (n == 3 || iso > "1800" && iso < "2200") {
		return iso, clock
	}
	if n != 3 {
		return "", ""
	}
	dayFirst, monthFirst := layout{'d', 'm', 'y'}.read(parts, n), layout{'m', 'd', 'y'}.read(parts, n)
	switch {
	case dayFirst == "":
		return monthFirst, clock
	case monthFirst == "" || monthFirst == dayFirst:
		return dayFirst, clock
	}
	return "", ""
}

func cutClock(text string) (date, clock string) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return text, ""
	}
	date = strings.TrimRight(text[:colon], "0123456789")
	return strings.TrimRight(date, " t,"), text[len(date):]
}

// dateParts returns the numbers and month names of text; n is 0 if it has anything else.
// Filler words stand only in a date that names its month: DE-2024-01-02 is a code.
func dateParts(text string) (parts [3]string, n int) {
	worded, named := false, false
	for i := 0; i < len(text); {
		if strings.IndexByte(" ,./-", text[i]) >= 0 && i > 0 {
			i++
			continue
		}
		end := i + 1
		for end < len(text) && isDigit(text[end]) == isDigit(text[i]) && strings.IndexByte(" ,./-", text[end]) < 0 {
			end++
		}
		part := text[i:end]
		i = end
		inside := n > 0 && (n < len(parts) || len(parts[n-1]) <= 2) // or after the day: 1990 Jan 2nd
		switch {
		case DateFiller(part) && (inside || part == "the" || !isLetter(part[0])):
			worded = worded || isLetter(part[0])
		case n < len(parts) && (isDigit(part[0]) || Month(part) != 0):
			parts[n], named = part, named || !isDigit(part[0])
			n++
		default:
			return parts, 0
		}
	}
	if worded && !named {
		return parts, 0
	}
	return parts, n
}

// DateFiller reports whether a folded word adds nothing to a date: "3rd of May".
func DateFiller(word string) bool {
	switch word {
	case "st", "nd", "rd", "th", "of", "the", "de", "er", "年", "月", "日":
		return true
	}
	return false
}

func (order layout) read(parts [3]string, n int) string {
	if digits := parts[0]; n == 1 && len(digits) == len("YYYYMMDD") {
		for i, unit := range order {
			width := 2
			if unit == 'y' {
				width = 4
			}
			parts[i], digits = digits[:width], digits[width:]
		}
	} else if n != len(parts) {
		return ""
	}
	var year, month, day int
	for i, part := range parts {
		number, _ := strconv.Atoi(part) // 0, which no date has, for a word
		switch unit := order[i]; {
		case unit == 'y' && len(part) == 4:
			year = number
		case unit == 'd' && len(part) <= 2:
			day = number
		case unit == 'm' && len(part) <= 2:
			month = number
		case unit == 'm':
			month = Month(part)
		}
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1 || month < 1 || month > 12 || date.Day() != day {
		return ""
	}
	return date.Format(time.DateOnly)
}

// Month returns the number of a folded month name or abbreviation in English,
// German, French, Spanish, Italian, Portuguese or Dutch, or 0.
func Month(word string) int { return months()[word] }

var months = sync.OnceValue(func() map[string]int {
	numbers := map[string]int{}
	for i, names := range [...]string{
		"january jan januar janner janvier janv enero ene gennaio janeiro januari",
		"february feb februar fevrier fevr febrero febbraio fevereiro fev februari",
		"march mar marz maerz mrz mars marzo marco maart mrt",
		"april apr avril avr abril abr aprile",
		"may mai mayo maggio maio mei",
		"june jun juni juin junio giugno junho",
		"july jul juli juillet juil julio luglio julho",
		"august aug aout agosto augustus",
		"september sep sept septembre septiembre settembre setembro",
		"october oct oktober okt octobre octubre ottobre outubro",
		"november nov novembre noviembre novembro",
		"december dec dezember dez decembre diciembre dic dicembre dezembro", //nolint:misspell // French
	} {
		for name := range strings.FieldsSeq(names) {
			numbers[name] = i + 1
		}
	}
	return numbers
})
