package people

import (
	"slices"
	"strings"
	"unicode"

	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

const (
	// mostOffered is how many people a choice lists.
	mostOffered = 10
	// phrasesAtOnce keeps one statement's list of values short.
	phrasesAtOnce = 100
)

// A candidate is someone whom a phrase fits.
type candidate struct {
	subject *read.Subject
	person  pseudonym.Person
}

// A lookup is one way to find the people whom phrases fit.
type lookup struct {
	// where returns what a field must pass, in a record that fits one of the phrases; nothing if the field plays no part.
	where func(f *policy.Field, phrases []*phrase) []query.Filter
	// fits judges a full name, an e-mail address or a phone number.
	fits func(p *phrase, value string, form normalise.Form) bool
}

var (
	// byIndex finds values as they are commonly written, with tests that an index can serve.
	byIndex = lookup{indexedTests, same}
	// byScan also finds other accents and formats, short forms of names, and last names alone.
	byScan = lookup{scanningTests, similar}
)

// identifies reports whether a field can say who the subject, or someone in the subject's record, is.
func identifies(grant *policy.Grant, f *policy.Field) bool {
	return (f.Namespace.Person() || f.Namespace == normalise.Email || f.Namespace == normalise.Phone) &&
		grant.Action(f).Shown() && f.Class != policy.Public && f.AboutRef == nil
}

// run gives each phrase the people whom it fits, in all the entities that the caller may see.
func (l lookup) run(s *read.Session, all []*phrase) {
	for phrases := range slices.Chunk(all, phrasesAtOnce) {
		for _, e := range s.Access.Entities() {
			grant, where := s.Access.Grant(e), query.Filter{Operator: query.Or}
			for _, leaf := range e.Leaves {
				if i := slices.IndexFunc(leaf.Fields, func(f *policy.Field) bool { return identifies(grant, f) }); i >= 0 {
					where.Conditions = append(where.Conditions, l.where(leaf.Fields[i], phrases)...)
				}
			}
			if len(where.Conditions) > 0 {
				s.Seek(e, where, func(subject *read.Subject) { l.judge(subject, grant, phrases) })
			}
		}
	}
}

func (l lookup) judge(s *read.Subject, grant *policy.Grant, phrases []*phrase) {
	cells, _ := shownCells(&s.Subject, grant)
	for _, c := range cells {
		value, form := identifier(c, grant)
		for _, p := range phrases {
			if value != "" && p.namespace == form.Namespace && len(p.fits) <= mostOffered && l.fits(p, value, form) {
				p.add(candidate{s, c.Person()})
			}
		}
	}
}

// identifier returns the full name, e-mail address or phone number that a cell gives, or "".
func identifier(c golden.Cell, grant *policy.Grant) (string, normalise.Form) {
	switch {
	case !identifies(grant, c.Field):
		return "", normalise.Form{}
	case c.Field.Namespace.Person():
		return fullName(c, grant), normalise.Form{Namespace: normalise.PersonName}
	}
	return c.Value.Reveal(), c.Form()
}

func (p *phrase) add(c candidate) {
	if !slices.ContainsFunc(p.fits, func(other candidate) bool { return other.person == c.person }) {
		p.fits = append(p.fits, c)
	}
}

func same(p *phrase, value string, form normalise.Form) bool {
	return normalise.Relate(p.text, form, value, form) >= normalise.Reformatted
}

func similar(p *phrase, value string, form normalise.Form) bool {
	if p.oneWord() {
		_, family := nameParts(value)
		return normalise.Fold(family) == normalise.Fold(p.text)
	}
	return normalise.Relate(p.text, form, value, form) >= normalise.Shortened
}

// among is the test that a field has one of some texts, in any of their common spellings.
func among(f *policy.Field, texts []string) query.Filter {
	where := query.Filter{Operator: query.Among, Field: f.Leaf.Name, IDs: map[string]bool{}}
	for _, text := range texts {
		for _, spelling := range spellings(text) {
			where.IDs[record.ID(record.StringValue(spelling))] = true
		}
	}
	return where
}

func indexedTests(f *policy.Field, phrases []*phrase) []query.Filter {
	var values, lastNames []string
	for _, p := range phrases {
		words := strings.Fields(p.text)
		switch {
		case p.namespace == normalise.PersonName && f.Surname != nil:
			for i := 1; i < len(words); i++ {
				values, lastNames = append(values, strings.Join(words[:i], " ")), append(lastNames, strings.Join(words[i:], " "))
			}
		case p.namespace != f.Namespace:
		case p.namespace == normalise.PersonName:
			values = append(values, p.text, words[len(words)-1]+", "+strings.Join(words[:len(words)-1], " "))
		default:
			values = append(values, p.text, strings.Join(words, ""), normalise.Key(p.text, f.Form))
		}
	}
	switch {
	case values == nil:
		return nil
	case lastNames != nil:
		return []query.Filter{{Operator: query.And, Conditions: []query.Filter{among(f.Surname, lastNames), among(f, values)}}}
	}
	return []query.Filter{among(f, values)}
}

func scanningTests(f *policy.Field, phrases []*phrase) (tests []query.Filter) {
	for _, p := range phrases {
		switch {
		case p.namespace == normalise.PersonName && (f.Namespace == p.namespace || f.Namespace == normalise.PersonLastName):
			_, family := nameParts(p.text)
			parts := strings.FieldsFunc(normalise.Fold(family), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
			tests = append(tests, query.Filter{Operator: query.Resembles, Field: f.Leaf.Name, Value: record.StringValue(strings.Join(parts, " "))})
		case p.namespace == f.Namespace:
			tests = append(tests, sameValue(f.Leaf, normalise.Key(p.text, f.Form)))
		}
	}
	return tests
}
