package event

import (
	"bytes"
	"errors"
	"strconv"
	"time"
)

// ErrMalformed reports a line that is not an event of a known version.
var ErrMalformed = errors.New("the line is not a version 1 audit event")

// A Head is the members that every line starts with, in a fixed order and
// without escapes, so that a reader can follow the log without decoding it.
// Its slices point into the line.
type Head struct {
	Writer  []byte
	N       uint64
	Call    []byte
	Stage   Stage
	Outcome Outcome

	time []byte
	rest []byte
}

// ParseHead reads the head of a stored line.
func ParseHead(line []byte) (Head, error) {
	var h Head
	s := scanner{rest: line}
	h.Writer = s.until(`{"v":1,"writer":"`, '"')
	n := s.until(`,"n":`, ',')
	h.time = s.until(`"time":"`, '"')
	h.Call = s.until(`,"call":"`, '"')
	h.Stage = knownStage(s.until(`,"stage":"`, '"'))
	h.Outcome = knownOutcome(s.until(`,"outcome":"`, '"'))
	h.rest = s.rest
	var err error
	h.N, err = strconv.ParseUint(string(n), 10, 64)
	if err != nil || s.failed || h.Stage == "" || h.Outcome == "" || !bytes.HasSuffix(h.rest, []byte("}")) {
		return Head{}, ErrMalformed
	}
	return h, nil
}

// Time returns when the event was written, or the zero time if it does not say.
func (h *Head) Time() time.Time { return parseTime(h.time) }

// Deadline returns the deadline of an authorize event's call, or the zero time.
func (h *Head) Deadline() time.Time { return parseTime(h.member(`,"deadline":"`)) }

// Policy returns the digest of the policy that the event names, if any.
func (h *Head) Policy() []byte { return h.member(`,"policy":"`) }

// Action returns the name of an operator event's action.
func (h *Head) Action() Action {
	if h.Stage != Operator {
		return ""
	}
	return Action(h.member(`,"action":{"name":"`))
}

// member returns the string that follows the first occurrence of opening, such as `,"policy":"`. An opening
// has bare quotation marks, and those inside a JSON string are escaped, so it is never found inside a value.
func (h *Head) member(opening string) []byte {
	_, after, _ := bytes.Cut(h.rest, []byte(opening))
	text, _, _ := bytes.Cut(after, []byte(`"`))
	return text
}

// Final reports whether the event ends its call.
func (h *Head) Final() bool { return h.Outcome != OK || h.Stage == Validate }

func parseTime(text []byte) time.Time {
	var t time.Time
	if t.UnmarshalText(text) != nil {
		return time.Time{}
	}
	return t
}

type scanner struct {
	rest   []byte
	failed bool
}

// until consumes prefix, and returns what stands between it and the next end.
func (s *scanner) until(prefix string, end byte) []byte {
	if len(s.rest) >= len(prefix) && string(s.rest[:len(prefix)]) == prefix {
		rest := s.rest[len(prefix):]
		if i := bytes.IndexByte(rest, end); i > 0 && rest[i-1] != '\\' {
			s.rest = rest[i+1:]
			return rest[:i]
		}
	}
	s.failed = true
	return nil
}

func knownStage(text []byte) Stage {
	return known(text, Authorize, Fetch, Correlate, Scrub, Validate, Gateway, Operator)
}

func knownOutcome(text []byte) Outcome { return known(text, OK, Refused, Abandoned) }

func known[T ~string](text []byte, names ...T) T {
	for _, name := range names {
		if string(text) == string(name) {
			return name
		}
	}
	return ""
}
