package console

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/chart"
	"scrim/audit/timetext"
)

var functions = template.FuncMap{
	"number":  humanize.Comma,
	"percent": chart.Percent,
	"width":   chart.BarWidth,
	"plural":  plural,
	"moment":  moment,
	"expiry":  expiry,
	"ago":     ago,
	"elapsed": elapsed,
	"words":   func(name any) string { return words(text(name)) },
	"cause":   func(reason any) string { return sentence(text(reason)) },
	"past":    past,
	"lower":   func(name any) string { return strings.ToLower(text(name)) },
	"join":    func(list []string) string { return strings.Join(list, ", ") },
	"short":   func(digest string) string { return fmt.Sprintf("%.12s", digest[strings.IndexByte(digest, ':')+1:]) },
	"value":   value,
	"visible": visible,
}

func text(v any) string { return fmt.Sprint(v) }

func texts[T ~string](list []T) []string {
	all := make([]string, len(list))
	for i, item := range list {
		all[i] = string(item)
	}
	return all
}

func plural(count any, noun string) string {
	n, _ := strconv.ParseInt(text(count), 10, 64) // templates pass integers of several types
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func moment(t time.Time) string { return t.UTC().Format(timetext.Printed) }

// expiry writes the end of a day as the date that was typed for it.
func expiry(t time.Time) string {
	if t.IsZero() {
		return "Never"
	}
	if day, ok := timetext.LastDay(t, time.UTC); ok {
		return "End of " + day.Format("2 Jan 2006")
	}
	return moment(t)
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < 2*time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

func elapsed(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f\u00a0s", d.Seconds())
	}
	return fmt.Sprintf("%.1f\u00a0ms", d.Seconds()*1000)
}

// words turns a name such as NOT_FOUND into "Not found".
func words[T ~string](name T) string {
	return capital(strings.ToLower(strings.ReplaceAll(string(name), "_", " ")))
}

// past names a step of a task's or request's history.
func past(action string) string {
	switch action {
	case "withdraw":
		return "Withdrawn"
	case "cancel":
		return "Cancelled"
	case "apply":
		return "Found in the source"
	case "alone":
		return "Answered with no second person"
	}
	return capital(strings.TrimSuffix(action, "e")) + "ed"
}

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// sentence turns the text of an error into one.
func sentence(message string) string {
	return capital(strings.TrimSuffix(strings.ReplaceAll(message, "`", ""), ".")) + "."
}

// value shows a field's JSON to a steward. It is empty for null.
func value(v jsontext.Value) string {
	var s string
	switch {
	case v.Kind() == 'n':
		return ""
	case json.Unmarshal(v, &s) != nil:
		return visible(string(v))
	case s == "" || s != strings.TrimSpace(s):
		return `"` + visible(s) + `"`
	}
	return visible(s)
}

// visible spells out the characters that would hide or reorder what a person approves.
func visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		blank := unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
		if unicode.IsGraphic(r) && !blank || r == '\n' || r == '\r' || r == '\t' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "⟨%U⟩", r)
		}
	}
	return out.String()
}

// A ranking is the greatest of some counts, to be drawn as bars.
type ranking struct {
	Bars []bar
	Top  int64
	More int // how many were left out
}

type bar struct {
	Name  string
	Count int64
}

const mostBars = 7

func rank[K ~string, V any](counts map[K]V, size func(V) int64) (r ranking) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if name != "" {
			r.Bars = append(r.Bars, bar{string(name), size(counts[name])})
			r.Top = max(r.Top, size(counts[name]))
		}
	}
	slices.SortStableFunc(r.Bars, func(a, b bar) int { return cmp.Compare(b.Count, a.Count) })
	r.More = max(0, len(r.Bars)-mostBars)
	r.Bars = r.Bars[:len(r.Bars)-r.More]
	return r
}

func itself(n int64) int64 { return n }

// A sheet is one page of a long list.
type sheet[T any] struct {
	Items []T
	Total int
	// Param is the part of the query that holds the page's number; Previous and Next are 0 at the ends.
	Param          string
	Previous, Next int
}

const sheetSize = 50

func paged[T any](v *visit, param string, all []T) sheet[T] {
	number, _ := strconv.Atoi(v.field(param)) // anything else is the first
	last := max(1, (len(all)+sheetSize-1)/sheetSize)
	number = min(max(number, 1), last)
	return sheet[T]{all[(number-1)*sheetSize : min(number*sheetSize, len(all))], len(all), param, number - 1, (number + 1) % (last + 1)}
}
