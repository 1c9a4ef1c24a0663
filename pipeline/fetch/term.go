package fetch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/golden"
	"scrim/pipeline/normalise"
	"scrim/pipeline/policy"
	"scrim/pipeline/pseudonym"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
	"scrim/pipeline/tool"
)

// A closeness is how well a value matches a term; its place in tool.MatchKinds.
type closeness int

const (
	unlike closeness = iota
	allWords
	contains
	wordBegins
	begins
	equivalent
	identical
)

// A term is a search of all of an entity's searchable fields, which goes no
// further in any of them than its search grant.
type term struct {
	entity       *policy.Entity
	text, folded string
	words        []string
	texts        []searched
	// tests are for the fields that are not searched as text: ids, tokens, numbers and dates.
	tests []query.Filter
}

type searched struct {
	*policy.Leaf
	search policy.Search
}

func (r *reader) newTerm(e *policy.Entity, text string) (*term, error) {
	t := &term{entity: e, text: text, folded: normalise.Fold(text)}
	t.words = strings.Fields(t.folded)
	grant, types := r.call.Access.Grant(e), r.types(e)
	_, isPseudonym := pseudonym.Handle(text)
	_, isDate := query.Instant(text)
	equals := func(l *policy.Leaf) {
		t.tests = append(t.tests, query.Filter{Operator: query.Eq, Field: l.Name, Value: record.StringValue(text)})
	}
	equals(e.Key)
	for _, l := range e.Leaves {
		typed := func(kinds ...query.Type) bool {
			return slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return slices.Contains(kinds, types[f.Index]) })
		}
		switch {
		case l == e.Key || !grant.Sees(l):
		case isPseudonym:
			if l.Target() != nil || grant.Tokenised(l) {
				equals(l)
			}
		case grant.Search(l) == policy.SearchNone, l.Target() != nil:
		case typed(query.TypeString, ""):
			t.texts = append(t.texts, searched{l, grant.Search(l)})
		case l.IsKey():
		case typed(query.TypeInteger, query.TypeNumber) && record.IsNumber(text), typed(query.TypeDate, query.TypeDateTime) && isDate:
			equals(l)
		}
	}
	return t, r.resolve(e, &query.Filter{Conditions: t.tests})
}

// candidates returns a filter that every match passes: some field has the
// term's longest word, or a phone number its last digits.
func (t *term) candidates() query.Filter {
	longest := slices.MaxFunc(t.words, func(a, b string) int { return len(a) - len(b) })
	filter := query.Filter{Operator: query.Or, Conditions: slices.Clone(t.tests)}
	for _, l := range t.texts {
		parts := []string{strings.Join(words(longest), " ")}
		for _, f := range l.Fields {
			if digits := traces(normalise.Key(t.text, f.Form), f.Namespace); f.Namespace == normalise.Phone && digits != "" {
				parts = append(parts, digits)
			}
		}
		for _, part := range slices.Compact(parts) {
			filter.Conditions = append(filter.Conditions, query.Filter{Operator: query.Resembles, Field: l.Name, Value: record.StringValue(part)})
		}
	}
	return filter
}

type match struct {
	field string
	how   closeness
	extra int // bytes of the value beyond the term
}

// find returns how the subject's fields match, the best first.
func (t *term) find(s *subject) (matches []match) {
	e, masters := t.entity, t.entity.Views[0]
	for i := range t.tests {
		if s.meets(e, masters, &t.tests[i]) {
			matches = append(matches, match{field: cmp.Or(t.tests[i].Field, "id"), how: identical})
		}
	}
	var some []match
	found := make([]bool, len(t.words))
	var cells []golden.Cell
	for _, l := range t.texts {
		best := match{field: l.Name}
		cells = s.Cells(cells[:0], e, masters, l.Leaf)
		for _, c := range cells {
			folded := normalise.Fold(c.Value.Reveal())
			how := l.closeness(folded, t.folded)
			switch {
			case c.Value.Reveal() == t.text:
				how = identical
			case c.Field.Namespace == normalise.Phone && normalise.Relate(c.Value.Reveal(), c.Form(), t.text, c.Field.Form) == normalise.Reformatted:
				how = equivalent
			}
			for i, word := range t.words {
				if l.closeness(folded, word) >= wordBegins {
					found[i], how = true, max(how, allWords)
				}
			}
			if how > best.how {
				best.how, best.extra = how, max(0, len(folded)-len(t.folded))
			}
		}
		if best.how > allWords {
			matches = append(matches, best)
		} else if best.how == allWords {
			some = append(some, best)
		}
	}
	if matches == nil && !slices.Contains(found, false) {
		return some
	}
	slices.SortStableFunc(matches, func(a, b match) int { return int(b.how - a.how) })
	return matches
}

func (l searched) closeness(value, wanted string) closeness {
	if value == wanted {
		return equivalent
	}
	if l.search != policy.SearchAny && (l.search != policy.SearchPartial || utf8.RuneCountInString(wanted) < policy.ShortestPart) {
		return unlike
	}
	how := unlike
	for from := 0; how < wordBegins; {
		at := strings.Index(value[from:], wanted)
		if at < 0 {
			break
		}
		before, _ := utf8.DecodeLastRuneInString(value[:from+at])
		switch {
		case from+at == 0:
			how = begins
		case unicode.IsLetter(before) || unicode.IsDigit(before):
			how = contains
		default:
			how = wordBegins
		}
		from += at + len(wanted)
	}
	return how
}

// rank orders by the best match, and then puts shorter values first.
func (t *term) rank(s *subject) ([]record.Value, bool) {
	matches := t.find(s)
	if matches == nil {
		return nil, false
	}
	return []record.Value{record.NumberValue(strconv.Itoa(int(matches[0].how))), record.NumberValue(strconv.Itoa(matches[0].extra))}, true
}

func (t *term) matches(s *subject) (matches []golden.Match) {
	for _, m := range t.find(s) {
		matches = append(matches, golden.Match{Field: m.field, How: tool.MatchKinds[m.how]})
	}
	return matches
}
