package policy

import (
	"cmp"
	"slices"

	"scrim/pipeline/privacy/normalise"
)

// compileLinks resolves what an entity's fields say of each other and of other
// entities: refs, people, comparisons and views.
func (p *Policy) compileLinks(e *Entity, at place) {
	for _, f := range e.Fields {
		p.resolveRef(f, f.at(at))
		f.checkColumns(f.at(at).in("columns"))
		resolvePerson(f)
		e.compare(f, f.at(at))
	}
	for _, f := range e.Fields {
		e.pairNames(f)
	}
	e.compileViews(at)
}

func (f *Field) at(entity place) place {
	return entity.in("records", f.Record.Source, "fields", f.Path.String())
}

func (p *Policy) resolveRef(f *Field, at place) {
	if first := f.Leaf.Fields[0]; f.Ref != first.Ref {
		at.fault("must have the same ref as the field of that name in %s", first.Record.Source)
	}
	if f.Ref == "" {
		return
	}
	if f.Target = p.entityNamed(f.Ref, at.in("ref")); f.Target == nil || f.KeyedBy == "" {
		return
	}
	if f.Local = f.Target.Record(f.KeyedBy); f.Local == nil || f.Local.Join == nil || f.Path.Column() == "" {
		at.in("keyed-by").fault("must name a joined record of %s, on a ref outside any array", f.Ref)
	}
}

// checkColumns checks a ref that is put together from several columns.
func (f *Field) checkColumns(at place) {
	madeUp := func(g *Field) bool { return g.Columns != nil && slices.Contains(f.Columns, g.Path.String()) }
	switch {
	case f.Columns == nil:
	case f.Ref == "" || f.KeyedBy != "" || len(f.Path) > 1 || slices.ContainsFunc(f.Record.Key, func(key Path) bool { return slices.Equal(key, f.Path) }):
		at.fault("only applies to a ref with a plain name, which has no keyed-by and is no part of the key")
	case slices.ContainsFunc(f.Record.Fields, madeUp):
		at.fault("must name the table's own columns, and the ref needs a name that none of them has")
	case f.Target != nil && (len(f.Columns) < 2 || len(f.Columns) != f.Target.KeyParts()):
		at.fault("is for a key of several fields, and needs one column for each; the key of %s has %d", f.Ref, f.Target.KeyParts())
	}
}

// resolvePerson decides whom a field is about. A field that is not compared with the others of its namespace is taken to be
// about someone or something else, so that it never gets the subject's pseudonym.
func resolvePerson(f *Field) {
	if f.Person = f.About; f.Person == "" && f.Compare != string(f.Namespace) {
		f.Person = f.Compare
	}
	if about := f.Record.Entity.Leaf(f.About); about != nil {
		if ref := about.In(f.Record); ref != nil && ref.Ref != "" && f.beside(ref) {
			f.AboutRef = ref
		}
	}
}

// beside reports whether each value of f has one value of other to go with it:
// other is outside all arrays, or a member of the same element.
func (f *Field) beside(other *Field) bool {
	a, b := f.Leaf.Inner, other.Leaf.Inner
	return len(b) == 0 || f.Slot == other.Slot && len(a) > 0 && b[len(b)-1] != Each && slices.Equal(a[:len(a)-1], b[:len(b)-1])
}

func comparisonName(about string, namespace normalise.Namespace) string {
	if about == "" || namespace == "" {
		return string(namespace)
	}
	return about + "." + string(namespace)
}

func (e *Entity) comparison(name string) *Comparison {
	return find(e.Comparisons, func(c *Comparison) bool { return c.Name == name })
}

// In returns the comparison's field in a record, or nil.
func (c *Comparison) In(r *Record) *Field {
	return find(c.Fields, func(f *Field) bool { return f.Record == r })
}

func (e *Entity) compare(f *Field, at place) {
	name := cmp.Or(f.Compare, comparisonName(f.About, f.Namespace))
	if name == "" {
		return
	}
	c := e.comparison(name)
	if c == nil {
		c = &Comparison{Name: name, Namespace: f.Namespace}
		e.Comparisons = append(e.Comparisons, c)
	}
	if other := c.In(f.Record); other != nil {
		at.fault("is in the comparison %s, as %s is; give one of them its own with compare:, or say whose it is with about:", name, other.Path)
	}
	c.Fields = append(c.Fields, f)
}

// pairNames finds a first name's last name, and lets the two stand for a full
// name where another source holds one.
func (e *Entity) pairNames(first *Field) {
	if first.Namespace != normalise.PersonFirstName {
		return
	}
	first.Surname = find(first.Record.Fields, func(f *Field) bool {
		return f.Namespace == normalise.PersonLastName && f.Person == first.Person && first.beside(f) && f.beside(first)
	})
	whole := e.comparison(comparisonName(first.About, normalise.PersonName))
	if first.Surname == nil || whole == nil || first.Person != first.About {
		return
	}
	if whole.In(first.Record) == nil {
		whole.Fields = append(whole.Fields, first)
	}
	for _, c := range e.Comparisons {
		if c != whole && (slices.Contains(c.Fields, first) || slices.Contains(c.Fields, first.Surname)) {
			c.Whole = whole
		}
	}
}

