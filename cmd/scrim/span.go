package main

import (
	"strings"
	"time"

	"scrim/audit/timetext"
)

// A span is a flag's length of time. Unlike a duration flag it takes days, as
// --since, --before and a case's --expires do.
type span time.Duration

func (s *span) Set(text string) error {
	length, err := timetext.Span(text)
	*s = span(length)
	return err
}

func (s *span) String() string {
	if hours, ok := strings.CutSuffix(time.Duration(*s).String(), "h0m0s"); ok {
		return hours + "h"
	}
	return time.Duration(*s).String()
}

func (*span) Type() string { return "span" }
