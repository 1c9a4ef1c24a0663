package golden

import (
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// A Searcher finds what must not be released in a call's readable values.
type Searcher struct {
	Set     *Set
	Access  *policy.Access
	Scanner *detect.Scanner

	known   detect.Known
	secrets []Secret    // by tag
	own     []int       // the tags of the pseudonymised values of the subject being added
	owners  map[int]int // for each subject, the person whose record it counts as
	passes  int
	spans   []detect.Span
}

// A Secret is a protected value of the call. With no Action it is the
// subject's id.
type Secret struct {
	Cell
	// Action and Namespace say how it is replaced. They are the field's own,
	// unless that is hidden, or the secret is the cell's FullName.
	Action    policy.Action
	Namespace normalise.Namespace
}

// Find returns the spans to replace in a value whose action is readable; owner
// is its subject's place in the Set. They are valid until the next call.
func (s *Searcher) Find(c Cell, action policy.Action, owner int) []detect.Span {
	text, level := c.Value.Reveal(), detect.Unmistakable
	switch {
	case c.Row.Origin == FromAgent:
		// Replacing the call's own values here would confirm a guess.
		s.spans = s.Scanner.Find(s.spans[:0], text, detect.Personal, nil, owner)
		return s.spans
	case action == policy.Scan && c.Subject.Incomplete && !c.Blank():
		return []detect.Span{{End: len(text), Kind: detect.KindKnown, Tag: -1}}
	case action == policy.Scan:
		level = detect.Personal
	case c.Field.Class != policy.Public:
		return nil // its operator chose to release it as it is
	case query.Regular(c.Value):
		return nil
	}
	if s.known.Gather == nil {
		s.known.Gather = s.gather
		s.findOwners()
	}
	s.spans = s.Scanner.Find(s.spans[:0], text, level, &s.known, s.ownerOf(owner))
	return s.spans
}

// Secret returns the protected value that a span is, if it is one in particular.
func (s *Searcher) Secret(span detect.Span) (Secret, bool) {
	if span.Tag < 0 {
		return Secret{}, false
	}
	return s.secrets[span.Tag], true
}

// findOwners gives each record that names nobody, such as an order, to a person in the reply: the one
// person that a relation of it leads to, or else the nearest one that it is nested under.
func (s *Searcher) findOwners() {
	if len(s.Set.Roots) != 1 || len(s.Set.Subjects) == 1 {
		return
	}
	s.owners = map[int]int{}
	isPerson := func(n Node) bool {
		return slices.ContainsFunc(s.Access.GrantAt(s.Set.Subjects[n.Subject].Entity).Entity.Fields, func(f *policy.Field) bool {
			return f.Namespace.Person() && f.Person == ""
		})
	}
	var visit func(n Node, person int)
	visit = func(n Node, person int) {
		for _, related := range n.Relations {
			if len(related.Nodes) == 1 && isPerson(related.Nodes[0]) {
				person = related.Nodes[0].Subject
				break
			}
		}
		if isPerson(n) {
			person = n.Subject
		}
		if _, ok := s.owners[n.Subject]; !ok {
			s.owners[n.Subject] = person
		}
		for _, related := range n.Relations {
			for _, other := range related.Nodes {
				visit(other, person)
			}
		}
	}
	visit(s.Set.Roots[0], s.Set.Roots[0].Subject)
}

func (s *Searcher) ownerOf(subject int) int {
	if owner, ok := s.owners[subject]; ok {
		return owner
	}
	return subject
}

// gather adds the values that are not released as they are, hidden ones included:
// those that public text must not hold first, and the rest once free text needs them.
func (s *Searcher) gather(level detect.Level) {
	if s.passes == 0 {
		s.pass(true)
	}
	if s.passes == 1 && level == detect.Personal {
		s.pass(false)
	}
}

func (s *Searcher) pass(unmistakable bool) {
	s.passes++
	before := len(s.secrets)
	for index := range s.Set.Subjects {
		if index == 1 {
			room := min(len(s.secrets)-before, 16) * len(s.Set.Subjects)
			s.secrets = slices.Grow(s.secrets, room)
			s.known.Grow(room)
		}
		subject, owner := &s.Set.Subjects[index], s.ownerOf(index)
		grant := s.Access.GrantAt(subject.Entity)
		s.own = s.own[:0]
		if !unmistakable && !grant.KeyShown() {
			s.add(Secret{Cell: Cell{Subject: subject}}, detect.Value{Text: subject.ID.Reveal(), Owner: owner, Key: true})
		}
		for _, key := range subject.OtherKeys {
			if !unmistakable {
				s.add(Secret{Action: policy.Redact}, detect.Value{Text: key.Reveal(), Owner: owner, Key: true})
			}
		}
		for i := range subject.Rows {
			if subject.Rows[i].Origin == FromAgent {
				continue
			}
			subject.WalkRow(grant.Entity, &subject.Rows[i], func(c Cell) {
				if namespace := c.Field.Namespace; unmistakable == (namespace.Person() || namespace == normalise.Email || isSensitive(c)) {
					s.addCell(c, grant, owner)
				}
				if unmistakable && c.Field.HoldsAddress() {
					s.addStreets(c, grant, owner)
				}
			})
		}
	}
}

func (s *Searcher) addCell(c Cell, grant *policy.Grant, owner int) {
	f := c.Field
	action := grant.Action(f)
	if target := s.Access.Grant(f.Target); action.Readable() || f.Class == policy.FreeText || c.Blank() || target != nil && target.KeyShown() {
		return
	}
	if !action.Shown() {
		action = policy.Redact
	}
	s.add(Secret{c, action, f.Namespace}, detect.Value{Text: c.Value.Reveal(), Form: c.Form(), Owner: owner, Key: f.Target != nil, Sensitive: isSensitive(c)})
	if name, ok := c.FullName(); ok {
		if action != policy.Pseudonymise || grant.Action(f.Surname) != action {
			action = policy.Redact
		}
		s.add(Secret{c, action, normalise.PersonName}, detect.Value{Text: name, Form: normalise.Form{Namespace: normalise.PersonName}, Owner: owner})
	}
}

// addStreets makes an address sensitive if it has a street and a number: that part alone, and the whole.
func (s *Searcher) addStreets(c Cell, grant *policy.Grant, owner int) {
	action, address := grant.Action(c.Field), c.Value.Reveal()
	if action.Readable() {
		return
	}
	if !action.Shown() {
		action = policy.Redact
	}
	secret, streets := Secret{c, action, c.Field.Namespace}, detect.Streets(address)
	for _, street := range streets {
		s.add(secret, detect.Value{Text: street, Form: normalise.Form{Namespace: normalise.Address}, Owner: owner, Sensitive: true})
	}
	if len(streets) > 0 && streets[0] != address {
		s.add(secret, detect.Value{Text: address, Owner: owner, Sensitive: true}) // with no namespace, its other lines do not match alone
	}
}

// isSensitive reports whether a value must not stand even in its subject's PUBLIC fields.
// A contact detail without a digit is a town or a country; e-mail addresses and streets have their own rules.
func isSensitive(c Cell) bool {
	switch c.Field.Class {
	case policy.Credential, policy.GovernmentID, policy.SpecialCategory:
		return true
	case policy.Contact:
		return c.Field.Namespace != normalise.Email && strings.ContainsAny(c.Value.Reveal(), "0123456789")
	case policy.PII, policy.Financial, policy.Confidential:
		return c.Field.Namespace == normalise.Phone || c.Value.Kind() == record.String && isCode(c)
	}
	return false
}

// isCode reports whether a value reads as an account's or a device's number, and not as a word, an amount or a date.
func isCode(c Cell) bool {
	const fewestDigits, fewestAlone = 6, 9 // beside letters; without any
	text, digits, letters := c.Value.Reveal(), 0, 0
	for i := range len(text) {
		switch b := text[i]; {
		case '0' <= b && b <= '9':
			digits++
		case 'a' <= b|0x20 && b|0x20 <= 'z':
			letters++
		case b != ' ' && b != '-' || i == 0:
			return false
		}
	}
	if letters == 0 {
		return digits >= fewestAlone && !strings.HasSuffix(text, "000")
	}
	if digits < fewestDigits {
		return false
	}
	_, isDate := normalise.Date(text, c.Form())
	return !isDate
}

// add gives the spellings of one person's name one tag, so that a part which
// they share is not taken to be ambiguous.
func (s *Searcher) add(secret Secret, value detect.Value) {
	const mostNames = 32 // bounds the search; names beyond it are still replaced
	named := secret.Action == policy.Pseudonymise && secret.Namespace != ""
	if value.Tag = len(s.secrets); named {
		for _, tag := range s.own {
			if other := &s.secrets[tag]; other.Namespace == secret.Namespace && other.Person() == secret.Person() {
				value.Tag = tag
			}
		}
	}
	if value.Tag == len(s.secrets) {
		if s.secrets = append(s.secrets, secret); named && len(s.own) < mostNames {
			s.own = append(s.own, value.Tag)
		}
	}
	s.known.Add(value)
}

// Marker is what replaces a span that is none of the call's own values.
func Marker(span detect.Span) string {
	if span.Kind == detect.KindKnown {
		return pseudonym.Redacted
	}
	return "[" + string(span.Kind) + "]"
}
