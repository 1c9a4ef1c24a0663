package golden

import (
	"slices"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// A Figure is one cell of a table of totals. Like any value, it is released through its field's action.
type Figure struct {
	// Field is the place of a field in Entity's, from 1. It is 0 for a count, a sum, a bucket or a subject.
	Entity, Field int
	Value         record.Value
	// Person is whom the figure stands for, if it is a subject or someone's pseudonymised value.
	Person pseudonym.Person
	// Mentions are the pseudonyms and tokens in a text that has had something replaced.
	Mentions []pseudonym.Entry
}

// Cell returns the figure as the value of a record that has nothing else. Its Field must be set.
func (f *Figure) Cell(p *policy.Policy) Cell {
	field := p.Entities[f.Entity].Fields[f.Field-1]
	row := Single(field, FromSource, f.Value)
	return Cell{Subject: &Subject{Entity: f.Entity}, Row: &row, Field: field, Value: f.Value}
}

// Entities returns the places of the entities whose values the Set holds, each once.
func (s *Set) Entities() []int {
	entities := slices.Clone(s.Totalled)
	for i := range s.Subjects {
		if !slices.Contains(entities, s.Subjects[i].Entity) {
			entities = append(entities, s.Subjects[i].Entity)
		}
	}
	return entities
}

// A Column is one of the values that a caller chose of each record: an attribute of the record
// itself or, with a Path, of those that Node.Paths holds at that place.
type Column struct {
	Name      string
	Path      int               // from 1
	Attribute *policy.Attribute // nil for the subject's id
	Many      bool              // the path can lead to several records
}

// Columns returns the values that a choice of fields and paths stands for, in its order. With no
// choice they are all that the view shows. The record's own id is not among them.
func Columns(grant *policy.Grant, view *policy.View, names []string) (columns []Column) {
	e, paths := grant.Entity, 0
	add := func(leaves []*policy.Leaf) {
		for _, l := range leaves {
			if l.Attribute == nil || !grant.Sees(l) || !view.Has(l) {
				continue
			}
			if column := (Column{Name: l.Attribute.Name, Attribute: l.Attribute}); !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	if len(names) == 0 {
		add(e.Leaves)
	}
	for _, name := range names {
		if reach := PathOf(e, name); reach != nil {
			paths++
			columns = append(columns, Column{name, paths, reach.Leaf.Attribute, len(reach.Spread()) > 0})
		} else {
			add(e.Under(name))
		}
	}
	return columns
}

// PathOf returns what a name in a choice of fields leads to, unless it is one of the entity's own.
func PathOf(e *policy.Entity, name string) *policy.Reach {
	if reach := e.Reach(name); reach != nil && len(reach.Relations) > 0 && e.Under(name) == nil {
		return reach
	}
	return nil
}

// A Layout says which values of a record a reply has.
type Layout struct {
	// Whole is the view that was asked for, and View that part of it which was chosen.
	Whole, View *policy.View
	Columns     []Column
}

// LayoutOf returns the layout of a choice of fields and paths.
func LayoutOf(grant *policy.Grant, view *policy.View, names []string) *Layout {
	layout := &Layout{Whole: view, View: view.Select(grant.Entity, names)}
	if len(names) > 0 {
		layout.Columns = Columns(grant, view, names)
	}
	return layout
}

// ViewAt returns the view of a subject that one of a node's paths led to.
func (l *Layout) ViewAt(node Node, o Owner, a *policy.Attribute) *policy.View {
	if o.Index == node.Subject && l.Whole.Choices[a.Index] != nil {
		return l.Whole
	}
	return o.Model.Views[0]
}

// Layout returns that of the records in a list of a subject's.
func (r *Related) Layout(access *policy.Access, of Owner) *Layout {
	target := of.Model.Relation(r.Name).Target
	return LayoutOf(access.Grant(target), target.Views[0], r.Fields)
}
