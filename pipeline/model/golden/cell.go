package golden

import (
	"cmp"
	"strconv"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// A Cell is a value with its place in a subject's row. Field is nil until the
// value is a declared scalar.
type Cell struct {
	Subject *Subject
	Row     *Row
	Field   *policy.Field
	Value   record.Value

	parent   record.Value // the object around it, inside an array
	position int          // tells the elements of nested arrays apart; 0 outside them
}

// Cell returns the place of a holding's whole value.
func (s *Subject) Cell(h Holding) Cell {
	return Cell{Subject: s, Row: h.Row, Field: h.Slot.Shape.Field, Value: h.Value}
}

// Child returns the i-th element or member of c, whose shape is given, and the
// child's own shape.
func (c Cell) Child(shape *policy.Shape, i int) (Cell, *policy.Shape) {
	if shape.Element != nil {
		const stride = 1_000_003
		shape, c.position = shape.Element, c.position*stride+i+1
	} else {
		shape, c.parent = shape.Released(c.Value.Keys()[i]).Shape, c.Value
	}
	c.Field, c.Value = shape.Field, c.Value.Items()[i]
	return c, shape
}

// Walk visits each held scalar of a holding.
func (s *Subject) Walk(h Holding, visit func(Cell)) {
	if h.Row != nil {
		s.Cell(h).walk(h.Slot.Shape, visit)
	}
}

// WalkRow visits each held scalar of a row.
func (s *Subject) WalkRow(e *policy.Entity, row *Row, visit func(Cell)) {
	for i, slot := range e.Records[row.Record].Slots {
		s.Walk(Holding{row, slot, row.Values[i]}, visit)
	}
}

func (c Cell) walk(shape *policy.Shape, visit func(Cell)) {
	if c.Value.Scalar() {
		visit(c)
		return
	}
	for i := range c.Value.Items() {
		child, childShape := c.Child(shape, i)
		child.walk(childShape, visit)
	}
}

// Beside returns the value of another field that goes with c.
func (c Cell) Beside(f *policy.Field) record.Value {
	if inner := f.Leaf.Inner; len(inner) > 0 {
		return c.parent.At(inner[len(inner)-1])
	}
	return c.Row.Values[f.Slot.Index]
}

// FullName returns a first name followed by its last name, if the row has both.
func (c Cell) FullName() (string, bool) {
	if c.Field.Surname == nil {
		return "", false
	}
	last := c.Beside(c.Field.Surname)
	return c.Value.Reveal() + " " + last.Reveal(), strings.TrimSpace(last.Reveal()) != ""
}

// Blank reports whether the value is empty text or only spaces, which says nothing
// about anyone and must not become a name or a token.
func (c Cell) Blank() bool { return strings.TrimSpace(c.Value.Reveal()) == "" }

// Form says how the value is written.
func (c Cell) Form() normalise.Form {
	form := c.Field.Form
	form.Number = c.Value.Kind() == record.Number
	return form
}

// Key returns the value's normal form, which is raw data.
func (c Cell) Key() string { return normalise.Key(c.Value.Reveal(), c.Form()) }

// Person returns whom the value is about, or for a ref whom it refers to.
func (c Cell) Person() pseudonym.Person {
	f := c.Field
	if f.Target != nil {
		return pseudonym.Person{Entity: f.Target.Name, ID: record.ID(c.Value)}
	}
	if f.AboutRef != nil {
		if ref := c.Beside(f.AboutRef); ref.Scalar() {
			return pseudonym.Person{Entity: f.AboutRef.Target.Name, ID: record.ID(ref)}
		}
	}
	person := c.Subject.Person(f.Record.Entity)
	if person.About = f.Person; c.position != 0 && (person.About != "" || c.namesAnother()) {
		person.About = cmp.Or(person.About, f.Leaf.Name) + "#" + strconv.Itoa(c.position)
	}
	return person
}

// namesAnother reports whether a full name in an array is someone else's than the
// first one there, which is taken to be the subject's.
func (c Cell) namesAnother() bool {
	if c.Field.Namespace != normalise.PersonName {
		return false
	}
	first := c.Row.Values[c.Field.Slot.Index]
	for _, step := range c.Field.Leaf.Inner {
		if step != policy.Each {
			first = first.At(step)
		} else if items := first.Items(); len(items) > 0 {
			first = items[0]
		}
	}
	return first.Scalar() && normalise.Relate(first.Reveal(), c.Field.Form, c.Value.Reveal(), c.Field.Form) == normalise.Different
}

// Person returns the subject itself.
func (s *Subject) Person(e *policy.Entity) pseudonym.Person {
	return pseudonym.Person{Entity: e.Name, ID: s.ID.Reveal()}
}
