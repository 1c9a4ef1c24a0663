package people

import (
	"slices"
	"strings"

	"scrim/pipeline/engine/check"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// noteOrigin tells the walker, for the audit log, which of a record's fields a real value of a person
// gives away: those in some namespaces that have that very value or, for a name, that it was made of or taken from.
func noteOrigin(w *check.Walker, o golden.Owner, p pseudonym.Person, value string, namespaces ...normalise.Namespace) {
	cells, _ := shownCells(o.Subject, o.Grant)
	var same, joined, containing []*policy.Leaf
	for _, c := range cells {
		switch f := c.Field; {
		case c.Person() != p:
		case c.Value.Reveal() == value && slices.Contains(namespaces, f.Namespace):
			same = append(same, f.Leaf)
		case !f.Namespace.Person() || !slices.ContainsFunc(namespaces, normalise.Namespace.Person):
		case f.Surname != nil && fullName(c, o.Grant) == value:
			joined = append(joined, f.Leaf, f.Surname.Leaf)
		case strings.Contains(c.Value.Reveal(), value):
			containing = append(containing, f.Leaf)
		}
	}
	if same = append(same, joined...); same == nil {
		same = containing
	}
	w.Shows(o, same...)
}
