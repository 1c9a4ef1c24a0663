package read

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A match is how a term fits one field of a subject.
type match struct {
	field string
	how   closeness
	view  *policy.View // the golden record, or the source whose value lost
	extra int          // bytes of the value beyond the term
}

// matchOrder is the order of ranks: the closest first, then golden values, then shorter ones.
var matchOrder = []query.Sort{{Descending: true}, {}, {}}

func (m match) rank() []record.Value {
	number := func(n int) record.Value { return record.NumberValue(strconv.Itoa(n)) }
	return []record.Value{number(int(m.how)), number(m.lost()), number(m.extra)}
}

// lost is 1 for a match outside the golden record, and otherwise 0.
func (m match) lost() int {
	if m.view.Instance == nil {
		return 0
	}
	return 1
}

// find returns how the subject's fields match, the best first.
func (t *term) find(s *Subject) (matches []match) {
	views := t.views(s)
	for i := range t.tests {
		test := &t.tests[i]
		at := slices.IndexFunc(views, func(view *policy.View) bool { return t.passes(s, t.entity, view, test) })
		if at >= 0 {
			matches = append(matches, match{field: cmp.Or(test.Field, "id"), how: identical, view: views[at]})
		}
	}
	var some []match
	found := make([]bool, len(t.words))
	for _, l := range t.texts {
		switch best := t.bestIn(s, views, l, found); {
		case best.how > allWords:
			matches = append(matches, best)
		case best.how > unlike:
			some = append(some, best)
		}
	}
	if matches == nil && !slices.Contains(found, false) {
		slices.SortStableFunc(some, func(a, b match) int { return int(a.how - b.how) }) // together, they match as the loosest does
		return some
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(int(b.how-a.how), a.lost()-b.lost()) })
	return matches
}

// views returns the golden record and, if a value can have lost, each source's own. The caller may search those as instance entities too.
func (t *term) views(s *Subject) []*policy.View {
	views := t.entity.Views[:1:1]
	if len(s.Rows) > 1 {
		for _, r := range t.entity.Records {
			views = append(views, r.View)
		}
	}
	return views
}

// bestIn returns the best match in one field, and notes which words of the term it has.
func (t *term) bestIn(s *Subject, views []*policy.View, l searched, found []bool) match {
	best := match{field: l.Name}
	var one [1]golden.Cell
	for _, view := range views {
		for reading := range s.Readings() {
			for _, c := range reading.Cells(one[:0], t.entity, view, l.Leaf) {
				c.Value = t.seen(c, &t.typed)
				folded := normalise.Fold(c.Value.Reveal())
				if how := max(t.wholeIn(l, c, folded), t.wordsIn(l, folded, found)); how > best.how {
					best.how, best.view, best.extra = how, view, max(0, len(folded)-len(t.folded))
				}
			}
		}
	}
	return best
}

// wholeIn returns how closely a value has the whole term.
func (t *term) wholeIn(l searched, c golden.Cell, folded string) closeness {
	value := c.Value.Reveal()
	switch {
	case value == t.text:
		return identical
	case c.Field.Namespace == normalise.Phone && normalise.Relate(value, c.Form(), t.text, c.Field.Form) == normalise.Reformatted:
		return equivalent
	}
	return l.closeness(folded, t.folded)
}

// wordsIn notes which words of the term a value has, and returns how loosely it has them.
func (t *term) wordsIn(l searched, folded string, found []bool) closeness {
	how := unlike
	for i, word := range t.words {
		switch {
		case l.closeness(folded, word) >= wordBegins:
			found[i], how = true, cmp.Or(how, allWords)
		case t.forgives && hasMistyped(folded, word):
			found[i], how = true, mistyped
		}
	}
	return how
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
