package read

import (
	"slices"
	"strings"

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
	mistyped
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
	// forgives says that each word may have a typing error.
	forgives bool
}

type searched struct {
	*policy.Leaf
	search policy.Search
}

// MatchKinds names the ways in which a term can match, from none to the best.
var MatchKinds = []string{"", "typo", "words", "contains", "word", "prefix", "equivalent", "exact"}

// Coverage divides an entity's fields by whether a term was looked for in them.
type Coverage struct{ Searched, NotSearched []string }

// FindTerm makes the subjects that match a term best the roots of the reply, and counts all that match.
// If none does, it forgives typing errors.
func (r *Session) FindTerm(text string, paging engine.Paging) (Coverage, error) {
	t, err := r.newTerm(r.Entity, text)
	if err != nil {
		return Coverage{}, err
	}
	err = r.releaseMatches(t, paging)
	refused := len(r.guesses) > 0 && !r.guessed
	if loose := t.forgiving(); loose != nil && err == nil && r.Set.Total == 0 && !refused && !r.Facts.Ambiguous {
		guesses := r.guesses // reserved already, and this search adds none
		r.guesses = nil
		err = r.releaseMatches(loose, paging)
		r.guesses = guesses
	}
	return t.Coverage, err
}

func (r *Session) releaseMatches(t *term, paging engine.Paging) error {
	f := r.newFinder(r.Entity, r.View, new(t.candidates()))
	paging.Total = true
	f.judge, f.order, f.paging, f.literal = t.rank, matchOrder, paging, false
	err := r.releasePage(f, nil)
	for i := range r.Set.Roots {
		r.Set.Roots[i].Matches = t.matches(f.page[i])
	}
	return err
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

func (t *term) longestWord() string {
	return slices.MaxFunc(t.words, func(a, b string) int { return len(a) - len(b) })
}

// candidates returns a filter that every match passes: some field has the
// term's longest word, or a phone number its last digits.
func (t *term) candidates() query.Filter {
	if t.forgives {
		return t.nearCandidates()
	}
	longest := t.longestWord()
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

// rank orders subjects by their best match.
func (t *term) rank(s *Subject) ([]record.Value, bool) {
	matches := t.find(s)
	if matches == nil {
		return nil, false
	}
	if slices.ContainsFunc(matches, func(m match) bool { return m.field == t.entity.Key.Name || t.protects(m.field) }) {
		delete(t.guesses, &t.typed)
	}
	return matches[0].rank(), true
}

func (t *term) protects(field string) bool {
	l := t.entity.Leaf(field)
	return l != nil && t.Access.Grant(t.entity).Protected(l)
}

func (t *term) matches(s *Subject) (matches []golden.Match) {
	for _, m := range t.find(s) {
		matches = append(matches, golden.Match{Field: m.field, How: MatchKinds[m.how], Source: t.loser(m)})
	}
	return matches
}

// loser returns the caller's name for the source that a match is in, unless it is in the golden record.
func (t *term) loser(m match) string {
	if m.view.Instance == nil {
		return ""
	}
	return t.Names().Of(m.view.Instance.SourceIndex)
}
