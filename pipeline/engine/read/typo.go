package read

import (
	"slices"
	"strings"
	"unicode"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// shortestMistyped is the fewest letters of a word that may have a typing error. Shorter ones are one letter from too many others.
const shortestMistyped = 4

// forgiving returns the search that allows one typing error in each word of the term, or nil if there is none to try.
// It looks only in fields that the caller may search freely, and never in ids.
func (t *term) forgiving() *term {
	loose := &term{tester: t.tester, entity: t.entity, text: t.text, folded: t.folded, typed: t.typed, words: spelt(t.folded), forgives: true}
	for _, l := range t.texts {
		if l.search == policy.SearchAny && !t.protects(l.Name) && l.Identifies(t.entity) == nil {
			loose.texts = append(loose.texts, l)
		}
	}
	if len(loose.texts) == 0 || t.quotes(t.typed.Value) || !slices.ContainsFunc(loose.words, mayBeMistyped) {
		return nil
	}
	return loose
}

// nearCandidates returns a filter that every match of a forgiving search passes. One error
// leaves whole either what comes before a word's middle letter, or what comes after it.
func (t *term) nearCandidates() query.Filter {
	longest := []rune(t.longestWord())
	middle := len(longest) / 2
	filter := query.Filter{Operator: query.Or}
	for _, l := range t.texts {
		for _, half := range [][]rune{longest[:middle], longest[middle+1:]} {
			part := record.StringValue(strings.Join(words(string(half)), " "))
			filter.Conditions = append(filter.Conditions, query.Filter{Operator: query.Resembles, Field: l.Name, Value: part})
		}
	}
	return filter
}

// spelt returns the runs of letters and digits in a text.
func spelt(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mayBeMistyped is false for a word with a digit: another number is another thing.
func mayBeMistyped(word string) bool {
	return len([]rune(word)) >= shortestMistyped && !strings.ContainsFunc(word, unicode.IsDigit)
}

// hasMistyped reports whether some word of a value is one typing error from a word.
func hasMistyped(value, word string) bool {
	return mayBeMistyped(word) && slices.ContainsFunc(spelt(value), func(other string) bool { return oneErrorApart([]rune(word), []rune(other)) })
}

// oneErrorApart reports whether at most one letter was added, dropped or changed, or two neighbours swapped.
func oneErrorApart(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
