package classify

import (
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
)

// codeWords name a kind of thing more often than they name a row.
var codeWords = strings.Fields("code cd codigo codice kod")

// OpenKey reports whether a key is plainly impersonal, as a product's or an order's number is.
func (t *Table) OpenKey(f *Field) bool {
	c := t.columns[f]
	return (t.subject == aThing || t.subject == aDealing) && c.words.has(id|code) && t.Judge(f).Spec.Class == policy.Public
}

// MayBeKey reports whether a field is evidently a number given to each row, and says
// nothing about anyone. Agents can ask for a subject by its key, so one such as an
// e-mail address or a diagnosis's code would tell them whose it is.
func (t *Table) MayBeKey(f *Field, first bool) bool {
	c := t.columns[f]
	stem := c.own.without(id | neutral)
	own := !slices.ContainsFunc(stem, func(w word) bool { return !slices.Contains(t.name, w) })
	coded := slices.ContainsFunc(c.own, func(w word) bool { return slices.Contains(codeWords, w.text) })
	party := t.subject == aPerson || t.subject == anOrganisation
	switch {
	case len(f.Path) > 1 || !IsID(f.Name()) || c.own.has(identifying|credential) || t.identifierSense(c, t.subject) != 0:
		return false
	case c.sample.sense()&identifying != 0:
		return false
	case own:
		return !coded || t.OpenKey(f) || party && len(stem) > 0
	case !first:
		return false
	case stem.only(person | organisation): // one row for each of them, unless the rows are things that happen to them
		return party || t.subject == aLedger || t.subject == unknown
	}
	return t.OpenKey(f) && (t.subject == aThing || stem.only(dealing))
}
