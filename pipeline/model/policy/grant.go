package policy

import (
	"cmp"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Grant is a caller's access to one entity.
type Grant struct {
	Entity *Entity
	// Rows has one list of rules for each role. A subject that meets every rule of
	// some list may be seen. When it is empty, all may.
	Rows [][]RowRule
	// Plan is the actions, grouped as the audit log records them.
	Plan []event.Rule
	// Secrets says what may be replaced in the entity's PUBLIC text, besides what has a shape.
	Secrets Secrets

	actions []Action // by field
	search  []Search // by leaf; "" for one that is not seen
	slots   [][]bool // by record and slot: whether any of it is shown

	keyShown bool
}

// A RowRule tests a golden value, or the subject that a ref refers to.
type RowRule struct {
	RowSpec
	Leaf   *Leaf
	Parent []RowRule // with Inherit, the same role's rules for that subject
}

// Describe puts the rule in words, without its value.
func (r RowRule) Describe() string {
	test := r.Field + " " + string(cmp.Or(r.Operator, query.Eq))
	switch {
	case r.Inherit != "":
		return r.Inherit + " refers to a subject that the role may see"
	case r.Claim != "":
		return test + " the claim " + r.Claim
	case r.Value != nil:
		return test + " a fixed value"
	}
	return test
}

// Filter returns a rule's test for a caller. A claim with several values
// matches any of them, or for a negative test none; a missing claim fails.
func (r RowRule) Filter(caller *Caller) query.Filter {
	test := query.Filter{Operator: cmp.Or(r.Operator, query.Eq), Field: r.Leaf.Name}
	switch {
	case r.Inherit != "":
		test.Operator = query.IsNotNull
	case r.Value != nil:
		if test.Value = literal(*r.Value); record.IsNumber(*r.Value) {
			test.Value = record.NumberValue(*r.Value)
		}
		test.Value = r.Leaf.Operand(test)
	case r.Claim != "":
		values := caller.Claims[r.Claim]
		if r.Claim == "sub" {
			values = []string{caller.Principal}
		}
		group := query.Filter{Operator: query.Or}
		if test.Operator.Negative() && len(values) > 0 {
			group.Operator = query.And
		}
		for _, value := range values {
			test.Value = literal(value)
			test.Value = r.Leaf.Operand(test)
			group.Conditions = append(group.Conditions, test)
		}
		return group
	}
	return test
}

// literal reads true and false as booleans, so that they also match a source's 1 and 0.
func literal(text string) record.Value {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return record.BoolValue(strings.EqualFold(text, "true"))
	}
	return record.StringValue(text)
}

// Action returns what is done with a field.
func (g *Grant) Action(f *Field) Action { return g.actions[f.Index] }

// Sees reports whether the caller may know that a field exists.
func (g *Grant) Sees(l *Leaf) bool { return l != nil && g.search[l.Index] != "" }

// Search returns how the caller may filter on a field that they see.
func (g *Grant) Search(l *Leaf) Search { return g.search[l.Index] }

// Tokenised reports whether the caller gets tokens for a field.
func (g *Grant) Tokenised(l *Leaf) bool {
	return slices.ContainsFunc(l.Fields, func(f *Field) bool { return g.Action(f) == Tokenise })
}

// Shows reports whether any part of a record's slot is released.
func (g *Grant) Shows(r *Record, s *Slot) bool { return g.slots[r.Index][s.Index] }

// ShowsShape reports whether any field in a shape is released.
func (g *Grant) ShowsShape(s *Shape) bool {
	switch {
	case s.Field != nil:
		return g.Action(s.Field).Shown()
	case s.Element != nil:
		return g.ShowsShape(s.Element)
	}
	return slices.ContainsFunc(s.Members, func(m *Member) bool { return g.ShowsShape(m.Shape) })
}

// Scans reports whether a record has text for the caller in which the subject's protected values, from any source, are replaced.
func (g *Grant) Scans(r *Record) bool {
	return slices.ContainsFunc(r.Fields, func(f *Field) bool {
		mayBeText := f.Type == "" || f.Type == query.TypeString
		return g.Action(f) == Scan || f.Class == Public && g.Action(f) == Pass && mayBeText && g.Secrets != Secrets{}
	})
}

