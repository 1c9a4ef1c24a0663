package draft

import (
	"slices"
	"strings"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
)

// refs returns an entity's refs that relations can follow, each name once.
func (e *entity) refs() (refs []*field) {
	for _, t := range e.tables {
		for _, f := range t.fields {
			if f.target != nil && !slices.ContainsFunc(refs, func(g *field) bool { return g.released() == f.released() }) {
				refs = append(refs, f)
			}
		}
	}
	return refs
}

// relate names each ref's relation in both directions, and the ways through link tables.
// Of two relations that could have one name, the more direct gets it.
func (d *draft) relate() {
	for _, e := range d.entities {
		for _, f := range e.refs() {
			if name := f.role(); name != f.released() {
				e.addRelation(policy.RelationSpec{To: f.target.name, From: f.released()}, name)
			}
		}
	}
	var links []*entity
	for _, e := range d.entities {
		if e.linkEnds() == nil {
			e.relateBack()
		} else {
			links = append(links, e)
		}
	}
	for _, e := range links {
		ends := e.linkEnds()
		e.relateThrough(ends[0], ends[1])
		e.relateThrough(ends[1], ends[0])
	}
	for _, e := range links {
		e.relateBack()
	}
}

// role names the subject that a ref leads to. A column that is named after its
// target's key, as business_entity_id may be after an employee's, takes the target's name.
func (f *field) role() string {
	if f.Spec.Columns != nil {
		return f.Name()
	}
	name, key := role(f.Path.String()), f.target.tables[0].key
	if name == "" || len(key) == 1 && strings.EqualFold(key[0].Name(), f.Path.String()) {
		return strings.ToLower(f.target.name)
	}
	return name
}

// followable returns the refs by which the entity's subjects can be found.
func (e *entity) followable() []*field {
	return slices.DeleteFunc(e.refs(), func(f *field) bool { return !e.searchableBy(f) })
}

// relateBack gives the target of each of the entity's refs a relation to the subjects that refer to it.
func (e *entity) relateBack() {
	refs := e.followable()
	for _, f := range refs {
		many := plural(e, f.target)
		names := []string{many, inflect(words(e.name), pluralWord), many + "_by_" + f.role()}
		rivals := slices.ContainsFunc(refs, func(g *field) bool { return g != f && g.target == f.target })
		switch {
		case f.target == e && strings.HasPrefix(f.role(), "parent"):
			names = []string{"children", names[2]}
		case f.target == e && classify.IsAbove(f.Name()) && e.tables[0].judge.People():
			names = []string{"reports", names[2]}
		case f.target == e, rivals && f.role() != strings.ToLower(f.target.name):
			names = names[2:]
		}
		f.target.addRelation(policy.RelationSpec{To: e.name, By: f.released()}, names...)
	}
}

// relateThrough gives one end of a link table a relation to the other.
func (e *entity) relateThrough(from, to *field) {
	many := plural(to.target, from.target)
	names := []string{many, many + "_through_" + strings.ToLower(e.name)}
	leads := func(a, b *entity) bool {
		return slices.ContainsFunc(a.refs(), func(f *field) bool { return f.target == b })
	}
	switch {
	case to.target == from.target:
		names[0] = inflect(words(to.role()), pluralWord)
	case leads(to.target, from.target): // a user's tickets are not those that they watch
		names = names[1:]
	case leads(from.target, to.target): // but a ticket has watchers
		names[0] = plural(e, from.target)
	}
	from.target.addRelation(policy.RelationSpec{To: to.target.name, Through: e.name, By: from.released(), From: to.released()}, names...)
}

// searchableBy reports whether every source that holds a ref can find rows by it.
func (e *entity) searchableBy(ref *field) bool {
	for _, t := range e.tables {
		for _, f := range t.fields {
			if f.released() == ref.released() && (f.Path.Column() == "" || t.at.Path != "" && t.at.Search == nil) {
				return false
			}
		}
	}
	return true
}

// linkEnds returns the two refs that a link table joins: its key, all that it has beside one
// and the dates of its changes, or the first two fields of a table with no key.
func (e *entity) linkEnds() []*field {
	t, refs := e.tables[0], e.followable()
	if len(t.key) == 2 && slices.Contains(refs, t.key[0]) && slices.Contains(refs, t.key[1]) {
		return t.key
	}
	composites := slices.DeleteFunc(slices.Clone(refs), func(f *field) bool { return f.Spec.Columns == nil })
	if len(composites) == 2 && len(t.key) > 0 && !slices.ContainsFunc(t.key, func(f *field) bool {
		return !slices.Contains(slices.Concat(composites[0].Spec.Columns, composites[1].Spec.Columns), f.Name())
	}) {
		return composites
	}
	if len(refs) != 2 {
		return nil
	}
	if len(t.key) == 0 && slices.Equal(refs, t.fields[:2]) {
		return refs
	}
	// A table with a name of its own, such as a store with an address and a manager, is more than a link.
	named := slices.ContainsFunc(refs, func(f *field) bool { return strings.Contains(t.stem, f.target.tables[0].stem) })
	rest := slices.DeleteFunc(slices.Clone(t.fields), func(f *field) bool { return f.target != nil || named && classify.IsStamp(f.Name()) })
	if len(t.key) == 1 && slices.Equal(rest, t.key) {
		return refs
	}
	return nil
}

// addRelation gives a relation the first of the names that is free.
func (e *entity) addRelation(spec policy.RelationSpec, names ...string) {
	taken := func(name string) bool {
		_, used := e.relations.Get(name)
		return name == "" || used || slices.ContainsFunc(e.refs(), func(f *field) bool { return f.released() == name })
	}
	name := unique(names[len(names)-1], taken)
	if i := slices.IndexFunc(names, func(name string) bool { return !taken(name) }); i >= 0 {
		name = names[i]
	}
	e.relations = append(e.relations, policy.Named[policy.RelationSpec]{Name: name, Value: spec})
}
