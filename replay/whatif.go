package replay

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/model/policy"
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
	case e.Treatment != nil && c.request.Request != nil && authorize(r.proposed, c.request) == "":
		r.tally.Decisions++
		c.plan = e.Treatment
	case e.Release != nil && e.Outcome == event.OK && c.plan != nil:
		r.supposeTreatment(c, e.Release)
	}
}

func (r *Replayer) supposeRequest(c *call, e *event.Event) {
	was, now := c.policy, r.proposed
	unknown := func(why string) { r.tally.count(c, Group{Change: Unknown, Stage: e.Stage, Derived: why}) }
	code := authorize(now, e)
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
	case (code == event.UnknownEntity || code == event.InvalidArguments) && decide.NamedSomething(e.Request) && gains(was.names(), now.names()):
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
	for _, name := range decide.Entities(was.Policy, c.terms(), e) {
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
	return below(a.CallsPerMinute, b.CallsPerMinute) || below(a.RecordsPerCase, b.RecordsPerCase) ||
		below(a.WrongGuesses(), b.WrongGuesses())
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

// A showing is what a policy does with one declared field in one call.
type showing struct {
	entity, leaf string

	action policy.Action // Hide for one outside the call's view or choice of fields
	search policy.Search
	spec   policy.FieldSpec // without what has no part in the reply, or is in action and search
}

// showings lists the fields of the entities that a call released, in order.
func (c *call) showings(p *policy.Policy, recorded *event.Treatment) (names []string, by map[string]showing) {
	by = map[string]showing{}
	access, asked := c.access(p), c.request.Request
	for _, e := range c.released(p, recorded) {
		grant, view := access.Grant(e), e.Views[0]
		root := e.Name == c.request.Entity && len(asked.Relations)+len(asked.Uses) == 0 // else a path may lead back to it
		if root {
			view = e.Layer(asked.Source, asked.View).Select(e, asked.Fields)
		}
		for _, f := range e.Fields {
			s := showing{entity: e.Name, leaf: f.Leaf.Name, action: policy.Hide, spec: f.FieldSpec}
			s.spec.Class, s.spec.Action, s.spec.Search, s.spec.Label, s.spec.Description, s.spec.Region = "", "", "", "", "", f.Form.Region
			if choice := view.Choices[f.Leaf.Attribute.Index]; grant != nil && choice != nil && slices.Contains(choice.Records, f.Record) {
				s.action, s.search = grant.Action(f), grant.Search(f.Leaf)
			}
			name := planned{e.Name, f.Record.Source + ":" + f.Path.String()}.String()
			names, by[name] = append(names, name), s
		}
	}
	return names, by
}

// supposeTreatment works out the changes once for all calls that are alike.
func (r *Replayer) supposeTreatment(counted *call, release *event.Release) {
	c, plan := counted.handingOver(release.Result), counted.plan
	if release.Result != nil || c.terms().ForPeople {
		plan = planOf(release)
	}
	asked := c.request.Request
	key := fmt.Sprint(c.request.Policy, c.request.Roles, c.request.Purpose, asked.DefaultPurpose, c.request.Tool, c.request.Entity,
		[]string{asked.Source, asked.View}, asked.Fields, asked.Relations, len(asked.Uses) > 0, c.released(c.policy.Policy, plan),
		release.Fields == nil, release.Fields, release.Result != nil, len(asked.Groups)+len(asked.Measures) > 0,
		asked.Narrowed, release.Records == 0)
	groups, ok := r.supposed[key]
	if !ok {
		const mostKinds = 4096
		if groups = r.changes(c, plan, release); len(r.supposed) == mostKinds {
			clear(r.supposed)
		}
		r.supposed[key] = groups
	}
	for _, g := range groups {
		g.Stage = event.Scrub
		r.tally.count(counted, g)
	}
}

func (r *Replayer) changes(c *call, recorded *event.Treatment, release *event.Release) (groups []Group) {
	unknown := func(why string) { groups = append(groups, Group{Change: Unknown, Derived: why}) }
	names, before := c.showings(c.policy.Policy, recorded)
	more, after := c.showings(r.proposed.Policy, recorded)
	order, readable := append(policy.Pass.Choices(), policy.Hide), false
	for _, name := range append(names, more...) { // the tally counts a repeat once
		was, now := before[name], after[name]
		was.action, now.action = cmp.Or(was.action, policy.Hide), cmp.Or(now.action, policy.Hide)
		bears := c.bearingOf(release, was)
		if bears == none || c.terms().ForPeople && now.action.Shown() { // a person gets the real value under any action that shows it
			continue
		}
		readable = readable || was.action.Readable()
		switch {
		case !was.action.Shown() && !now.action.Shown():
		case bears == possible:
			unknown("the reply might now hold " + name)
		case was.action != now.action:
			change := map[bool]Change{true: NewlyHidden, false: NewlyShown}[slices.Index(order, now.action) > slices.Index(order, was.action)]
			groups = append(groups, Group{Change: change, Field: name, Recorded: string(was.action), Derived: string(now.action)})
		case !reflect.DeepEqual(was.spec, now.spec):
			unknown("the declaration of " + name + " differs")
		case was.search != now.search && c.terms().SearchesEveryField:
			unknown("the search grant of " + name + " differs")
		}
	}
	for _, e := range c.released(c.policy.Policy, recorded) {
		if other := r.proposed.Entity(e.Name); other != nil && assembly(e, c.request.Request) != assembly(other, c.request.Request) {
			unknown("how " + e.Name + " is put together differs")
		}
	}
	if readable && c.policy.document.Detectors != r.proposed.document.Detectors {
		unknown("the detectors differ")
	}
	return groups
}

// assembly returns a text that differs between two policies if they would choose other values for a call's
// records: by their sources, keys, joins, survivorship rules or relations.
func assembly(e *policy.Entity, asked *event.RequestFacts) string {
	var parts []any
	for _, r := range e.Spec.Records {
		parts = append(parts, r.Name, r.Value.Key, r.Value.Updated, r.Value.Undeclared, r.Value.Join)
	}
	view, _ := e.Spec.Views.Get(asked.View)
	for _, attribute := range view.Attributes {
		if choice := attribute.Value; cmp.Or(choice.Rule, policy.Precedence) != policy.Precedence || choice.Sources != nil {
			parts = append(parts, attribute)
		}
	}
	for _, relation := range e.Spec.Relations {
		if relation.Value.Description = ""; slices.ContainsFunc(asked.Relations, func(path string) bool { return strings.Contains(path, relation.Name) }) {
			parts = append(parts, relation)
		}
	}
	text, _ := json.Marshal(parts) // all are plain data
	return string(text)
}
