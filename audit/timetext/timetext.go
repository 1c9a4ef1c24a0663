// Package timetext reads moments and lengths of time. Flags, forms, filters
// and comparisons all use it, so that each spelling means one thing everywhere.
package timetext

import (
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

// End is Moment for the end of a period, as a person types it: a date alone includes the whole of that day.
func End(text string, zone *time.Location) (time.Time, bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	t, ok := Moment(text, zone)
	if ok && len(text) == len(time.DateOnly) {
		t = t.AddDate(0, 0, 1)
	}
	return t, ok
}

// Span reads a length of time such as 90m, 1h30m or 7d, in either letter case. A day is 24 hours.
func Span(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err == nil
	}
	span, err := time.ParseDuration(text)
	return span, err == nil
}
