package check

import (
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// contents is what the walk has found the reply to be made of.
type contents struct {
	leaves  [][]bool // by the index of the entity, then of the leaf
	records []bool   // by place in Set.Subjects
	part    *part    // nil if the whole reply is released
	earlier *event.Release
}

// A part is the values of a reply that are released in place of the whole.
type part struct {
	places   map[record.Place]bool
	current  bool            // it has the value that is being checked
	subjects map[string]bool // the pseudonyms in it
}

// Only says, before the walk, that just some values of a reply with places will be released.
// All of the reply is still checked.
func (w *Walker) Only(values record.Value) {
	w.part = &part{places: map[record.Place]bool{}, subjects: map[string]bool{}}
	w.part.add(values)
}

func (p *part) add(v record.Value) {
	p.places[v.Place()] = true
	for _, item := range v.Items() {
		p.add(item)
	}
}

// note records that a value of the reply is a subject's field or, with a nil leaf, its id.
func (w *Walker) note(o golden.Owner, v record.Value, leaf *policy.Leaf) {
	if w.part != nil {
		if w.part.current = w.part.places[v.Place()]; !w.part.current {
			return
		}
	}
	w.records[o.Index] = true
	w.noteField(o.Model, leaf)
}

func (w *Walker) noteField(e *policy.Entity, leaf *policy.Leaf) {
	if leaf != nil && leaf.Attribute != nil { // the key stands in a reply as a pseudonym, which is no field
		w.noteLeaf(e, leaf)
	}
}

// Shows records that the reply has a subject's real values of some fields, or with the entity's Key its real id.
// It is for an operation that checks those itself.
func (w *Walker) Shows(o golden.Owner, leaves ...*policy.Leaf) {
	for _, leaf := range leaves {
		if leaf.Name != "" {
			w.noteLeaf(o.Model, leaf)
			continue
		}
		for _, f := range o.Model.Fields { // the key has no name of its own, since declared fields have taken them all
			if f.InKey() {
				w.noteLeaf(o.Model, f.Leaf)
			}
		}
	}
}

func (w *Walker) noteLeaf(e *policy.Entity, leaf *policy.Leaf) {
	if w.leaves[e.Index] == nil {
		w.leaves[e.Index] = make([]bool, len(e.Leaves))
	}
	w.leaves[e.Index][leaf.Index] = true
}

// noteEmpty records a null or an empty list, which counts as the field that it stands for.
func (w *Walker) noteEmpty(o golden.Owner, v record.Value, shape *policy.Shape) {
	for shape.Element != nil {
		shape = shape.Element
	}
	if shape.Field != nil {
		w.note(o, v, shape.Field.Leaf)
	}
}

// noteTotal records the fields that a total's groups and measures are of.
func (w *Walker) noteTotal(t *engine.Total) {
	var reaches []*policy.Reach
	for _, g := range t.Groups {
		reaches = append(reaches, w.Entity.Reach(g.Path))
	}
	for _, m := range t.Measures {
		if m.Op != "" && m.Of != "" {
			operand, _ := engine.ParseOperand(w.Entity, m.Of) // as authorize did
			reaches = append(reaches, operand.Reaches...)
		}
	}
	for _, reach := range reaches {
		w.noteField(reach.Entity, reach.Leaf)
	}
}

// Contents returns the subjects, records and fields of a reply that has passed.
func (w *Walker) Contents() event.Release {
	if w.earlier != nil {
		return *w.earlier
	}
	r := event.Release{Subjects: w.Subjects, Fields: map[string][]string{}}
	if w.part != nil {
		r.Subjects = w.subjectsOfPart()
	}
	for _, shown := range w.records {
		if shown {
			r.Records++
		}
	}
	for i, leaves := range w.leaves {
		if leaves == nil {
			continue
		}
		e, names := w.Policy.Entities[i], make([]string, 0, len(leaves))
		for j, shown := range leaves {
			if shown {
				names = append(names, e.Leaves[j].Name)
			}
		}
		slices.Sort(names)
		r.Fields[e.Name] = names
	}
	return r
}

// subjectsOfPart returns those whom a part names or has a value of, and the record that
// was asked for, since whatever is selected from it tells of it.
func (w *Walker) subjectsOfPart() []string {
	about := func(index int) { w.part.subjects[w.minter.Identity(w.Owner(index).Person()).ID()] = true }
	for _, root := range w.Set.Roots {
		w.records[root.Subject] = true
	}
	for i, shown := range w.records {
		if shown {
			about(i)
		}
	}
	for _, f := range w.Findings {
		if f.Subject >= 0 {
			about(f.Subject)
		}
	}
	return slices.DeleteFunc(slices.Clone(w.Subjects), func(id string) bool { return !w.part.subjects[id] })
}
