package index_test

import (
	"testing"

	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/test/testbed/must"
)

func TestAPolicyThatComesBackHasAnotherTerm(t *testing.T) {
	t.Parallel()
	log, ctx := audittest.Open(t, audittest.Options{}), t.Context()
	call := func(policy string) *event.Event {
		return &event.Event{Call: event.NewID(), Stage: event.Authorize, Outcome: event.OK, Policy: policy}
	}
	reload := func(from, to string) *event.Event {
		return event.NewAction("olu", event.Reloaded, map[string]string{"from": from, "to": to})
	}
	for _, e := range []*event.Event{call("A"), reload("A", "B"), call("A"), call("B"), reload("B", "C"), reload("C", "B"), call("C"), call("B")} {
		must.OK(t, log.Journal.Append(ctx, e))
	}
	terms, order := must.Get(log.Index.Terms(ctx))[1:], "" // after the log's own first policy
	for _, term := range terms {
		order += term.Digest
	}
	if order != "ABCB" || terms[3].Since.Before(terms[2].Since) || terms[3].Principal != "olu" {
		t.Errorf("got %+v", terms)
	}
}
