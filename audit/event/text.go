package event

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// encoding is how events are marshalled: keys sorted, and bytes that are not UTF-8 replaced.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// text is JSON being written. Every value is followed by a comma, which end takes back.
// The methods named opt, and flag, leave out a zero value.
type text []byte

func (t text) name(name string) text { return append(append(append(t, '"'), name...), '"', ':') }

func (t text) object(name string) text { return append(t.name(name), '{') }

func (t text) end(bracket byte) text {
	if t[len(t)-1] == ',' {
		t = t[:len(t)-1]
	}
	return append(t, bracket, ',')
}

func (t text) quote(s string) text {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			t, _ = jsontext.AppendQuote(t, s) // it reports bytes that are not UTF-8, having replaced them
			return t
		}
	}
	return append(append(append(t, '"'), s...), '"')
}

func (t text) string(name, s string) text { return append(t.name(name).quote(s), ',') }

func (t text) int(name string, n int) text {
	return append(strconv.AppendInt(t.name(name), int64(n), 10), ',')
}

func (t text) optString(name, s string) text {
	if s == "" {
		return t
	}
	return t.string(name, s)
}

func (t text) optInt(name string, n int) text {
	if n == 0 {
		return t
	}
	return t.int(name, n)
}

func (t text) flag(name string, set bool) text {
	if !set {
		return t
	}
	return append(t.name(name), "true,"...)
}

func (t text) optStrings(name string, items []string) text {
	if len(items) == 0 {
		return t
	}
	return list(t.name(name), items)
}

func (t text) optCounts(name string, counts map[string]int) text {
	if len(counts) == 0 {
		return t
	}
	keys := make([]string, 0, 16)
	for key := range counts {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	t = t.object(name)
	for _, key := range keys {
		t = append(strconv.AppendInt(append(t.quote(key), ':'), int64(counts[key]), 10), ',')
	}
	return t.end('}')
}

func list[S ~string](t text, items []S) text {
	t = append(t, '[')
	for _, item := range items {
		t = append(t.quote(string(item)), ',')
	}
	return t.end(']')
}

func optObjects[T any](t text, name string, items []T, members func(*T, text) text) text {
	if len(items) == 0 {
		return t
	}
	t = append(t.name(name), '[')
	for i := range items {
		t = members(&items[i], append(t, '{')).end('}')
	}
	return t.end(']')
}