// KeepsSecrets reports whether a record has protected values that no detector would recognise in text, so that they must be
// read to be found. Names, contact details and bank numbers are recognised by their form.
func (g *Grant) KeepsSecrets(r *Record) bool {
	return slices.ContainsFunc(r.Fields, func(f *Field) bool {
		return !g.Action(f).Readable() && !Synthetic(f.Namespace) && !slices.Contains([]Class{"", Public, FreeText, Financial}, f.Class)
	})
}

// KeyShown reports whether the entity's key is released as it is.
func (g *Grant) KeyShown() bool { return g.keyShown }

func (p *Policy) newGrant(e *Entity, roles []RoleSpec, profiles []string) *Grant {
	g := &Grant{Entity: e, actions: make([]Action, len(e.Fields)), search: make([]Search, len(e.Leaves))}
	// A field is shown if a role that sees every row shows it, or no role hides
	// it. Otherwise one role's rows would be seen with another's fields.
	hidden, shown := map[*Leaf]bool{}, map[*Leaf]bool{}
	unrestricted := false
	for _, role := range roles {
		spec, _ := role.grant(e)
		unrestricted = unrestricted || len(spec.Rows) == 0
		g.Rows = append(g.Rows, rowRules(e, role))
		var named []*Leaf
		for _, name := range spec.Hide {
			named = append(named, e.Under(name)...)
		}
		for _, l := range e.Leaves {
			if slices.Contains(named, l) {
				hidden[l] = true
			} else if len(spec.Rows) == 0 {
				shown[l] = true
			}
		}
	}
	if unrestricted {
		g.Rows = nil
	}
	hides := func(f *Field) bool { return f != nil && hidden[f.Leaf] && !shown[f.Leaf] }
	for _, f := range e.Fields {
		// If a ref is not released, its target's pseudonym must not appear in another field: that would reveal the ref.
		if g.actions[f.Index] = p.action(f, profiles); hides(f) || hides(f.AboutRef) {
			g.actions[f.Index] = Hide
		}
		g.addToPlan(f)
		if !g.Action(f).Readable() {
			g.Secrets.add(f)
		}
		g.keyShown = g.keyShown || f.IsKey() && g.Action(f).Readable()
	}
	for _, l := range e.Leaves {
		g.search[l.Index] = g.searchOf(l)
	}
	for _, r := range e.Records {
		shows := make([]bool, len(r.Slots))
		for i, slot := range r.Slots {
			shows[i] = g.ShowsShape(slot.Shape)
		}
		g.slots = append(g.slots, shows)
	}
	return g
}

func rowRules(e *Entity, role RoleSpec) []RowRule {
	spec, _ := role.grant(e)
	rules := make([]RowRule, len(spec.Rows))
	for i, row := range spec.Rows {
		rules[i] = RowRule{RowSpec: row, Leaf: e.Leaf(cmp.Or(row.Inherit, row.Field))}
		if row.Inherit != "" {
			rules[i].Parent = rowRules(rules[i].Leaf.Target(), role)
		}
	}
	return rules
}

func (g *Grant) addToPlan(f *Field) {
	class, action := string(cmp.Or(f.Class, "REF")), string(g.Action(f))
	i := slices.IndexFunc(g.Plan, func(r event.Rule) bool { return r.Class == class && r.Action == action })
	if i < 0 {
		i, g.Plan = len(g.Plan), append(g.Plan, event.Rule{Entity: g.Entity.Name, Class: class, Action: action})
	}
	g.Plan[i].Fields = append(g.Plan[i].Fields, f.Record.Source+":"+f.Path.String())
}

// searchOf takes the narrowest grant that the leaf's fields state or, if none
// states one, the narrowest of their defaults.
func (g *Grant) searchOf(l *Leaf) Search {
	if l.Attribute == nil {
		return SearchExact
	}
	var stated Search
	byDefault, seen, whole, key := SearchAny, false, true, false
	for _, f := range l.Fields {
		action := g.Action(f)
		seen, whole, key = seen || action.Shown(), whole && action.Shown(), key || f.IsKey()
		if f.Search != "" && (stated == "" || stated.AtLeast(f.Search)) {
			stated = f.Search
		}
		if f.Target != nil {
			byDefault = SearchExact
		} else if f.Class != Public || action != Pass {
			byDefault = SearchNone
		}
	}
	switch search := cmp.Or(stated, byDefault); {
	case !seen:
		return ""
	case !whole:
		return SearchNone
	case key && search == SearchNone:
		return SearchExact
	default:
		return search
	}
}
