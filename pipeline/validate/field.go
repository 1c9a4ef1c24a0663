package validate

import (
	"slices"
	"strings"

	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// fields checks one level of a record. If it is to be whole, no value that the
// caller should get may be missing from it.
func (c *checker) fields(o golden.Owner, object record.Value, level *policy.Node, whole bool, pick func(*policy.Attribute) golden.Holding) {
	if object.Kind() != record.Absent && !c.expect(object.Kind() == record.Object, malformed) {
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
			c.fields(o, v, n, whole, pick)
		case v.Kind() != record.Absent:
			c.holding(o, v, pick(n.Attribute))
		case whole:
			h := pick(n.Attribute)
			c.expect(h.Row == nil || !o.Grant.ShowsShape(h.Slot.Shape), malformed)
		}
	}
	c.expect(accounted == len(keys), unaccounted)
}

func (c *checker) holding(o golden.Owner, released record.Value, h golden.Holding) {
	if c.expect(h.Row != nil, unaccounted) {
		c.value(o, released, o.Cell(h), h.Slot.Shape)
	}
}

func (c *checker) value(o golden.Owner, released record.Value, raw golden.Cell, shape *policy.Shape) {
	kind := raw.Value.Kind()
	switch {
	case !c.expect(o.Grant.ShowsShape(shape), withheldField):
	case raw.Value.Scalar():
		c.scalar(o, released, raw)
	case !c.expect(released.Kind() == kind, malformed):
	case kind == record.Array && c.expect(len(released.Items()) == len(raw.Value.Items()), malformed):
		for i, item := range released.Items() {
			element, elementShape := raw.Child(shape, i)
			c.value(o, item, element, elementShape)
		}
	case kind == record.Object:
		for i, name := range released.Keys() {
			if at := slices.Index(raw.Value.Keys(), name); c.expect(at >= 0, unaccounted) {
				member, memberShape := raw.Child(shape, at)
				c.value(o, released.Items()[i], member, memberShape)
			}
		}
	}
}

func (c *checker) scalar(o golden.Owner, released record.Value, raw golden.Cell) {
	action := o.Grant.Action(raw.Field)
	if action.Readable() {
		c.expect(c.readable(o, released, raw, action), wrongText)
		return
	}
	if raw.Row.Origin == golden.FromAgent {
		action = policy.Redact
	}
	want := raw.Value.Reveal()
	if !raw.Blank() {
		want = c.standIn(golden.Secret{Cell: raw, Action: action, Namespace: raw.Field.Namespace})
	}
	c.expect(released.Kind() == record.String && released.Reveal() == want, wrongStandIn)
}

// standIn works out, apart from scrub, what must replace a protected value, and
// notes what the case's index must then know.
func (c *checker) standIn(s golden.Secret) string {
	if s.Action == "" {
		return c.identity(s.Subject.Person(c.policy.Entities[s.Subject.Entity])).ID()
	}
	switch s.Action {
	case policy.Pseudonymise:
		identity := c.identity(s.Person())
		if s.Field.Target != nil {
			return identity.ID()
		}
		return identity.As(s.Namespace)
	case policy.Tokenise:
		entry := pseudonym.Entry{Kind: pseudonym.KindToken, Scope: s.Field.TokenScope(), Value: s.Key()}
		entry.Handle = c.minter.Token(entry.Scope, entry.Value)
		c.remember(entry)
		return entry.Handle
	case policy.Generalise:
		return pseudonym.Generalise(s.Value.Reveal(), s.Form(), s.Field.Bands)
	}
	return pseudonym.Redacted
}

func (c *checker) identity(p pseudonym.Person) pseudonym.Identity {
	identity := c.minter.Identity(p)
	if c.remember(pipeline.SubjectEntry(p, identity)) && p.About == "" {
		c.subjects = append(c.subjects, identity.ID())
	}
	return identity
}

// remember adds an entry for the index, and reports whether it is new to the call.
func (c *checker) remember(entry pseudonym.Entry) bool {
	const few = 8
	if n := len(c.entries); n > 0 && c.entries[n-1] == entry || n < few && slices.Contains(c.entries, entry) {
		return false
	}
	if len(c.entries) >= few {
		if len(c.handles) == 0 {
			for i, known := range c.entries {
				c.handles[known.Handle] = i
			}
		}
		if i, ok := c.handles[entry.Handle]; ok && c.entries[i] == entry {
			return false
		}
		c.handles[entry.Handle] = len(c.entries)
	}
	c.entries = append(c.entries, entry)
	return true
}

// readable reports whether released is the raw value with all that the detectors
// find in it replaced, and nothing else changed.
func (c *checker) readable(o golden.Owner, released record.Value, raw golden.Cell, action policy.Action) bool {
	spans := c.searcher.Find(raw, action, o.Index)
	text, rest, done := raw.Value.Reveal(), released.Reveal(), 0
	kept := func(part string) bool {
		var ok bool
		rest, ok = strings.CutPrefix(rest, part)
		switch {
		case !ok || raw.Row.Origin == golden.FromAgent:
			return ok
		case action == policy.Scan:
			return !c.protected.in(o, text, done, done+len(part))
		}
		return raw.Field.Class != policy.Public || !c.public.in(o, text, done, done+len(part))
	}
	for _, span := range spans {
		standIn := golden.Marker(span)
		if secret, ok := c.searcher.Secret(span); ok {
			standIn = c.standIn(secret)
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
