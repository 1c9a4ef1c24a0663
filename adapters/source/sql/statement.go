package sql

import (
	"strconv"
	"strings"
)

// A statement collects parameters while its text is put together. Parts of the
// text can be dropped, repeated or reordered freely, because each parameter is
// written as its number between two NULs, which no name or query can hold.
type statement struct {
	dialect dialect
	bound   []any
}

func (s *statement) bind(value any) string {
	s.bound = append(s.bound, value)
	return "\x00" + strconv.Itoa(len(s.bound)-1) + "\x00"
}

// finish returns text with the database's placeholders, and their arguments.
func (s *statement) finish(text string) (string, []any) {
	var out strings.Builder
	out.Grow(len(text))
	args := make([]any, 0, len(s.bound))
	for {
		before, rest, found := strings.Cut(text, "\x00")
		out.WriteString(before)
		if !found {
			return out.String(), args
		}
		var number string
		number, text, _ = strings.Cut(rest, "\x00")
		n, _ := strconv.Atoi(number) // written by bind
		args = append(args, s.bound[n])
		out.WriteString(s.dialect.placeholder(len(args)))
	}
}

// A condition holds for at least the rows that it stands for, and for no others
// if it is exact.
type condition struct {
	sql   string
	exact bool
}

var (
	always  = exactly("1 = 1")
	never   = exactly("1 = 0")
	unknown = condition{sql: always.sql}
)

func exactly(sql string) condition { return condition{sql, true} }

func both(a, b condition) condition {
	exact := a.exact && b.exact
	switch {
	case a == never || b == never:
		return never
	case a.sql == always.sql:
		return condition{b.sql, exact}
	case b.sql == always.sql:
		return condition{a.sql, exact}
	}
	return condition{a.sql + " AND " + b.sql, exact}
}

func anyOf(conditions ...condition) condition {
	return balanced(conditions, never, func(a, b condition) condition {
		switch {
		case a == never:
			return b
		case b == never:
			return a
		}
		return condition{"(" + a.sql + " OR " + b.sql + ")", a.exact && b.exact}
	})
}

func allOf(conditions []condition) condition {
	return balanced(conditions, always, func(a, b condition) condition {
		c := both(a, b)
		if c != never && c.sql != always.sql {
			c.sql = "(" + c.sql + ")"
		}
		return c
	})
}

// balanced joins conditions as a shallow tree, since databases limit the depth of an expression.
func balanced(conditions []condition, empty condition, join func(a, b condition) condition) condition {
	switch len(conditions) {
	case 0:
		return empty
	case 1:
		return conditions[0]
	}
	half := len(conditions) / 2
	return join(balanced(conditions[:half], empty, join), balanced(conditions[half:], empty, join))
}

// fits reports whether c stays inside every database's limit on parameters, with room for a cursor.
func (c condition) fits() bool { return strings.Count(c.sql, "\x00")/2 <= 30_000 }

// list writes "(a, b, c)". Its length is rounded up to a power of two, by
// repeating the last item, so that few distinct statements need preparing.
func list[T any](items []T, bind func(T) string) string {
	marks := make([]string, len(items))
	for i, item := range items {
		marks[i] = bind(item)
	}
	for len(marks)&(len(marks)-1) != 0 {
		marks = append(marks, marks[len(marks)-1])
	}
	return "(" + strings.Join(marks, ", ") + ")"
}

func quoteWith(mark, name string) string {
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

func direction(descending bool) string {
	if descending {
		return " DESC"
	}
	return ""
}
