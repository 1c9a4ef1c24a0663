package tools

import (
	"slices"
	"testing"

	"scrim/pipeline/model/record"
)

// Some clients refuse a whole server for one schema that uses more than this.
func TestSchemasKeepToWhatEveryClientAccepts(t *testing.T) {
	var check func(at string, schema record.Value)
	check = func(at string, schema record.Value) {
		kind := schema.At("type")
		if schema.Kind() != record.Object || kind.Kind() == record.Array || (kind.Reveal() == "array") != schema.At("items").Held() {
			t.Errorf("%s is %s", at, record.AppendJSON(nil, schema))
		}
		for i, keyword := range schema.Keys() {
			switch inner := schema.Items()[i]; keyword {
			case "items", "additionalProperties":
				check(at+"[]", inner)
			case "properties":
				for j, name := range inner.Keys() {
					check(at+"."+name, inner.Items()[j])
				}
			default:
				if !slices.Contains([]string{"type", "description", "required", "enum"}, keyword) {
					t.Errorf("%s uses %s", at, keyword)
				}
			}
		}
	}
	for _, d := range Definitions() {
		for _, text := range [][]byte{d.Input, d.Output} {
			schema, err := record.Parse(text)
			if err != nil || schema.At("type").Reveal() != "object" || d.Description == "" {
				t.Errorf("%s: %v in %s", d.Name, err, text)
			}
			check(d.Name, schema)
		}
	}
}
