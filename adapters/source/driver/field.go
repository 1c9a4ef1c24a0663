package driver

import (
	"slices"
	"strings"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Field returns the value of a field such as "a.b" or "a[].b" in a row. Below
// an array, it is the array of what each element holds.
func Field(row record.Value, name string) record.Value {
	if name == "" {
		return row
	}
	if row.Kind() == record.Array {
		var found []record.Value
		for _, item := range row.Items() {
			found = append(found, Field(item, name))
		}
		return record.ArrayValue(found)
	}
	if v := row.At(name); v.Kind() != record.Absent {
		return v
	}
	first, rest, _ := strings.Cut(name, ".")
	return Field(row.At(strings.TrimRight(first, "[]")), rest)
}

// IDs calls visit with the record.ID of v, or of each scalar in an array.
func IDs(v record.Value, visit func(id string)) {
	if v.Scalar() {
		visit(record.ID(v))
	} else if v.Kind() == record.Array {
		for _, item := range v.Items() {
			IDs(item, visit)
		}
	}
}

// Matcher returns the test of a Lookup, for rows that a source has only narrowed.
func Matcher(by []query.Match) func(row record.Value) bool {
	sorted := make([][]string, len(by))
	for i, m := range by {
		sorted[i] = slices.Sorted(slices.Values(m.IDs))
	}
	return func(row record.Value) bool {
		for i, m := range by {
			held := false
			IDs(Field(row, m.Field), func(id string) {
				_, found := slices.BinarySearch(sorted[i], id)
				held = held || found
			})
			if !held {
				return false
			}
		}
		return true
	}
}

// Required returns the tests that every row matching f must pass.
func Required(f query.Filter) []query.Filter {
	if !f.Group() {
		return []query.Filter{f}
	}
	var tests []query.Filter
	if f.Operator != query.Or || len(f.Conditions) == 1 {
		for _, c := range f.Conditions {
			tests = append(tests, Required(c)...)
		}
	}
	return tests
}

// FindName returns the position of want in names: the exact name, or else the
// only one that differs in letter case. It is -1 when there is neither.
func FindName(names []string, want string) int {
	if i := slices.Index(names, want); i >= 0 {
		return i
	}
	alike := func(name string) bool { return strings.EqualFold(name, want) }
	i := slices.IndexFunc(names, alike)
	if slices.ContainsFunc(names[i+1:], alike) {
		return -1
	}
	return i
}

// Scalar puts a value back together from its Kind and its Reveal.
func Scalar(kind record.Kind, text string) record.Value {
	switch kind {
	case record.String:
		return record.StringValue(text)
	case record.Number:
		return record.NumberValue(text)
	case record.Bool:
		return record.BoolValue(text == "true")
	case record.Null:
		return record.NullValue()
	}
	return record.Value{}
}
