package replay

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/authorize"
	"scrim/pipeline/policy"
)

// suppose counts what the proposed policy would have changed at one event. Only
// authorize and scrub decide by the policy; what it would have changed in the
// others depends on values, which the log does not have.
func (r *Replayer) suppose(c *call, e *event.Event) {
	switch {
	case c.policy == nil:
	case e.Request != nil:
		r.tally.Decisions++
		r.supposeRequest(c, e)
	case e.Treatment != nil && authorize.Decide(r.proposed.Policy, c.request) == "":
		r.tally.Decisions++
		r.supposeTreatment(c, e)
	}
}

func (r *Replayer) supposeRequest(c *call, e *event.Event) {
	was, now := c.policy, r.proposed
	unknown := func(why string) { r.tally.count(c, Group{Change: Unknown, Stage: e.Stage, Derived: why}) }
	code := authorize.Decide(now.Policy, e)
	g := Group{Stage: e.Stage, Recorded: recorded(e), Derived: verdict(code)}
	switch {
	case g.Recorded == g.Derived:
	case code == "":
		g.Change = NewlyAllowed
		unknown("the call was never fetched, so what it would have shown is not known")
	case e.Outcome == event.OK:
		g.Change = NewlyRefused
	default:
		g.Change = RefusedOtherwise
	}
	if g.Change != "" {
		r.tally.count(c, g)
	}

	switch limited := code == event.RateLimited || code == event.BudgetExhausted; {
	case code == event.PurposeNotPermitted && e.Request.UnknownPurpose && gains(was.Spec.Security.Purposes, now.Spec.Security.Purposes):
		unknown("the call's purpose was not recorded, and may be a new one")
	case (code == event.UnknownEntity || code == event.InvalidArguments) && authorize.NamedSomething(e.Request) && gains(was.names(), now.names()):
		unknown("a name in the call was not recorded, and may be a new one")
	case limited && was.Spec.Limits != now.Spec.Limits, code == "" && tighter(now.Spec.Limits, was.Spec.Limits):
		unknown("the limits differ")
	}
	if code != "" || e.Outcome != event.OK {
		return
	}
	before, after := c.access(was.Policy), c.access(now.Policy)
	if before.SourceNames != after.SourceNames {
		change := map[bool]Change{true: NewlyShown, false: NewlyHidden}[after.SourceNames]
		r.tally.count(c, Group{Change: change, Stage: event.Scrub, Field: "source names", Derived: string(policy.ExposeSourceNames)})
	}
	for _, name := range authorize.Entities(was.Policy, e) {
		if !reflect.DeepEqual(rowRules(before.Grant(was.Entity(name))), rowRules(after.Grant(now.Entity(name)))) {
			unknown("the row rules of " + name + " differ")
		}
	}
}

func gains(before, after []string) bool {
	return slices.ContainsFunc(after, func(name string) bool { return !slices.Contains(before, name) })
}

func tighter(a, b policy.Limits) bool {
	below := func(x, y int) bool { return x != 0 && (y == 0 || x < y) }
	return below(a.CallsPerMinute, b.CallsPerMinute) || below(a.RecordsPerCase, b.RecordsPerCase)
}

// names lists all that a caller can name.
func (s *stored) names() (names []string) {
	for _, e := range s.Entities {
		names = append(names, e.Name)
		for _, l := range e.Leaves {
			names = append(names, e.Name+" field "+l.Name)
		}
		for _, relation := range e.Relations {
			names = append(names, e.Name+" relation "+relation.Name)
		}
		for _, view := range e.Views {
			names = append(names, e.Name+" view "+view.Name)
		}
	}
	return names
}

// rowRules returns a grant's rules in a form that two policies can share.
func rowRules(g *policy.Grant) (alternatives [][]policy.RowSpec) {
	if g == nil {
		return nil
	}
	var flatten func([]policy.RowRule) []policy.RowSpec
	flatten = func(rules []policy.RowRule) (specs []policy.RowSpec) {
		for _, rule := range rules {
			specs = append(append(specs, rule.RowSpec), flatten(rule.Parent)...)
		}
		return specs
	}
	for _, rules := range g.Rows {
		alternatives = append(alternatives, flatten(rules))
	}
	return alternatives
}

func (r *Replayer) supposeTreatment(c *call, e *event.Event) {
	const undeclared = "undeclared"
	order := append(policy.Pass.Choices(), policy.Hide, undeclared)
	eachChange(e.Treatment.Plan, c.treatment(r.proposed.Policy, e.Treatment).Plan, func(field planned, from, to event.Rule) {
		was, now := policy.Action(cmp.Or(from.Action, undeclared)), policy.Action(cmp.Or(to.Action, undeclared))
		shown := func(a policy.Action) bool { return a.Shown() && a != undeclared }
		if was == now || !shown(was) && !shown(now) || !c.covers(c.policy.Policy, field) && !c.covers(r.proposed.Policy, field) {
			return
		}
		change := map[bool]Change{true: NewlyHidden, false: NewlyShown}[slices.Index(order, now) > slices.Index(order, was)]
		r.tally.count(c, Group{Change: change, Stage: e.Stage, Field: field.String(), Recorded: string(was), Derived: string(now)})
	})
	readable := slices.ContainsFunc(e.Treatment.Plan, func(rule event.Rule) bool { return policy.Action(rule.Action).Readable() })
	if readable && c.policy.document.Detectors != r.proposed.document.Detectors {
		r.tally.count(c, Group{Change: Unknown, Stage: e.Stage, Derived: "the detectors differ"})
	}
}

// covers reports whether a field is within the layer and the fields that the call asked for.
func (c *call) covers(p *policy.Policy, field planned) bool {
	e, asked := p.Entity(field.entity), c.request.Request
	if e == nil || asked == nil {
		return false
	}
	view := e.Layer(asked.Source, asked.View)
	return slices.ContainsFunc(e.Fields, func(f *policy.Field) bool {
		switch {
		case f.Record.Source+":"+f.Path.String() != field.field:
			return false
		case e.Name != c.request.Entity || view == nil || len(asked.Relations) > 0:
			return true
		}
		selected := len(asked.Fields) == 0 || slices.ContainsFunc(asked.Fields, func(name string) bool { return strings.HasPrefix(f.Leaf.Name, name) })
		return selected && view.Has(f.Leaf) && slices.Contains(view.Choices[f.Leaf.Attribute.Index].Records, f.Record)
	})
}
