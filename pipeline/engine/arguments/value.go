package arguments

import (
	"slices"
	"strconv"
	"strings"

	"scrim/pipeline/model/record"
)

// present reports whether v holds anything: "", [], and an object of nothing else do not.
func present(v record.Value) bool {
	if v.Kind() == record.Object {
		return slices.ContainsFunc(v.Items(), present)
	}
	return v.Reveal() != "" || len(v.Items()) > 0
}

// structured returns v as an object or array of the given kind, also when the
// client sent it as JSON inside a string.
func structured(v record.Value, kind record.Kind) (record.Value, bool) {
	if v.Kind() == record.String {
		v, _ = record.Parse([]byte(v.Reveal()))
	}
	return v, v.Kind() == kind
}

// Object returns v as an object with no members but those named. One that is
// absent or null has none.
func Object(v record.Value, names ...string) (record.Value, bool) {
	if !present(v) {
		return record.Value{}, true
	}
	v, ok := structured(v, record.Object)
	return v, ok && !slices.ContainsFunc(v.Keys(), func(key string) bool { return !slices.Contains(names, key) })
}

// List returns the items of v, of which there may be most. A lone item needs no brackets.
func List(v record.Value, most int) ([]record.Value, bool) {
	if array, ok := structured(v, record.Array); ok {
		return array.Items(), len(array.Items()) <= most
	}
	if !present(v) {
		return nil, true
	}
	return []record.Value{v}, true
}

func flag(v record.Value) (set, ok bool) {
	return v.Reveal() == "true", !present(v) || v.Reveal() == "true" || v.Reveal() == "false"
}

// integer returns v if it is a whole number from 0 to most, and byDefault if it is absent.
func integer(v record.Value, byDefault, most int) (int, bool) {
	if !present(v) {
		return byDefault, true
	}
	if !record.IsNumber(v.Reveal()) {
		return 0, false
	}
	n, err := strconv.Atoi(record.Reduce(v.Reveal()))
	return n, err == nil && 0 <= n && n <= most
}

// Word returns which of words v is, in any case. The first stands for an absent one.
func Word[T ~string](v record.Value, words ...T) (T, bool) {
	for _, w := range words {
		if !present(v) || strings.EqualFold(v.Reveal(), string(w)) {
			return w, true
		}
	}
	return "", false
}
