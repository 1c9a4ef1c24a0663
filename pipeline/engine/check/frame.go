package check

import (
	"slices"
	"strconv"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
)

// frame checks a member of an object that should hold no data. An element of an array has no name.
func (w *Walker) frame(object record.Value, name string, v record.Value) {
	switch v.Kind() {
	case record.String:
		w.word(v.Reveal())
	case record.Object:
		w.Members(v, func(string, record.Value) bool { return false })
	case record.Array:
		for _, item := range v.Items() {
			w.frame(v, "", item)
		}
	case record.Number:
		n, err := strconv.Atoi(v.Reveal())
		w.expect(err == nil && w.number(object, name, n), unaccounted)
	case record.Bool:
		w.expect(w.flag(object, name, v.Reveal() == "true"), unaccounted)
	default:
		w.expect(false, unaccounted)
	}
}

// number reports whether a number outside the records is the count that its name says.
func (w *Walker) number(object record.Value, name string, n int) bool {
	switch name {
	case "total":
		return w.Set.Counted && n == w.Set.Total
	case "nextOffset":
		return n > 0 && n == w.Set.Next
	case "distinctValues":
		field, kind := object.At("field").Reveal(), event.Kind(object.At("kind").Reveal())
		return slices.ContainsFunc(w.Findings, func(f engine.Finding) bool { return f.Distinct == n && f.Field == field && f.Kind == kind })
	}
	return false
}

// flag reports whether a boolean outside the records is true to the call.
func (w *Walker) flag(object record.Value, name string, set bool) bool {
	switch name {
	case "partial":
		return set && w.Set.Partial
	case "consistent":
		kind := event.Kind(object.At("kind").Reveal())
		return set == (kind == event.Consistent || kind == event.SuspectedInstruction)
	}
	return false
}

func (w *Walker) word(text string) {
	if w.schema[text] || w.allowed[text] {
		return
	}
	if w.words == nil {
		w.words = w.vocabulary()
	}
	w.expect(w.words[text], unaccounted)
}

// vocabulary gathers all else that a reply may say outside its fields.
func (w *Walker) vocabulary() map[string]bool {
	words := map[string]bool{}
	add := func(texts ...string) {
		for _, text := range texts {
			words[text] = true
		}
	}
	add(golden.Steward, engine.ShortenedHint, w.Target.Entity)
	for _, s := range w.Set.Sources {
		add(w.names.Of(s.Index))
	}
	for _, f := range w.Findings {
		add(f.Field, f.Namespace, f.Detail)
		add(f.Fields...)
		if f.Subject >= 0 {
			add(w.minter.Identity(w.Owner(f.Subject).Person()).ID())
		}
	}
	for _, e := range w.Access.Entities() {
		grant := w.Access.Grant(e)
		add(e.Name)
		for _, r := range e.Records {
			add(w.names.Of(r.SourceIndex))
		}
		for _, l := range e.Leaves {
			if !grant.Sees(l) {
				continue
			}
			if add(l.Name); l.Attribute != nil {
				add(l.Attribute.Name)
			}
		}
	}
	return words
}
