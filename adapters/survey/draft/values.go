package draft

import (
	"iter"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// keptRows is how many rows stay at hand for comparing tables. A table with fewer is kept whole.
const keptRows = 1000

// collect passes over the rows, keeps from keptRows to twice as many from all along
// them, and returns what each column holds.
func (t *table) collect(rows iter.Seq[record.Value]) []classify.Shape {
	shapes := make([]classify.Shape, len(t.Columns))
	seen, stride := 0, 1
	for row := range rows {
		for i, c := range t.Columns {
			shapes[i].Add(row.At(c.Name))
		}
		if seen%stride == 0 {
			t.rows = append(t.rows, row)
		}
		seen++
		if len(t.rows) == 2*keptRows {
			for i := range keptRows {
				t.rows[i] = t.rows[2*i]
			}
			t.rows, stride = t.rows[:keptRows], 2*stride
		}
	}
	return shapes
}

// valuesOf returns what a field holds in some rows.
func valuesOf(rows iter.Seq[record.Value], path policy.Path) iter.Seq[record.Value] {
	return func(yield func(record.Value) bool) {
		for row := range rows {
			if !descend(row, path, yield) {
				return
			}
		}
	}
}

func descend(v record.Value, path policy.Path, yield func(record.Value) bool) bool {
	switch {
	case len(path) == 0:
		return !v.Scalar() || yield(v)
	case path[0] == policy.Each:
		return !slices.ContainsFunc(v.Items(), func(item record.Value) bool { return !descend(item, path[1:], yield) })
	}
	return descend(v.At(path[0]), path[1:], yield)
}

// review tests what was judged from a draw of each field's values against all of them.
func (t *table) review(rows iter.Seq[record.Value]) {
	type watch struct {
		*field
		screen classify.Screen
		days   classify.DayNumbers
		text   bool // some value is no number
	}
	cells := t.origin.live.Type == spec.File && !t.documents
	var watches []*watch
	for _, f := range t.fields {
		if f.Spec.Class == policy.Public || cells && classify.NamesADate(f.Name()) {
			watches = append(watches, &watch{field: f})
		}
	}
	for row := range rows {
		for _, w := range watches {
			descend(row, w.Path, func(v record.Value) bool {
				if w.Spec.Class == policy.Public {
					w.screen.Add(v)
				}
				w.days.Add(v)
				w.text = w.text || !record.IsNumber(v.Reveal())
				return true
			})
		}
	}
	for _, w := range watches {
		// One cell that did not fit a declared type would make the file unreadable.
		switch what := w.screen.Personal(); {
		case what != "":
			w.Verdict = classify.Suspect(what)
		case cells && w.days.Found() && classify.NamesADate(w.Name()):
			w.Spec.Type, w.Spec.Layout, w.Advice = query.TypeDate, "", "a spreadsheet's day numbers; remove type if they are not"
		case cells && !w.text && len(w.Values) > 0 && w.Type == query.TypeString && classify.IsMeasure(w.Name()):
			w.Spec.Type = query.TypeNumber // amounts that a workbook holds as text
		}
	}
}

// probeIDs returns some of a field's distinct values in the kept rows, as keys are compared.
func (t *table) probeIDs(f *field) []string {
	var ids []string
	for v := range valuesOf(slices.Values(t.rows), f.Path) {
		ids = append(ids, record.ID(v))
	}
	if ids == nil { // it is rarely filled in
		driver.IDs(record.ArrayValue(f.Values), func(id string) { ids = append(ids, id) })
	}
	slices.Sort(ids)
	ids = slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
	return ids[:min(len(ids), mostProbed)]
}
