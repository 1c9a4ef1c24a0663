package check

import (
	"slices"
	"strconv"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// ID checks that v is a subject's pseudonym.
func (w *Walker) ID(o golden.Owner, v record.Value) {
	w.note(o, v, nil)
	w.expect(v.Reveal() == w.identity(o.Person()).ID(), wrongSubject)
}

// Records checks a list of records.
func (w *Walker) Records(array record.Value, nodes []golden.Node, layout *golden.Layout) {
	w.Each(array, len(nodes), func(i int, item record.Value) { w.Record(item, nodes[i], layout) })
}

// Record checks one record, with those related to it.
func (w *Walker) Record(object record.Value, node golden.Node, layout *golden.Layout) {
	o, view := w.Owner(node.Subject), layout.View
	w.truncated(object.At("truncated"), node.Relations)
	w.DuplicateOf(o, object.At("duplicateOf"))
	w.Members(object, func(name string, v record.Value) bool {
		switch name {
		case "id":
			w.ID(o, v)
		case "fields":
			w.Golden(o, w.pathsApart(v, node, layout), view, true)
		case "rows":
			w.Rows(o, v, view)
		case "relations":
			w.relations(o, v, node.Relations)
		default:
			return name == "truncated" || name == "duplicateOf"
		}
		return true
	})
}

// DuplicateOf checks that v is the pseudonym of the record that a subject is a duplicate of, and absent if it is none.
func (w *Walker) DuplicateOf(o golden.Owner, v record.Value) {
	if !o.DuplicateOf.Held() {
		w.Account(v.Kind() == record.Absent)
		return
	}
	w.note(o, v, nil)
	w.expect(v.Reveal() == w.identity(o.Kept()).ID(), wrongSubject)
}

// Duplicates checks that an object has just those roots of a table that are duplicates, each with whose it is.
func (w *Walker) Duplicates(object record.Value) {
	listed := 0
	for _, root := range w.Set.Roots {
		if o := w.Owner(root.Subject); o.DuplicateOf.Held() {
			listed++
			w.DuplicateOf(o, object.At(w.identity(o.Person()).ID()))
		}
	}
	w.Account(len(object.Keys()) == listed && (listed > 0 || object.Kind() == record.Absent))
}

// truncated checks that just the lists which were cut say so, each with its whole length.
func (w *Walker) truncated(object record.Value, lists []golden.Related) {
	cut := 0
	for _, related := range lists {
		if len(related.Nodes) < related.Whole {
			cut++
			w.expect(object.At(related.Name).Equal(record.NumberValue(strconv.Itoa(related.Whole))), malformed)
		}
	}
	w.Account(len(object.Keys()) == cut && (cut > 0 || object.Kind() == record.Absent))
}

// Golden checks a subject's values in a view. If they are to be whole, none may be missing.
func (w *Walker) Golden(o golden.Owner, object record.Value, view *policy.View, whole bool) {
	w.fields(o, object, o.Model.Root, whole, func(a *policy.Attribute) golden.Holding { return o.Pick(o.Model, view, a) })
}

func (w *Walker) relations(o golden.Owner, object record.Value, related []golden.Related) {
	w.Members(object, func(name string, v record.Value) bool {
		i := slices.IndexFunc(related, func(r golden.Related) bool { return r.Name == name })
		if i >= 0 {
			w.Records(v, related[i].Nodes, related[i].Layout(w.Access, o))
		}
		return i >= 0
	})
}

// bySource checks an object whose members are named for the subject's sources.
func (w *Walker) bySource(o golden.Owner, object record.Value, check func(*policy.Record, record.Value)) {
	w.Members(object, func(name string, v record.Value) bool {
		r := w.names.Record(o.Model, name)
		if r != nil {
			check(r, v)
		}
		return r != nil
	})
}

// Rows checks the rows of each source that has several.
func (w *Walker) Rows(o golden.Owner, object record.Value, view *policy.View) {
	w.bySource(o, object, func(r *policy.Record, array record.Value) {
		rows := slices.DeleteFunc(slices.Clone(o.Rows), func(row golden.Row) bool { return row.Record != r.Index || row.Origin != golden.FromSource })
		w.Each(array, len(rows), func(i int, item record.Value) {
			w.fields(o, item, o.Model.Root, true, func(a *policy.Attribute) golden.Holding { return rows[i].Within(o.Model, view, a) })
		})
	})
}

// Conflicts checks each source's value of some attributes.
func (w *Walker) Conflicts(o golden.Owner, object record.Value) {
	w.Members(object, func(name string, bySource record.Value) bool {
		i := slices.IndexFunc(o.Model.Attributes, func(a *policy.Attribute) bool { return a.Name == name })
		if i >= 0 {
			w.bySource(o, bySource, func(r *policy.Record, v record.Value) {
				w.Holding(o, v, o.Pick(o.Model, r.View, o.Model.Attributes[i]))
			})
		}
		return i >= 0
	})
}
