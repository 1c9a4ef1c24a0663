package policy

import (
	"slices"

	"scrim/pipeline/privacy/normalise"
)

// Secrets says which kinds of protected value an entity has that are replaced in its PUBLIC text too.
type Secrets struct {
	Names   bool // full names and e-mail addresses
	Numbers bool // values that have a digit
	Words   bool // values of any form
}

func (s *Secrets) add(f *Field) {
	switch {
	case f.Class == Credential, f.Class == GovernmentID, f.Class == SpecialCategory:
		s.Words = true
	case f.Namespace.Person(), f.Namespace == normalise.Email:
		s.Names = true
	case f.Class == Contact && (f.Namespace == normalise.Address || f.Namespace == normalise.OrganisationName):
		s.Words = true // their lines and parts are found alone
	case f.Class != Public && f.Class != FreeText && f.Target == nil:
		s.Numbers = true
	}
}

// KeyUse says what a caller may do with an entity's real ids.
type KeyUse uint8

// The uses, from the widest.
const (
	// KeyOpen is a key that is no protected field: a real id finds its subject.
	KeyOpen KeyUse = iota
	// KeyGuessed is a protected field with a search grant: each real id is a guess.
	KeyGuessed
	// KeyClosed is a protected field without one: only a pseudonym finds the subject.
	KeyClosed
)

// Key returns what the caller may do with an entity's real ids, be it one that they may use or only see refs to.
func (a *Access) Key(e *Entity) KeyUse { return a.keys[e.Index] }

// keyUse is the narrowest use of any part of the key. A part that is a ref takes that of its target.
func keyUse(e *Entity, action func(*Field) Action, visited []*Entity) (use KeyUse) {
	for _, f := range e.Fields {
		switch {
		case !f.InKey() || action(f) == Pass || slices.Contains(visited, e):
		case f.Target != nil:
			use = max(use, keyUse(f.Target, action, append(visited, e)))
		case action(f).Shown() && f.Search.AtLeast(SearchExact):
			use = max(use, KeyGuessed)
		default:
			use = KeyClosed
		}
	}
	return use
}

// InKey reports whether the field holds the entity's key, or a part of it.
func (f *Field) InKey() bool {
	return f.Record.Join == nil && slices.ContainsFunc(f.Record.Key, func(key Path) bool { return slices.Equal(key, f.Path) })
}

// Identifies returns the entity whose real id an EQ on the leaf would name, or nil. e is the leaf's own.
func (l *Leaf) Identifies(e *Entity) *Entity {
	if l.Target() == nil && (l == e.Key || slices.ContainsFunc(l.Fields, (*Field).IsKey)) {
		return e
	}
	return l.Target()
}

// Protected reports whether some source's values of a field are not released as they are.
// A value that is typed to test it is a guess.
func (g *Grant) Protected(l *Leaf) bool {
	return l.Target() == nil && slices.ContainsFunc(l.Fields, func(f *Field) bool { return g.Action(f) != Pass })
}

// TestsReleased reports whether the caller's filters and sorts see a field as it is released,
// because something in it may be replaced and no search grant opens it.
func (g *Grant) TestsReleased(f *Field) bool {
	return f.Class == Public && g.Action(f) == Pass && !f.Leaf.Granted()
}

// Granted reports whether the operator stated a search grant on the field.
func (l *Leaf) Granted() bool {
	return slices.ContainsFunc(l.Fields, func(f *Field) bool { return f.Search.AtLeast(SearchExact) })
}

// Measures reports whether a field can be summed or ordered in a total: it is released as it is.
func (g *Grant) Measures(l *Leaf) bool {
	return l.Attribute != nil && l.Target() == nil && !g.Protected(l)
}

// Groups reports whether a field's released values can be told apart and counted: all but redacted ones and free text.
func (g *Grant) Groups(l *Leaf) bool {
	return !slices.ContainsFunc(l.Fields, func(f *Field) bool { return g.Action(f) == Scan || g.Action(f) == Redact || !g.Action(f).Shown() })
}
