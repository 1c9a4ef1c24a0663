package read

import (
	"cmp"
	"slices"
	"strings"

	"scrim/pipeline/engine/linkage"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/normalise"
)

// mostMatched is the most columns that subjects are matched by.
const mostMatched = 24

// A side is one of the entities whose subjects are matched.
type side struct {
	entity *policy.Entity
	view   *policy.View
}

// A matchColumn is the fields that mean one thing. A subject's value is that of the first which it has.
type matchColumn struct {
	namespace normalise.Namespace
	kind      linkage.Kind
	leaves    []*policy.Leaf
}

var matchKinds = map[normalise.Namespace]linkage.Kind{
	normalise.PersonFirstName: linkage.Given, normalise.PersonLastName: linkage.Family, normalise.DateOfBirth: linkage.Born,
	normalise.Email: linkage.Email, normalise.Address: linkage.Address, normalise.Phone: linkage.Shared, normalise.OrganisationName: linkage.Shared,
}

// matchColumns returns the columns that all sides have, those of a known kind first.
func matchColumns(access *policy.Access, sides []side) (columns []*matchColumn) {
	for _, s := range sides {
		for _, l := range s.entity.Leaves {
			if !takesPart(access.Grant(s.entity), s.view, l) {
				continue
			}
			if namespace := l.Fields[0].Namespace; namespace == normalise.PersonName {
				columns = withLeaf(withLeaf(columns, l, normalise.PersonFirstName), l, normalise.PersonLastName)
			} else {
				columns = withLeaf(columns, l, namespace)
			}
		}
	}
	columns = slices.DeleteFunc(columns, func(c *matchColumn) bool {
		return entityOf(c.leaves[0]) != sides[0].entity || entityOf(c.leaves[len(c.leaves)-1]) != sides[len(sides)-1].entity
	})
	slices.SortStableFunc(columns, func(a, b *matchColumn) int { return cmp.Compare(min(b.kind, 1), min(a.kind, 1)) })
	return columns[:min(len(columns), mostMatched)]
}

func entityOf(l *policy.Leaf) *policy.Entity { return l.Fields[0].Record.Entity }

// takesPart reports whether a field is in the caller's replies in some form, and describes the subject itself.
func takesPart(grant *policy.Grant, view *policy.View, l *policy.Leaf) bool {
	return l.Attribute != nil && view.Has(l) && grant.Sees(l) && !l.IsKey() && !slices.ContainsFunc(l.Fields, func(f *policy.Field) bool {
		return !grant.Action(f).Shown() || f.Class.Unnamed() || f.Class == policy.FreeText || ofAnother(f)
	})
}

// ofAnother reports whether a field is about someone else. A second name or birthday is taken to be, and a second phone or address is not.
func ofAnother(f *policy.Field) bool {
	return f.About != "" || f.Person != "" && (f.Namespace.Person() || f.Namespace == normalise.DateOfBirth)
}

// withLeaf adds a field to the column of its name, or else of its namespace and comparison, or to a new one.
// Two fields of one record, such as a street and a town, never share a column.
func withLeaf(columns []*matchColumn, l *policy.Leaf, namespace normalise.Namespace) []*matchColumn {
	fits := func(c *matchColumn) bool {
		return c.namespace == namespace && c.leaves[0].Fields[0].Target == l.Fields[0].Target &&
			!slices.ContainsFunc(c.leaves, func(other *policy.Leaf) bool {
				return slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return other.In(f.Record) != nil })
			})
	}
	i := slices.IndexFunc(columns, func(c *matchColumn) bool { return c.leaves[0].Name == l.Name && fits(c) })
	if compared := l.Fields[0].Person; i < 0 && (namespace != "" || compared != "") {
		i = slices.IndexFunc(columns, func(c *matchColumn) bool { return c.leaves[0].Fields[0].Person == compared && fits(c) })
	}
	if i >= 0 {
		columns[i].leaves = append(columns[i].leaves, l)
		return columns
	}
	byClass := map[policy.Class]linkage.Kind{policy.GovernmentID: linkage.Identifier, policy.Address: linkage.Address}
	return append(columns, &matchColumn{namespace, cmp.Or(matchKinds[namespace], byClass[l.Fields[0].Class]), []*policy.Leaf{l}})
}

// text returns a subject's value in normal form, or "", and what the titles and suffixes of a name say.
func (c *matchColumn) text(s *Subject, of side) (string, linkage.Marks) {
	var one [1]golden.Cell
	for _, l := range c.leaves {
		if entityOf(l) != of.entity {
			continue
		}
		for _, cell := range s.Cells(one[:0], of.entity, of.view, l) {
			if !cell.Blank() {
				return c.part(cell)
			}
		}
	}
	return "", 0
}

// part is text for one cell. Of a full name it returns the column's part, and a lone word is a family name.
func (c *matchColumn) part(cell golden.Cell) (string, linkage.Marks) {
	if !cell.Field.Namespace.Person() {
		return cell.Key(), 0
	}
	name, marks := linkage.Bare(cell.Key())
	if cell.Field.Namespace != normalise.PersonName {
		return name, marks
	}
	given, family, several := strings.Cut(name, " ")
	if !several {
		given, family = "", given
	}
	if c.kind == linkage.Given {
		return given, marks
	}
	return family, marks
}
