package people

import (
	"slices"
	"strings"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// shownCells returns a subject's values in the fields that are neither removed nor hidden: the golden ones, and then all the others.
func shownCells(s *golden.Subject, grant *policy.Grant) (cells []golden.Cell, goldenOnes int) {
	e := grant.Entity
	add := func(c golden.Cell) {
		if grant.Action(c.Field).Shown() && !c.Blank() && c.Field.Target == nil {
			cells = append(cells, c)
		}
	}
	for _, a := range e.Attributes {
		s.Walk(s.Pick(e, e.Views[0], a), add)
	}
	goldenOnes = len(cells)
	for i := 0; i < len(s.Rows) && len(s.Rows) > 1; i++ {
		s.WalkRow(e, &s.Rows[i], add)
	}
	return cells, goldenOnes
}

// fullName returns the whole name that a cell is, or is the first name of, or "".
func fullName(c golden.Cell, grant *policy.Grant) string {
	if c.Field.Namespace == normalise.PersonName {
		return c.Value.Reveal()
	}
	if name, ok := c.FullName(); ok && grant.Action(c.Field.Surname).Shown() {
		return name
	}
	return ""
}

// showsID reports whether no part of an entity's key is removed or hidden.
func showsID(access *policy.Access, e *policy.Entity) bool {
	grant := access.Grant(e)
	return grant != nil && !slices.ContainsFunc(e.Fields, func(f *policy.Field) bool {
		return f.InKey() && (!grant.Action(f).Shown() || f.Target != nil && access.Key(f.Target) == policy.KeyClosed)
	})
}

// realValue returns a person's value in a namespace, or "" if the record has none or it could be one of several.
// before is the text before the stand-in, which may end in the name of the field that is meant.
func realValue(o golden.Owner, p pseudonym.Person, namespace normalise.Namespace, before string) string {
	all, goldenOnes := shownCells(o.Subject, o.Grant)
	var cells []golden.Cell
	for _, c := range all[:goldenOnes] {
		if c.Person() == p && c.Field.Namespace == namespace {
			cells = append(cells, c)
		}
	}
	if len(cells) == 0 {
		return derivedName(all[:goldenOnes], o.Grant, p, namespace)
	}
	if i := slices.IndexFunc(cells, func(c golden.Cell) bool { return labels(before, c.Field.Leaf) }); i >= 0 {
		return cells[i].Value.Reveal()
	}
	// A home and a work number have one stand-in. Sources that disagree are settled by precedence.
	first := slices.MinFunc(cells, func(a, b golden.Cell) int { return a.Row.Record - b.Row.Record })
	if !namespace.Person() && slices.ContainsFunc(cells, func(c golden.Cell) bool { return c.Row == first.Row && c.Key() != first.Key() }) {
		return ""
	}
	return first.Value.Reveal()
}

// labels reports whether a text ends in a field's name, as before a value in JSON or a list.
func labels(before string, l *policy.Leaf) bool {
	before = strings.TrimRight(before, "\"'`*:=| \t")
	label := before[strings.LastIndexAny(before, "\"'`*|,{ \t\n")+1:]
	return len(l.Inner) == 0 && (strings.EqualFold(label, l.Name) || strings.HasSuffix(l.Name, "."+label))
}

// derivedName makes a full name of its parts, or takes a part from a full name.
func derivedName(cells []golden.Cell, grant *policy.Grant, p pseudonym.Person, namespace normalise.Namespace) string {
	for _, c := range cells {
		if name := fullName(c, grant); name != "" && c.Person() == p {
			given, family := nameParts(name)
			return map[normalise.Namespace]string{
				normalise.PersonName: name, normalise.PersonFirstName: given, normalise.PersonLastName: family,
			}[namespace]
		}
	}
	return ""
}

// nameParts returns the first and the last name in "Dr Ann van Dijk Jr" or "van Dijk, Ann".
func nameParts(name string) (given, family string) {
	proper := func(text string) []string {
		return slices.DeleteFunc(strings.Fields(text), func(word string) bool { return isTitle(word) || normalise.NameSuffix(bare(word)) })
	}
	head, tail, _ := strings.Cut(name, ",")
	words := proper(head)
	if inverted := proper(tail); len(inverted) > 0 {
		return inverted[0], strings.TrimSpace(head)
	}
	if len(words) == 0 {
		return "", ""
	}
	from := len(words) - 1
	for from > 1 && normalise.Particle(bare(words[from-1])) {
		from--
	}
	return words[0], strings.Join(words[from:], " ")
}

func bare(word string) string  { return normalise.Fold(strings.Trim(word, ".,")) }
func isTitle(word string) bool { return normalise.Title(bare(word)) }

// holds is the check's own test of a real value: it is all or part of one that the record shows of the person.
func holds(o golden.Owner, p pseudonym.Person, value string) bool {
	found := false
	for i := range o.Rows {
		o.WalkRow(o.Model, &o.Rows[i], func(c golden.Cell) {
			if o.Grant.Action(c.Field).Shown() && c.Person() == p {
				found = found || strings.Contains(c.Value.Reveal(), value) || fullName(c, o.Grant) == value
			}
		})
	}
	return found
}
