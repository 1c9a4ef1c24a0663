package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tools"
)

// WhyRefused says what was at fault in a call that authorize refused, from its event and the policy then in force.
// It is for auditors: unlike the caller's hint, it tells a name that is hidden from one that does not exist.
func WhyRefused(p *policy.Policy, e *event.Event) []string {
	if e.Request == nil {
		return nil
	}
	r := refusal{p, e, tools.Terms(e.Tool)}
	switch code, defect := decide.Authorize(p, r.terms, e); code {
	case "":
		return nil
	case event.ToolNotPermitted:
		return r.capability()
	case event.PurposeNotPermitted:
		return r.purpose()
	case event.UnknownEntity:
		return r.entity()
	case event.InvalidArguments, event.FilterNotPermitted:
		return r.arguments(code, defect)
	case event.RateLimited:
		return []string{fmt.Sprintf("The principal had made the %d calls that calls-per-minute allows.", p.Spec.Limits.CallsPerMinute)}
	default:
		return []string{standings[code]}
	}
}

var standings = map[event.Code]string{
	event.CaseNotPermitted: "The client chose a case that does not exist, or of which the principal is not a member. Its name is not recorded.",
	event.CaseClosed:       "The case was closed, expired or erased.",
	event.Paused:           "A pause covered this tool, principal or case.",
	event.BudgetExhausted:  "The case's budget of records was spent.",
}

type refusal struct {
	policy *policy.Policy
	event  *event.Event
	terms  decide.Terms
}

func listed[T ~string](names []T, separator string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return cmp.Or(strings.Join(texts, separator), "none")
}

func (r refusal) access(roles ...string) *policy.Access {
	return r.terms.Access(r.policy, roles, decide.Purpose(r.policy, r.event))
}

// rolesThat lists the policy's roles whose access with the tool passes a test.
func (r refusal) rolesThat(pass func(*policy.Access) bool) string {
	return listed(slices.DeleteFunc(r.policy.Spec.Security.Roles.Names(), func(role string) bool { return !pass(r.access(role)) }), ", ")
}

func (r refusal) capability() []string {
	if r.event.Tool == "" {
		return []string{"The caller named a tool that does not exist. Its name is not recorded."}
	}
	needs := listed(r.terms.Needs, " or ")
	if r.terms.Also != "" {
		needs += " and, in the same role, " + string(r.terms.Also)
	}
	return []string{
		fmt.Sprintf("%s needs the capability %s. The caller's roles (%s) lack that.", r.event.Tool, needs, listed(r.event.Roles, ", ")),
		"Roles that could call it: " + r.rolesThat(func(a *policy.Access) bool { return len(a.Roles) > 0 }) + ".",
	}
}

func (r refusal) purpose() []string {
	fault := "The token names no purpose, and none of its roles has a default one."
	if r.event.Request.UnknownPurpose {
		fault = "The token names a purpose that the policy lacks. Its name is not recorded."
	}
	return []string{fault, "The policy's purposes: " + listed(r.policy.Spec.Security.Purposes, ", ") + "."}
}

func (r refusal) entity() []string {
	access := r.access(r.event.Roles...)
	var usable []string
	for _, e := range access.Entities() {
		usable = append(usable, e.Name)
	}
	others := "The caller could use: " + listed(usable, ", ") + "."
	e := r.policy.Entity(r.event.Entity)
	if e == nil {
		return []string{"The caller named an entity that does not exist. Its name is not recorded.", others}
	}
	return []string{
		fmt.Sprintf("The entity %s is not granted to the caller's roles (%s).", e.Name, listed(access.Roles, ", ")), others,
		"Roles that could use it with this tool: " + r.rolesThat(func(a *policy.Access) bool { return a.Grant(e) != nil }) + ".",
	}
}

// A demand is one thing that a call's arguments ask for.
type demand struct {
	facts        event.RequestFacts // with nothing else
	what         string
	entity, path string
}

var usages = map[event.Usage]string{
	event.Shown: "Asking for", event.Sorted: "Sorting by", event.Grouped: "Grouping or comparing by", event.Measured: "Calculating with",
}