func (e *Entity) compileViews(at place) {
	everything := func(name string, records ...*Record) *View {
		view := &View{Name: name, Choices: make([]*Choice, len(e.Attributes))}
		for i, a := range e.Attributes {
			if holders := holding(records, a); holders != nil {
				view.Choices[i] = &Choice{Rule: Precedence, Records: holders}
			}
		}
		return view
	}
	e.Views = []*View{everything(DefaultView, e.Records...)}
	for _, r := range e.Records {
		r.View = everything("", r)
		r.View.Instance = r
	}
	for _, entry := range e.Spec.Views {
		at := at.in("views", entry.Name)
		if entry.Name == DefaultView {
			at.fault("%s is the default view; choose another name", DefaultView)
		}
		view := &View{Name: entry.Name, Description: entry.Value.Description, Choices: make([]*Choice, len(e.Attributes))}
		for _, attribute := range entry.Value.Attributes {
			at := at.in("attributes", attribute.Name)
			leaves := e.Under(attribute.Name)
			if leaves == nil {
				at.unknown("field of "+e.Name, attribute.Name, e.leafNames())
			}
			for _, l := range leaves {
				if len(attribute.Name) > len(l.Attribute.Name+Each) {
					at.fault("a view takes an array whole; name %s", l.Attribute.Name)
				}
				view.Choices[l.Attribute.Index] = e.choice(l.Attribute, attribute.Value, at)
			}
		}
		e.Views = append(e.Views, view)
	}
}

func holding(records []*Record, a *Attribute) (holders []*Record) {
	for _, r := range records {
		if r.Slot(a) != nil {
			holders = append(holders, r)
		}
	}
	return holders
}

func (e *Entity) choice(a *Attribute, spec ChoiceSpec, at place) *Choice {
	c := &Choice{Rule: cmp.Or(spec.Rule, Precedence)}
	for _, source := range spec.Sources {
		if r := e.Record(source); r != nil && r.Slot(a) != nil {
			c.Records = append(c.Records, r)
		} else {
			at.in("sources").fault("%q is not a source of this field", source)
		}
	}
	if spec.Sources == nil {
		c.Records = holding(e.Records, a)
	} else if len(spec.Sources) == 0 {
		at.in("sources").fault("name at least one source, or leave it out for all")
	}
	if c.Rule == MostRecent && !slices.ContainsFunc(c.Records, func(r *Record) bool { return r.Updated != nil }) {
		at.fault("most-recent needs updated: on the records that hold this field")
	}
	return c
}

// compileRelations adds the declared relations, then one for each ref field.
func (p *Policy) compileRelations(e *Entity, at place) {
	for _, entry := range e.Spec.Relations {
		at := at.in("relations", entry.Name)
		if target := p.entityNamed(entry.Value.To, at.in("to")); target != nil {
			steps := p.steps(e, target, entry.Value, at)
			e.Relations = append(e.Relations, &Relation{entry.Name, entry.Value.Description, target, steps})
		}
		if path, err := ParsePath(entry.Name); err != nil || len(path) != 1 {
			at.fault("a relation's name cannot hold a dot or brackets")
		}
	}
	for _, l := range e.Leaves {
		if l.Target() != nil && e.Relation(l.Name) == nil {
			e.Relations = append(e.Relations, &Relation{Name: l.Name, Target: l.Target(), Steps: []Step{{From: e, To: l.Target(), Leaf: l}}})
		}
	}
}

func (p *Policy) steps(e, target *Entity, spec RelationSpec, at place) []Step {
	backward := func(to *Entity) Step {
		l := to.leafNamed(spec.By, at.in("by"))
		switch {
		case l == nil:
		case l.Target() != nil && l.Target() != e:
			at.in("by").fault("refers to %s, not to %s", l.Target().Name, e.Name)
		case slices.ContainsFunc(l.Fields, func(f *Field) bool { return f.Path.Column() == "" }):
			at.in("by").fault("must be a field outside any array")
		}
		return Step{From: e, To: to, Leaf: l, Backward: true}
	}
	forward := func(from *Entity) Step {
		l := from.leafNamed(spec.From, at.in("from"))
		if l != nil && l.Target() != target {
			at.in("from").fault("must be a field with ref: %s", target.Name)
		}
		return Step{From: from, To: target, Leaf: l}
	}
	switch {
	case spec.Through != "" && spec.By != "" && spec.From != "":
		if link := p.entityNamed(spec.Through, at.in("through")); link != nil {
			return []Step{backward(link), forward(link)}
		}
	case spec.Through == "" && spec.By != "" && spec.From == "":
		return []Step{backward(target)}
	case spec.Through == "" && spec.By == "" && spec.From != "":
		return []Step{forward(e)}
	default:
		at.fault("give by: (to many), from: (to one), or through: with both (many to many)")
	}
	return nil
}
