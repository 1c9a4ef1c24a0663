package scrub

import (
	"strings"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

func (w *writer) id(o golden.Owner) string { return w.person(o.Person()).ID() }

// fields writes the members of one level of a record, taking each attribute
// from the row that pick gives.
func (w *writer) fields(o golden.Owner, nodes []*policy.Node, pick func(*policy.Attribute) golden.Holding) {
	for _, n := range nodes {
		mark := len(w.out)
		if n.Children != nil {
			w.raw(n.Member)
			w.open('{')
			empty := len(w.out)
			if w.fields(o, n.Children, pick); len(w.out) > empty {
				w.close('}')
				continue
			}
			w.out = w.out[:mark] // nothing inside it: the object itself is null, empty or absent
		}
		if h := pick(n.Attribute); o.Shows(h) {
			w.raw(n.Member)
			w.holding(o, h)
		}
	}
}

func (w *writer) holding(o golden.Owner, h golden.Holding) { w.value(o, o.Cell(h), h.Slot.Shape) }

func (w *writer) value(o golden.Owner, c golden.Cell, shape *policy.Shape) {
	switch c.Value.Kind() {
	case record.Absent, record.Null:
		w.raw("null")
	case record.Array:
		w.open('[')
		for i := range c.Value.Items() {
			element, elementShape := c.Child(shape, i)
			w.value(o, element, elementShape)
		}
		w.close(']')
	case record.Object:
		w.open('{')
		for i, name := range c.Value.Keys() {
			if member, memberShape := c.Child(shape, i); o.Grant.ShowsShape(memberShape) {
				w.name(name)
				w.value(o, member, memberShape)
			}
		}
		w.close('}')
	default:
		w.scalar(o, c)
	}
}

func (w *writer) scalar(o golden.Owner, c golden.Cell) {
	switch action := o.Grant.Action(c.Field); {
	case action.Readable():
		w.readable(o, c, action)
	case c.Blank():
		w.string(c.Value.Reveal())
	case c.Row.Origin == golden.FromAgent:
		w.string(pseudonym.Redacted) // its token or band would confirm a guess
	default:
		w.string(w.standIn(c, action, c.Field.Namespace))
	}
}

func (w *writer) standIn(c golden.Cell, action policy.Action, namespace normalise.Namespace) string {
	switch {
	case action == "":
		return w.person(c.Subject.Person(w.policy.Entities[c.Subject.Entity])).ID()
	case action == policy.Pseudonymise && c.Field.Target != nil:
		return w.person(c.Person()).ID()
	case action == policy.Pseudonymise:
		return w.person(c.Person()).As(namespace)
	case action == policy.Tokenise:
		return w.token(c.Field.TokenScope(), c.Key())
	case action == policy.Generalise:
		return pseudonym.Generalise(c.Value.Reveal(), c.Form(), c.Field.Bands)
	}
	return pseudonym.Redacted
}

// readable writes a value as the source has it, but for what is found inside it.
func (w *writer) readable(o golden.Owner, c golden.Cell, action policy.Action) {
	spans := w.searcher.Find(c, action, o.Index)
	if len(spans) == 0 {
		w.separate()
		w.out = record.AppendJSON(w.out, c.Value)
		return
	}
	if w.replaced == nil {
		w.replaced = map[string]int{}
	}
	var text strings.Builder
	raw, done := c.Value.Reveal(), 0
	for _, span := range spans {
		text.WriteString(raw[done:span.Start])
		if secret, ok := w.searcher.Secret(span); ok {
			text.WriteString(w.standIn(secret.Cell, secret.Action, secret.Namespace))
		} else {
			text.WriteString(golden.Marker(span))
		}
		done = span.End
		w.replaced[string(span.Kind)]++
	}
	text.WriteString(raw[done:])
	w.string(text.String())
}
