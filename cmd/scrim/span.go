package main

import (
	"errors"
	"strings"
	"time"

	"scrim/audit/timetext"
)

// A span is a flag's length of time. Unlike a duration flag it takes days, as
// --since, --before and a case's --expires do.
type span time.Duration

func (s *span) Set(text string) error {
	length, ok := timetext.Span(text)
	if !ok {
		return errors.New("write a span such as 30m, 12h or 7d")
	}
	*s = span(length)
	return nil
}

func (s *span) String() string {
	if hours, ok := strings.CutSuffix(time.Duration(*s).String(), "h0m0s"); ok {
		return hours + "h"
	}
	return time.Duration(*s).String()
}

func (*span) Type() string { return "span" }
