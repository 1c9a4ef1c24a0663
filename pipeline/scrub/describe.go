package scrub

import (
	"cmp"
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/tool"
)

// describe writes what the policy says, as far as the caller may use it.
func (w *writer) describe() {
	switch name := w.call.Tool.Name; name {
	case tool.ListEntityIDs, tool.ListMasterEntities, tool.ListInstanceEntities:
		w.array("entities", func() { w.listEntities(name != tool.ListInstanceEntities, name != tool.ListMasterEntities) })
	case tool.GetEntity:
		w.entity(w.call.Access.Grant(w.call.Entity), w.call.View)
	case tool.DescribeEntityModel:
		w.text("legend", legend)
		w.array("entities", func() {
			for _, e := range w.policy.Entities {
				if grant := w.call.Access.Grant(e); grant != nil && cmp.Or(w.call.Entity, e) == e {
					w.object("", func() { w.outline(grant) })
				}
			}
		})
	default:
		w.texts()
	}
	w.partial()
}

func (w *writer) listEntities(masters, instances bool) {
	for _, e := range w.policy.Entities {
		if w.call.Access.Grant(e) == nil {
			continue
		}
		var views []*policy.View
		if masters {
			views = slices.Clone(e.Views)
		}
		for _, r := range e.Records {
			if instances {
				views = append(views, r.View)
			}
		}
		for _, view := range views {
			w.object("", func() {
				if w.reference(e, view); masters != instances {
					w.meaning(e, view)
				}
			})
		}
	}
}

func (w *writer) reference(e *policy.Entity, view *policy.View) {
	w.text("name", e.Name)
	if view.Instance != nil {
		w.text("type", "instance")
		w.text("source", w.names.Of(view.Instance.SourceIndex))
	} else {
		w.text("type", "master")
		w.text("view", view.Name)
	}
}

func (w *writer) meaning(e *policy.Entity, view *policy.View) {
	w.text("label", e.Spec.Label)
	w.text("description", cmp.Or(view.Description, e.Spec.Description))
}

// An attribute is a field as agents are told of it: by its first source that
// says anything, and protected as its strictest does.
type attribute struct {
	policy.FieldSpec
	*policy.Leaf
}

func (w *writer) attributes(grant *policy.Grant, view *policy.View) (attributes []attribute) {
	types := map[int]query.Type{}
	for _, t := range w.call.Set.Types {
		if t.Entity == grant.Entity.Index {
			types[t.Field] = t.Type
		}
	}
	for _, l := range grant.Entity.Leaves {
		a := attribute{Leaf: l}
		for _, f := range l.Fields {
			action := grant.Action(f)
			if !action.Shown() || !view.Has(l) || !slices.Contains(view.Choices[l.Attribute.Index].Records, f.Record) {
				continue
			}
			if order := action.Choices(); slices.Index(order, action) > slices.Index(order, a.Action) {
				a.Action, a.Class = action, f.Class
			}
			a.Type, a.Namespace, a.Ref = cmp.Or(a.Type, types[f.Index]), cmp.Or(a.Namespace, f.Namespace), f.Ref
			a.Label, a.Description = cmp.Or(a.Label, f.Label), cmp.Or(a.Description, f.Description)
		}
		if a.Action == "" {
			continue
		}
		if w.call.Access.Grant(l.Target()) == nil {
			a.Ref = ""
		}
		a.Type, a.Search = cmp.Or(a.Type, "unknown"), grant.Search(l)
		attributes = append(attributes, a)
	}
	return attributes
}

func (w *writer) entity(grant *policy.Grant, view *policy.View) {
	e := grant.Entity
	w.reference(e, view)
	w.meaning(e, view)
	w.text("key", e.Key.Name)
	w.array("attributes", func() {
		for _, a := range w.attributes(grant, view) {
			w.object("", func() {
				w.text("name", a.Name)
				w.text("type", string(a.Type))
				w.text("label", a.Label)
				w.text("description", a.Description)
				w.text("class", string(a.Class))
				w.text("namespace", string(a.Namespace))
				w.text("protection", string(a.Action))
				w.text("search", string(a.Search))
				w.text("ref", a.Ref)
				if choice := view.Choices[a.Attribute.Index]; len(choice.Records) > 1 {
					w.text("survivorship", string(choice.Rule))
				}
			})
		}
	})
	w.array("relationships", func() {
		for _, r := range e.Relations {
			if w.call.Access.Follows(r) {
				w.object("", func() { w.relationship(r) })
			}
		}
	})
}

func cardinality(r *policy.Relation) string {
	if r.Many() {
		return "many"
	}
	return "one"
}

func (w *writer) relationship(r *policy.Relation) {
	w.text("name", r.Name)
	w.text("to", r.Target.Name)
	w.text("cardinality", cardinality(r))
	if first := r.Steps[0]; first.Backward {
		w.text("by", first.Leaf.Name)
	}
	if len(r.Steps) > 1 {
		w.text("through", r.Steps[0].To.Name)
	}
	w.text("description", r.Description)
}

const legend = "A field is given as: type, protection, search grant; then its meaning. " +
	"Protection: pass and scan are readable; pseudonymise, tokenise, generalise and redact are not. " +
	"Search: any (all operators, sorting), partial (exact, and CONTAINS, BEGINS_WITH, ENDS_WITH from 3 characters), exact (EQ, null tests), none. " +
	"EQ always takes a tokenised field's TOK-… value and a ref's SUBJ-… id. key is the name under which a filter tests the id."

// outline describes an entity in few tokens.
func (w *writer) outline(grant *policy.Grant) {
	e := grant.Entity
	w.text("name", e.Name)
	w.text("description", cmp.Or(e.Spec.Description, e.Spec.Label))
	w.text("key", e.Key.Name)
	w.object("fields", func() {
		for _, a := range w.attributes(grant, e.Views[0]) {
			kind := string(a.Type)
			if a.Ref != "" {
				kind = "ref " + a.Ref
			}
			w.text(a.Name, explained(strings.Join([]string{kind, string(a.Action), string(a.Search)}, ", "), cmp.Or(a.Description, a.Label)))
		}
	})
	w.optional("relations", func() {
		for _, r := range e.Relations {
			if w.call.Access.Follows(r) {
				w.text(r.Name, explained(cardinality(r)+" "+r.Target.Name, r.Description))
			}
		}
	})
	w.array("views", func() {
		for _, view := range e.Views {
			w.string(view.Name)
		}
	})
	w.array("sources", func() {
		for _, r := range e.Records {
			w.string(w.names.Of(r.SourceIndex))
		}
	})
}

func explained(facts, meaning string) string {
	if meaning == "" {
		return facts
	}
	return facts + "; " + meaning
}
