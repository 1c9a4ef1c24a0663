package golden

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/pseudonym"
)

// blank takes the place of a stand-in where a test must not look inside it.
const blank = "\uffff"

// Public says what the values of PUBLIC fields are released as, so that filters,
// sorts and groups can act on that and never on what was replaced.
type Public struct {
	Access  *policy.Access
	Scanner *detect.Scanner
	Minter  *pseudonym.Minter
}

// Fixed reports whether a value is released as it is on every record of an entity.
func (p *Public) Fixed(e *policy.Entity, v record.Value) bool {
	if query.Regular(v) {
		return true
	}
	text := v.Reveal()
	return v.Scalar() && !mayHoldOwn(p.Access.Grant(e).Secrets, text) && len(p.Scanner.Find(nil, text, detect.Unmistakable, nil, 0)) == 0
}

func mayHoldOwn(secrets policy.Secrets, text string) bool {
	if detect.IsShortWord(text) {
		return false
	}
	return secrets.Words || secrets.Names && detect.MayBeFullName(text) || secrets.Numbers && strings.ContainsFunc(text, unicode.IsNumber)
}

// Released returns a cell's value as a reply that holds only its subject would have it.
func (p *Public) Released(c Cell) record.Value { return p.ReleasedBy(p.Minter, c) }

// ReleasedBy is Released with another minter.
func (p *Public) ReleasedBy(m Minter, c Cell) record.Value {
	return p.replace(c, func(s *Searcher, span detect.Span) string { return s.StandIn(m, span) })
}

// Kept is Released with every stand-in blanked, for a test whose operand Quotes none.
func (p *Public) Kept(c Cell) record.Value {
	return p.replace(c, func(*Searcher, detect.Span) string { return blank })
}

// Ranged is Kept for a test of whether a text comes before or after an operand. It is null unless
// the text before the first stand-in settles that, so a source's own test finds every match.
func (p *Public) Ranged(c Cell, operand string) record.Value {
	kept := p.Kept(c)
	if before, _, changed := strings.Cut(kept.Reveal(), blank); changed && !kept.Equal(c.Value) && strings.HasPrefix(operand, before) {
		return record.NullValue()
	}
	return kept
}

func (p *Public) replace(c Cell, standIn func(*Searcher, detect.Span) string) record.Value {
	if p.Fixed(c.Field.Record.Entity, c.Value) {
		return c.Value
	}
	s := &Searcher{Set: &Set{Subjects: []Subject{*cmp.Or(c.Subject.whole, c.Subject)}}, Access: p.Access, Scanner: p.Scanner}
	spans := s.Find(c, policy.Pass, 0)
	if len(spans) == 0 {
		return c.Value
	}
	return record.StringValue(Replace(c.Value.Reveal(), spans, func(span detect.Span) string { return standIn(s, span) }))
}

// Quotes reports whether an operand could be found in a stand-in: it has a bracket, is part of
// a marker such as [CARD], or holds a pseudonym or token. An invented name is found only with its code.
func (p *Public) Quotes(operand string) bool {
	if strings.ContainsAny(operand, "[]"+blank) || pseudonym.IsStandIn(operand) {
		return true
	}
	upper := strings.ToUpper(operand)
	holds := func(marker detect.Kind) bool { return strings.Contains(string(marker), upper) }
	return holds(pseudonym.Redacted) || slices.ContainsFunc(p.Scanner.PublicKinds(), holds)
}

// Replace returns text with a stand-in for each span.
func Replace(text string, spans []detect.Span, standIn func(detect.Span) string) string {
	var out strings.Builder
	done := 0
	for _, span := range spans {
		out.WriteString(text[done:span.Start])
		out.WriteString(standIn(span))
		done = span.End
	}
	return out.String() + text[done:]
}

// A Minter makes the pseudonyms and tokens of a case.
type Minter interface {
	Identity(pseudonym.Person) pseudonym.Identity
	Token(scope, value string) string
}

// StandIn returns what replaces a span that Find reported.
func (s *Searcher) StandIn(m Minter, span detect.Span) string {
	secret, ok := s.Secret(span)
	switch {
	case !ok:
		return Marker(span)
	case secret.Action == "":
		return m.Identity(secret.Subject.Person(s.Access.GrantAt(secret.Subject.Entity).Entity)).ID()
	}
	return secret.StandIn(m)
}

// StandIn returns what replaces a protected value, by its action.
func (s Secret) StandIn(m Minter) string {
	switch {
	case s.Action == policy.Pseudonymise && s.Field.Target != nil:
		return m.Identity(s.Person()).ID()
	case s.Action == policy.Pseudonymise:
		return m.Identity(s.Person()).As(s.Namespace)
	case s.Action == policy.Tokenise:
		return m.Token(s.Field.TokenScope(), s.Key())
	case s.Action == policy.Generalise:
		return pseudonym.Generalise(s.Value.Reveal(), s.Form(), s.Field.Bands)
	}
	return pseudonym.Redacted
}
