package arguments

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/total"
)

// A scope is the entity and view whose fields an argument names.
type scope struct {
	entity *policy.Entity
	view   *policy.View
	// name is the entity's for the facts, and "" for the call's own.
	name string
}

func (r *Reader) root() scope { return scope{entity: r.Entity, view: r.View} }

func related(e *policy.Entity) scope { return scope{e, e.Views[0], e.Name} }

// named notes whether a name exists and whether the caller may know of it, and reports whether reading goes on.
// The first that fails either gets the hint, which is made of what the caller may know and so tells neither from the other.
func (r *Reader) named(in scope, typed string, exists, seen bool, defect decide.Defect) bool {
	if !seen && r.nameHint == "" && r.Facts.Defect == "" && r.Access.Grant(in.entity) != nil {
		r.nameHint = r.suggest(in, typed, defect)
	}
	return r.Require(exists, defect, "")
}

// reach reads a field or a path, and returns nil after a defect.
func (r *Reader) reach(in scope, name string) *policy.Reach {
	reach := in.entity.Reach(name)
	exists := reach.In(in.view)
	if !r.named(in, name, exists, exists && r.sees(in, reach), decide.BadField) {
		return nil
	}
	return reach
}

func (r *Reader) sees(in scope, reach *policy.Reach) bool {
	return r.Access.Grant(in.entity) != nil && r.Access.Reaches(reach)
}

// route reads a path of relations, and returns nil after a defect.
func (r *Reader) route(in scope, path string) []*policy.Relation {
	relations := in.entity.Route(path)
	if !r.named(in, path, relations != nil, relations != nil && r.Access.FollowsAll(relations), decide.BadRelation) {
		return nil
	}
	return relations
}

// use records what is done with a field or path.
func (r *Reader) use(in scope, reach *policy.Reach, as event.Usage) {
	if use := (event.Use{Entity: in.name, Field: reach.Name, As: as}); !slices.Contains(r.Facts.Uses, use) {
		r.Facts.Uses = append(r.Facts.Uses, use)
	}
}

// operand reads a path or arithmetic on paths. A lone path is used as alone says, and those in arithmetic are measured.
func (r *Reader) operand(in scope, text string, alone event.Usage) (engine.Operand, bool) {
	o, err := engine.ParseOperand(in.entity, text)
	if unknown, ok := errors.AsType[total.UnknownName](err); ok {
		r.reach(in, text[unknown.Start:unknown.End])
	}
	// Whether a hidden name makes sense as arithmetic must not show, so the hint is for a name in either case.
	if !r.named(in, text, err == nil && len(o.Paths) > 0, err == nil && len(o.Paths) > 0, decide.BadField) {
		return o, false
	}
	if !o.IsPath() {
		alone = event.Measured
	}
	for _, path := range o.Paths {
		reach := r.reach(in, path)
		if reach == nil {
			return o, false
		}
		r.use(in, reach, alone)
	}
	return o, true
}

// suggest follows a path as far as the caller may, and names what is nearest to the rest of it there.
func (r *Reader) suggest(in scope, typed string, defect decide.Defect) string {
	for range policy.MaxRoute {
		relations := r.Access.Relations(in.entity)
		i := slices.IndexFunc(relations, func(relation *policy.Relation) bool { return strings.HasPrefix(typed, relation.Name+".") })
		if i < 0 {
			break
		}
		in, typed = related(relations[i].Target), typed[len(relations[i].Name)+1:]
	}
	relations := each(r.Access.Relations(in.entity), func(relation *policy.Relation) string { return relation.Name })
	if defect == decide.BadRelation {
		return fmt.Sprintf("Names are case-sensitive, and a path joins up to %d relations by dots. %s has the relations: %s.",
			policy.MaxRoute, in.entity.Name, nearest(typed, relations))
	}
	fields := r.fields(in, func(l *policy.Leaf) string { return l.Name })
	relations = slices.DeleteFunc(relations, func(name string) bool { return slices.Contains(fields, name) })
	first, _, _ := strings.Cut(typed, ".")
	return "Names are case-sensitive; a path is relations and a field, joined by dots; arithmetic has + - * / and days(from, to). " +
		in.entity.Name + " has the fields: " + nearest(typed, fields) + "; and the relations: " + nearest(first, relations) + "."
}

// nearest lists a few names, those most like what was typed first.
func nearest(typed string, names []string) string {
	const few, longest = 8, 100
	typed = strings.ToLower(typed[:min(len(typed), longest)])
	distances := make(map[string]int, len(names))
	for _, name := range names {
		if lower := strings.ToLower(name); typed == "" || !strings.Contains(lower, typed) {
			distances[name] = levenshtein.ComputeDistance(typed, lower)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return listedUpTo(few, names)
}
