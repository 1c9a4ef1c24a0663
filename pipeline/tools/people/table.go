package people

import (
	"slices"
	"strings"

	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// elementSeparator joins the values of an array in one cell of the table.
const elementSeparator = "; "

// tabulates reports whether the caller may see every field of the table in an entity.
func (op *reveal) tabulates(access *policy.Access, e *policy.Entity) bool {
	return !slices.ContainsFunc(op.Fields, func(name string) bool { return !showsField(access, e, e.Leaf(name)) })
}

func showsField(access *policy.Access, e *policy.Entity, l *policy.Leaf) bool {
	switch {
	case l == e.Key:
		return showsID(access, e)
	case !access.Grant(e).Sees(l):
		return false
	}
	return l.Target() == nil || access.Key(l.Target()) != policy.KeyClosed || showsID(access, l.Target())
}

func (op *reveal) writeRows(w *render.Writer) {
	if len(op.Fields) == 0 {
		return
	}
	w.Array("rows", func() {
		for _, at := range op.Named {
			o, row := w.Owner(at), make([]string, len(op.Fields))
			for i, name := range op.Fields {
				row[i] = tableCell(o, o.Model.Leaf(name))
				w.Replaced[o.Model.Name+"."+name]++
			}
			w.Texts("", row)
		}
	})
}

func tableCell(o golden.Owner, l *policy.Leaf) string {
	if l == o.Model.Key {
		return o.ID.Reveal()
	}
	var values []string
	for _, c := range o.Cells(nil, o.Model, o.Model.Views[0], l) {
		if o.Grant.Action(c.Field).Shown() {
			values = append(values, c.Value.Reveal())
		}
	}
	return strings.Join(values, elementSeparator)
}

// checkRows makes sure that each cell is made of nothing but its own record's values of its field.
func (op *reveal) checkRows(w *check.Walker, rows record.Value) {
	w.Each(rows, len(op.Named), func(i int, row record.Value) {
		o := w.Owner(op.Named[i])
		w.Each(row, len(op.Fields), func(j int, cell record.Value) {
			l, rest := o.Model.Leaf(op.Fields[j]), cell.Reveal()
			if w.Shows(o, l); l == o.Model.Key {
				w.Account(rest == o.ID.Reveal() && showsID(w.Access, o.Model))
				return
			}
			o.Walk(o.Pick(o.Model, o.Model.Views[0], l.Attribute), func(c golden.Cell) {
				if c.Field.Leaf == l && o.Grant.Action(c.Field).Shown() {
					rest = strings.TrimPrefix(strings.TrimPrefix(rest, c.Value.Reveal()), elementSeparator)
				}
			})
			w.Account(rest == "")
		})
	})
}