func demands(all *event.RequestFacts) (each []demand) {
	for _, c := range all.Conditions {
		if c.Operator == "" { // reading stopped at it
			continue
		}
		what := "The filter " + c.Field + " " + c.Operator
		if c.Short {
			what += ", with under three characters,"
		}
		each = append(each, demand{event.RequestFacts{Conditions: []event.Condition{c}}, what, c.Entity, c.Field})
	}
	uses := slices.Clone(all.Uses)
	for _, name := range all.Sort {
		uses = append(uses, event.Use{Field: name, As: event.Sorted})
	}
	for _, name := range all.Fields {
		uses = append(uses, event.Use{Field: name, As: event.Shown})
	}
	for _, use := range uses {
		each = append(each, demand{event.RequestFacts{Uses: []event.Use{use}}, usages[use.As] + " " + use.Field, use.Entity, use.Field})
	}
	for _, path := range all.Relations {
		each = append(each, demand{event.RequestFacts{Relations: []string{path}}, "Following " + path, "", path})
	}
	for _, name := range all.RealIDs {
		each = append(each, demand{event.RequestFacts{RealIDs: []string{name}}, "A real id of " + name, name, ""})
	}
	return each
}

// arguments finds what is at fault by deciding each demand alone, so it cannot disagree with the decision.
func (r refusal) arguments(code event.Code, defect decide.Defect) (faults []string) {
	asked := r.event.Request
	for _, d := range demands(asked) {
		alone := *r.event
		d.facts.Source, d.facts.View, d.facts.DefaultPurpose, alone.Request = asked.Source, asked.View, asked.DefaultPurpose, &d.facts
		if own, why := decide.Authorize(r.policy, r.terms, &alone); own == code && why == defect {
			if fault := d.what + " was refused: " + r.reason(d, why); !slices.Contains(faults, fault) {
				faults = append(faults, fault)
			}
		}
	}
	if faults != nil {
		return faults
	}
	return []string{cmp.Or(defects[defect], "The argument "+string(defect)+" is not as the tool's schema describes it.") + " What was typed is not recorded."}
}

func (r refusal) reason(d demand, why decide.Defect) string {
	switch why {
	case decide.ClosedKey:
		return "its ids are protected, so only a pseudonym finds a record."
	case decide.BadRelation:
		return "the caller's roles may not follow that relation."
	case decide.NotSearchable:
		reach := r.policy.Entity(cmp.Or(d.entity, r.event.Entity)).Reach(d.path)
		grant := r.access(r.event.Roles...).Grant(reach.Entity)
		var actions []policy.Action
		for _, f := range reach.Leaf.Fields {
			actions = append(actions, grant.Action(f))
		}
		slices.Sort(actions)
		return fmt.Sprintf("for the caller, %s.%s has the action %s and the search grant %s.",
			reach.Entity.Name, reach.Leaf.Name, listed(slices.Compact(actions), " or "), grant.Search(reach.Leaf))
	}
	return "the field is hidden from the caller's roles, removed, or outside the view."
}

// defects words those that are not named after one argument.
var defects = map[decide.Defect]string{
	decide.BadField:    "The caller named a field that does not exist.",
	decide.BadRelation: "The caller named a relation that does not exist.",
	decide.BadView:     "The caller named a view that the entity does not have.",
	"syntax":           "The arguments are not one well-formed JSON object.",
	"arguments":        "An argument is missing, unknown or of the wrong type.",
	"reference":        "The entity is not written as the tool's schema describes.",
	"source":           "The caller named a source that the entity does not have.",
	"operator":         "A filter has an operator that does not exist.",
	"value":            "A filter has a value of the wrong kind, or too long.",
	"many":             "A sort, a comparison or arithmetic uses a path that leads to many values.",
	"change":           "A proposed change names a field that cannot be changed, or has no fitting value or source.",
	"flag":             "An argument that must be true or false is neither.",
	"column":           "A sort or having names a column that the total does not have.",
	"as":               "A column of the total has a name that is too long, or that another has.",
	"merge":            "A proposed merge does not list two or more different records, or its reason is too long.",
	"score":            "The argument minScore is not from 0.5 to 1.",
}
