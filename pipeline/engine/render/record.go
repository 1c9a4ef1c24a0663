package render

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// Extras says what a record has besides its id and fields.
type Extras struct{ Provenance, Relations bool }

// Records writes a list of records.
func (w *Writer) Records(name string, nodes []golden.Node, layout *golden.Layout, extras Extras) {
	w.Array(name, func() {
		for _, node := range nodes {
			w.Object("", func() { w.Record(node, layout, extras) })
		}
	})
}

// Record writes the members of one record.
func (w *Writer) Record(node golden.Node, layout *golden.Layout, extras Extras) {
	o, view := w.Owner(node.Subject), layout.View
	w.Text("id", w.ID(o))
	w.DuplicateOf("duplicateOf", o)
	w.Object("fields", func() {
		w.Golden(o, view)
		for _, column := range layout.Columns {
			if column.Path > 0 {
				w.name(column.Name)
				w.column(node, layout, column)
			}
		}
	})
	if extras.Provenance {
		w.Object("provenance", func() { w.provenance(o, view) })
	}
	w.Rows(o, view)
	if node.Matches != nil {
		w.Array("matches", func() {
			for _, match := range node.Matches {
				w.Object("", func() {
					w.Text("field", match.Field)
					w.Text("match", match.How)
					w.Text("source", match.Source)
				})
			}
		})
	}
	if extras.Relations {
		w.relations(o, node.Relations, extras)
	}
}

// DuplicateOf writes a member with the pseudonym of the record that a subject is a duplicate of, if it is one.
func (w *Writer) DuplicateOf(name string, o golden.Owner) {
	if o.DuplicateOf.Held() {
		w.Text(name, w.Identity(o.Kept()).ID())
	}
}

func (w *Writer) relations(o golden.Owner, lists []golden.Related, extras Extras) {
	w.Object("relations", func() {
		for _, related := range lists {
			w.Records(related.Name, related.Nodes, related.Layout(w.Access, o), extras)
		}
	})
	w.Optional("truncated", func() {
		for _, related := range lists {
			if len(related.Nodes) < related.Whole {
				w.Number(related.Name, related.Whole)
			}
		}
	})
}

// Golden writes a subject's values in a view, as members.
func (w *Writer) Golden(o golden.Owner, view *policy.View) {
	w.fields(o, o.Model.Root.Children, func(a *policy.Attribute) golden.Holding { return o.Pick(o.Model, view, a) })
}

// Attributes is Golden for only some attributes, by index, in the order in which they are first named.
func (w *Writer) Attributes(o golden.Owner, view *policy.View, named []int) {
	var nodes []*policy.Node
	for _, index := range named {
		if top := o.Model.Attributes[index].Top; !slices.Contains(nodes, top) {
			nodes = append(nodes, top)
		}
	}
	w.fields(o, nodes, func(a *policy.Attribute) golden.Holding {
		if !slices.Contains(named, a.Index) {
			return golden.Holding{}
		}
		return o.Pick(o.Model, view, a)
	})
}

func (w *Writer) provenance(o golden.Owner, view *policy.View) {
	for _, a := range o.Model.Attributes {
		switch h := o.Pick(o.Model, view, a); {
		case !o.Shows(h) || h.Slot.Shape.Members != nil:
		case h.Row.Origin == golden.FromSteward:
			w.Text(a.Name, golden.Steward)
		default:
			w.Text(a.Name, w.Names.Of(o.Model.Records[h.Row.Record].SourceIndex))
		}
	}
}

// Rows lists every row of each source that has several, so that none is dropped.
func (w *Writer) Rows(o golden.Owner, view *policy.View) {
	if len(o.Rows) < 2 {
		return
	}
	w.Optional("rows", func() {
		for _, r := range o.Model.Records {
			if o.Several(view, r) {
				w.Array(w.Names.Of(r.SourceIndex), func() { w.rowsOf(o, view, r) })
			}
		}
	})
}

func (w *Writer) rowsOf(o golden.Owner, view *policy.View, r *policy.Record) {
	for i := range o.Rows {
		if row := &o.Rows[i]; row.Record == r.Index && row.Origin == golden.FromSource {
			w.Object("", func() {
				w.fields(o, o.Model.Root.Children, func(a *policy.Attribute) golden.Holding { return row.Within(o.Model, view, a) })
			})
		}
	}
}

// An Alternative is one source's value of an attribute, as it is released.
type Alternative struct {
	source   int
	released string // JSON
}

// Conflict returns each source's released value of an attribute, if they differ.
func (w *Writer) Conflict(o golden.Owner, a *policy.Attribute) (alternatives []Alternative) {
	reply := w.out
	for _, r := range w.View.Choices[a.Index].Records {
		if h := o.Pick(o.Model, r.View, a); h.Value.Held() && o.Shows(h) {
			w.out = nil
			w.holding(o, h)
			alternatives = append(alternatives, Alternative{r.SourceIndex, string(w.out)})
		}
	}
	w.out = reply
	if !slices.ContainsFunc(alternatives, func(other Alternative) bool { return other.released != alternatives[0].released }) {
		return nil
	}
	return alternatives
}

// Alternatives writes a member with what Conflict returned, unless that is nothing.
func (w *Writer) Alternatives(name string, alternatives []Alternative) {
	w.Optional(name, func() {
		for _, alternative := range alternatives {
			w.name(w.Names.Of(alternative.source))
			w.raw(alternative.released)
		}
	})
}

// Holding writes a member with one value, and reports whether that came out as the source has it.
func (w *Writer) Holding(name string, o golden.Owner, h golden.Holding) (asItIs bool) {
	w.name(name)
	mark := len(w.out)
	w.holding(o, h)
	return string(w.out[mark:]) == string(record.AppendJSON(nil, h.Value))
}
