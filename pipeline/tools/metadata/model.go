package metadata

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var describeEntityModel = &tool.Tool{
	Name: "describe_entity_model", Title: "Describe the whole model",
	Description: "Every entity that you may use, with its fields, how each is protected and can be searched, its relations and views. " +
		"The quickest way to begin. Of a large model it gives only the names; then use search.",
	Terms: terms,
	Arguments: []tool.Property{
		tool.Text("Describe only this entity.").As("entityType?"),
		tool.Text("Describe the entities that have any of these words in their name, meaning or fields, the best first.").As("search?"),
		offsetArgument,
	},
	Result: append([]tool.Property{tool.Text("").As("legend"), tool.Array("", tool.Object("",
		tool.Text("").As("name"), tool.Text("").As("description?"), tool.Text("").As("key?"),
		tool.MapOf("", tool.Text("")).As("fields?"), tool.MapOf("", tool.Text("")).As("relations?"),
		tool.Array("", tool.Text("")).As("views?"), tool.Array("", tool.Text("")).As("sources?"),
	)).As("entities"), tool.PartialResult}, pageResults...),
	New: func(tool.Stores) tool.Operation { return new(model) },
}

const (
	legend = "A field is given as: type, protection, search grant; then its meaning. A type alone stands for: type, pass, any. " +
		"Protection: pass and scan are readable; pseudonymise, tokenise, generalise and redact are not. " +
		"Search: any (all operators, sorting), partial (exact, and CONTAINS, BEGINS_WITH, ENDS_WITH from 3 characters), " +
		"exact (EQ, null tests), none. EQ always takes a tokenised field's TOK-… value and a ref's SUBJ-… id. " +
		"A ref is also a relation of that name. key is the name under which a filter tests the id."
	overviewHint = "The model is large, so this is an overview. For fields and relations, call again with search or entityType."
	wideHint     = "An entity without fields here has too many for this reply: ask for it by entityType."
	noMatchHint  = "No entity has any of those words. Leave search out for all the names."
)

const (
	// mostOutlined bounds the fields of a model that is described whole, and of one page of a search.
	mostOutlined = 800
	// briefRunes is how much of a description an overview has.
	briefRunes     = 100
	maxSearchBytes = 256
)

type model struct {
	typed
	Search record.Value
}

func (op *model) Parse(r *arguments.Reader) {
	r.EntityType("entityType")
	op.Page.parse(r)
	search := r.Value("search")
	r.Require(!search.Held() || search.Scalar() && len(search.Reveal()) <= maxSearchBytes, "query",
		fmt.Sprintf("search is a text of up to %d bytes.", maxSearchBytes))
	op.Search = record.StringValue(strings.TrimSpace(search.Reveal()))
}

// entities returns all that the reply is about, and those of them that this page can outline: none, for an overview.
// It counts only what the caller sees, so that a hidden field cannot change the reply.
func (op *model) entities(call *engine.Call) (all, outlined []*policy.Entity) {
	switch {
	case call.Entity != nil:
		return []*policy.Entity{call.Entity}, []*policy.Entity{call.Entity}
	case op.Search.Reveal() != "":
		all = matching(call.Access, op.Search.Reveal())
		rest := all[min(op.Page.Offset, len(all)):]
		return all, rest[:min(len(rest), max(1, outlinable(call.Access, rest)))]
	}
	all = call.Access.Entities()
	if len(all) > 1 && outlinable(call.Access, all) < len(all) {
		return all, nil
	}
	return all, all
}

// outlinable returns how many of the first entities have mostOutlined fields or fewer between them.
func outlinable(access *policy.Access, entities []*policy.Entity) int {
	const heading = 4 // takes about as much room as so many fields
	fields := 0
	for i, e := range entities {
		fields += heading
		for _, l := range e.Leaves {
			if access.Grant(e).Sees(l) {
				fields++
			}
		}
		if fields > mostOutlined {
			return i
		}
	}
	return len(entities)
}

func (op *model) Fetch(s *read.Session) error {
	_, outlined := op.entities(s.Call)
	op.readTypes(s, outlined)
	return nil
}

func (op *model) Write(w *render.Writer) {
	all, outlined := op.entities(w.Call)
	p, hint := op.Page, ""
	w.Text("legend", legend)
	w.Array("entities", func() {
		switch {
		case w.Entity != nil:
			op.outline(w, w.Entity, &p)
		case len(all) == 0 && op.Search.Reveal() != "":
			hint = noMatchHint
		case len(outlined) == 0 && op.Search.Reveal() == "":
			hint = overviewHint
			for _, e := range all {
				p.add(w, func() { mention(w, e) })
			}
		default:
			hint = op.outlineEach(w, all, outlined, &p)
		}
	})
	p.end(w, hint)
}

// outlineEach fills a page with whole entities. One that no page can hold is only mentioned.
func (op *model) outlineEach(w *render.Writer, all, outlined []*policy.Entity, p *page) (hint string) {
	for i, e := range all {
		if i >= p.Offset && !slices.Contains(outlined, e) {
			p.stopped = true
		}
		p.add(w, func() {
			whole := func() { op.outline(w, e, nil) }
			if i > p.Offset {
				whole()
			} else if !w.Within(pageBytes, whole) {
				mention(w, e)
				hint = wideHint
			}
		})
	}
	return hint
}

// mention names an entity, with the start of its description.
func mention(w *render.Writer, e *policy.Entity) {
	w.Object("", func() {
		w.Text("name", e.Name)
		meaning := []rune(cmp.Or(e.Spec.Description, e.Spec.Label))
		if len(meaning) > briefRunes {
			meaning = append(meaning[:briefRunes], '…')
		}
		w.Text("description", string(meaning))
	})
}

// outline describes an entity in few tokens. Its fields and relations are the items of a page, unless that is nil.
func (op *model) outline(w *render.Writer, e *policy.Entity, p *page) {
	line := w.Text
	if p != nil {
		line = func(name, text string) { p.add(w, func() { w.Text(name, text) }) }
	}
	var views, sources []string
	for _, view := range e.Views {
		views = append(views, view.Name)
	}
	for _, r := range e.Records {
		sources = append(sources, w.Names.Of(r.SourceIndex))
	}
	w.Object("", func() {
		w.Text("name", e.Name)
		w.Text("description", cmp.Or(e.Spec.Description, e.Spec.Label))
		w.Text("key", e.Key.Name)
		w.Texts("views", views)
		w.Texts("sources", sources)
		w.Object("fields", func() {
			for _, a := range op.attributes(w.Access, e, e.Views[0]) {
				line(a.Name, explained(a.facts(), "; ", cmp.Or(a.Description, a.Label)))
			}
		})
		w.Optional("relations", func() {
			for _, r := range slices.DeleteFunc(w.Access.Relations(e), repeatsRef) {
				line(r.Name, explained(cardinality(r)+" "+r.Target.Name, "; ", r.Description))
			}
		})
	})
}

// facts puts an attribute as the legend says.
func (a attribute) facts() string {
	kind := string(a.Type)
	if a.Ref != "" {
		kind = "ref " + a.Ref
	}
	if a.Action == policy.Pass && a.Search == policy.SearchAny {
		return kind
	}
	return strings.Join([]string{kind, string(a.Action), string(a.Search)}, ", ")
}

// repeatsRef reports whether a relation says nothing that its ref field does not.
func repeatsRef(r *policy.Relation) bool {
	step := r.Steps[0]
	return !step.Backward && step.Leaf.Name == r.Name && r.Description == ""
}
