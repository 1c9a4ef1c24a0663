package bundle

import (
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"scrim/audit/tree"
	"scrim/audit/verify"
)

// ReadSaved returns a command's output from the file that an auditor kept it in,
// as it was printed: shells and editors add byte order marks and change line ends.
func ReadSaved(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")) + "\n", err
}

// ReadKeys reads public keys from a file, printed with or without --json.
func ReadKeys(path string) (*tree.Keys, error) {
	text, err := ReadSaved(path)
	if err != nil {
		return nil, err
	}
	var printed struct {
		Keys []string `json:"keys"`
	}
	if json.Unmarshal([]byte(text), &printed) == nil {
		text = strings.Join(printed.Keys, "\n")
	}
	return tree.ParseKeys(text)
}

// ReadCheckpoint reads a checkpoint from a file, printed with or without --json,
// or takes the one that ends the bundle in a folder. One that the keys did not
// sign is a *verify.Problem.
func ReadCheckpoint(path string, keys *tree.Keys) (tree.Checkpoint, error) {
	if b, err := Open(path); err == nil {
		_, c, err := b.Manifest(keys)
		return c, err
	}
	text, err := ReadSaved(path)
	if err != nil {
		return tree.Checkpoint{}, err
	}
	var c tree.Checkpoint
	if json.Unmarshal([]byte(text), &c) == nil {
		text = c.Note
	}
	if c, err = keys.Open(text); err != nil {
		return c, verify.Problemf(verify.Forged, verify.Nowhere, "the checkpoint in %s: %v", path, err)
	}
	return c, nil
}
