package policy

import (
	"cmp"
	"slices"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// compileRecords builds an entity's records, fields and attributes.
func (p *Policy) compileRecords(e *Entity, at place) {
	if n := len(e.Spec.Records); n == 0 || n > MaxRecords {
		at.in("records").fault("declare between 1 and %d records, one for each source", MaxRecords)
		return
	}
	for i, entry := range e.Spec.Records {
		at, spec := at.in("records", entry.Name), entry.Value
		r := p.newRecord(e, i, entry.Name)
		r.Drop = spec.Undeclared == DropUndeclared
		e.Records = append(e.Records, r)
		for _, field := range spec.Fields {
			p.addField(r, field.Name, field.Value, at.in("fields", field.Name))
		}
		if len(spec.Key) == 0 {
			r.keyByRow(at.in("key"))
		}
		for _, key := range spec.Key {
			r.Key = append(r.Key, r.read(key, at.in("key")))
		}
		if spec.Updated != "" {
			r.Updated = r.read(spec.Updated, at.in("updated"))
		}
	}
	for _, r := range e.Records {
		r.slots = make([]*Slot, len(e.Attributes))
		for _, slot := range r.Slots {
			r.slots[slot.Attribute.Index] = slot
		}
		if join := e.Spec.Records[r.Index].Value.Join; join != nil {
			p.addJoin(r, *join, at.in("records", r.Source, "join"))
		}
	}
	e.addKey(at)
}

// keyByRow makes each row a subject of its own, whose id no other source can know.
func (r *Record) keyByRow(at place) {
	for i, other := range r.Entity.Spec.Records {
		if (i == r.Index) == (other.Value.Join != nil) {
			at.fault("name the field that identifies a subject; only a record that all the entity's others join may have none")
			break
		}
	}
	if r.Shape.Member(query.RowID, 0) != nil {
		at.fault("is needed where a field is called %s", query.RowID)
	}
	r.Key = []Path{r.read(query.RowID, at)}
}

func (p *Policy) newRecord(e *Entity, index int, source string) *Record {
	return &Record{Index: index, Entity: e, Source: source, SourceIndex: p.sourceIndex(source), Shape: &Shape{}}
}

func (p *Policy) addJoin(r *Record, spec JoinSpec, at place) {
	e := r.Entity
	via := e.Record(spec.Source)
	switch {
	case len(r.Key) != 1:
		at.fault("a joined record needs a key of one field")
		return
	case spec.ID != "":
		via = p.newRecord(e, -1, spec.Source)
		via.Drop, via.Key = true, []Path{via.read(spec.ID, at.in("id"))}
	case via == nil || e.Spec.Records[via.Index].Value.Join != nil:
		at.in("source").fault("name a record of %s that has the entity's own key, or add id: for a cross-reference table", e.Name)
		return
	}
	r.Join = &Join{Via: via, Field: via.read(spec.Field, at.in("field"))}
}

// addKey lets filters name the subject's id, as "id" and by each source's name
// for it, wherever no field has that name.
func (e *Entity) addKey(at place) {
	e.Key = &Leaf{Index: len(e.Leaves)}
	names := []string{"id"}
	var first *Record
	for _, r := range e.Records {
		if r.Join != nil {
			continue
		}
		if first = cmp.Or(first, r); len(r.Key) != len(first.Key) {
			at.in("records", r.Source, "key").fault("has %d fields, but the key in %s has %d", len(r.Key), first.Source, len(first.Key))
		}
		if len(r.Key) == 1 {
			names = append(names, r.Key[0].String())
		}
	}
	for _, name := range names {
		if e.leaves[name] == nil {
			e.leaves[name], e.Key.Name = e.Key, cmp.Or(e.Key.Name, name)
		}
	}
	if e.Key.Name != "" {
		e.Leaves = append(e.Leaves, e.Key)
	}
}

// IsKey reports whether the field holds the entity's whole key.
func (f *Field) IsKey() bool {
	r := f.Record
	return r.Join == nil && len(r.Key) == 1 && slices.Equal(r.Key[0], f.Path)
}

// read adds a scalar, such as the key, that Scrim reads from the source but does not release.
func (r *Record) read(text string, at place) Path {
	path, err := ParsePath(text)
	if err != nil || path.Column() == "" {
		at.fault(`%q must be the path of one value, with no array on the way`, text)
		return nil
	}
	if shape := r.Shape.descend(path, nil); shape == nil || shape.Element != nil || shape.Members != nil {
		at.fault("%q is declared with another shape", text)
	}
	return path
}

// descend returns the shape at path, adding to s as needed, or nil if the path
// disagrees with what is there. Inside arrays, names gives the released names.
func (s *Shape) descend(path, names Path) *Shape {
	for i, step := range path {
		if s.Field != nil || step == Each && s.Members != nil || step != Each && s.Element != nil {
			return nil
		}
		if step == Each {
			s.Element = cmp.Or(s.Element, &Shape{})
			s = s.Element
			continue
		}
		name := step
		if names != nil {
			name = names[i]
		}
		member := s.bySource[step]
		if names != nil && s.Released(name) != member {
			return nil
		}
		if member == nil {
			if s.bySource == nil {
				s.bySource = map[string]*Member{}
			}
			member = &Member{Source: step, Name: name, Shape: &Shape{}}
			s.Members, s.bySource[step] = append(s.Members, member), member
		}
		s = member.Shape
	}
	return s
}

func (p *Policy) addField(r *Record, text string, spec FieldSpec, at place) {
	path, err := ParsePath(text)
	if err != nil {
		at.fault("%v", err)
		return
	}
	released, err := ParsePath(cmp.Or(spec.As, text))
	if err != nil {
		at.in("as").fault("%v", err)
		return
	}
	outer, inner := path.split()
	name, innerNames := released.split()
	if !slices.EqualFunc(inner, innerNames, func(a, b string) bool { return (a == Each) == (b == Each) }) {
		at.in("as").fault("must keep the field's shape from its first [] on")
		return
	}
	e := r.Entity
	attribute := e.attribute(name)
	top := r.Shape.descend(outer, nil)
	var shape *Shape
	if top != nil {
		shape = top.descend(inner, innerNames)
	}
	if attribute == nil || shape == nil || shape.Field != nil || shape.Element != nil || shape.Members != nil || !r.place(top, attribute) {
		at.fault("clashes with another field of that name or shape; give one of them another name with as:")
		return
	}
	for depth := 1; depth < min(len(outer), len(name)) && outer[depth-1] == name[depth-1]; depth++ {
		r.place(r.Shape.descend(outer[:depth], nil), e.node(name[:depth]).Attribute)
	}

	f := &Field{FieldSpec: spec, Index: len(e.Fields), Record: r, Path: path, Slot: top.Slot}
	f.Form = normalise.Form{Namespace: spec.Namespace, Layout: spec.Layout, Region: cmp.Or(spec.Region, p.Spec.Region)}
	if f.Leaf = e.leaves[released.String()]; f.Leaf == nil {
		f.Leaf = &Leaf{Index: len(e.Leaves), Name: released.String(), Attribute: attribute, Inner: innerNames}
		e.Leaves, e.leaves[f.Leaf.Name] = append(e.Leaves, f.Leaf), f.Leaf
	}
	shape.Field = f
	e.Fields, r.Fields, f.Leaf.Fields = append(e.Fields, f), append(r.Fields, f), append(f.Leaf.Fields, f)
	e.HasAddress = e.HasAddress || f.HoldsAddress()
	checkField(spec, at)
	for _, column := range spec.Columns {
		r.read(column, at.in("columns"))
	}
}

// place stores an attribute at a shape. It reports false if the shape or the attribute is already tied to another.
func (r *Record) place(shape *Shape, a *Attribute) bool {
	if shape.Slot == nil && !slices.ContainsFunc(r.Slots, func(s *Slot) bool { return s.Attribute == a }) {
		shape.Slot = &Slot{Index: len(r.Slots), Attribute: a, Shape: shape}
		r.Slots = append(r.Slots, shape.Slot)
	}
	return shape.Slot != nil && shape.Slot.Attribute == a
}

// attribute returns the scalar or array released at path, or nil if that would
// be, or lie inside, one name for both a value and an object.
func (e *Entity) attribute(path Path) *Attribute {
	for depth := 1; depth < len(path); depth++ {
		above := e.node(path[:depth]).Attribute
		if slices.ContainsFunc(e.Leaves, func(l *Leaf) bool { return l.Attribute == above }) {
			return nil
		}
	}
	if node := e.node(path); node.Children == nil {
		return node.Attribute
	}
	return nil
}

func (e *Entity) node(path Path) *Node {
	node := e.Root
	for depth, name := range path {
		child := node.Child(name)
		if child == nil {
			a := &Attribute{Index: len(e.Attributes), Name: path[:depth+1].String()}
			child = &Node{Name: name, Member: string(record.AppendString(nil, name)) + ":", Attribute: a}
			if a.Top = child; depth > 0 {
				a.Top = node.Attribute.Top
			}
			e.Attributes, node.Children = append(e.Attributes, a), append(node.Children, child)
		}
		node = child
	}
	return node
}

func checkField(spec FieldSpec, at place) {
	switch {
	case spec.Ref == "" && spec.Class == "":
		at.fault("give it a class, or a ref")
	case spec.Ref != "" && (spec.Class != "" || spec.Action != "" || spec.Namespace != ""):
		at.fault("a ref is always released as a pseudonym, and takes no class, action or namespace")
	case spec.Ref != "" && spec.Search.AtLeast(SearchPartial):
		at.in("search").fault("a ref can be searched exactly, or not at all")
	case spec.KeyedBy != "" && spec.Ref == "":
		at.in("keyed-by").fault("only applies to a ref")
	}
	if spec.Layout != "" {
		if err := normalise.CheckLayout(spec.Layout); err != nil {
			at.in("layout").fault("%v", err)
		}
	}
	if spec.Region != "" {
		if err := normalise.CheckRegion(spec.Region); err != nil {
			at.in("region").fault("%v", err)
		}
	}
	for i, edge := range spec.Bands {
		if !record.IsNumber(edge) || i > 0 && record.CompareNumbers(spec.Bands[i-1], edge) >= 0 {
			at.in("bands").fault("must be numbers, each larger than the one before")
			return
		}
	}
}
