package check

import (
	"slices"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// withheld stands for a key that may itself be data.
const withheld = "(a key that looks like data)"

func (c *recordCheck) place(shape *policy.Shape) *place {
	if c.places[shape] == nil {
		c.places[shape] = new(place)
	}
	return c.places[shape]
}

// note adds some values to what is known of their place.
func (c *recordCheck) note(shape *policy.Shape, values []record.Value) {
	p, screened := c.place(shape), shape.Field != nil && releasedAsItIs(shape.Field)
	for _, v := range values {
		p.present, p.scalar = true, p.scalar || v.Scalar()
		p.days.Add(v)
		if screened {
			p.screen.Add(v)
		} else if shape.Field != nil && undecided(shape.Field) {
			p.profile.Add(v)
		}
	}
}

// walk compares some values at one place with the shape declared
// there, by the rules of golden.Bind, which says only whether a document fits.
func (c *recordCheck) walk(shape *policy.Shape, path policy.Path, values []record.Value) {
	path = slices.Clip(path)
	c.note(shape, values)
	declared := "a single value"
	if shape.Element != nil {
		declared = "an array"
	} else if shape.Members != nil {
		declared = "an object"
	}
	var fitting []record.Value
	for _, v := range values {
		switch held := shapeOf(v); {
		case !v.Held():
		case held == declared:
			fitting = append(fitting, v)
		default:
			c.report(true, WrongShape, path, "is declared as "+declared+" but holds "+held+", which refuses the call with UNCLASSIFIED_FIELD")
		}
	}
	switch {
	case shape.Element != nil:
		var items []record.Value
		for _, v := range fitting {
			items = append(items, v.Items()...)
		}
		c.walk(shape.Element, append(path, policy.Each), items)
	case shape.Members != nil:
		c.walkMembers(shape, path, fitting)
	}
}

func shapeOf(v record.Value) string {
	switch v.Kind() {
	case record.Array:
		return "an array"
	case record.Object:
		return "an object"
	}
	return "a single value"
}

func (c *recordCheck) walkMembers(shape *policy.Shape, path policy.Path, objects []record.Value) {
	byName := map[string][]record.Value{}
	var undeclared []string
	for _, object := range objects {
		for i, name := range object.Keys() {
			if byName[name] == nil && shape.Member(name, i) == nil {
				undeclared = append(undeclared, name)
			}
			byName[name] = append(byName[name], object.Items()[i])
		}
	}
	for _, m := range shape.Members {
		c.walk(m.Shape, append(path, m.Source), byName[m.Source])
	}
	if c.record.Index < 0 { // a cross-reference table releases nothing
		return
	}
	message := "has no class, which refuses the call with UNCLASSIFIED_FIELD; declare it, or add undeclared: drop to the record"
	if c.record.Drop {
		message = "has no class, so it is dropped; declare it to release it"
	}
	data := classify.KeysAreData(undeclared, func(name string) int { return len(byName[name]) }, len(objects))
	for _, name := range undeclared {
		if data || !classify.Printable(name) {
			c.report(!c.record.Drop, Unclassified, append(path, withheld), message)
			continue
		}
		fields, paths := classify.Fields(append(path, name), byName[name])
		for _, f := range fields {
			paths = append(paths, f.Path)
		}
		for _, at := range paths {
			c.report(!c.record.Drop, Unclassified, at, message)
		}
	}
}
