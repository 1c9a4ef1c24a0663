// Package decide holds each stage's decision as a pure function of value-free facts and the
// policy. The stages call it as they serve, and replay calls it again on the log.
package decide

import (
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// Rules is the version of these functions. Raise it with any change to what they decide of the same facts.
const Rules = 1

// Terms are what the decisions need to know of a tool. Nobody may call one with the zero Terms.
type Terms struct {
	// Needs lists the capabilities of which the caller needs one.
	Needs []policy.Capability
	// Also is a capability, if any, that a role must have as well.
	Also policy.Capability
	// ReadsNoRecord says that a call spends no budget.
	ReadsNoRecord bool
	// ShowsNoField says that a reply names subjects, and has none of their values.
	ShowsNoField bool
	// SearchesEveryField says that each field's search grant bears on the reply.
	SearchesEveryField bool
	// ForPeople says that a person reads the reply. They need no purpose, and no field's action applies but removal.
	ForPeople bool
}

// Access returns what a caller may see with the tool.
func (t Terms) Access(p *policy.Policy, roles []string, purpose string) *policy.Access {
	if t.Also != "" {
		roles = slices.DeleteFunc(slices.Clone(roles), func(role string) bool {
			return p.Can([]string{role}, t.Needs[0]) && !p.Can([]string{role}, t.Also)
		})
	}
	for _, capability := range t.Needs {
		if access := p.Access(roles, purpose, capability); len(access.Roles) > 0 {
			return access
		}
	}
	return p.Access(nil, purpose, "")
}

// Fetch derives from what fetch saw the refusal, or "", and whether the reply must say that it is partial.
func Fetch(facts *event.Read) (code event.Code, partial bool) {
	down := slices.ContainsFunc(facts.Sources, func(s event.SourceRead) bool { return s.Status.Down() })
	unclassified := slices.ContainsFunc(facts.Sources, func(s event.SourceRead) bool { return s.Unclassified > 0 })
	for _, rule := range [...]struct {
		holds bool
		code  event.Code
	}{
		{facts.TooManyJobs, event.RateLimited},
		{facts.OverGuessLimit, event.TooManyGuesses},
		{facts.Deferred, ""},
		{facts.Cancelled, event.Cancelled},
		{facts.Expired, event.TimedOut},
		{facts.Stale, event.ToolNotPermitted},
		{facts.Ambiguous, event.AmbiguousPseudonym},
		{facts.Incomparable || facts.Repeated, event.InvalidArguments},
		{facts.Unsupported, event.SearchUnsupported},
		{facts.TooLarge, event.ResultTooLarge},
		{unclassified, event.UnclassifiedField},
		{facts.Undecided || facts.Missing && down, event.SourcesUnavailable},
		{facts.OverBudget, event.BudgetExhausted},
		{facts.Missing, event.NotFound},
	} {
		if rule.holds {
			return rule.code, false
		}
	}
	return "", down
}

// Correlate derives the kinds of finding from how the sources compare.
func Correlate(c *event.Comparison) (kinds []event.Kind) {
	switch {
	case Holders(c) < 2:
	case len(c.Groups) == 1:
		kinds = append(kinds, event.Consistent)
	case c.Forms == 1:
		kinds = append(kinds, event.FormattingOnly)
	case c.Shortened:
		kinds = append(kinds, event.Abbreviation)
	default:
		kinds = append(kinds, event.Inconsistent)
	}
	if len(c.Groups) > 0 && c.Lacking > 0 {
		kinds = append(kinds, event.MissingInSomeSources)
	}
	return kinds
}

// Holders counts the sources that hold a value in a comparison.
func Holders(c *event.Comparison) int {
	sources := slices.Concat(c.Groups...)
	slices.Sort(sources)
	return len(slices.Compact(sources))
}

// Scrub derives the plan for the entities of a reply, each of which may be named several times.
func Scrub(t Terms, access *policy.Access, entities []*policy.Entity) *event.Treatment {
	treatment := &event.Treatment{Profile: access.Profile}
	for i, e := range entities {
		if grant := access.Grant(e); grant != nil && !t.ShowsNoField && !t.ForPeople && !slices.Contains(entities[:i], e) {
			treatment.Plan = append(treatment.Plan, grant.Plan...)
		}
	}
	return treatment
}

// Validate derives the refusal, or "", from what the last check found.
func Validate(facts *event.Release) event.Code {
	switch {
	case len(facts.Violations) > 0:
		return event.ValidationFailed
	case facts.TooLarge:
		return event.ResultTooLarge
	}
	return ""
}
