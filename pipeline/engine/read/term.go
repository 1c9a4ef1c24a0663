package read

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// A closeness is how well a value matches a term; its place in MatchKinds.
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
	*tester
	Coverage
	entity       *policy.Entity
	text, folded string
	words        []string
	texts        []searched
	// tests are for the fields that are not searched as text: ids, tokens, numbers and dates.
	tests []query.Filter
	// typed stands for the term among the call's guesses.
	typed query.Filter
}

type searched struct {
	*policy.Leaf
	search policy.Search
}

// MatchKinds names the ways in which a term can match, from none to the best.
var MatchKinds = []string{"", "words", "contains", "word", "prefix", "equivalent", "exact"}

// Coverage divides an entity's fields by whether a term was looked for in them.
type Coverage struct{ Searched, NotSearched []string }

// FindTerm makes the subjects that match a term best the roots of the reply, and counts all that match.
func (r *Session) FindTerm(text string, paging engine.Paging) (Coverage, error) {
	t, err := r.newTerm(r.Entity, text)
	if err != nil {
		return Coverage{}, err
	}
	f := r.newFinder(r.Entity, r.View, new(t.candidates()))
	paging.Total = true
	f.judge, f.order, f.paging, f.literal = t.rank, []query.Sort{{Descending: true}, {}}, paging, false
	err = r.releasePage(f, nil)
	for i := range r.Set.Roots {
		r.Set.Roots[i].Matches = t.matches(f.page[i])
	}
	return t.Coverage, err
}

func (r *tester) newTerm(e *policy.Entity, text string) (*term, error) {
	t := &term{tester: r, entity: e, text: text, folded: normalise.Fold(text)}
	t.words, t.typed = strings.Fields(t.folded), query.Filter{Operator: query.Contains, Value: record.StringValue(text)}
	_, standsIn, err := r.released(text)
	if err != nil {
		return nil, err
	}
	types := r.Types(e)
	t.equals(e.Key)
	for _, l := range e.Leaves {
		switch {
		case l == e.Key || !r.Access.Grant(e).Sees(l):
		case t.lookIn(l, types, standsIn):
			t.Searched = append(t.Searched, l.Name)
		default:
			t.NotSearched = append(t.NotSearched, l.Name)
		}
	}
	err = r.resolve(e, &query.Filter{Conditions: t.tests})
	guessed := len(r.guesses) > 0 || slices.ContainsFunc(t.texts, func(l searched) bool { return r.Access.Grant(e).Protected(l.Leaf) })
	if clear(r.guesses); guessed {
		r.guess(&t.typed) // one, in however many fields
	}
	return t, err
}

func (t *term) equals(l *policy.Leaf) {
	t.tests = append(t.tests, query.Filter{Operator: query.Eq, Field: l.Name, Value: record.StringValue(t.text)})
}

// lookIn adds a field to the search, and reports whether the search then covers it.
// standsIn says that the term is a pseudonym or token of the case.
func (t *term) lookIn(l *policy.Leaf, types []query.Type, standsIn bool) bool {
	grant := t.Access.Grant(t.entity)
	typed := func(kinds ...query.Type) bool {
		return slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return slices.Contains(kinds, types[f.Index]) })
	}
	_, isDate := query.Instant(t.text)
	switch {
	case standsIn && (l.Target() != nil || grant.Tokenised(l) && pseudonym.IsToken(t.text)):
		t.equals(l)
	case grant.Search(l) == policy.SearchNone, l.Target() != nil, standsIn && grant.Protected(l):
		return false
	case l.Identifies(t.entity) != nil && t.Access.Key(t.entity) == policy.KeyClosed:
		return false
	case typed(query.TypeString, ""):
		t.texts = append(t.texts, searched{l, grant.Search(l)})
	case l.IsKey():
	case typed(query.TypeInteger, query.TypeNumber) && record.IsNumber(t.text), typed(query.TypeDate, query.TypeDateTime) && isDate:
		t.equals(l)
	}
	return true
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
		if t.quotes(t.typed.Value) && slices.ContainsFunc(l.Fields, t.Access.Grant(t.entity).TestsReleased) {
			parts = append(parts, t.text) // which the planner knows that a source may miss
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
func (t *term) find(s *Subject) (matches []match) {
	e, masters := t.entity, t.entity.Views[0]
	for i := range t.tests {
		if t.passes(s, e, masters, &t.tests[i]) {
			matches = append(matches, match{field: cmp.Or(t.tests[i].Field, "id"), how: identical})
		}
	}
	var some []match
	found := make([]bool, len(t.words))
	var cells []golden.Cell
	for _, l := range t.texts {
		best := match{field: l.Name}
		cells = cells[:0]
		for reading := range s.Readings() {
			from := len(cells)
			cells = reading.Cells(cells, e, masters, l.Leaf)
			for i := from; i < len(cells); i++ {
				cells[i].Value = t.seen(cells[i], &t.typed)
			}
		}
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
func (t *term) rank(s *Subject) ([]record.Value, bool) {
	matches := t.find(s)
	if matches == nil {
		return nil, false
	}
	if slices.ContainsFunc(matches, func(m match) bool { return m.field == t.entity.Key.Name || t.protects(m.field) }) {
		delete(t.guesses, &t.typed)
	}
	return []record.Value{record.NumberValue(strconv.Itoa(int(matches[0].how))), record.NumberValue(strconv.Itoa(matches[0].extra))}, true
}

func (t *term) protects(field string) bool {
	l := t.entity.Leaf(field)
	return l != nil && t.Access.Grant(t.entity).Protected(l)
}

func (t *term) matches(s *Subject) (matches []golden.Match) {
	for _, m := range t.find(s) {
		matches = append(matches, golden.Match{Field: m.field, How: MatchKinds[m.how]})
	}
	return matches
}
