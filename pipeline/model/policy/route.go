package policy

import "strings"

// MaxRoute is the most relations that one path can follow.
const MaxRoute = 6

// Route returns the relations that a dotted path of their names follows from e, or nil if there is no such path.
func (e *Entity) Route(path string) (relations []*Relation) {
	for len(relations) < MaxRoute {
		next := e.firstRelation(path)
		if next == nil {
			break
		}
		relations = append(relations, next)
		if path == next.Name {
			return relations
		}
		e, path = next.Target, path[len(next.Name)+1:]
	}
	return nil
}

// firstRelation returns the relation that a path begins with. One that is named
// after a nested field has dots of its own, so the longest name wins.
func (e *Entity) firstRelation(path string) (first *Relation) {
	for _, r := range e.Relations {
		if (path == r.Name || strings.HasPrefix(path, r.Name+".")) && (first == nil || len(r.Name) > len(first.Name)) {
			first = r
		}
	}
	return first
}
