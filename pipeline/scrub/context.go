package scrub

import (
	"slices"

	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

// context writes the reply of get_entity_context or compare_entity_sources.
func (w *writer) context() {
	o := w.call.Owner(0)
	conflicts := map[int][]alternative{}
	findings := slices.DeleteFunc(slices.Clone(w.call.Findings), func(f pipeline.Finding) bool {
		if !f.IfConflict {
			return false
		}
		conflicts[f.Attributes[0]] = w.conflict(o, o.Model.Attributes[f.Attributes[0]])
		return conflicts[f.Attributes[0]] == nil
	})

	w.text("entityType", o.Model.Name)
	w.text("subject", w.id(o))
	if w.call.Tool.Name == tool.CompareEntitySources {
		w.object("identity", func() { w.identity(o, findings) })
		w.findings(findings)
		if w.call.Set.Partial {
			w.sources()
		}
		w.partial()
		return
	}
	w.sources()
	w.findings(findings)
	w.object("entity", func() { w.golden(o, w.call.View, o.Model.Root.Children) })
	w.optional("conflicts", func() {
		for _, a := range o.Model.Attributes {
			if alternatives := conflicts[a.Index]; alternatives != nil {
				w.object(a.Name, func() {
					for _, alternative := range alternatives {
						w.name(w.names.Of(alternative.source))
						w.raw(alternative.released)
					}
				})
			}
		}
	})
	w.rows(o, w.call.View)
	w.partial()
}

type alternative struct {
	source   int
	released string // JSON
}

// conflict returns each source's released value of an attribute, if they differ.
func (w *writer) conflict(o golden.Owner, a *policy.Attribute) (alternatives []alternative) {
	differ := false
	for _, r := range w.call.View.Choices[a.Index].Records {
		if h := o.Pick(o.Model, r.View, a); h.Value.Held() && o.Shows(h) {
			reply := w.out
			w.out = nil
			w.holding(o, h)
			alternatives = append(alternatives, alternative{r.SourceIndex, string(w.out)})
			differ = differ || alternatives[0].released != string(w.out)
			w.out = reply
		}
	}
	if !differ {
		return nil
	}
	return alternatives
}

// identity writes the part of the golden record that findings are about, in
// the order in which they name it.
func (w *writer) identity(o golden.Owner, findings []pipeline.Finding) {
	named := make([]bool, len(o.Model.Attributes))
	var nodes []*policy.Node
	for _, f := range findings {
		for _, index := range f.Attributes {
			named[index] = true
			if top := o.Model.Attributes[index].Top; !slices.Contains(nodes, top) {
				nodes = append(nodes, top)
			}
		}
	}
	w.fields(o, nodes, func(a *policy.Attribute) golden.Holding {
		if !named[a.Index] {
			return golden.Holding{}
		}
		return o.Pick(o.Model, w.call.View, a)
	})
}
