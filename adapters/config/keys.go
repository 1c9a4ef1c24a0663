package config

import (
	"reflect"
	"slices"
	"strings"
)

// A key is one key of a mapping, as a struct's field defines it.
type key struct {
	name  string
	index []int
	reflect.StructField
}

func (k key) is(tag string) bool { return k.Tag.Get(tag) == "true" }

// keysOf lists the keys of a struct, those of inlined structs included.
func keysOf(t reflect.Type) []key {
	var keys []key
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			for _, inner := range keysOf(field.Type) {
				inner.index = slices.Concat(field.Index, inner.index)
				keys = append(keys, inner)
			}
		case name != "" && name != "-":
			keys = append(keys, key{name, field.Index, field})
		}
	}
	return keys
}

// choicesOf returns the words that a type or a key is limited to, if it is.
func choicesOf(t reflect.Type, tag reflect.StructTag) []string {
	if list := tag.Get("enum"); list != "" {
		return strings.Split(list, ",")
	}
	method := reflect.Zero(t).MethodByName("Choices")
	if !method.IsValid() {
		return nil
	}
	var words []string
	for _, choice := range method.Call(nil)[0].Seq2() {
		words = append(words, choice.String())
	}
	return words
}

// isOrdered reports whether t is a policy.Ordered.
func isOrdered(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && strings.HasPrefix(t.Name(), "Ordered[")
}
