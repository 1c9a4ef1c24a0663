package scrub

import (
	"slices"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

// records writes the reply of a tool that gets or finds records.
func (w *writer) records() {
	set, view := &w.call.Set, w.call.Selection()
	if w.call.Tool.Operation == tool.Get {
		w.record(set.Roots[0], view)
	} else {
		w.array("records", func() {
			const sample = 8
			for i, root := range set.Roots {
				if i == sample { // by now, the size of the rest can be guessed
					w.out = slices.Grow(w.out, min(len(w.out)/sample*len(set.Roots), 1<<20))
				}
				w.object("", func() { w.record(root, view) })
			}
		})
		w.page()
		w.searched()
	}
	w.sources()
	w.findings(w.call.Findings)
	w.partial()
}

func (w *writer) searched() {
	if w.call.Tool.Name != tool.SearchEntityData {
		return
	}
	for i, names := range [][]string{w.call.Set.Searched, w.call.Set.NotSearched} {
		w.array([]string{"searched", "notSearched"}[i], func() {
			for _, name := range names {
				w.string(name)
			}
		})
	}
	if len(w.call.Set.NotSearched) > 0 {
		w.text("hint", tool.NotSearchedHint)
	}
}

func (w *writer) page() {
	if w.call.Parsed.Total {
		w.number("total", w.call.Set.Total)
	}
	if next := w.call.Set.Next; next > 0 && w.call.Tool.Name != tool.SearchEntityData {
		w.number("nextOffset", next)
	}
}

func (w *writer) record(node golden.Node, view *policy.View) {
	o := w.call.Owner(node.Subject)
	w.text("id", w.id(o))
	w.object("fields", func() { w.golden(o, view, o.Model.Root.Children) })
	if w.call.Parsed.Provenance {
		w.object("provenance", func() { w.provenance(o, view) })
	}
	w.rows(o, view)
	if node.Matches != nil {
		w.array("matches", func() {
			for _, match := range node.Matches {
				w.object("", func() {
					w.text("field", match.Field)
					w.text("match", match.How)
				})
			}
		})
	}
	if w.call.Tool.Name != tool.GetRecordWithRelation {
		return
	}
	w.object("relations", func() {
		for _, related := range node.Relations {
			masters := o.Model.Relation(related.Name).Target.Views[0]
			w.array(related.Name, func() {
				for _, other := range related.Nodes {
					w.object("", func() { w.record(other, masters) })
				}
			})
		}
	})
}

func (w *writer) golden(o golden.Owner, view *policy.View, nodes []*policy.Node) {
	w.fields(o, nodes, func(a *policy.Attribute) golden.Holding { return o.Pick(o.Model, view, a) })
}

func (w *writer) provenance(o golden.Owner, view *policy.View) {
	for _, a := range o.Model.Attributes {
		switch h := o.Pick(o.Model, view, a); {
		case !o.Shows(h) || h.Slot.Shape.Members != nil:
		case h.Row.Origin == golden.FromSteward:
			w.text(a.Name, tool.Steward)
		default:
			w.text(a.Name, w.names.Of(o.Model.Records[h.Row.Record].SourceIndex))
		}
	}
}

// rows lists every row of each source that has several, so that none is dropped.
func (w *writer) rows(o golden.Owner, view *policy.View) {
	if len(o.Rows) < 2 {
		return
	}
	w.optional("rows", func() {
		for _, r := range o.Model.Records {
			if o.Several(view, r) {
				w.array(w.names.Of(r.SourceIndex), func() { w.rowsOf(o, view, r) })
			}
		}
	})
}

func (w *writer) rowsOf(o golden.Owner, view *policy.View, r *policy.Record) {
	for i := range o.Rows {
		if row := &o.Rows[i]; row.Record == r.Index && row.Origin == golden.FromSource {
			w.object("", func() {
				w.fields(o, o.Model.Root.Children, func(a *policy.Attribute) golden.Holding { return row.Within(o.Model, view, a) })
			})
		}
	}
}

func (w *writer) sources() {
	w.object("sources", func() {
		for _, source := range w.call.Set.Sources {
			w.text(w.names.Of(source.Index), string(source.Status))
		}
	})
}

func (w *writer) partial() {
	if w.call.Set.Partial {
		w.flag("partial", true)
	}
}

func (w *writer) findings(findings []pipeline.Finding) {
	w.array("findings", func() {
		for _, f := range findings {
			w.object("", func() { w.finding(f) })
		}
	})
}

func (w *writer) finding(f pipeline.Finding) {
	w.text("field", f.Field)
	w.text("namespace", f.Namespace)
	w.text("kind", string(f.Kind))
	if w.call.Tool.Name == tool.CompareEntitySources {
		w.flag("consistent", f.Kind == event.Consistent || f.Kind == event.SuspectedInstruction)
	}
	w.array("agreementGroups", func() {
		for _, group := range f.Groups {
			w.array("", func() {
				for _, source := range group {
					w.string(w.names.Of(source))
				}
			})
		}
	})
	w.number("distinctValues", f.Distinct)
	w.text("detail", f.Detail)
	if f.Subject >= 0 && (w.call.Tool.Operation == tool.Find || w.call.Tool.Name == tool.GetRecordWithRelation) {
		w.text("record", w.id(w.call.Owner(f.Subject)))
	}
}
