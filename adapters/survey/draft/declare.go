package draft

import (
	"cmp"
	"slices"
	"strings"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
)

// released returns the name by which agents know a field.
func (f *field) released() string { return cmp.Or(f.Spec.As, f.Path.String()) }

// comparison identifies the comparison that a field takes part in, or is "".
func (f *field) comparison() string {
	if f.Spec.Namespace == "" || f.Spec.Compare != "" {
		return f.Spec.Compare
	}
	return f.Spec.About + "." + string(f.Spec.Namespace)
}

// declare turns verdicts on single fields into records that agree with each other.
func (e *entity) declare() {
	people := slices.ContainsFunc(e.tables, func(t *table) bool { return t.judge.People() })
	var earlier []*field
	for _, t := range e.tables {
		if len(t.key) == 1 && t.key[0].target == nil {
			key := t.key[0]
			// A key that is also an e-mail address or the like stays, as a token.
			key.unread = (people || !t.judge.OpenKey(key.Field)) && (classify.IsID(key.Name()) || key.Spec.Namespace == "")
		}
		t.separateComparisons()
		for _, f := range t.declared() {
			t.align(f, earlier)
		}
		t.resolveAbout()
		earlier = append(earlier, t.declared()...)
	}
}

// separateComparisons leaves a namespace's comparison to the plainest of its
// fields, and gives the others their own.
func (t *table) separateComparisons() {
	groups := map[string][]*field{}
	var order []string
	for _, f := range t.declared() {
		name := f.comparison()
		if name != "" && groups[name] == nil {
			order = append(order, name)
		}
		groups[name] = append(groups[name], f)
	}
	var used []string
	for _, name := range order {
		group := slices.DeleteFunc(slices.Clone(groups[name]), func(f *field) bool { return f.Lesser })
		slices.SortStableFunc(group, func(a, b *field) int { return a.Qualifiers - b.Qualifiers })
		for _, f := range groups[name] {
			// Of billing and shipping, neither is the plain one.
			if len(group) > 0 && f == group[0] && (len(group) == 1 || f.Qualifiers == 0) {
				continue
			}
			f.Spec.Compare = unique(cmp.Or(strings.ToUpper(snake(f.Path.String())), "OTHER"), func(name string) bool {
				return slices.Contains(used, name) || groups["."+name] != nil || name == string(f.Spec.Namespace)
			})
			used = append(used, f.Spec.Compare)
		}
	}
}

// align gives a field the name that an earlier source has for the same thing,
// and a name of its own where an earlier source means something else by it.
func (t *table) align(f *field, earlier []*field) {
	inUse := func(name string) bool {
		return slices.ContainsFunc(t.declared(), func(g *field) bool { return g != f && overlap(g.released(), name) })
	}
	same := func(g *field) bool {
		return g.Spec.Class == f.Spec.Class && g.Spec.Ref == f.Spec.Ref && g.Spec.Namespace == f.Spec.Namespace && g.Spec.About == f.Spec.About
	}
	for _, g := range earlier {
		alike := f.comparison() != "" && f.comparison() == g.comparison() || snake(f.Path.String()) == snake(g.Path.String())
		if alike && same(g) && !slices.Contains(slices.Concat(f.Path, g.Path), policy.Each) && !inUse(g.released()) {
			if g.released() != f.Path.String() {
				f.Spec.As = g.released()
			}
			return
		}
	}
	clashes := func(g *field) bool {
		if g.released() == f.released() {
			return !same(g)
		}
		return overlap(g.released(), f.released())
	}
	if slices.ContainsFunc(earlier, clashes) {
		f.Spec.As = t.origin.name + "_" + f.Path.String()
	}
}

// overlap reports whether two paths cannot both be released: one is, or lies
// inside, the other, or they disagree on what is an array.
func overlap(a, b string) bool {
	p, _ := policy.ParsePath(a)
	q, _ := policy.ParsePath(b)
	for i := range min(len(p), len(q)) {
		if p[i] != q[i] {
			return p[i] == policy.Each || q[i] == policy.Each
		}
	}
	return true
}

// resolveAbout points customer_name at customer_id, so that the name gets that customer's pseudonym.
func (t *table) resolveAbout() {
	for _, f := range t.fields {
		if f.Spec.About == "" {
			continue
		}
		i := slices.IndexFunc(t.fields, func(ref *field) bool {
			return ref.target != nil && classify.Stem(ref.Path.String()) == f.Spec.About
		})
		if i >= 0 {
			f.Spec.About = t.fields[i].released()
		}
	}
}
