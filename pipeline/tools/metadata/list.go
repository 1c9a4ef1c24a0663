package metadata

import (
	"cmp"

	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

var listings = []*tool.Tool{
	listing{masters: true, instances: true}.tool("listEntityIds", "List all entities",
		"Every master and instance entity that you may use. Each can be passed, as it is, as the entity of another tool."),
	listing{instances: true}.tool("listInstanceEntities", "List instance entities",
		"The instance layer: each entity as one source holds it, before merging."),
	listing{masters: true}.tool("listMasterEntities", "List master entities",
		"The master layer: each entity's golden record, once for each of its views."),
}

var referenceResults = []tool.Property{
	tool.Text("").As("name"), tool.Text("").As("type"), tool.Text("").As("view?"), tool.Text("").As("source?"),
	tool.Text("").As("label?"), tool.Text("").As("description?"),
}

type listing struct {
	described
	Page page

	masters, instances bool
}

func (op listing) tool(name, title, description string) *tool.Tool {
	return &tool.Tool{
		Name: name, Title: title, Description: description, Terms: terms,
		Arguments: []tool.Property{offsetArgument},
		Result:    append([]tool.Property{tool.Array("", tool.Object("", referenceResults...)).As("entities")}, pageResults...),
		New:       func(tool.Stores) tool.Operation { return new(op) },
	}
}

func (op *listing) Parse(r *arguments.Reader) { op.Page.parse(r) }

func (op *listing) Write(w *render.Writer) {
	p := op.Page
	w.Array("entities", func() {
		for _, e := range w.Access.Entities() {
			for _, view := range op.views(e) {
				p.add(w, func() { w.Object("", func() { writeReference(w, e, view, op.masters != op.instances) }) })
			}
		}
	})
	p.end(w, "")
}

func (op listing) views(e *policy.Entity) (views []*policy.View) {
	if op.masters {
		views = append(views, e.Views...)
	}
	for _, r := range e.Records {
		if op.instances {
			views = append(views, r.View)
		}
	}
	return views
}

func writeReference(w *render.Writer, e *policy.Entity, view *policy.View, withMeaning bool) {
	w.Text("name", e.Name)
	if view.Instance != nil {
		w.Text("type", "instance")
		w.Text("source", w.Names.Of(view.Instance.SourceIndex))
	} else {
		w.Text("type", "master")
		w.Text("view", view.Name)
	}
	if withMeaning {
		w.Text("label", e.Spec.Label)
		w.Text("description", cmp.Or(view.Description, e.Spec.Description))
	}
}
