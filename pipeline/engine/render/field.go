package render

import (
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/pseudonym"
)

// fields writes the members of one level of a record, taking each attribute
// from the row that pick gives.
func (w *Writer) fields(o golden.Owner, nodes []*policy.Node, pick func(*policy.Attribute) golden.Holding) {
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

func (w *Writer) holding(o golden.Owner, h golden.Holding) { w.value(o, o.Cell(h), h.Slot.Shape) }

func (w *Writer) value(o golden.Owner, c golden.Cell, shape *policy.Shape) {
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

func (w *Writer) scalar(o golden.Owner, c golden.Cell) {
	switch action := o.Grant.Action(c.Field); {
	case action.Readable():
		w.readable(o, c, action)
	case c.Blank():
		w.string(c.Value.Reveal())
	case c.Row.Origin == golden.FromAgent:
		w.string(pseudonym.Redacted) // its token or band would confirm a guess
	default:
		w.string(golden.Secret{Cell: c, Action: action, Namespace: c.Field.Namespace}.StandIn(w))
	}
}

// readable writes a value as the source has it, but for what is found inside it.
func (w *Writer) readable(o golden.Owner, c golden.Cell, action policy.Action) {
	spans := w.searcher.Find(c, action, o.Index)
	if len(spans) == 0 {
		w.separate()
		w.out = record.AppendJSON(w.out, c.Value)
		return
	}
	w.string(golden.Replace(c.Value.Reveal(), spans, func(span detect.Span) string {
		w.Replaced[string(span.Kind)]++
		return w.searcher.StandIn(w, span)
	}))
}
