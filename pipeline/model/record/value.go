// Package record holds raw source data, in a form that keeps every digit and
// cannot be printed, logged or marshalled by accident.
package record

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"scrim/pipeline/model/wire"
)

// Kind is the JSON type of a Value.
type Kind uint8

// The kinds. Absent, the zero Kind, is a field that a document does not have.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A Value is raw data from a source or a caller. It is immutable; the slices
// given to its constructors and returned by its methods must not be changed.
type Value struct {
	text   string
	nested *nested
	kind   Kind
	place  Place
}

type nested struct {
	keys  []string
	items []Value
}

// NullValue returns JSON's null.
func NullValue() Value { return Value{kind: Null} }

// StringValue returns text, which must be valid UTF-8.
func StringValue(text string) Value { return Value{kind: String, text: text} }

// NumberValue returns the number with these digits, which must be a JSON
// number (see IsNumber). The digits are released as they are.
func NumberValue(digits string) Value { return Value{kind: Number, text: digits} }

// BoolValue returns true or false.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Bool, text: "true"}
	}
	return Value{kind: Bool, text: "false"}
}

// ArrayValue returns an array of items.
func ArrayValue(items []Value) Value { return Value{kind: Array, nested: &nested{items: items}} }

// ObjectValue returns an object whose i-th member is keys[i]: items[i]. The
// keys must be distinct; the rows of a table can all share one slice of them.
func ObjectValue(keys []string, items []Value) Value {
	return Value{kind: Object, nested: &nested{keys: keys, items: items}}
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// Held reports whether v is neither absent nor null.
func (v Value) Held() bool { return v.kind > Null }

// Scalar reports whether v is a boolean, a number or a string.
func (v Value) Scalar() bool { return v.kind >= Bool && v.kind <= String }

// Reveal returns the text of a scalar, and "" for any other value. The result
// is raw data: it must not reach a log, an error or an event.
func (v Value) Reveal() string { return v.text }

// Items returns the elements of an array or the members of an object.
func (v Value) Items() []Value {
	if v.nested == nil {
		return nil
	}
	return v.nested.items
}

// Keys returns the names of an object's members, which are raw data too.
func (v Value) Keys() []string {
	if v.nested == nil {
		return nil
	}
	return v.nested.keys
}

// At follows member names down from v. It is absent where one is missing.
func (v Value) At(path ...string) Value {
	for _, name := range path {
		i := slices.Index(v.Keys(), name)
		if i < 0 {
			return Value{}
		}
		v = v.nested.items[i]
	}
	return v
}

// Equal reports whether v and w are written identically.
func (v Value) Equal(w Value) bool {
	return v.kind == w.kind && v.text == w.text &&
		slices.Equal(v.Keys(), w.Keys()) && slices.EqualFunc(v.Items(), w.Items(), Value.Equal)
}

// Clone returns a copy of v that keeps no other value in memory.
func (v Value) Clone() Value {
	v.text = strings.Clone(v.text)
	if v.nested != nil {
		v.nested = &nested{v.nested.keys, slices.Clone(v.nested.items)}
		for i, item := range v.nested.items {
			v.nested.items[i] = item.Clone()
		}
	}
	return v
}

// Format prints a placeholder, whatever the verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "<raw value>") }

// MarshalJSON always fails. AppendJSON is the deliberate way.
func (Value) MarshalJSON() ([]byte, error) {
	return nil, errors.New("record: a raw value cannot be marshalled")
}

// Carry implements wire.Carrier.
func (v *Value) Carry(c *wire.Codec) { Carry(c, v) }

// Carry is the layout of a Value inside a sealed envelope.
func Carry(c *wire.Codec, v *Value) {
	wire.Int(c, &v.kind)
	switch v.kind {
	case Absent, Null:
	case Bool, Number, String:
		wire.String(c, &v.text)
	case Array, Object:
		if c.Reading() {
			v.nested = new(nested)
		}
		wire.List(c, &v.nested.items, Carry)
		if v.kind == Object {
			wire.List(c, &v.nested.keys, wire.String)
			if len(v.nested.keys) != len(v.nested.items) {
				c.Fail()
			}
		}
	default:
		c.Fail()
	}
}
