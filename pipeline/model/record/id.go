package record

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ID returns the canonical form of a key, under which the number 42 and the
// text "42", both Unicode forms of a name and both cases of a UUID are one
// subject. Text is otherwise left alone: "042" is not 42. A value that cannot
// be a key gives "".
func ID(v Value) string {
	switch {
	case v.kind == Number:
		return Reduce(v.text)
	case IsUUID(v.text):
		return strings.ToLower(v.text)
	}
	return norm.NFC.String(v.text)
}

// Spellings returns the texts that a source may hold for a canonical id, the
// id itself first.
func Spellings(id string) []string {
	other := norm.NFD.String(id)
	if IsUUID(id) {
		other = strings.ToUpper(id)
	}
	if other == id {
		return []string{id}
	}
	return []string{id, other}
}

// IsUUID reports whether text is a UUID with hyphens, in any case.
func IsUUID(text string) bool {
	if len(text) != 36 {
		return false
	}
	for i := range len(text) {
		hyphen := i == 8 || i == 13 || i == 18 || i == 23
		if letter := text[i] | 0x20; hyphen != (text[i] == '-') || !hyphen && !isDigit(text[i]) && (letter < 'a' || letter > 'f') {
			return false
		}
	}
	return true
}

// CompositeID returns the canonical form of a key of several fields: a JSON
// array of their ids. It is "" if one of them has none.
func CompositeID(parts []Value) string {
	ids := make([]Value, len(parts))
	for i, part := range parts {
		if ids[i] = StringValue(ID(part)); ids[i].text == "" {
			return ""
		}
	}
	return string(AppendJSON(nil, ArrayValue(ids)))
}
