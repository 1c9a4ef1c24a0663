package mcp

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/remote"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A schema is a tool's input schema.
type schema struct{ record.Value }

func schemaOf(tool *sdk.Tool) schema {
	text, _ := json.Marshal(tool.InputSchema) // it was JSON a moment ago
	v, _ := record.Parse(text)
	return schema{v}
}

func (s schema) takes(argument, kind string) (found bool) {
	property := s.At("properties", argument)
	for _, field := range []string{"type", "anyOf.type", "oneOf.type"} {
		driver.IDs(driver.Field(property, field), func(name string) { found = found || name == kind })
	}
	return found
}

// fit gives arguments the types that the tool takes, and reports whether that
// was possible: no record has the id "abc" where ids are numbers.
func (s schema) fit(tool string, arguments []remote.Parameter) (possible bool, err error) {
	for _, required := range s.At("required").Items() {
		if !slices.ContainsFunc(arguments, func(p remote.Parameter) bool { return p.Name == required.Reveal() }) {
			return false, driver.Localf("the tool %q needs the argument %q; add it under arguments", tool, required.Reveal())
		}
	}
	for i, p := range arguments {
		text := p.Value.Reveal()
		switch numeric := s.takes(p.Name, "integer") || s.takes(p.Name, "number"); {
		case s.takes(p.Name, "string"):
			arguments[i].Value = record.StringValue(text)
		case numeric && record.IsNumber(text) && (s.takes(p.Name, "number") || !strings.Contains(text, ".")):
			arguments[i].Value = record.NumberValue(text)
		case s.takes(p.Name, "boolean") && query.Truth(p.Value) >= 0:
			arguments[i].Value = record.BoolValue(query.Truth(p.Value) == 1)
		case !numeric && !s.takes(p.Name, "boolean"): // a type that is left to the server
		case p.Sought:
			return false, nil
		default:
			return false, driver.Localf("the tool %q takes another type for the argument %q; check arguments and search", tool, p.Name)
		}
	}
	return true, nil
}
