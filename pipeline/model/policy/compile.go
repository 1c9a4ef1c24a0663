package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"scrim/pipeline/privacy/normalise"
)

// MaxRecords is the most sources that one entity can have.
const MaxRecords = 64

// An Error is a fault in a Spec. At holds the keys that lead to it.
type Error struct {
	At      []string
	Problem string
}

func (e *Error) Error() string { return strings.Join(e.At, ".") + ": " + e.Problem }

// A place is a position in a Spec, where faults can be reported.
type place struct {
	keys   []string
	faults *[]error
}

func (at place) in(keys ...string) place { return place{slices.Concat(at.keys, keys), at.faults} }

func (at place) fault(format string, args ...any) {
	*at.faults = append(*at.faults, &Error{At: at.keys, Problem: fmt.Sprintf(format, args...)})
}

func (at place) unknown(what, name string, valid []string) {
	at.fault("%s", Unknown(what, name, valid))
}

// Unknown says that a name in the configuration is not one of those valid, and
// which was most likely meant.
func Unknown(what, name string, valid []string) string {
	if len(valid) == 0 {
		return fmt.Sprintf("unknown %s %q; none is declared", what, name)
	}
	distance := func(other string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf("unknown %s %q; the nearest is %q", what, name, nearest)
}

// Compile checks a Spec and builds its model. The error joins one *Error for
// each fault.
func Compile(spec Spec) (*Policy, error) {
	p := &Policy{Spec: spec, entities: map[string]*Entity{}}
	root := place{faults: new([]error)}
	if len(spec.Entities) == 0 {
		root.in("entities").fault("declare at least one entity")
	}
	if spec.Region != "" {
		if err := normalise.CheckRegion(spec.Region); err != nil {
			root.in("region").fault("%v", err)
		}
	}
	for i, entry := range spec.Entities {
		e := &Entity{Index: i, Name: entry.Name, Spec: entry.Value, Root: &Node{}, leaves: map[string]*Leaf{}}
		p.Entities, p.entities[e.Name] = append(p.Entities, e), e
	}
	// Each pass needs the one before it to have finished, without a fault, for every entity.
	for _, pass := range []func(*Entity, place){p.compileRecords, p.compileLinks, p.compileRelations} {
		for _, e := range p.Entities {
			pass(e, root.in("entities", e.Name))
		}
		if len(*root.faults) > 0 {
			return nil, errors.Join(*root.faults...)
		}
	}
	p.checkSecurity(root)
	if len(*root.faults) > 0 {
		return nil, errors.Join(*root.faults...)
	}
	return p, nil
}

func (p *Policy) sourceIndex(name string) int {
	if !slices.Contains(p.Sources, name) {
		p.Sources = append(p.Sources, name)
	}
	return slices.Index(p.Sources, name)
}

func (p *Policy) entityNamed(name string, at place) *Entity {
	e := p.Entity(name)
	if e == nil {
		at.unknown("entity", name, p.Spec.Entities.Names())
	}
	return e
}

func (e *Entity) leafNamed(name string, at place) *Leaf {
	l := e.Leaf(name)
	if l == nil {
		at.unknown("field of "+e.Name, name, e.leafNames())
	}
	return l
}

func (e *Entity) leafNames() []string {
	names := make([]string, len(e.Leaves))
	for i, l := range e.Leaves {
		names[i] = l.Name
	}
	return names
}

// Under returns the fields that a name covers: itself, or all inside it.
func (e *Entity) Under(name string) []*Leaf {
	var leaves []*Leaf
	for _, l := range e.Leaves {
		rest, ok := strings.CutPrefix(l.Name, name)
		if ok && l.Attribute != nil && (rest == "" || rest[0] == '.' || strings.HasPrefix(rest, Each)) {
			leaves = append(leaves, l)
		}
	}
	return leaves
}
