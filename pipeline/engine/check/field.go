package check

import (
	"slices"
	"strings"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// fields checks one level of a record. If it is to be whole, no value that the
// caller should get may be missing from it.
func (w *Walker) fields(o golden.Owner, object record.Value, level *policy.Node, whole bool, pick func(*policy.Attribute) golden.Holding) {
	if object.Kind() != record.Absent && !w.expect(object.Kind() == record.Object, malformed) {
		return
	}
	keys, accounted := object.Keys(), 0
	for _, n := range level.Children {
		var v record.Value
		if accounted < len(keys) && keys[accounted] == n.Name {
			v = object.Items()[accounted]
		} else if !whole {
			v = object.At(n.Name)
		}
		if v.Kind() != record.Absent {
			accounted++
		}
		switch {
		case n.Children != nil && (len(v.Items()) > 0 || v.Kind() == record.Absent):
			w.fields(o, v, n, whole, pick)
		case v.Kind() != record.Absent:
			w.Holding(o, v, pick(n.Attribute))
		case whole:
			h := pick(n.Attribute)
			w.expect(h.Row == nil || !o.Grant.ShowsShape(h.Slot.Shape), malformed)
		}
	}
	w.expect(accounted == len(keys), unaccounted)
}

// Holding checks one value of a subject.
func (w *Walker) Holding(o golden.Owner, released record.Value, h golden.Holding) {
	if w.expect(h.Row != nil, unaccounted) {
		w.value(o, released, o.Cell(h), h.Slot.Shape)
	}
}

func (w *Walker) value(o golden.Owner, released record.Value, raw golden.Cell, shape *policy.Shape) {
	kind := raw.Value.Kind()
	switch {
	case !w.expect(o.Grant.ShowsShape(shape), withheldField):
	case raw.Value.Scalar():
		w.note(o, released, raw.Field.Leaf)
		w.scalar(o, released, raw)
	case !w.expect(released.Kind() == kind, malformed):
	case len(raw.Value.Items())+len(released.Items()) == 0:
		w.noteEmpty(o, released, shape)
	case kind == record.Array && w.expect(len(released.Items()) == len(raw.Value.Items()), malformed):
		for i, item := range released.Items() {
			element, elementShape := raw.Child(shape, i)
			w.value(o, item, element, elementShape)
		}
	case kind == record.Object:
		for i, name := range released.Keys() {
			if at := slices.Index(raw.Value.Keys(), name); w.expect(at >= 0, unaccounted) {
				member, memberShape := raw.Child(shape, at)
				w.value(o, released.Items()[i], member, memberShape)
			}
		}
	}
}

func (w *Walker) scalar(o golden.Owner, released record.Value, raw golden.Cell) {
	action := o.Grant.Action(raw.Field)
	if action.Readable() {
		w.expect(w.readable(o, released, raw, action), wrongText)
		return
	}
	if raw.Row.Origin == golden.FromAgent {
		action = policy.Redact
	}
	want := raw.Value.Reveal()
	if !raw.Blank() {
		want = w.standIn(golden.Secret{Cell: raw, Action: action, Namespace: raw.Field.Namespace})
	}
	w.expect(released.Kind() == record.String && released.Reveal() == want, wrongStandIn)
}

// standIn returns what must replace a protected value.
// It does not call the code that scrub uses, so that a fault there is not repeated here.
func (w *Walker) standIn(s golden.Secret) string {
	if s.Action == "" {
		return w.identity(s.Subject.Person(w.Policy.Entities[s.Subject.Entity])).ID()
	}
	switch s.Action {
	case policy.Pseudonymise:
		identity := w.identity(s.Person())
		if s.Field.Target != nil {
			return identity.ID()
		}
		return identity.As(s.Namespace)
	case policy.Tokenise:
		return w.minter.Token(s.Field.TokenScope(), s.Key())
	case policy.Generalise:
		return pseudonym.Generalise(s.Value.Reveal(), s.Form(), s.Field.Bands)
	}
	return pseudonym.Redacted
}

func (w *Walker) identity(p pseudonym.Person) pseudonym.Identity {
	identity := w.minter.Identity(p)
	if id := identity.ID(); p.About == "" && !w.listed[id] {
		w.Subjects, w.listed[id] = append(w.Subjects, id), true
	}
	if w.part != nil && w.part.current {
		w.part.subjects[identity.ID()] = true
	}
	return identity
}

// readable reports whether released is the raw value with all that the detectors
// find in it replaced, and nothing else changed.
func (w *Walker) readable(o golden.Owner, released record.Value, raw golden.Cell, action policy.Action) bool {
	spans := w.searcher.Find(raw, action, o.Index)
	text, rest, done := raw.Value.Reveal(), released.Reveal(), 0
	kept := func(part string) bool {
		var ok bool
		rest, ok = strings.CutPrefix(rest, part)
		switch {
		case !ok || raw.Row.Origin == golden.FromAgent:
			return ok
		case action == policy.Scan:
			return !w.protected.in(o, text, done, done+len(part))
		}
		return raw.Field.Class != policy.Public || !w.public.in(o, text, done, done+len(part))
	}
	for _, span := range spans {
		standIn := golden.Marker(span)
		if secret, ok := w.searcher.Secret(span); ok {
			standIn = w.standIn(secret)
		}
		if !kept(text[done:span.Start]) || !strings.HasPrefix(rest, standIn) {
			return false
		}
		rest, done = rest[len(standIn):], span.End
	}
	kind := raw.Value.Kind()
	if len(spans) > 0 {
		kind = record.String
	}
	return kept(text[done:]) && rest == "" && released.Kind() == kind
}
