package golden

import (
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// Bind arranges a source's document in a record's slots, keeping only what is
// declared. The document does not fit if it has a field of another shape than
// declared, or an undeclared field that the record does not drop.
func Bind(r *policy.Record, document record.Value) (row Row, fits bool) {
	b := binder{values: make([]record.Value, len(r.Slots)), drop: r.Drop}
	b.place(r.Shape, document)
	row = Row{Record: r.Index, Values: b.values}
	if r.Updated != nil {
		row.Updated = document.At(r.Updated...)
	}
	return row, !b.unfit
}

type binder struct {
	values      []record.Value
	drop, unfit bool
}

var emptyObject = record.ObjectValue(nil, nil)

// place walks the objects above the slots.
func (b *binder) place(shape *policy.Shape, v record.Value) {
	switch {
	case shape.Members == nil:
		v = b.conform(shape, v)
	case v.Kind() == record.Object:
		b.members(shape, v, func(m *policy.Member, item record.Value) { b.place(m.Shape, item) })
		v = emptyObject
	case v.Held():
		b.unfit = true
		return
	}
	if shape.Slot != nil {
		b.values[shape.Slot.Index] = v
	}
}

func (b *binder) members(shape *policy.Shape, object record.Value, visit func(*policy.Member, record.Value)) {
	items := object.Items()
	for i, key := range object.Keys() {
		if member := shape.Member(key, i); member != nil {
			visit(member, items[i])
		} else if !b.drop {
			b.unfit = true
		}
	}
}

// conform returns the declared part of a slot's value, under its released names.
func (b *binder) conform(shape *policy.Shape, v record.Value) record.Value {
	switch {
	case !v.Held(), v.Scalar() && shape.Element == nil && shape.Members == nil:
		return v
	case v.Kind() == record.Array && shape.Element != nil:
		items := make([]record.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = b.conform(shape.Element, item)
		}
		return record.ArrayValue(items)
	case v.Kind() == record.Object && shape.Members != nil:
		keys, items := make([]string, 0, len(v.Items())), make([]record.Value, 0, len(v.Items()))
		b.members(shape, v, func(m *policy.Member, item record.Value) {
			keys, items = append(keys, m.Name), append(items, b.conform(m.Shape, item))
		})
		return record.ObjectValue(keys, items)
	}
	b.unfit = true
	return record.Value{}
}

// Single returns a row that holds one field, which must be outside any array.
func Single(f *policy.Field, origin Origin, v record.Value) Row {
	row := Row{Record: f.Record.Index, Origin: origin, Values: make([]record.Value, len(f.Record.Slots))}
	row.Values[f.Slot.Index] = v
	return row
}
