package policy

import (
	"cmp"
	"slices"
	"strconv"

	"scrim/pipeline/model/query"
)

// checkSecurity checks that roles and profiles name things that exist.
func (p *Policy) checkSecurity(root place) {
	p.checkProfiles(root.in("profiles"))
	at, security := root.in("security-policy"), p.Spec.Security
	purpose := func(name string, at place) {
		if !slices.Contains(security.Purposes, name) {
			at.unknown("purpose", name, security.Purposes)
		}
	}
	profile := func(name string, at place) {
		if _, ok := p.profile(name); !ok {
			at.unknown("profile", name, append(p.Spec.Profiles.Names(), builtInProfiles.Names()...))
		}
	}
	for _, entry := range security.PurposeProfiles {
		purpose(entry.Name, at.in("purpose-profiles", entry.Name))
		profile(entry.Value, at.in("purpose-profiles", entry.Name))
	}
	for _, entry := range security.Roles {
		at, role := at.in("roles", entry.Name), entry.Value
		if role.Purpose != "" {
			purpose(role.Purpose, at.in("purpose"))
		}
		if role.Profile != "" {
			profile(role.Profile, at.in("profile"))
		}
		if role.Entities == nil {
			continue
		}
		for _, grant := range *role.Entities {
			at := at.in("entities", grant.Name)
			if e := p.entityNamed(grant.Name, at); e != nil {
				checkGrant(e, role, grant.Value, at)
			}
		}
	}
}

func (p *Policy) checkProfiles(at place) {
	var subjects []string
	for _, class := range Public.Choices() {
		subjects = append(subjects, string(class))
	}
	for _, e := range p.Entities {
		for _, f := range e.Fields {
			if f.Namespace != "" {
				subjects = append(subjects, string(f.Namespace))
			}
		}
	}
	for _, profile := range p.Spec.Profiles {
		if _, ok := builtInProfiles.Get(profile.Name); ok {
			at.in(profile.Name).fault("is built in; choose another name")
		}
		for _, name := range profile.Value.Names() {
			if !slices.Contains(subjects, name) {
				at.in(profile.Name, name).unknown("class or namespace", name, subjects)
			}
		}
	}
}

func checkGrant(e *Entity, role RoleSpec, grant GrantSpec, at place) {
	for _, name := range grant.Hide {
		if e.Under(name) == nil {
			at.in("hide").unknown("field of "+e.Name, name, e.leafNames())
		}
	}
	for i, rule := range grant.Rows {
		at := at.in("rows", strconv.Itoa(i))
		operands := 0
		if rule.Value != nil {
			operands++
		}
		if rule.Claim != "" {
			operands++
		}
		switch takes := cmp.Or(rule.Operator, query.Eq).TakesValue(); {
		case rule.Inherit != "" && rule != RowSpec{Inherit: rule.Inherit}:
			at.fault("inherit stands alone in its rule")
		case rule.Inherit != "":
			checkInherit(e, role, rule.Inherit, nil, at.in("inherit"))
		case e.leafNamed(rule.Field, at.in("field")) == nil:
		case takes && operands != 1:
			at.fault("give either a value or a claim")
		case !takes && operands != 0:
			at.fault("%s takes no value or claim", rule.Operator)
		}
	}
}

func checkInherit(e *Entity, role RoleSpec, field string, below []*Entity, at place) {
	l := e.leafNamed(field, at)
	if l == nil {
		return
	}
	if l.Target() == nil || len(l.Inner) > 0 {
		at.fault("%s is not a ref to one subject", field)
		return
	}
	below = append(below, e)
	parent, ok := role.Entities.Get(l.Target().Name)
	switch {
	case !ok:
		at.fault("the role must also list %s, whose rules it inherits", l.Target().Name)
	case slices.Contains(below, l.Target()):
		at.fault("inheritance comes back round to %s", l.Target().Name)
	default:
		for _, rule := range parent.Rows {
			if rule.Inherit != "" {
				checkInherit(l.Target(), role, rule.Inherit, below, at)
			}
		}
	}
}
