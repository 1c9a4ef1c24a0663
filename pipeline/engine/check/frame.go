package check

import (
	"slices"
	"strconv"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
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
		w.words = w.wordsOfCall()
	}
	w.expect(w.words[text] || w.Access.Names(text) || w.namesSource(text), unaccounted)
}

// wordsOfCall gathers what this reply in particular may say outside its fields.
func (w *Walker) wordsOfCall() map[string]bool {
	words := map[string]bool{golden.Steward: true, engine.ShortenedHint: true, w.Target.Entity: true}
	for _, s := range w.Set.Sources {
		words[w.names.Of(s.Index)] = true
	}
	for _, f := range w.Findings {
		words[f.Field], words[f.Namespace], words[f.Detail] = true, true, true
		for _, field := range f.Fields {
			words[field] = true
		}
		if f.Subject >= 0 {
			words[w.minter.Identity(w.Owner(f.Subject).Person()).ID()] = true
		}
	}
	return words
}

func (w *Walker) namesSource(text string) bool {
	return slices.ContainsFunc(w.Access.Entities(), func(e *policy.Entity) bool { return w.names.Record(e, text) != nil })
}
