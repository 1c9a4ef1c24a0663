package config_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"scrim/adapters/config"
)

func TestPublishedSchemaIsCurrent(t *testing.T) {
	published, err := os.ReadFile("../../docs/scrim.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	if generated, err := config.Schema(); err != nil || !bytes.Equal(generated, published) {
		t.Errorf("run: go run ./cmd/scrim schema > docs/scrim.schema.json (%v)", err)
	}
}

func TestSchemaExplainsEveryKey(t *testing.T) {
	text, err := config.Schema()
	var root jsonschema.Schema
	if err != nil || json.Unmarshal(text, &root) != nil {
		t.Fatal("no schema", err)
	}
	root.Definitions["the top"] = &root
	for name, definition := range root.Definitions {
		for _, s := range append(definition.AnyOf, definition) {
			for key, property := range s.Properties {
				if !regexp.MustCompile(`^\pL`).MatchString(property.Description) {
					t.Errorf("%s of %s has no doc tag", key, name)
				}
			}
		}
	}
}
