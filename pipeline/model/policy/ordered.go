package policy

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Ordered is a mapping that keeps the order in which it was written, which is
// precedence for records and the order of release for fields.
type Ordered[T any] []Named[T]

// Named is one entry of an Ordered.
type Named[T any] struct {
	Name  string
	Value T
}

// Get returns the entry with this name.
func (o Ordered[T]) Get(name string) (value T, ok bool) {
	if i := slices.IndexFunc(o, func(n Named[T]) bool { return n.Name == name }); i >= 0 {
		return o[i].Value, true
	}
	return value, false
}

// Names lists the keys in order.
func (o Ordered[T]) Names() []string {
	names := make([]string, len(o))
	for i, entry := range o {
		names[i] = entry.Name
	}
	return names
}

// MarshalJSONTo writes a JSON object.
func (o Ordered[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, entry := range o {
		if err := errors.Join(enc.WriteToken(jsontext.String(entry.Name)), json.MarshalEncode(enc, entry.Value)); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom reads a JSON object.
func (o *Ordered[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.Join(errors.New("expected an object"), err)
	}
	for dec.PeekKind() != '}' {
		var entry Named[T]
		if err := errors.Join(json.UnmarshalDecode(dec, &entry.Name), json.UnmarshalDecode(dec, &entry.Value)); err != nil {
			return err
		}
		*o = append(*o, entry)
	}
	_, err := dec.ReadToken()
	return err
}
