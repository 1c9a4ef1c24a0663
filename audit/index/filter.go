package index

import (
	"cmp"
	"errors"
	"hash/fnv"
	"math"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/timetext"
)

// Running is the outcome of a call that has no final event yet.
const Running event.Outcome = "running"

// A Filter selects calls or events. A zero member selects all.
type Filter struct {
	Since, Until time.Time // Until is the first moment left out

	Call, Principal, Case, Tool string
	// Outcome and Code are those of a call's final event when calls are
	// selected, and each event's own when events are.
	Outcome event.Outcome
	Code    event.Code
}

func (f *Filter) during(t time.Time) bool { return f.overlaps(t, t) }

func (f *Filter) overlaps(first, last time.Time) bool {
	return !last.Before(f.Since) && (f.Until.IsZero() || first.Before(f.Until))
}

func is[T ~string](want, have T) bool { return want == "" || want == have }

func (f *Filter) admits(o *Origin) bool {
	return is(f.Principal, o.Principal) && is(f.Case, o.Case) && is(f.Tool, o.Tool)
}

// fingerprint packs a few bits of each given member, so that one comparison
// rules out nearly every event that a filter does not select.
func (f *Filter) fingerprint() (value, mask uint64) {
	for _, part := range []struct {
		text string
		bits int
	}{{f.Principal, 16}, {f.Case, 22}, {f.Tool, 10}, {string(f.Outcome), 6}, {string(f.Code), 9}} {
		value, mask = value<<part.bits, mask<<part.bits
		if part.text != "" {
			value |= hash(part.text) >> (64 - part.bits)
			mask |= 1<<part.bits - 1
		}
	}
	return value, mask
}

func (o *Origin) fingerprint(outcome event.Outcome, code event.Code) uint64 {
	value, _ := (&Filter{Principal: o.Principal, Case: o.Case, Tool: o.Tool, Outcome: outcome, Code: code}).fingerprint()
	return value
}

// inBlock reports whether a block may have an event that the filter selects.
func (f *Filter) inBlock(b *block) (bool, error) {
	if f.Call != "" {
		return b.holds(idsPart, hash(f.Call), math.MaxUint64)
	}
	value, mask := f.fingerprint()
	return b.holds(eventsPart, value, mask)
}

// hash is stored, so it must be the same in every process. Its high bits are well mixed.
func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64() * 0x9e3779b97f4a7c15
}

// ParseOutcome reads an outcome in any letter case. The empty text means any.
func ParseOutcome(text string) (event.Outcome, error) {
	switch outcome := event.Outcome(strings.ToLower(text)); outcome {
	case "", event.OK, event.Refused, event.Abandoned:
		return outcome, nil
	}
	return "", errors.New("an outcome is ok, refused or abandoned")
}

var errTime = errors.New("write a time as 2027-01-31, 31 Jan 2027 09:30, 2027-01-31T09:30:00Z, now, or a span before now such as 15m, 24h or 90d")

// ParsePeriod reads the two ends of a period, either of which can be empty. A
// bare date as the end includes that day.
func ParsePeriod(since, until string, now time.Time) (from, to time.Time, err error) {
	from, errFrom := ParseTime(since, now)
	to, errTo := ParseTime(until, now)
	if end, ok := timetext.End(until, time.UTC); ok {
		to = end.UTC()
	}
	if err = cmp.Or(errFrom, errTo); err == nil && !to.IsZero() && !from.Before(to) {
		err = errors.New("the period must start before it ends")
	}
	return from, to, err
}

// ParseTime reads a moment, in UTC unless it names a zone, or a span before now.
// The empty text gives the zero time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	span, err := timetext.Span(text)
	switch text = strings.ToUpper(strings.TrimSpace(text)); {
	case text == "":
		return time.Time{}, nil
	case text == "NOW", err == nil && span >= 0:
		return now.UTC().Add(-span), nil
	case errors.Is(err, timetext.ErrMonths):
		return time.Time{}, err
	}
	if t, ok := timetext.Typed(text, time.UTC); ok {
		return t.UTC(), nil
	}
	return time.Time{}, errTime
}
