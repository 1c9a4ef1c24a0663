package check

import (
	"slices"

	"scrim/pipeline/model/policy"
)

// An Access is what one role sees, under the purposes that give it the same profile.
type Access struct {
	Role         string              `json:"role"`
	Purposes     []string            `json:"purposes"`
	Profile      string              `json:"profile"`
	Capabilities []policy.Capability `json:"capabilities"`
	Entities     []View              `json:"entities"`
}

// A View is what a role sees of one entity.
type View struct {
	Entity string `json:"entity"`
	// Rows are the rules that a subject must meet, without their values.
	Rows []string `json:"rows"`
	// Fields lists the fields by what is done with them.
	Fields map[policy.Action][]string `json:"fields"`
	// Searchable lists the fields that can be filtered on although they are not readable.
	Searchable []string `json:"searchable"`
}

func access(p *policy.Policy) (all []Access) {
	for _, role := range p.Spec.Security.Roles {
		capabilities, first := role.Value.Capabilities, len(all)
		// Every capability of one role has the same grants.
		reads := slices.IndexFunc(capabilities, policy.Capability.ShowsRecords)
		if reads < 0 {
			all = append(all, Access{Role: role.Name, Purposes: p.Spec.Security.Purposes, Capabilities: capabilities})
			continue
		}
		for _, purpose := range p.Spec.Security.Purposes {
			granted := p.Access([]string{role.Name}, purpose, capabilities[reads])
			if i := slices.IndexFunc(all[first:], func(a Access) bool { return a.Profile == granted.Profile }); i >= 0 {
				all[first+i].Purposes = append(all[first+i].Purposes, purpose)
				continue
			}
			a := Access{Role: role.Name, Purposes: []string{purpose}, Profile: granted.Profile, Capabilities: capabilities}
			for _, e := range p.Entities {
				if grant := granted.Grant(e); grant != nil {
					a.Entities = append(a.Entities, viewOf(grant))
				}
			}
			all = append(all, a)
		}
	}
	return all
}

func viewOf(g *policy.Grant) View {
	v := View{Entity: g.Entity.Name, Fields: map[policy.Action][]string{}}
	for _, rule := range slices.Concat(g.Rows...) {
		v.Rows = append(v.Rows, rule.Describe())
	}
	for _, f := range g.Entity.Fields {
		action, name := g.Action(f), f.Leaf.Name
		if !slices.Contains(v.Fields[action], name) {
			v.Fields[action] = append(v.Fields[action], name)
		}
		if !action.Readable() && f.Target == nil && g.Search(f.Leaf).AtLeast(policy.SearchExact) && !slices.Contains(v.Searchable, name) {
			v.Searchable = append(v.Searchable, name)
		}
	}
	return v
}
