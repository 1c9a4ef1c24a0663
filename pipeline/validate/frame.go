package validate

import (
	"slices"

	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

// frame checks a part of the reply that should hold no data.
func (c *checker) frame(v record.Value) {
	if v.Kind() == record.String {
		c.word(v.Reveal())
	}
	for _, name := range v.Keys() {
		c.word(name)
	}
	for _, item := range v.Items() {
		c.frame(item)
	}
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
