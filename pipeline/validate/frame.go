package validate

import (
	"slices"
	"strconv"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

// frame checks a member of an object that should hold no data. An element of an array has no name.
func (c *checker) frame(object record.Value, name string, v record.Value) {
	switch v.Kind() {
	case record.String:
		c.word(v.Reveal())
	case record.Object:
		c.members(v, func(string, record.Value) bool { return false })
	case record.Array:
		for _, item := range v.Items() {
			c.frame(v, "", item)
		}
	case record.Number:
		n, err := strconv.Atoi(v.Reveal())
		c.expect(err == nil && c.number(object, name, n), unaccounted)
	case record.Bool:
		c.expect(c.flag(object, name, v.Reveal() == "true"), unaccounted)
	default:
		c.expect(false, unaccounted)
	}
}

// number reports whether a number outside the records is the count that its name says.
func (c *checker) number(object record.Value, name string, n int) bool {
	switch name {
	case "total":
		return c.call.Parsed.Total && n == c.call.Set.Total
	case "nextOffset":
		return n > 0 && n == c.call.Set.Next
	case "distinctValues":
		field, kind := object.At("field").Reveal(), event.Kind(object.At("kind").Reveal())
		return slices.ContainsFunc(c.call.Findings, func(f pipeline.Finding) bool { return f.Distinct == n && f.Field == field && f.Kind == kind })
	}
	return false
}

// flag reports whether a boolean outside the records is true to the call.
func (c *checker) flag(object record.Value, name string, set bool) bool {
	switch name {
	case "partial":
		return set && c.call.Set.Partial
	case "consistent":
		kind := event.Kind(object.At("kind").Reveal())
		return set == (kind == event.Consistent || kind == event.SuspectedInstruction)
	}
	return false
}

// whole checks that a reply which lacks something says so.
func (c *checker) whole(reply record.Value) {
	set := &c.call.Set
	c.expect(!set.Partial || reply.At("partial").Held(), malformed)
	c.expect(set.Next == 0 || reply.At("nextOffset").Held() || reply.At("total").Held(), malformed)
}

func (c *checker) word(text string) {
	const few = 16
	findings := c.call.Findings
	switch {
	case tool.IsWord(text), text == c.call.Parsed.Entity:
	case slices.ContainsFunc(c.call.Set.Sources, func(s golden.Source) bool { return c.names.Of(s.Index) == text }):
	case slices.ContainsFunc(findings[:min(len(findings), few)], func(f pipeline.Finding) bool {
		return text == f.Field || text == f.Namespace || text == f.Detail
	}):
	default:
		if c.words == nil {
			c.words = c.vocabulary()
		}
		c.expect(c.words[text], unaccounted)
	}
}

// vocabulary gathers all else that a reply may say outside its fields.
func (c *checker) vocabulary() map[string]bool {
	words := map[string]bool{}
	add := func(texts ...string) {
		for _, text := range texts {
			words[text] = true
		}
	}
	add(tool.NotSearchedHint, c.call.Ticket.ID, string(c.call.Ticket.Code))
	for _, f := range c.call.Findings {
		if add(f.Field, f.Namespace, f.Detail); f.Subject >= 0 {
			add(c.minter.Identity(c.call.Owner(f.Subject).Person()).ID())
		}
	}
	for _, t := range c.call.Tasks {
		add(t.ID, t.DraftID, t.Type, t.State, t.Assignee, t.Created)
		add(t.Transitions...)
		for _, step := range t.History {
			add(step.Time, step.Action, step.By)
		}
	}
	for _, e := range c.policy.Entities {
		grant := c.call.Access.Grant(e)
		if grant == nil {
			continue
		}
		add(e.Name)
		for _, r := range e.Records {
			add(c.names.Of(r.SourceIndex))
		}
		for _, l := range e.Leaves {
			if !grant.Sees(l) {
				continue
			}
			if add(l.Name); l.Attribute != nil {
				add(l.Attribute.Name)
			}
		}
	}
	return words
}
