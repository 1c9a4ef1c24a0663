package config

import (
	"path"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"scrim/pipeline/privacy/normalise"
)

// Schema returns the JSON Schema of the file, for editors. It follows the same
// tags as the decoder. What keys say of each other is left to Load.
func Schema() ([]byte, error) {
	definitions := schemaDefinitions{
		"variable": {Type: "string", Pattern: `\$\{[^{}]+\}`, Description: "${NAME} reads the environment, and ${file:PATH} a file."},
		"text":     {Types: []string{"string", "number", "boolean", "null"}},
		"boolean":  orVariable(&jsonschema.Schema{Type: "boolean"}),
		"number":   orVariable(&jsonschema.Schema{Type: "integer", Minimum: new(0.0)}),
		"duration": orVariable(&jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ns|us|µs|ms|s|m|h))+$`}, &jsonschema.Schema{Const: new(any(0))}),
		"namespace": {Type: "string", Examples: []any{
			normalise.PersonName, normalise.PersonFirstName, normalise.PersonLastName, normalise.OrganisationName,
			normalise.Address, normalise.Email, normalise.Phone, normalise.DateOfBirth}},
	}
	root := definitions.mapping(reflect.TypeFor[File]())
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Scrim configuration", definitions
	text, err := json.Marshal(root, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

type schemaDefinitions map[string]*jsonschema.Schema

func definition(name string) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#/definitions/" + name}
}

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: choices}
}

func orVariable(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return anyOf(append(choices, definition("variable"), &jsonschema.Schema{Type: "null"})...)
}

func (d schemaDefinitions) of(t reflect.Type, tag reflect.StructTag) *jsonschema.Schema {
	name := path.Base(t.PkgPath()) + "." + t.Name()
	switch {
	case t.Kind() == reflect.Pointer:
		return d.of(t.Elem(), tag)
	case t.Kind() == reflect.Struct:
		if d[name] == nil {
			d[name] = d.mapping(t)
		}
		return definition(name)
	case isOrdered(t):
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: d.of(t.Elem().Field(1).Type, "")}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: d.of(t.Elem(), "")}
	case t.Kind() == reflect.Slice: // one item needs no brackets
		return anyOf(&jsonschema.Schema{Type: "array", Items: d.of(t.Elem(), tag)}, d.of(t.Elem(), tag))
	case choicesOf(t, tag) != nil:
		words := new(jsonschema.Schema)
		for _, word := range choicesOf(t, tag) {
			words.Enum = append(words.Enum, word)
		}
		if tag.Get("enum") != "" {
			return orVariable(words)
		}
		d[name] = orVariable(words)
		return definition(name)
	case t == reflect.TypeFor[normalise.Namespace]():
		return definition("namespace")
	case t == reflect.TypeFor[time.Duration]():
		return definition("duration")
	case t.Kind() == reflect.Bool:
		return definition("boolean")
	case t.Kind() == reflect.String:
		return definition("text")
	}
	return definition("number")
}

func (d schemaDefinitions) mapping(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	var short *jsonschema.Schema
	for _, k := range keysOf(t) {
		property := d.of(k.Type, k.Tag)
		if property.Ref != "" { // in this draft, a $ref hides what stands beside it
			property = &jsonschema.Schema{AllOf: []*jsonschema.Schema{property}}
		}
		if property.Description = k.Tag.Get("doc"); k.Tag.Get("for") != "" {
			property.Description += " For sources of type " + k.Tag.Get("for") + "."
		}
		s.Properties[k.name], s.PropertyOrder = property, append(s.PropertyOrder, k.name)
		if k.is("required") {
			s.Required = append(s.Required, k.name)
		}
		if k.is("short") {
			short = d.of(k.Type, k.Tag)
		}
	}
	if short != nil {
		return anyOf(s, short)
	} else if s.Required == nil {
		s.Type, s.Types = "", []string{"object", "null"}
	}
	return s
}
