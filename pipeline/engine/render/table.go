package render

import (
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
)

// table writes a member "table" with some columns and n rows.
func (w *Writer) table(columns []string, n int, row func(i int)) {
	w.Object("table", func() {
		w.Texts("columns", columns)
		w.Array("rows", func() {
			for i := range n {
				w.Array("", func() { row(i) })
			}
		})
	})
}

// RecordTable writes the roots of the reply as a table, which names each field once.
func (w *Writer) RecordTable(layout *golden.Layout) {
	names := []string{"id"}
	for _, column := range layout.Columns {
		names = append(names, column.Name)
	}
	w.table(names, len(w.Set.Roots), func(i int) {
		w.string(w.ID(w.Owner(w.Set.Roots[i].Subject)))
		for _, column := range layout.Columns {
			w.column(w.Set.Roots[i], layout, column)
		}
	})
	w.Optional("duplicates", func() {
		for _, root := range w.Set.Roots {
			if o := w.Owner(root.Subject); o.DuplicateOf.Held() {
				w.DuplicateOf(w.ID(o), o)
			}
		}
	})
}

// column writes a record's value in a column: a list, if a path can lead to several records.
func (w *Writer) column(node golden.Node, layout *golden.Layout, column golden.Column) {
	one := func(subject int) {
		o := w.Owner(subject)
		id := w.ID(o) // which the log lists, also if only a value is shown
		if column.Attribute == nil {
			w.string(id)
		} else if h := o.Pick(o.Model, layout.ViewAt(node, o, column.Attribute), column.Attribute); o.Shows(h) {
			w.holding(o, h)
		} else {
			w.raw("null")
		}
	}
	switch {
	case column.Path == 0:
		one(node.Subject)
	case column.Many:
		w.Array("", func() {
			for _, end := range node.Paths[column.Path-1] {
				one(end)
			}
		})
	case len(node.Paths[column.Path-1]) == 0:
		w.raw("null")
	default:
		one(node.Paths[column.Path-1][0])
	}
}

// FigureTable writes the reply's totals under the names of their columns.
func (w *Writer) FigureTable(columns []string) {
	w.table(columns, len(w.Set.Figures), func(i int) {
		for _, f := range w.Set.Figures[i] {
			w.figure(f)
		}
	})
}

func (w *Writer) figure(f golden.Figure) {
	for _, entry := range f.Mentions {
		w.show(entry)
	}
	switch {
	case f.Field == 0 && f.Person.Entity != "":
		w.string(w.Identity(f.Person).ID())
	case f.Field == 0:
		w.raw(string(record.AppendJSON(nil, f.Value)))
	case f.Person.Entity != "":
		w.string(w.Identity(f.Person).As(f.Cell(w.Policy).Field.Namespace))
	default:
		w.scalar(golden.Owner{Grant: w.Access.GrantAt(f.Entity)}, f.Cell(w.Policy))
	}
}
