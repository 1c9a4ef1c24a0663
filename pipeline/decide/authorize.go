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
	case purpose == "" && !t.ForPeople || facts.UnknownPurpose:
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
		defect = cmp.Or(unseen(p, access, grant, facts), defect)
	}
	switch {
	case defect != "":
		return event.InvalidArguments, defect
	case grant != nil && !permitted(p, access, grant.Entity, facts):
		return event.FilterNotPermitted, NotSearchable
	case slices.ContainsFunc(facts.RealIDs, func(name string) bool { return p.Entity(name) != nil && access.Key(p.Entity(name)) == policy.KeyClosed }):
		return event.FilterNotPermitted, ClosedKey
	}
	return "", ""
}

// unseen checks the names in a request.
func unseen(p *policy.Policy, access *policy.Access, grant *policy.Grant, facts *event.RequestFacts) Defect {
	entity := grant.Entity
	view := entity.Layer(facts.Source, facts.View)
	if view == nil {
		if facts.Defect != "" { // reading stopped before it came to the layer
			return ""
		}
		return BadView
	}
	follows := func(from *policy.Entity, path string) bool {
		return access.Grant(from) != nil && from.Route(path) != nil && access.FollowsAll(from.Route(path))
	}
	for _, c := range slices.Concat(routes(facts), facts.Conditions) {
		if relational(c) && !follows(start(p, entity, c.Entity), c.Field) {
			return BadRelation
		}
	}
	for _, use := range uses(facts) {
		from, in := start(p, entity, use.Entity), view
		if access.Grant(from) == nil {
			return BadField
		}
		if use.Entity != "" {
			in = from.Views[0]
		}
		seen := func(l *policy.Leaf) bool { return access.Grant(from).Sees(l) && in.Has(l) }
		reach := from.Reach(use.Field)
		if (!reach.In(in) || !access.Reaches(reach)) && (use.As != event.Shown || !slices.ContainsFunc(from.Under(use.Field), seen)) {
			return BadField
		}
	}
	return ""
}

// start returns the entity that a fact names, which is root if it names none.
func start(p *policy.Policy, root *policy.Entity, name string) *policy.Entity {
	if name == "" {
		return root
	}
	return p.Entity(name)
}

func relational(c event.Condition) bool {
	return query.Operator(c.Operator) == query.Some || query.Operator(c.Operator) == query.None
}

// routes returns the relations that a call follows, as tests of them.
func routes(facts *event.RequestFacts) (conditions []event.Condition) {
	for _, path := range facts.Relations {
		conditions = append(conditions, event.Condition{Field: path, Operator: string(query.Some)})
	}
	return conditions
}

// uses returns every field and path that a call names. A tested one has no usage.
func uses(facts *event.RequestFacts) []event.Use {
	all := slices.Clone(facts.Uses)
	for _, c := range facts.Conditions {
		if !relational(c) {
			all = append(all, event.Use{Entity: c.Entity, Field: c.Field})
		}
	}
	for _, name := range facts.Sort {
		all = append(all, event.Use{Field: name, As: event.Sorted})
	}
	for _, name := range facts.Fields {
		all = append(all, event.Use{Field: name, As: event.Shown})
	}
	return all
}

// permitted reports whether the caller may do with each field, all of which they see, what the call does.
func permitted(p *policy.Policy, access *policy.Access, root *policy.Entity, facts *event.RequestFacts) bool {
	for _, c := range facts.Conditions {
		if reach := start(p, root, c.Entity).Reach(c.Field); !relational(c) {
			if grant := access.Grant(reach.Entity); !grant.Search(reach.Leaf).AtLeast(needed(grant, reach, c)) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(uses(facts), func(use event.Use) bool {
		if use.As == "" || use.As == event.Shown {
			return false
		}
		reach := start(p, root, use.Entity).Reach(use.Field)
		switch grant := access.Grant(reach.Entity); use.As {
		case event.Sorted:
			return grant.Search(reach.Leaf) != policy.SearchAny || reach.Many()
		case event.Grouped:
			return !grant.Groups(reach.Leaf)
		default:
			return !grant.Measures(reach.Leaf)
		}
	})
}

// needed returns the search grant that a condition needs.
func needed(grant *policy.Grant, reach *policy.Reach, c event.Condition) policy.Search {
	switch operator := query.Operator(c.Operator); operator {
	case query.Eq, query.In, query.NotIn:
		switch {
		case c.Token && (grant.Tokenised(reach.Leaf) || reach.Leaf.Target() != nil):
			return policy.SearchNone
		case operator != query.NotIn || reach.Subject() != nil:
			return policy.SearchExact
		}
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
	add := func(relations []*policy.Relation) {
		for _, step := range policy.StepsOf(relations) {
			names = append(names, step.To.Name)
		}
	}
	for _, c := range slices.Concat(routes(e.Request), e.Request.Conditions) {
		if from := start(p, root, c.Entity); from != nil && relational(c) {
			add(from.Route(c.Field))
		}
	}
	for _, use := range uses(e.Request) {
		if from := start(p, root, use.Entity); from != nil && from.Reach(use.Field) != nil {
			add(from.Reach(use.Field).Relations)
		}
	}
	return names
}
