package audittest

import (
	"fmt"
	"math/rand/v2"

	"scrim/audit/event"
)

// Policy stands in for a policy document. No stage could run under it.
const Policy = `{"v":1,"purposes":["investigation","support","billing-dispute"]}`

var (
	principals = []string{"support-agent", "support-agent", "support-agent", "fraud-agent", "fraud-agent", "billing-agent", "dana.okafor", "quality-bot"}
	purposes   = []string{"support", "support", "investigation", "billing-dispute"}
	tools      = []string{"get_entity_context", "get_entity_context", "get_entity_context", "compare_entity_sources", "getRecord", "findRecords"}
	refusals   = []event.Code{event.ToolNotPermitted, event.InvalidArguments, event.InvalidArguments, event.RateLimited, event.FilterNotPermitted}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// Call returns the events of an invented call on three sources. About one in
// eight is refused or abandoned.
func Call(random *rand.Rand) []*event.Event {
	events := Released(random)
	end := func(stage int, code event.Code) []*event.Event {
		events[stage].Outcome, events[stage].Code = event.Refused, code
		return events[:stage+1]
	}
	switch n := random.IntN(200); {
	case n < 12:
		return end(0, pick(random, refusals))
	case n < 22:
		events[1].Read = &event.Read{Sources: []event.SourceRead{{Source: "crm", Status: event.NoData}}, Missing: true}
		return end(1, event.NotFound)
	case n < 23:
		return append(events[:2], &event.Event{Stage: event.Gateway, Outcome: event.Abandoned, Code: event.Cancelled})
	case n < 25:
		return []*event.Event{{Stage: event.Gateway, Outcome: event.Refused, Code: event.Unauthenticated, Count: 2}}
	}
	return events
}

// Released returns the five events of an invented call that was released.
func Released(random *rand.Rand) []*event.Event {
	legacy := event.SourceRead{Source: "legacy", Status: event.Answered, Records: 1}
	if random.IntN(40) == 0 {
		legacy = event.SourceRead{Source: "legacy", Status: event.SourceTimedOut}
	}
	events := []*event.Event{{
		Principal: pick(random, principals), Roles: []string{"investigator"}, Purpose: pick(random, purposes),
		Case: fmt.Sprintf("CASE-%d", random.IntN(500)), Tool: pick(random, tools), Entity: "CUSTOMER", Request: &event.RequestFacts{},
	}, {
		Attempt: 1,
		Read: &event.Read{Subjects: 1, Partial: legacy.Status.Down(), Sources: []event.SourceRead{
			{Source: "crm", Status: event.Answered, Records: 1}, {Source: "billing", Status: event.Answered, Records: 1}, legacy,
		}},
	}, {
		Agreement: &event.Agreement{Comparisons: []event.Comparison{
			comparison(random, "PERSON_NAME", event.Abbreviation), comparison(random, "EMAIL", event.FormattingOnly),
		}},
	}, {
		Treatment: &event.Treatment{Profile: "default", Replaced: map[string]int{pick(random, []string{"EMAIL", "PHONE", "PERSON_NAME"}): 1}, Plan: []event.Rule{
			{Entity: "CUSTOMER", Class: "PII", Action: "pseudonymise", Fields: []string{"crm:customerName", "billing:holder_name", "legacy:name"}},
			{Entity: "CUSTOMER", Class: "CONTACT", Action: "redact", Fields: []string{"crm:email", "billing:e_mail", "billing:phone"}},
			{Entity: "CUSTOMER", Class: "FREE_TEXT", Action: "scan", Fields: []string{"crm:notes[]"}},
			{Entity: "CUSTOMER", Class: "PUBLIC", Action: "pass", Fields: []string{"crm:status"}},
		}},
	}, {
		Release: &event.Release{
			Subjects: []string{fmt.Sprintf("SUBJ-%08X", random.Uint32())},
			Digest:   event.ReplyDigest(fmt.Sprint(random.Uint64()), nil),
		},
	}}
	for i, e := range events {
		e.Stage, e.Outcome, e.Rules = event.Stages[i], event.OK, 1
	}
	return events
}

func comparison(random *rand.Rand, name string, mild event.Kind) event.Comparison {
	c := event.Comparison{Name: name, Groups: [][]string{{"crm", "billing"}, {"legacy"}}, Forms: 2}
	switch n := random.IntN(20); {
	case n < 1:
		c.Kinds = []event.Kind{event.Inconsistent}
	case n < 4:
		c.Kinds, c.Shortened = []event.Kind{mild}, mild == event.Abbreviation
	default:
		c.Kinds, c.Groups, c.Forms = []event.Kind{event.Consistent}, [][]string{{"crm", "billing", "legacy"}}, 1
	}
	return c
}
