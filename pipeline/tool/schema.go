package tool

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/model/record"
)

// A schema is JSON Schema text. These few constructors can only write the
// subset that every MCP client accepts: no $ref, no unions, no type arrays.
type schema string

// A property is a member of an object; a name that ends in "?" is optional.
type property struct {
	name   string
	schema schema
}

func quote(text string) string { return string(record.AppendString(nil, text)) }

// words collects the member names and listed values of all schemas.
var words = map[string]bool{Steward: true}

// IsWord reports whether text is a fixed word of some tool's schema.
func IsWord(text string) bool { return words[text] }

func list[T ~string](items []T) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		words[string(item)] = true
		quoted[i] = quote(string(item))
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

func typed(kind, description, more string) schema {
	if description != "" {
		more = `,"description":` + quote(description) + more
	}
	return schema(`{"type":"` + kind + `"` + more + `}`)
}

func text(description string) schema    { return typed("string", description, "") }
func flag(description string) schema    { return typed("boolean", description, "") }
func integer(description string) schema { return typed("integer", description, "") }

// anything is a value of any JSON type.
func anything(description string) schema { return schema(`{"description":` + quote(description) + `}`) }

func oneOf[T ~string](description string, choices ...T) schema {
	return typed("string", description, `,"enum":`+list(choices))
}

func array(description string, items schema) schema {
	return typed("array", description, `,"items":`+string(items))
}

func mapOf(description string, values schema) schema {
	return typed("object", description, `,"additionalProperties":`+string(values))
}

func object(description string, properties ...property) schema {
	var members, required []string
	for _, p := range properties {
		name, optional := strings.CutSuffix(p.name, "?")
		words[name] = true
		members = append(members, quote(name)+":"+string(p.schema))
		if !optional {
			required = append(required, name)
		}
	}
	more := `,"properties":{` + strings.Join(members, ",") + `}`
	if required != nil {
		more += `,"required":` + list(required)
	}
	return typed("object", description, more)
}

// define completes a tool from its arguments, the required ones first.
func define(t Tool, d Definition, arguments []property, result ...property) *Tool {
	for _, p := range arguments {
		name, optional := strings.CutSuffix(p.name, "?")
		if t.Arguments = append(t.Arguments, name); !optional {
			t.Required++
		}
	}
	d.Name, d.Input, d.Output = string(t.Name), jsontext.Value(object("", arguments...)), jsontext.Value(object("", result...))
	t.definition = d
	return &t
}
