package config_test

import (
	"bytes"
	"os"
	"testing"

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
