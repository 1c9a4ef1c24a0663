package metadata

import (
	"cmp"
	"slices"

	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/tool"
)

var getEntity = &tool.Tool{
	Name: "getEntity", Title: "Describe an entity",
	Description: "An entity's attributes (name, type, meaning, protection, how it can be searched) and relationships. Read it before you write a filter.",
	Terms:       terms, Arguments: []tool.Property{tool.EntityArgument, offsetArgument},
	Result: append(slices.Concat(referenceResults, pageResults), tool.Text("The name under which a filter can test the id with EQ.").As("key?"),
		tool.Array("", tool.Object("",
			tool.Text("").As("name"), tool.Text("The type in the source; protected values are always released as strings.").As("type"),
			tool.Text("").As("label?"), tool.Text("").As("description?"), tool.Text("").As("class?"), tool.Text("").As("namespace?"),
			tool.Text("What is done to its values.").As("protection"),
			tool.OneOf("any: every operator, and sorting. partial: exact, and the CONTAINS, BEGINS and ENDS tests from 3 characters. "+
				"exact: EQ and the null tests.", "any", "partial", "exact", "none").As("search"),
			tool.Text("The entity whose id it holds.").As("ref?"), tool.Text("").As("survivorship?"),
		)).As("attributes"),
		tool.Array("", tool.Object("",
			tool.Text("").As("name"), tool.Text("").As("to"), tool.OneOf("", "one", "many").As("cardinality"),
			tool.Text("The field there that holds this entity's id.").As("by?"), tool.Text("").As("through?"), tool.Text("").As("description?"),
		)).As("relationships"), tool.PartialResult),
	New: func(tool.Stores) tool.Operation { return new(entity) },
}

// typed is an operation that needs the types of fields.
type typed struct {
	described
	Types [][]query.Type // by entity and field
	Page  page
}

func (op *typed) readTypes(s *read.Session, entities []*policy.Entity) {
	op.Types = make([][]query.Type, len(s.Policy.Entities))
	for _, e := range entities {
		op.Types[e.Index] = s.Types(e)
	}
}

// An attribute is a field as agents are told of it: by its first source that
// says anything, and protected as its strictest does.
type attribute struct {
	policy.FieldSpec
	*policy.Leaf
}

func (op *typed) attributes(access *policy.Access, e *policy.Entity, view *policy.View) (attributes []attribute) {
	grant := access.Grant(e)
	for _, l := range e.Leaves {
		a := attribute{Leaf: l}
		for _, f := range l.Fields {
			action := grant.Action(f)
			if !action.Shown() || !view.Has(l) || !slices.Contains(view.Choices[l.Attribute.Index].Records, f.Record) {
				continue
			}
			if order := action.Choices(); slices.Index(order, action) > slices.Index(order, a.Action) {
				a.Action, a.Class = action, f.Class
			}
			a.Type, a.Namespace, a.Ref = cmp.Or(a.Type, op.Types[e.Index][f.Index]), cmp.Or(a.Namespace, f.Namespace), f.Ref
			a.Label, a.Description = cmp.Or(a.Label, f.Label), cmp.Or(a.Description, f.Description)
		}
		if a.Action == "" {
			continue
		}
		if access.Grant(l.Target()) == nil {
			a.Ref = ""
		}
		a.Type, a.Search = cmp.Or(a.Type, "unknown"), grant.Search(l)
		attributes = append(attributes, a)
	}
	return attributes
}

type entity struct{ typed }

func (op *entity) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.Page.parse(r)
}

func (op *entity) Fetch(s *read.Session) error {
	op.readTypes(s, []*policy.Entity{s.Entity})
	return nil
}

func (op *entity) Write(w *render.Writer) {
	p := op.Page
	writeReference(w, w.Entity, w.View, true)
	w.Text("key", w.Entity.Key.Name)
	w.Array("attributes", func() {
		for _, a := range op.attributes(w.Access, w.Entity, w.View) {
			p.add(w, func() { w.Object("", func() { a.write(w) }) })
		}
	})
	w.Array("relationships", func() {
		for _, r := range w.Access.Relations(w.Entity) {
			p.add(w, func() { w.Object("", func() { writeRelationship(w, r) }) })
		}
	})
	p.end(w, "")
}

func (a attribute) write(w *render.Writer) {
	w.Text("name", a.Name)
	w.Text("type", string(a.Type))
	w.Text("label", a.Label)
	w.Text("description", a.Description)
	w.Text("class", string(a.Class))
	w.Text("namespace", string(a.Namespace))
	w.Text("protection", string(a.Action))
	w.Text("search", string(a.Search))
	w.Text("ref", a.Ref)
	if choice := w.View.Choices[a.Attribute.Index]; len(choice.Records) > 1 {
		w.Text("survivorship", string(choice.Rule))
	}
}

func cardinality(r *policy.Relation) string {
	if r.Many() {
		return "many"
	}
	return "one"
}

func writeRelationship(w *render.Writer, r *policy.Relation) {
	w.Text("name", r.Name)
	w.Text("to", r.Target.Name)
	w.Text("cardinality", cardinality(r))
	if first := r.Steps[0]; first.Backward {
		w.Text("by", first.Leaf.Name)
	}
	if len(r.Steps) > 1 {
		w.Text("through", r.Steps[0].To.Name)
	}
	w.Text("description", r.Description)
}
