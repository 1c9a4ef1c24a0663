package people

import (
	"slices"
	"strings"

	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// An edit replaces a part of the text.
type edit struct {
	Start, End int
	// Subject is the place in the Set of the record that it comes from, or noSubject.
	Subject int
	// Person and Namespace say which stand-in it is; that of the id has no Namespace. A token has only its Handle.
	Person    pseudonym.Person
	Namespace normalise.Namespace
	Handle    string
	// With is a real value or a marker.
	With record.Value
}

const noSubject = -1

// leave lists a part of the text as unresolved.
func (op *edited) leave(start, end int) {
	op.Unresolved = append(op.Unresolved, record.StringValue(op.Text.Reveal()[start:end]))
}

// write writes the text with its edits made, what was left, and the records used.
func (op *edited) write(w *render.Writer, replacement func(edit) string) {
	var out strings.Builder
	text, done := op.Text.Reveal(), 0
	for _, e := range op.Edits {
		out.WriteString(text[done:e.Start] + replacement(e))
		done = e.End
	}
	w.TextOrEmpty("text", out.String()+text[done:])

	var unresolved, subjects []string
	seen := map[string]bool{}
	for _, v := range op.Unresolved {
		if !seen[v.Reveal()] {
			unresolved, seen[v.Reveal()] = append(unresolved, v.Reveal()), true
		}
	}
	for i := range w.Set.Subjects {
		subjects = append(subjects, w.ID(w.Owner(i)))
	}
	w.Texts("unresolved", unresolved)
	w.Texts("subjects", subjects)
}

// check accounts for the members that both replies have, and reports whether name is one. allowed
// returns what an edit may put in the text, and false if the records do not bear the edit out.
func (op *edited) check(w *check.Walker, name string, v record.Value, allowed func(edit) (string, bool)) bool {
	text := op.Text.Reveal()
	switch name {
	case "text":
		rest, done := v.Reveal(), 0
		for _, e := range op.Edits {
			with, right := allowed(e)
			var there bool
			rest, there = strings.CutPrefix(rest, text[done:e.Start]+with)
			w.Account(right && there)
			done = e.End
		}
		w.Account(rest == text[done:])
	case "unresolved":
		w.Account(!slices.ContainsFunc(v.Items(), func(item record.Value) bool { return !strings.Contains(text, item.Reveal()) }))
	case "subjects":
		w.Each(v, len(w.Set.Subjects), func(i int, id record.Value) { w.ID(w.Owner(i), id) })
	default:
		return false
	}
	return true
}
