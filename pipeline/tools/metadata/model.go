package metadata

import (
	"cmp"
	"strings"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

var describeEntityModel = &tool.Tool{
	Name: "describe_entity_model", Title: "Describe the whole model",
	Description: "Every entity that you may use, with its fields, how each is protected and can be searched, its relations and views. " +
		"The quickest way to begin.",
	Terms: terms, Arguments: []tool.Property{tool.Text("Describe only this entity.").As("entityType?")},
	Result: []tool.Property{tool.Text("").As("legend"), tool.Array("", tool.Object("",
		tool.Text("").As("name"), tool.Text("").As("description?"), tool.Text("").As("key?"),
		tool.MapOf("", tool.Text("")).As("fields"), tool.MapOf("", tool.Text("")).As("relations?"),
		tool.Array("", tool.Text("")).As("views"), tool.Array("", tool.Text("")).As("sources"),
	)).As("entities"), tool.PartialResult},
	New: func(tool.Stores) tool.Operation { return new(model) },
}

const legend = "A field is given as: type, protection, search grant; then its meaning. " +
	"Protection: pass and scan are readable; pseudonymise, tokenise, generalise and redact are not. " +
	"Search: any (all operators, sorting), partial (exact, and CONTAINS, BEGINS_WITH, ENDS_WITH from 3 characters), exact (EQ, null tests), none. " +
	"EQ always takes a tokenised field's TOK-… value and a ref's SUBJ-… id. key is the name under which a filter tests the id."

type model struct{ typed }

func (*model) Parse(r *arguments.Reader) { r.EntityType("entityType") }

func (*model) entities(call *engine.Call) []*policy.Entity {
	if call.Entity != nil {
		return []*policy.Entity{call.Entity}
	}
	return call.Access.Entities()
}

func (op *model) Fetch(s *read.Session) error {
	op.readTypes(s, op.entities(s.Call))
	return nil
}

func (op *model) Write(w *render.Writer) {
	w.Text("legend", legend)
	w.Array("entities", func() {
		for _, e := range op.entities(w.Call) {
			w.Object("", func() { op.outline(w, e) })
		}
	})
}

// outline describes an entity in few tokens.
func (op *model) outline(w *render.Writer, e *policy.Entity) {
	w.Text("name", e.Name)
	w.Text("description", cmp.Or(e.Spec.Description, e.Spec.Label))
	w.Text("key", e.Key.Name)
	w.Object("fields", func() {
		for _, a := range op.attributes(w.Access, e, e.Views[0]) {
			kind := string(a.Type)
			if a.Ref != "" {
				kind = "ref " + a.Ref
			}
			w.Text(a.Name, explained(strings.Join([]string{kind, string(a.Action), string(a.Search)}, ", "), cmp.Or(a.Description, a.Label)))
		}
	})
	w.Optional("relations", func() {
		for _, r := range w.Access.Relations(e) {
			w.Text(r.Name, explained(cardinality(r)+" "+r.Target.Name, r.Description))
		}
	})
	var views, sources []string
	for _, view := range e.Views {
		views = append(views, view.Name)
	}
	for _, r := range e.Records {
		sources = append(sources, w.Names.Of(r.SourceIndex))
	}
	w.Texts("views", views)
	w.Texts("sources", sources)
}

func explained(facts, meaning string) string {
	if meaning == "" {
		return facts
	}
	return facts + "; " + meaning
}
