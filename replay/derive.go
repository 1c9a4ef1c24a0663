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

// verdict returns a refusal's code, or "ok" for none.
func verdict(code event.Code) string { return cmp.Or(string(code), string(event.OK)) }

// recorded returns what an event says was decided, in the form that verdict gives.
func recorded(e *event.Event) string {
	if e.Outcome == event.OK {
		return string(event.OK)
	}
	return cmp.Or(string(e.Code), string(e.Outcome))
}

// derive makes an event's decision again, and counts each way in which it differs.
func (r *Replayer) derive(c *call, e *event.Event) {
	compare := func(field, recorded, derived string) {
		if recorded == derived {
			return
		}
		g := Group{Change: WrongDecision, Stage: e.Stage, Field: field, Recorded: recorded, Derived: derived}
		if e.Rules != decide.Rules && e.Rules != 0 {
			g.Change = OtherRules
		}
		r.tally.count(c, g)
	}
	switch {
	case e.Stage == event.Authorize && e.Request != nil && c.policy != nil:
		compare("", recorded(e), verdict(authorize(c.policy, e)))
	case e.Stage == event.Fetch && e.Read != nil:
		code, partial := decide.Fetch(e.Read)
		compare("", recorded(e), verdict(code))
		if c.subjects = e.Read.Subjects; partial != e.Read.Partial {
			compare("partial", fmt.Sprint(e.Read.Partial), fmt.Sprint(partial))
		}
	case e.Stage == event.Correlate && e.Agreement != nil:
		for i := range e.Agreement.Comparisons {
			comparison := &e.Agreement.Comparisons[i]
			if kinds := decide.Correlate(comparison); !slices.Equal(kinds, comparison.Kinds) {
				compare(comparison.Name, fmt.Sprint(comparison.Kinds), fmt.Sprint(kinds))
			}
		}
	case e.Stage == event.Scrub && e.Treatment != nil && c.policy != nil:
		derived := decide.Scrub(c.terms(), c.access(c.policy.Policy), c.released(c.policy.Policy, e.Treatment))
		compare("profile", e.Treatment.Profile, derived.Profile)
		eachChange(e.Treatment.Plan, derived.Plan, func(field planned, from, to event.Rule) {
			compare(field.String(), strings.TrimSpace(from.Class+" "+from.Action), strings.TrimSpace(to.Class+" "+to.Action))
		})
	case e.Stage == event.Validate && e.Release != nil:
		compare("", recorded(e), verdict(decide.Validate(e.Release)))
		for _, field := range c.unpermitted(e.Release) {
			compare(field.String(), "released", string(policy.Hide))
		}
	case e.Outcome == event.OK:
		compare("", recorded(e), "no facts to decide by")
	default:
		return // the stage broke down before it decided anything
	}
	r.tally.Decisions++
}

func authorize(p *stored, e *event.Event) event.Code {
	code, _ := decide.Authorize(p.Policy, tools.Terms(e.Tool), e)
	return code
}

func (c *call) terms() decide.Terms { return tools.Terms(c.request.Tool) }

func (c *call) access(p *policy.Policy) *policy.Access {
	return c.terms().Access(p, c.request.Roles, decide.Purpose(p, c.request))
}

// released returns the entities whose fields a call released: the one that it
// asked for, and those that its recorded plan names.
func (c *call) released(p *policy.Policy, recorded *event.Treatment) (entities []*policy.Entity) {
	add := func(name string) {
		if e := p.Entity(name); e != nil && !slices.Contains(entities, e) {
			entities = append(entities, e)
		}
	}
	if c.subjects > 0 && !c.terms().ShowsNoField {
		add(c.request.Entity)
	}
	for _, rule := range recorded.Plan {
		add(rule.Entity)
	}
	return entities
}

// A planned is one declared field of a plan.
type planned struct{ entity, field string }

func (p planned) String() string { return p.entity + " " + p.field }

// eachChange visits the fields that two plans treat differently. A plan that
// lacks the field gives the zero Rule.
func eachChange(a, b []event.Rule, visit func(field planned, from, to event.Rule)) {
	same := func(x, y event.Rule) bool { return x.Entity == y.Entity && x.Class == y.Class && x.Action == y.Action }
	if slices.EqualFunc(a, b, func(x, y event.Rule) bool { return same(x, y) && slices.Equal(x.Fields, y.Fields) }) {
		return
	}
	var fields []planned
	sides := map[planned]*[2]event.Rule{}
	for side, plan := range [...][]event.Rule{a, b} {
		for _, rule := range plan {
			for _, name := range rule.Fields {
				field := planned{rule.Entity, name}
				if sides[field] == nil {
					fields, sides[field] = append(fields, field), new([2]event.Rule)
				}
				sides[field][side] = rule
			}
		}
	}
	for _, field := range fields {
		if both := sides[field]; !same(both[0], both[1]) {
			visit(field, both[0], both[1])
		}
	}
}
