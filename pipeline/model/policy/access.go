package policy

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// An Access is all that some roles may see, for one purpose, by one capability.
// Only roles that hold that capability count, so one role's tool never combines
// with another's data.
type Access struct {
	Capability Capability
	// Roles are the caller's roles that hold the capability. With none, the tool
	// is not permitted.
	Roles   []string
	Profile string
	// SourceNames says that real source names are shown in place of aliases, as they always are to a steward.
	SourceNames bool

	grants []*Grant // by entity
	keys   []KeyUse
	names  func() map[string]bool // made when first needed
}

// Names reports whether text is the name of an entity or a field that the caller may see.
func (a *Access) Names(text string) bool { return a.names()[text] }

func (a *Access) gatherNames() map[string]bool {
	names := map[string]bool{}
	for _, e := range a.Entities() {
		names[e.Name] = true
		for _, l := range e.Leaves {
			if !a.Grant(e).Sees(l) {
				continue
			}
			if names[l.Name] = true; l.Attribute != nil {
				names[l.Attribute.Name] = true
			}
		}
	}
	return names
}

// Grant returns the access to an entity, or nil if there is none.
func (a *Access) Grant(e *Entity) *Grant {
	if e == nil {
		return nil
	}
	return a.grants[e.Index]
}

// GrantAt is Grant for the entity with this index.
func (a *Access) GrantAt(entity int) *Grant { return a.grants[entity] }

// Follows reports whether every entity and field along a relation may be used.
func (a *Access) Follows(r *Relation) bool {
	return !slices.ContainsFunc(r.Steps, func(s Step) bool {
		holder := s.From
		if s.Backward {
			holder = s.To
		}
		return a.Grant(s.From) == nil || a.Grant(s.To) == nil || !a.Grant(holder).Sees(s.Leaf)
	})
}

// Can reports whether one of the roles holds a capability.
func (p *Policy) Can(roles []string, c Capability) bool {
	return slices.ContainsFunc(p.Spec.Security.Roles, func(role Named[RoleSpec]) bool {
		return slices.Contains(roles, role.Name) && slices.Contains(role.Value.Capabilities, c)
	})
}

// Purpose returns the purpose of a caller's calls: the one that they state, or
// else the default of their first role that has one. It is "" if the policy
// does not list it.
func (p *Policy) Purpose(roles []string, stated string) string {
	for _, role := range p.Spec.Security.Roles {
		if stated == "" && slices.Contains(roles, role.Name) {
			stated = role.Value.Purpose
		}
	}
	if !slices.Contains(p.Spec.Security.Purposes, stated) {
		return ""
	}
	return stated
}

// Claims lists the token claims that row rules refer to.
func (p *Policy) Claims() []string {
	var claims []string
	for _, role := range p.Spec.Security.Roles {
		for _, e := range p.Entities {
			grant, _ := role.Value.grant(e)
			for _, rule := range grant.Rows {
				if rule.Claim != "" && !slices.Contains(claims, rule.Claim) {
					claims = append(claims, rule.Claim)
				}
			}
		}
	}
	return claims
}

func (r RoleSpec) grant(e *Entity) (GrantSpec, bool) {
	if r.Entities == nil {
		return GrantSpec{}, true
	}
	return r.Entities.Get(e.Name)
}

// An accessKey is the key of a cached Access. It holds only names that the policy has, so callers cannot make the cache grow
// without end.
type accessKey struct {
	roles      string // a byte for each of the policy's roles
	profile    string // of the purpose
	capability Capability
}

// Access returns what a caller may see by a capability.
func (p *Policy) Access(roles []string, purpose string, c Capability) *Access {
	held := make([]byte, len(p.Spec.Security.Roles))
	for i, role := range p.Spec.Security.Roles {
		if slices.Contains(roles, role.Name) {
			held[i] = 1
		}
	}
	profile, _ := p.Spec.Security.PurposeProfiles.Get(purpose)
	key := accessKey{string(held), profile, c}
	access, ok := p.accesses.Load(key)
	if !ok {
		access, _ = p.accesses.LoadOrStore(key, p.newAccess(roles, profile, c))
	}
	return access.(*Access)
}

func (p *Policy) newAccess(roles []string, purposeProfile string, c Capability) *Access {
	a := &Access{Capability: c, SourceNames: c == StewardTasks || p.Can(roles, ExposeSourceNames), grants: make([]*Grant, len(p.Entities))}
	a.names = sync.OnceValue(a.gatherNames)
	var able []RoleSpec
	for _, role := range p.Spec.Security.Roles {
		if slices.Contains(roles, role.Name) && slices.Contains(role.Value.Capabilities, c) {
			a.Roles, able = append(a.Roles, role.Name), append(able, role.Value)
		}
	}
	a.Profile = strings.Join(profilesOf(able, purposeProfile), "+")
	for _, e := range p.Entities {
		granting := slices.DeleteFunc(slices.Clone(able), func(role RoleSpec) bool {
			_, ok := role.grant(e)
			return !ok
		})
		if len(granting) > 0 {
			a.grants[e.Index] = p.newGrant(e, granting, profilesOf(granting, purposeProfile))
		}
	}
	action := func(f *Field) Action {
		if g := a.Grant(f.Record.Entity); g != nil {
			return g.Action(f)
		}
		return p.action(f, profilesOf(able, purposeProfile))
	}
	for _, e := range p.Entities {
		a.keys = append(a.keys, keyUse(e, action, nil))
	}
	return a
}

// profilesOf lists the profiles that apply to some roles. A role without a profile adds the default one, unless the purpose
// has a profile. The strictest wins, so one role's lenient profile never applies to another role's data.
func profilesOf(roles []RoleSpec, purposeProfile string) (profiles []string) {
	for _, role := range roles {
		own := cmp.Or(role.Profile, purposeProfile, DefaultProfile)
		profiles = append(profiles, own, cmp.Or(purposeProfile, own))
	}
	slices.Sort(profiles)
	return slices.Compact(profiles)
}

// Entities returns those that the caller may use.
func (a *Access) Entities() (entities []*Entity) {
	for _, g := range a.grants {
		if g != nil {
			entities = append(entities, g.Entity)
		}
	}
	return entities
}

// Relations returns those of an entity that the caller may follow.
func (a *Access) Relations(e *Entity) []*Relation {
	return slices.DeleteFunc(slices.Clone(e.Relations), func(r *Relation) bool { return !a.Follows(r) })
}
