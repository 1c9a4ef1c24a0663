package tool

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/model/record"
)

// A Schema is JSON Schema. These few constructors can only write the subset that every
// MCP client accepts: no $ref, no unions, no type arrays.
type Schema struct {
	json  string
	words []string // its member names and listed values
}

// A Property is a member of an object.
type Property struct {
	name   string
	schema Schema
}

// As makes s the member of an object with this name, which ends in "?" if it is optional.
func (s Schema) As(name string) Property { return Property{name, s} }

// Optional returns p as a member that may be left out.
func (p Property) Optional() Property { return Property{p.name + "?", p.schema} }

func quote(text string) string { return string(record.AppendString(nil, text)) }

func list(items []string) string {
	text, _ := json.Marshal(items) // texts cannot fail
	return string(text)
}

func typed(kind, description, more string, words ...string) Schema {
	if description != "" {
		more = `,"description":` + quote(description) + more
	}
	return Schema{`{"type":"` + kind + `"` + more + `}`, words}
}

// Text is a string.
func Text(description string) Schema { return typed("string", description, "") }

// Flag is a boolean.
func Flag(description string) Schema { return typed("boolean", description, "") }

// Integer is a whole number.
func Integer(description string) Schema { return typed("integer", description, "") }

// Number is any number.
func Number(description string) Schema { return typed("number", description, "") }

// AnyObject is an object with any members.
func AnyObject(description string) Schema { return typed("object", description, "") }

// Anything is a value of any JSON type.
func Anything(description string) Schema {
	return Schema{json: `{"description":` + quote(description) + `}`}
}

// OneOf is one of some strings.
func OneOf[T ~string](description string, choices ...T) Schema {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return typed("string", description, `,"enum":`+list(words), words...)
}

// Array is a list.
func Array(description string, items Schema) Schema {
	return typed("array", description, `,"items":`+items.json, items.words...)
}

// MapOf is an object whose members have any names.
func MapOf(description string, values Schema) Schema {
	return typed("object", description, `,"additionalProperties":`+values.json, values.words...)
}

// Object is an object with these members.
func Object(description string, properties ...Property) Schema {
	var members, required, words []string
	for _, p := range properties {
		name, optional := strings.CutSuffix(p.name, "?")
		members, words = append(members, quote(name)+":"+p.schema.json), slices.Concat(words, []string{name}, p.schema.words)
		if !optional {
			required = append(required, name)
		}
	}
	more := `,"properties":{` + strings.Join(members, ",") + `}`
	if required != nil {
		more += `,"required":` + list(required)
	}
	return typed("object", description, more, words...)
}
