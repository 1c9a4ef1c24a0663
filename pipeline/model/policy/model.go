// Package policy compiles what an operator declared (entities, classes, roles)
// into the model that every stage, and replay, decides by. It does no I/O.
package policy

import (
	"slices"
	"sync"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// DefaultView names the master view that every entity has.
const DefaultView = "masters"

// A Policy is a compiled Spec. It is immutable and safe for concurrent use.
type Policy struct {
	Spec     Spec
	Entities []*Entity
	Sources  []string // those that some record reads, in order of first use

	entities map[string]*Entity
	accesses sync.Map // accessKey -> *Access
}

// Entity returns the entity with this name, or nil.
func (p *Policy) Entity(name string) *Entity { return p.entities[name] }

// An Entity is one kind of subject.
type Entity struct {
	Index int
	Name  string
	Spec  EntitySpec

	Records     []*Record    // in order of precedence
	Fields      []*Field     // of all records
	Attributes  []*Attribute // in order of release
	Root        *Node        // arranges the attributes as a document
	Leaves      []*Leaf
	Key         *Leaf // stands for the subject's id in filters
	Comparisons []*Comparison
	Relations   []*Relation
	Views       []*View // the default first
	HasAddress  bool    // some field HoldsAddress

	leaves map[string]*Leaf
}

// Leaf returns the field that agents know by this name, or nil.
func (e *Entity) Leaf(name string) *Leaf { return e.leaves[name] }

// KeyParts returns the number of fields in the entity's key.
func (e *Entity) KeyParts() int {
	if r := find(e.Records, func(r *Record) bool { return r.Join == nil }); r != nil {
		return len(r.Key)
	}
	return 1
}

// Record returns the entity's record in a source, or nil.
func (e *Entity) Record(source string) *Record {
	return find(e.Records, func(r *Record) bool { return r.Source == source })
}

// Relation returns the relation with this name, or nil.
func (e *Entity) Relation(name string) *Relation {
	return find(e.Relations, func(r *Relation) bool { return r.Name == name })
}

// View returns the master view with this name, or nil.
func (e *Entity) View(name string) *View {
	return find(e.Views, func(v *View) bool { return v.Name == name })
}

// Layer returns the view of one source's records if source is set, and
// otherwise the named master view. It is nil if there is none.
func (e *Entity) Layer(source, view string) *View {
	if source == "" {
		return e.View(view)
	}
	if r := e.Record(source); r != nil {
		return r.View
	}
	return nil
}

func find[T any](list []*T, match func(*T) bool) *T {
	for _, item := range list {
		if match(item) {
			return item
		}
	}
	return nil
}

// A Record is what one source holds of an entity, or a cross-reference table.
type Record struct {
	Index       int // in Entity.Records; -1 for a cross-reference table
	Entity      *Entity
	Source      string
	SourceIndex int // in Policy.Sources
	Key         []Path
	Updated     Path
	Join        *Join
	Drop        bool // undeclared fields
	Shape       *Shape
	Slots       []*Slot
	Fields      []*Field
	View        *View // the instance layer

	slots []*Slot // by attribute
}

// Slot returns where the record keeps an attribute, or nil.
func (r *Record) Slot(a *Attribute) *Slot { return r.slots[a.Index] }

// A Join finds a record's own key: Field of the row of Via that has the entity's key.
type Join struct {
	Via   *Record
	Field Path
}

// An Attribute is the unit that a golden record takes from one source: a scalar
// or a whole array, since elements from two sources cannot be paired. An object
// above them is an attribute too, which only says whether it is there or null.
type Attribute struct {
	Index int
	Name  string
	Top   *Node // the top-level member that it is, or lies inside
}

// A Node is a level of the released document.
type Node struct {
	Name      string
	Member    string // Name as JSON, with its colon
	Attribute *Attribute
	Children  []*Node
}

// Child returns the node below n with this name, or nil.
func (n *Node) Child(name string) *Node {
	return find(n.Children, func(c *Node) bool { return c.Name == name })
}

// A Slot is the place of one attribute in a record's rows.
type Slot struct {
	Index     int
	Attribute *Attribute
	Shape     *Shape
}

// A Shape is the declared form of part of a document: a scalar (Field), an
// array (Element), an object (Members), or, with none of them, a scalar that is
// read but not released, such as the key.
type Shape struct {
	Field   *Field
	Element *Shape
	Members []*Member
	Slot    *Slot // where the value goes; nil inside arrays

	bySource map[string]*Member
}

// A Member is a named part of an object.
type Member struct {
	Source string // the source's name for it
	Name   string // the name that it is released under, inside an array
	Shape  *Shape
}

// Member returns the member that the source calls name, or nil. Rows of a table
// have theirs in order, so position is tried first.
func (s *Shape) Member(name string, position int) *Member {
	if position < len(s.Members) && s.Members[position].Source == name {
		return s.Members[position]
	}
	return s.bySource[name]
}

// Released returns the member that is released as name, or nil.
func (s *Shape) Released(name string) *Member {
	return find(s.Members, func(m *Member) bool { return m.Name == name })
}

// A Field is one declared path of one record.
type Field struct {
	FieldSpec
	Index  int // in Entity.Fields
	Record *Record
	Path   Path // in the source
	Slot   *Slot
	Leaf   *Leaf
	Form   normalise.Form

	Target *Entity // of a ref
	Local  *Record // the joined record whose key a ref holds
	// Person is empty for the subject's own data, and otherwise tells apart the
	// other people that the record speaks of. AboutRef says who, if it can.
	Person   string
	AboutRef *Field
	// Surname is set on a first name, to the last name of the same person.
	Surname *Field
}

// Ordinal returns a date in the field's layout in ISO form, and any other value as it is.
func (f *Field) Ordinal(v record.Value) record.Value {
	if f.Layout == "" {
		return v
	}
	if _, iso := query.Instant(v.Reveal()); !iso {
		if date, ok := normalise.Date(v.Reveal(), f.Form); ok {
			return record.StringValue(date)
		}
	}
	return v
}

// HoldsAddress reports whether the field is a protected postal address, or a part of one.
func (f *Field) HoldsAddress() bool {
	return (f.Class == Address || f.Namespace == normalise.Address && f.Class != Public && f.Class != FreeText) && f.Ref == ""
}

// TokenScope names the values among which equal ones get equal tokens.
func (f *Field) TokenScope() string {
	if f.Namespace != "" {
		return string(f.Namespace)
	}
	return f.Record.Entity.Name + "." + f.Leaf.Name
}

// A Leaf is a field as agents know it: all the fields released under one name.
type Leaf struct {
	Index     int
	Name      string
	Attribute *Attribute // nil for Entity.Key
	Inner     Path       // from the attribute down, where that is an array
	Fields    []*Field
}

// In returns the leaf's field in a record, or nil.
func (l *Leaf) In(r *Record) *Field {
	return find(l.Fields, func(f *Field) bool { return f.Record == r })
}

// IsKey reports whether the leaf is the entity's key, in every source that has it.
func (l *Leaf) IsKey() bool {
	return !slices.ContainsFunc(l.Fields, func(f *Field) bool { return !f.IsKey() })
}

// Operand returns a test's operand, in ISO form if it is compared as a date and
// written in the layout of one of the leaf's fields.
func (l *Leaf) Operand(test query.Filter) record.Value {
	for _, f := range l.Fields {
		if test.Operator.Compares() {
			test.Value = f.Ordinal(test.Value)
		}
	}
	return test.Value
}

// Target returns the entity that the leaf refers to, or nil.
func (l *Leaf) Target() *Entity {
	if len(l.Fields) == 0 {
		return nil
	}
	return l.Fields[0].Target
}

// A Comparison is one thing that sources may agree or disagree on.
type Comparison struct {
	Name      string
	Namespace normalise.Namespace
	// Fields has at most one field of each record. In a comparison of full
	// names, a first name stands for itself and its Surname.
	Fields []*Field
	// Whole is set on a comparison of first or last names, to that of full names.
	Whole *Comparison
}

// A Relation leads from a subject to others, in one step or, through a link
// entity, two.
type Relation struct {
	Name        string
	Description string
	Target      *Entity
	Steps       []Step
}

// Many reports whether the relation can lead to several subjects.
func (r *Relation) Many() bool { return r.Steps[0].Backward || len(r.Steps[0].Leaf.Inner) > 0 }

// A Step follows Leaf, a field of From that holds keys of To, or, Backward, a
// field of To that holds keys of From.
type Step struct {
	From, To *Entity
	Leaf     *Leaf
	Backward bool
}

// A View chooses one value for each of its attributes.
type View struct {
	Name        string
	Description string
	Instance    *Record   // set for the instance layer
	Choices     []*Choice // by attribute; nil for one that the view lacks
}

// Has reports whether the view shows a field.
func (v *View) Has(l *Leaf) bool {
	return l.Attribute == nil || v.Choices[l.Attribute.Index] != nil && (v.Instance == nil || l.In(v.Instance) != nil)
}

// Select returns the view with only the attributes that some names cover, or whole for none.
func (v *View) Select(e *Entity, names []string) *View {
	if len(names) == 0 {
		return v
	}
	selected := *v
	selected.Choices = make([]*Choice, len(v.Choices))
	for _, name := range names {
		for _, l := range e.Under(name) {
			selected.Choices[l.Attribute.Index] = v.Choices[l.Attribute.Index]
		}
	}
	return &selected
}

// A Choice is a survivorship rule over records, in order of precedence.
type Choice struct {
	Rule    Survivorship
	Records []*Record
}
