package draft

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
)

// findRefs follows foreign keys, and for other fields names and values.
func (d *draft) findRefs(ctx context.Context) error {
	for _, t := range d.tables {
		for _, k := range t.ForeignKeys {
			d.followForeignKey(t, k)
		}
		for _, f := range t.fields {
			if t.isForeign(f) {
				continue
			}
			target, err := d.guessTarget(ctx, t, f)
			if err != nil {
				return err
			}
			f.refer(target, "by its name; it has no foreign key")
		}
	}
	return nil
}

func (f *field) refer(target *entity, advice string) {
	if target != nil {
		f.target, f.Verdict = target, classify.Verdict{Spec: policy.FieldSpec{Ref: target.name}, Advice: advice}
	}
}

// followForeignKey makes a ref of a foreign key that holds its target's whole
// key. Any other is protected as the columns that it refers to are.
func (d *draft) followForeignKey(t *table, k driver.ForeignKey) {
	i := slices.IndexFunc(d.tables, func(to *table) bool {
		return to.origin == t.origin && to.at.Schema == k.To.Schema && to.at.Table == k.To.Table
	})
	if i < 0 {
		return
	}
	to := d.tables[i]
	for n, name := range k.Columns {
		f := t.column(name)
		j := slices.IndexFunc(to.fields, func(g *field) bool { return strings.EqualFold(g.Path[0], k.References[n]) })
		switch {
		case f == nil || f.target != nil:
		case len(k.Columns) == 1 && len(to.key) == 1 && (j < 0 || to.fields[j] == to.key[0]):
			f.refer(to.entity, "")
		case j >= 0 && to.fields[j].target != nil:
			f.refer(to.fields[j].target, "")
		case f.Spec.Class == policy.Public && (j < 0 || to.fields[j].Spec.Class != policy.Public):
			f.Verdict = classify.Opaque(classify.Stem(name))
		}
	}
}

// guessTarget returns the one entity that a field's name points to and whose
// keys it holds. With no values to try, the name counts only within one source.
func (d *draft) guessTarget(ctx context.Context, t *table, f *field) (*entity, error) {
	if f.Spec.Class == policy.Credential {
		return nil, nil
	}
	var near, far []*entity
	named := d.namedBy(t, f)
	if named == nil {
		return nil, nil
	}
	ids := t.probeIDs(f)
	for _, to := range named {
		found, err := to.find(ctx, ids)
		switch matches := len(ids) > 0 && 10*len(found) >= 7*len(ids); {
		case err != nil:
			return nil, err
		case to.origin == t.origin && (matches || (len(ids) == 0 || len(to.rows) == 0) && classify.IsID(f.Name())):
			near = append(near, to.entity)
		case matches && !slices.Contains(far, to.entity):
			far = append(far, to.entity)
		}
	}
	if near == nil {
		near = far
	}
	if len(near) != 1 {
		return nil, nil
	}
	return near[0], nil
}

// namedBy returns the tables, of those with a key of one field, that a field's name points to.
func (d *draft) namedBy(t *table, f *field) (named []*table) {
	stem := cmp.Or(classify.Stem(f.Name()), classify.Stem(f.Path.String())) // customer_id, customer.id
	wholeKey, isID, isAbove := len(t.key) == 1 && t.key[0] == f, classify.IsID(f.Name()), classify.IsAbove(f.Name())
	if stem == "" || wholeKey && stem == t.stem {
		return nil
	}
	names := func(noun string) bool {
		return noun != "" && (stem == noun || isID && strings.HasSuffix(stem, "_"+noun))
	}
	for _, to := range d.tables {
		if len(to.key) == 1 && (!wholeKey || to.entity != t.entity) && (isAbove && to == t || names(to.stem) || names(to.keyStem)) {
			named = append(named, to)
		}
	}
	return named
}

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
func (d *draft) relate() {
	for _, e := range d.entities {
		for _, f := range e.refs() {
			if name := cmp.Or(role(f.Path.String()), strings.ToLower(f.target.name)); name != f.released() {
				e.addRelation(policy.RelationSpec{To: f.target.name, From: f.released()}, name)
			}
		}
	}
	for _, e := range d.entities {
		refs := slices.DeleteFunc(e.refs(), func(f *field) bool { return !e.searchableBy(f) })
		if ends := e.linkEnds(refs); ends != nil {
			for i, f := range ends {
				other := ends[1-i]
				names := []string{plural(other.target, f.target), plural(other.target, f.target) + "_through_" + strings.ToLower(e.name)}
				if other.target == f.target {
					names = []string{inflect(words(role(other.Path.String())), pluralWord), names[1]}
				}
				f.target.addRelation(policy.RelationSpec{To: other.target.name, Through: e.name, By: f.released(), From: other.released()}, names...)
			}
		}
		for _, f := range refs {
			many := plural(e, f.target)
			names := []string{many, inflect(words(e.name), pluralWord), many + "_by_" + role(f.Path.String())}
			if f.target == e || slices.ContainsFunc(refs, func(g *field) bool { return g != f && g.target == f.target }) {
				names = names[2:]
			}
			f.target.addRelation(policy.RelationSpec{To: e.name, By: f.released()}, names...)
		}
	}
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

// linkEnds returns the two refs that a link table joins: its key, all that it has beside one,
// or the first two fields of a table with no key.
func (e *entity) linkEnds(refs []*field) []*field {
	t := e.tables[0]
	if len(t.key) == 2 && slices.Contains(refs, t.key[0]) && slices.Contains(refs, t.key[1]) {
		return t.key
	}
	if len(t.key) == 0 && len(refs) == 2 && slices.Equal(refs, t.fields[:2]) {
		return refs
	}
	if len(refs) == 2 && len(t.fields) <= 3 && len(t.key) == 1 && !slices.Contains(refs, t.key[0]) {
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
