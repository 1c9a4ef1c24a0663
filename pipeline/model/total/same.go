package total

import (
	"cmp"
	"encoding/binary"
	"strings"

	"golang.org/x/text/unicode/norm"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// appendIdentity appends bytes that two values share when they are one group, or
// one distinct value: when query.Compare finds them equal or, for subjects, when
// they have one record.ID. No identity is the start of another.
//
// Compare finds the number 42 equal to the texts "42" and "42.0", which differ from
// each other. So a number goes with the text of its shortest spelling, and a boolean with 1 or 0.
func appendIdentity(dst []byte, v record.Value, subject bool) []byte {
	text := v.Reveal()
	switch {
	case !v.Held():
		return append(dst, 0)
	case subject:
		text = record.ID(v)
	case v.Kind() == record.Number:
		text = record.Reduce(text)
	case v.Kind() == record.Bool && text == "true":
		text = "1"
	case v.Kind() == record.Bool:
		text = "0"
	default:
		if t, isTime := query.Instant(text); isTime {
			return binary.AppendVarint(binary.AppendVarint(append(dst, 1), t.Unix()), int64(t.Nanosecond()))
		}
		if norm.NFC.QuickSpanString(text) < len(text) {
			text = norm.NFC.String(text)
		}
	}
	return append(binary.AppendUvarint(append(dst, 2), uint64(len(text))), text...)
}

// asSubject returns null for a value that is no one's key.
func asSubject(v record.Value) record.Value {
	if v.Scalar() && v.Reveal() == "" {
		return record.NullValue()
	}
	return v
}

// spelling orders values that are equal, so that the one to stand for them all does not depend on which came first.
func spelling(a, b record.Value) int {
	return cmp.Or(cmp.Compare(a.Kind(), b.Kind()), strings.Compare(a.Reveal(), b.Reveal()))
}

// keep returns v in memory of its own, since a source's value can hold a whole page alive.
func keep(v record.Value) record.Value {
	switch v.Kind() {
	case record.String:
		return record.StringValue(strings.Clone(v.Reveal()))
	case record.Number:
		return record.NumberValue(strings.Clone(v.Reveal()))
	}
	return v
}

// shown returns a kept value as an answer holds it.
func shown(v record.Value) record.Value {
	switch v.Kind() {
	case record.Absent:
		return record.NullValue()
	case record.Number:
		return record.NumberValue(record.Reduce(v.Reveal()))
	}
	return v
}
