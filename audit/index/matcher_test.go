package index_test

import (
	"fmt"
	"testing"

	"scrim/audit/event"
	"scrim/audit/index"
)

func TestMatcherForgetsNoCallThatIsOpen(t *testing.T) {
	t.Parallel()
	m := index.NewMatcher(index.Filter{})
	match := func(call string, stage event.Stage, outcome event.Outcome, rest string) *index.Origin {
		line := fmt.Appendf(nil, `{"v":1,"writer":"w","n":1,"time":"2027-01-01T00:00:00Z","call":%q,"stage":%q,"outcome":%q%s}`, call, stage, outcome, rest)
		entries, err := m.Match(event.Batch{Lines: [][]byte{line}})
		if err != nil {
			t.Fatal(err)
		}
		return entries[0].Origin
	}
	match("slow", event.Authorize, event.OK, `,"principal":"patient"`)
	for i := range 100_001 {
		match(fmt.Sprint(i), event.Authorize, event.Refused, "")
	}
	for range 2 { // the second is a redelivery
		if o := match("slow", event.Validate, event.OK, ""); o.Principal != "patient" {
			t.Errorf("got %+v", o)
		}
	}
}
