package sql

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// storable reports whether every database takes text as a parameter.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// isText tests for one of texts, first in the column's own collation, which an
// index serves, and then exactly.
func (s *statement) isText(c *column, texts []string) condition {
	texts = slices.DeleteFunc(texts, func(text string) bool { return !storable(text) })
	if len(texts) == 0 {
		return never
	}
	exact := exactly(c.bytes + " IN " + s.texts(c, texts))
	if c.narrow && !isASCII(strings.Join(texts, "")) {
		return exact
	}
	values := make([]cell, len(texts))
	for i, text := range texts {
		values[i] = textCell(text)
	}
	if c.bytes == c.native {
		return s.among(c, values)
	}
	return both(s.among(c, values), exact)
}

func (s *statement) texts(c *column, texts []string) string {
	return list(texts, func(text string) string { return s.dialect.text(s, c, text) })
}

func (s *statement) compareText(c *column, f query.Filter) condition {
	operand := f.Value.Reveal()
	if _, isTime := query.Instant(operand); isTime {
		return s.nearTime(c, f)
	}
	switch {
	case f.Value.Kind() == record.Number && f.Operator == query.Eq:
		// Any other way to write the number has a point, an exponent or a minus before zero.
		other := "(" + c.text + " LIKE '%.%' OR LOWER(" + c.text + ") LIKE '%e%' OR " + c.text + " LIKE '-0')"
		return anyOf(s.isText(c, []string{record.Reduce(operand)}), condition{sql: other})
	case f.Value.Kind() == record.Number, !storable(operand):
		return c.held(false)
	case f.Operator == query.Eq:
		return s.isText(c, driver.Forms(operand))
	}
	same := s.texts(c, driver.Forms(operand))
	if f.Operator == query.Ne {
		return exactly(c.bytes + " NOT IN " + same)
	}
	beyond := exactly(c.bytes + comparisons[f.Operator] + s.dialect.text(s, c, operand))
	switch {
	case isASCII(operand):
		return beyond
	case f.Operator == query.Gt || f.Operator == query.Lt:
		return both(beyond, exactly(c.bytes+" NOT IN "+same))
	}
	return anyOf(beyond, exactly(c.bytes+" IN "+same))
}

// nearTime narrows a comparison of text with a time to within a day or two.
func (s *statement) nearTime(c *column, f query.Filter) condition {
	t, _ := query.Instant(f.Value.Reveal())
	low, high, ok := days(t)
	if !ok || f.Operator == query.Ne {
		return c.held(false)
	}
	test := unknown
	if f.Operator == query.Eq || f.Operator == query.Gt || f.Operator == query.Ge {
		test = both(test, exactly(c.bytes+" >= "+s.dialect.text(s, c, low)))
	}
	if f.Operator == query.Eq || f.Operator == query.Lt || f.Operator == query.Le {
		test = both(test, exactly(c.bytes+" < "+s.dialect.text(s, c, high)))
	}
	return test
}

// A pattern is a text test as a LIKE over lower-case text.
type pattern struct {
	like    string
	negated bool
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func patternOf(f query.Filter) pattern {
	text := likeEscaper.Replace(strings.Map(unicode.ToLower, norm.NFC.String(f.Value.Reveal())))
	switch f.Operator {
	case query.BeginsWith, query.NotBeginsWith:
		return pattern{text + "%", f.Operator == query.NotBeginsWith}
	case query.EndsWith, query.NotEndsWith:
		return pattern{"%" + text, f.Operator == query.NotEndsWith}
	case query.Resembles:
		return pattern{like: "%" + strings.Join(strings.Fields(likeEscaper.Replace(strings.ToLower(f.Value.Reveal()))), "%") + "%"}
	}
	return pattern{"%" + text + "%", f.Operator == query.NotContains}
}

func (p pattern) on(expression, parameter string) string {
	if p.negated {
		expression += " NOT"
	}
	return expression + " LIKE " + parameter + " ESCAPE '!'"
}

// likeASCII makes a text test on the values that are pure ASCII, and lets the
// others pass, which is exactly the meaning of Resembles.
func (s *statement) likeASCII(c *column, f query.Filter, lowered, notASCII string) condition {
	p := patternOf(f)
	test := exactly(p.on(lowered, s.bind(p.like)))
	if !isASCII(p.like) {
		if test = never; p.negated {
			test = c.held(true)
		}
	}
	return anyOf(test, condition{notASCII, f.Operator == query.Resembles})
}

// testTyped is dialect.test for a database whose columns have one type each.
func (s *statement) testTyped(c *column, f query.Filter, like func(*statement, *column, query.Filter) condition) condition {
	switch {
	case !isTextTest(f.Operator) || c.class == classBool:
		return s.compare(c, f)
	case c.text == "" || !storable(f.Value.Reveal()):
		return c.held(false)
	}
	return like(s, c, f)
}
