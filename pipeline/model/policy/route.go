package policy

import (
	"slices"
	"strings"
)

// MaxRoute is the most relations that one path can follow.
const MaxRoute = 6

// Route returns the relations that a dotted path of their names follows from e, or nil if there is no such path.
func (e *Entity) Route(path string) (relations []*Relation) {
	for len(relations) < MaxRoute {
		next := e.firstRelation(path)
		if next == nil {
			break
		}
		relations = append(relations, next)
		if path == next.Name {
			return relations
		}
		e, path = next.Target, path[len(next.Name)+1:]
	}
	return nil
}

// firstRelation returns the relation that a path begins with. One that is named
// after a nested field has dots of its own, so the longest name wins.
func (e *Entity) firstRelation(path string) (first *Relation) {
	for _, r := range e.Relations {
		if (path == r.Name || strings.HasPrefix(path, r.Name+".")) && (first == nil || len(r.Name) > len(first.Name)) {
			first = r
		}
	}
	return first
}

// A Reach is a field of an entity, or one that a path of relations leads to, such as customer.country.
type Reach struct {
	Name      string
	Relations []*Relation
	Steps     []Step  // of the relations
	Entity    *Entity // whose field Leaf is
	Leaf      *Leaf   // Entity.Key if the path ends in a relation
}

// Reach returns what a name or path means from e, or nil. A declared field's name wins over a path.
func (e *Entity) Reach(name string) *Reach {
	r := &Reach{Name: name, Entity: e}
	for rest := name; ; {
		if r.Leaf = r.Entity.Leaf(rest); r.Leaf != nil {
			return r
		}
		next := r.Entity.firstRelation(rest)
		if next == nil || len(r.Relations) == MaxRoute {
			return nil
		}
		r.Relations = append(r.Relations, next)
		if rest == next.Name && !next.Many() { // its ref says who, with no need to go there
			r.Leaf = next.Steps[0].Leaf
			return r
		}
		r.Steps, r.Entity = append(r.Steps, next.Steps...), next.Target
		if rest == next.Name {
			r.Leaf = r.Entity.Key
			return r
		}
		rest = rest[len(next.Name)+1:]
	}
}

// Route returns the dotted names of the relations that lead to Entity.
func (r *Reach) Route() string {
	var names []string
	for steps, i := 0, 0; steps < len(r.Steps); steps, i = steps+len(r.Relations[i].Steps), i+1 {
		names = append(names, r.Relations[i].Name)
	}
	return strings.Join(names, ".")
}

// Spread returns the steps up to the end of the last relation that can lead to several subjects.
func (r *Reach) Spread() []Step {
	spread, steps := 0, 0
	for _, relation := range r.Relations {
		if steps += len(relation.Steps); relation.Many() {
			spread = steps
		}
	}
	return r.Steps[:spread]
}

// Many reports whether one subject can have several values there.
func (r *Reach) Many() bool { return len(r.Spread()) > 0 || len(r.Leaf.Inner) > 0 }

// Subject returns the entity whose subjects the values stand for, or nil if they are no ids.
func (r *Reach) Subject() *Entity {
	if r.Leaf == r.Entity.Key {
		return r.Entity
	}
	return r.Leaf.Target()
}

// View returns the view of the values, where that of the path's start is root.
func (r *Reach) View(root *View) *View {
	if len(r.Steps) == 0 && root.Has(r.Leaf) {
		return root
	}
	return r.Entity.Views[0]
}

// In reports whether a view of the path's start has it. Relations lead on from every view.
func (r *Reach) In(root *View) bool { return r != nil && (len(r.Relations) > 0 || root.Has(r.Leaf)) }

// Reaches reports whether the caller may know of every relation and field on a path.
func (a *Access) Reaches(r *Reach) bool {
	return r != nil && a.FollowsAll(r.Relations) && a.Grant(r.Entity).Sees(r.Leaf)
}

// FollowsAll is Follows for a route.
func (a *Access) FollowsAll(relations []*Relation) bool {
	return !slices.ContainsFunc(relations, func(r *Relation) bool { return !a.Follows(r) })
}

// StepsOf returns the steps of a route.
func StepsOf(relations []*Relation) (steps []Step) {
	for _, r := range relations {
		steps = append(steps, r.Steps...)
	}
	return steps
}

// Grain returns the steps to the record that arithmetic on some paths is worked out for, once: the subject
// itself, unless a path leads to many. It reports false if their values cannot be paired.
func Grain(reaches []*Reach) (grain []Step, ok bool) {
	common := reaches[0].Steps
	for _, r := range reaches {
		if spread := r.Spread(); len(spread) > len(grain) {
			grain = spread
		}
		common = common[:Shared(common, r.Steps)]
	}
	for _, r := range reaches {
		if Shared(grain, r.Spread()) < len(r.Spread()) || len(r.Leaf.Inner) > 0 && len(reaches) > 1 {
			return nil, false
		}
	}
	if len(grain) > 0 && len(common) > len(grain) {
		return common, true
	}
	return grain, true
}

// Shared counts the steps that two paths begin with alike.
func Shared(a, b []Step) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
