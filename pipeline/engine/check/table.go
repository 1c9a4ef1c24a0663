package check

import (
	"cmp"
	"regexp"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

func (w *Walker) table(table record.Value, columns []string, n int, row func(i int, cells record.Value)) {
	w.expect(slices.Equal(table.Keys(), []string{"columns", "rows"}), malformed)
	w.Each(table.At("columns"), len(columns), func(i int, name record.Value) { w.Account(name.Equal(record.StringValue(columns[i]))) })
	w.Each(table.At("rows"), n, row)
}

// RecordTable checks the roots of the reply, written as a table.
func (w *Walker) RecordTable(table record.Value, layout *golden.Layout) {
	columns, names := append([]golden.Column{{}}, layout.Columns...), []string{"id"}
	for _, column := range layout.Columns {
		names = append(names, column.Name)
	}
	w.table(table, names, len(w.Set.Roots), func(i int, cells record.Value) {
		w.Each(cells, len(columns), func(j int, v record.Value) { w.column(v, w.Set.Roots[i], layout, columns[j]) })
	})
}

func (w *Walker) column(v record.Value, node golden.Node, layout *golden.Layout, column golden.Column) {
	ends := []int{node.Subject}
	if column.Path > 0 {
		ends = node.Paths[column.Path-1]
	}
	one := func(i int, v record.Value) {
		o := w.Owner(ends[i])
		if column.Attribute == nil {
			w.ID(o, v)
			return
		}
		w.note(o, v, nil)
		w.identity(o.Person())
		if h := o.Pick(o.Model, layout.ViewAt(node, o, column.Attribute), column.Attribute); o.Shows(h) {
			w.Holding(o, v, h)
		} else {
			w.expect(v.Kind() == record.Null, withheldField)
			if leaf := cmp.Or(o.Model.Leaf(column.Attribute.Name), o.Model.Leaf(column.Attribute.Name+policy.Each)); o.Grant.Sees(leaf) {
				w.note(o, v, leaf)
			}
		}
	}
	switch {
	case column.Many:
		w.Each(v, len(ends), one)
	case len(ends) == 0:
		w.Account(v.Kind() == record.Null)
	default:
		one(0, v)
	}
}

// pathsApart checks the members of a record's fields that are paths, which come last, and returns the others.
func (w *Walker) pathsApart(fields record.Value, node golden.Node, layout *golden.Layout) record.Value {
	own := len(fields.Keys()) - len(node.Paths)
	if len(node.Paths) == 0 || !w.expect(own >= 0, malformed) {
		return fields
	}
	for _, column := range layout.Columns {
		if at := own + column.Path - 1; column.Path > 0 {
			w.Account(fields.Keys()[at] == column.Name)
			w.column(fields.Items()[at], node, layout, column)
		}
	}
	return record.ObjectValue(fields.Keys()[:own], fields.Items()[:own])
}

// FigureTable checks the reply's totals.
func (w *Walker) FigureTable(table record.Value, t *engine.Total) {
	if len(w.Set.Figures) > 0 {
		w.noteTotal(t)
	}
	columns := t.Columns()
	w.table(table, columns, len(w.Set.Figures), func(i int, cells record.Value) {
		w.Each(cells, len(columns), func(j int, v record.Value) { w.figure(v, w.Set.Figures[i][j]) })
	})
}

// period matches the name of a bucket of time.
var period = regexp.MustCompile(`^(\d{4}(-Q\d|-W\d\d|-\d\d(-\d\d)?)?|\d\d|[MTWFS][a-z]{2,5}day)$`)

func (w *Walker) figure(v record.Value, f golden.Figure) {
	for _, entry := range f.Mentions {
		if entry.Kind == pseudonym.KindSubject {
			w.identity(entry.Person())
		}
	}
	if f.Field == 0 && f.Person.Entity != "" {
		w.expect(v.Equal(record.StringValue(w.identity(f.Person).ID())), wrongSubject)
		return
	}
	if f.Field == 0 { // no text but a period's name comes without a field
		w.Account(v.Equal(f.Value) && (v.Kind() == record.Number || v.Kind() == record.Null || period.MatchString(v.Reveal())))
		return
	}
	cell, grant := f.Cell(w.Policy), w.Access.GrantAt(f.Entity)
	switch {
	case !w.expect(grant.Groups(cell.Field.Leaf), withheldField):
	case f.Person.Entity != "":
		w.expect(grant.Action(cell.Field) == policy.Pseudonymise && v.Reveal() == w.identity(f.Person).As(cell.Field.Namespace), wrongStandIn)
	default:
		w.scalar(golden.Owner{Subject: cell.Subject, Model: grant.Entity, Grant: grant}, v, cell)
	}
}
