// Package timetext reads moments and lengths of time. Flags, forms, filters
// and comparisons all use it, so that each spelling means one thing everywhere.
package timetext

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Moment reads an ISO 8601 date, or a date and a time with "T" or a space between
// them. A date alone is its midnight. A text that names no zone is in the given one.
func Moment(text string, zone *time.Location) (time.Time, bool) {
	const day = len(time.DateOnly)
	if len(text) < day || text[4] != '-' || text[7] != '-' {
		return time.Time{}, false
	}
	layout := time.DateOnly
	if len(text) > day {
		if text[day] != 'T' && text[day] != ' ' {
			return time.Time{}, false
		}
		clock := text[day+1:]
		layout += text[day:day+1] + "15:04"
		if len(clock) > 5 && clock[5] == ':' {
			layout += ":05"
		}
		if strings.ContainsAny(clock, "Z+-") {
			layout += "Z07:00"
		}
	}
	t, err := time.ParseInLocation(layout, text, zone)
	return t, err == nil
}

// Printed is the layout in which pages and reports show a moment.
const Printed = "2 Jan 2006, 15:04:05"

// Typed is Moment for what a person types or pastes. It takes any letter case, and also
// a month by its name, as in Printed: 31 Jan 2027, or 31 January 2027, 09:30.
func Typed(text string, zone *time.Location) (time.Time, bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if t, ok := Moment(text, zone); ok {
		return t, true
	}
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
	for _, date := range []string{"2 Jan 2006", "2 January 2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05"} {
			if t, err := time.ParseInLocation(date+clock, text, zone); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// End is Typed for the end of a period: a date alone includes the whole of that day.
func End(text string, zone *time.Location) (time.Time, bool) {
	t, ok := Typed(text, zone)
	if ok && !strings.Contains(text, ":") {
		t = t.AddDate(0, 0, 1)
	}
	return t, ok
}

// LastDay undoes End: it returns the day with which a period ends, if it ends at a midnight in the zone.
func LastDay(end time.Time, zone *time.Location) (time.Time, bool) {
	end = end.In(zone)
	year, month, day := end.Date()
	return end.AddDate(0, 0, -1), !end.IsZero() && end.Equal(time.Date(year, month, day, 0, 0, 0, 0, zone))
}

// The errors of Span.
var (
	ErrNoSpan = errors.New("write a span such as 30m, 12h or 7d")
	ErrMonths = errors.New("a capital M could mean months or minutes: write months as days (90d), and minutes with a small m")
)

// Span reads a length of time such as 90m, 1h30m or 7d. A day is 24 hours. Capitals are accepted, except in 3M.
func Span(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if number, ok := strings.CutSuffix(text, "M"); ok && number != "" && strings.Trim(number, "0123456789.") == "" {
		return 0, ErrMonths
	}
	text = strings.ToLower(text)
	span, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		span = time.Duration(days) * 24 * time.Hour
	}
	if err != nil {
		return 0, ErrNoSpan
	}
	return span, nil
}
