package decide

import (
	"cmp"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// A Defect names what was wrong with a call's arguments. A name that is hidden from the
// caller gets the same one, at the same point, as a name that does not exist.
type Defect string

// The defects that the policy decides. Whoever reads an argument names the others.
const (
	BadEntity   Defect = "entity"
	BadView     Defect = "view"
	BadRelation Defect = "relation"
	BadField    Defect = "field"
	// These two are not recorded: they follow from the other facts.
	NotSearchable Defect = "search"
	ClosedKey     Defect = "key"
)

// NamedSomething reports whether a call's defect was a name that the policy lacked.
func NamedSomething(facts *event.RequestFacts) bool {
	return slices.Contains([]Defect{BadEntity, BadView, BadRelation, BadField}, Defect(facts.Defect))
}

// Purpose derives the purpose of the call of an authorize event.
func Purpose(p *policy.Policy, e *event.Event) string {
	if e.Request != nil && e.Request.DefaultPurpose {
		return p.Purpose(e.Roles, "")
	}
	return p.Purpose(e.Roles, e.Purpose)
}

// Authorize derives the refusal, or "", from an authorize event's facts and a policy.
// If the arguments are at fault, it says how.
func Authorize(p *policy.Policy, t Terms, e *event.Event) (event.Code, Defect) {
	facts, purpose := e.Request, Purpose(p, e)
	access := t.Access(p, e.Roles, purpose)
	switch standing := facts.Standing; {
	case len(access.Roles) == 0:
		return event.ToolNotPermitted, ""
	case purpose == "" || facts.UnknownPurpose:
		return event.PurposeNotPermitted, ""
	case standing.NotMember:
		return event.CaseNotPermitted, ""
	case standing.CaseClosed:
		return event.CaseClosed, ""
	case standing.Paused:
		return event.Paused, ""
	case standing.OverRate:
		return event.RateLimited, ""
	case standing.BudgetSpent && !t.ReadsNoRecord:
		return event.BudgetExhausted, ""
	}
	return arguments(p, access, e)
}

func arguments(p *policy.Policy, access *policy.Access, e *event.Event) (event.Code, Defect) {
	facts, grant := e.Request, access.Grant(p.Entity(e.Entity))
	if e.Entity != "" && grant == nil || Defect(facts.Defect) == BadEntity {
		return event.UnknownEntity, BadEntity
	}
	defect := Defect(facts.Defect)
	if grant != nil {
		defect = cmp.Or(unseen(access, grant, facts), defect)
	}
	switch {
	case defect != "":
		return event.InvalidArguments, defect
	case grant != nil && !searchable(grant, facts):
		return event.FilterNotPermitted, NotSearchable
	case slices.ContainsFunc(facts.RealIDs, func(name string) bool { return p.Entity(name) != nil && access.Key(p.Entity(name)) == policy.KeyClosed }):
		return event.FilterNotPermitted, ClosedKey
	}
	return "", ""
}

// unseen checks the names in a request in the order in which they were read.
func unseen(access *policy.Access, grant *policy.Grant, facts *event.RequestFacts) Defect {
	entity := grant.Entity
	view := entity.Layer(facts.Source, facts.View)
	if view == nil {
		if facts.Defect != "" { // reading stopped before it came to the layer
			return ""
		}
		return BadView
	}
	for _, path := range facts.Relations {
		relations := entity.Route(path)
		if relations == nil || slices.ContainsFunc(relations, func(r *policy.Relation) bool { return !access.Follows(r) }) {
			return BadRelation
		}
	}
	seen := func(l *policy.Leaf) bool { return grant.Sees(l) && view.Has(l) }
	if slices.ContainsFunc(facts.Conditions, func(c event.Condition) bool { return !seen(entity.Leaf(c.Field)) }) ||
		slices.ContainsFunc(facts.Sort, func(name string) bool { return !seen(entity.Leaf(name)) }) ||
		slices.ContainsFunc(facts.Fields, func(name string) bool { return !slices.ContainsFunc(entity.Under(name), seen) }) {
		return BadField
	}
	return ""
}

func searchable(grant *policy.Grant, facts *event.RequestFacts) bool {
	for _, c := range facts.Conditions {
		if l := grant.Entity.Leaf(c.Field); !grant.Search(l).AtLeast(needed(grant, l, c)) {
			return false
		}
	}
	return !slices.ContainsFunc(facts.Sort, func(name string) bool {
		l := grant.Entity.Leaf(name)
		return grant.Search(l) != policy.SearchAny || len(l.Inner) > 0
	})
}

// needed returns the search grant that a condition needs.
func needed(grant *policy.Grant, l *policy.Leaf, c event.Condition) policy.Search {
	switch query.Operator(c.Operator) {
	case query.Eq:
		if c.Token && (grant.Tokenised(l) || l.Target() != nil) {
			return policy.SearchNone
		}
		return policy.SearchExact
	case query.IsNull, query.IsNotNull:
		return policy.SearchExact
	case query.Contains, query.BeginsWith, query.EndsWith:
		if !c.Short {
			return policy.SearchPartial
		}
	}
	return policy.SearchAny
}

// Entities names each entity that an authorised call could read.
func Entities(p *policy.Policy, t Terms, e *event.Event) []string {
	root := p.Entity(e.Entity)
	if root == nil || t.ReadsNoRecord {
		return nil
	}
	names := []string{root.Name}
	for _, path := range e.Request.Relations {
		for _, r := range root.Route(path) {
			for _, step := range r.Steps {
				names = append(names, step.To.Name)
			}
		}
	}
	return names
}
