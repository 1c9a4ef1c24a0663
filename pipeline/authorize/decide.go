package authorize

import (
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/tool"
)

// Rules is the version of Decide. Raise it with any change to what it decides.
const Rules = 1

// A defect is what was wrong with a call's arguments. A name that is hidden from
// the caller gets the same one, at the same point, as a name that does not exist.
type defect string

const (
	badSyntax     defect = "syntax"
	badArguments  defect = "arguments"
	badEntity     defect = "entity"
	badReference  defect = "reference"
	badSource     defect = "source"
	badView       defect = "view"
	badID         defect = "id"
	badRelation   defect = "relation"
	badPath       defect = "jsonPath"
	badFilter     defect = "filter"
	badField      defect = "field"
	badOperator   defect = "operator"
	badValue      defect = "value"
	badPagination defect = "pagination"
	badSort       defect = "sort"
	badMode       defect = "execution"
	badFlag       defect = "flag"
	badTerm       defect = "query"
	badChange     defect = "change"
	// These two are not recorded: they follow from the other facts and the policy.
	notSearchable defect = "search"
	closedKey     defect = "key"
)

// Decide derives the refusal, or "", from an authorize event's facts and a policy.
func Decide(p *policy.Policy, e *event.Event) event.Code {
	code, _ := decide(p, e)
	return code
}

// Purpose derives the purpose of the call of an authorize event.
func Purpose(p *policy.Policy, e *event.Event) string {
	if e.Request != nil && e.Request.DefaultPurpose {
		return p.Purpose(e.Roles, "")
	}
	return p.Purpose(e.Roles, e.Purpose)
}

func decide(p *policy.Policy, e *event.Event) (event.Code, defect) {
	t, facts := tool.Named(e.Tool), e.Request
	if t == nil {
		return event.ToolNotPermitted, ""
	}
	purpose := Purpose(p, e)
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
	case standing.BudgetSpent && t.Charged():
		return event.BudgetExhausted, ""
	}

	entity := p.Entity(e.Entity)
	grant := access.Grant(entity)
	if e.Entity != "" && grant == nil || facts.Defect == string(badEntity) {
		return event.UnknownEntity, badEntity
	}
	if grant != nil {
		if hidden := unseen(access, grant, facts); hidden != "" {
			return event.InvalidArguments, hidden
		}
	}
	if facts.Defect != "" {
		return event.InvalidArguments, defect(facts.Defect)
	}
	if grant != nil && !searchable(grant, facts) {
		return event.FilterNotPermitted, notSearchable
	}
	for _, name := range facts.RealIDs {
		if target := p.Entity(name); target != nil && access.Key(target) == policy.KeyClosed {
			return event.FilterNotPermitted, closedKey
		}
	}
	return "", ""
}

// unseen checks the names in a request in the order in which they were read.
func unseen(access *policy.Access, grant *policy.Grant, facts *event.Request) defect {
	entity := grant.Entity
	view := entity.Layer(facts.Source, facts.View)
	if view == nil {
		if facts.Defect != "" { // reading stopped before it came to the layer
			return ""
		}
		return badView
	}
	for _, path := range facts.Relations {
		relations, whole := resolve(entity, path)
		if !whole || slices.ContainsFunc(relations, func(r *policy.Relation) bool { return !access.Follows(r) }) {
			return badRelation
		}
	}
	seen := func(l *policy.Leaf) bool { return grant.Sees(l) && view.Has(l) }
	for _, c := range facts.Conditions {
		if !seen(entity.Leaf(c.Field)) {
			return badField
		}
	}
	for _, name := range facts.Sort {
		if !seen(entity.Leaf(name)) {
			return badField
		}
	}
	for _, name := range facts.Fields {
		if !slices.ContainsFunc(entity.Under(name), seen) {
			return badField
		}
	}
	return ""
}

func searchable(grant *policy.Grant, facts *event.Request) bool {
	for _, c := range facts.Conditions {
		l, needs := grant.Entity.Leaf(c.Field), policy.SearchAny
		switch query.Operator(c.Operator) {
		case query.Eq:
			if needs = policy.SearchExact; c.Token && (grant.Tokenised(l) || l.Target() != nil) {
				needs = policy.SearchNone
			}
		case query.IsNull, query.IsNotNull:
			needs = policy.SearchExact
		case query.Contains, query.BeginsWith, query.EndsWith:
			if !c.Short {
				needs = policy.SearchPartial
			}
		}
		if !grant.Search(l).AtLeast(needs) {
			return false
		}
	}
	return !slices.ContainsFunc(facts.Sort, func(name string) bool {
		l := grant.Entity.Leaf(name)
		return grant.Search(l) != policy.SearchAny || len(l.Inner) > 0
	})
}

// resolve follows a dotted path of relations as far as they exist. A relation
// named after a nested field has dots of its own, so the longest name wins.
func resolve(e *policy.Entity, path string) (relations []*policy.Relation, whole bool) {
	for len(relations) < maxRelationDepth {
		var next *policy.Relation
		for _, r := range e.Relations {
			if (path == r.Name || strings.HasPrefix(path, r.Name+".")) && (next == nil || len(r.Name) > len(next.Name)) {
				next = r
			}
		}
		if next == nil {
			break
		}
		if relations, e = append(relations, next), next.Target; path == next.Name {
			return relations, true
		}
		path = path[len(next.Name)+1:]
	}
	return relations, false
}

// NamedSomething reports whether a call's defect was a name that the policy lacked.
func NamedSomething(facts *event.Request) bool {
	return slices.Contains([]defect{badEntity, badView, badRelation, badField}, defect(facts.Defect))
}

// Entities names each entity that an authorised call could read.
func Entities(p *policy.Policy, e *event.Event) []string {
	root := p.Entity(e.Entity)
	if t := tool.Named(e.Tool); root == nil || t == nil || t.Operation == tool.Describe {
		return nil
	}
	names := []string{root.Name}
	for _, path := range e.Request.Relations {
		relations, _ := resolve(root, path)
		for _, r := range relations {
			for _, step := range r.Steps {
				names = append(names, step.To.Name)
			}
		}
	}
	return names
}
