package bundle

import (
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
)

// ReadSaved returns a command's output from the file that an auditor kept it in,
// as it was printed: shells and editors add byte order marks and change line ends.
func ReadSaved(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return asPrinted(string(text)), err
}

func asPrinted(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) + "\n"
}

// readKeyLines reads a file of keys, one a line, that were printed with or without --json.
func readKeyLines(path string) (string, error) {
	text, err := ReadSaved(path)
	var printed struct {
		Keys []string `json:"keys"`
	}
	if json.Unmarshal([]byte(text), &printed) == nil {
		text = strings.Join(printed.Keys, "\n")
	}
	return text, err
}

// ReadKeys reads a log's public keys from a file.
func ReadKeys(path string) (*tree.Keys, error) {
	text, err := readKeyLines(path)
	if err != nil {
		return nil, err
	}
	return tree.ParseKeys(text)
}

// ReadPolicy reads witnesses' keys, or a policy, from a file.
func ReadPolicy(path string) (witness.Policy, error) {
	text, err := readKeyLines(path)
	if err != nil {
		return witness.Policy{}, err
	}
	return witness.ParsePolicy(text)
}

// ParseCheckpoint reads a checkpoint that was printed with or without --json.
func ParseCheckpoint(text string, keys *tree.Keys) (tree.Checkpoint, error) {
	var printed tree.Checkpoint
	if json.Unmarshal([]byte(text), &printed) == nil {
		text = printed.Note
	}
	return keys.Open(asPrinted(text))
}

// ReadCheckpoint reads a checkpoint from a file, or takes the one that ends a bundle.
// One that the keys did not sign is a *verify.Problem.
func ReadCheckpoint(path string, keys *tree.Keys) (tree.Checkpoint, error) {
	if b, err := Open(path); err == nil {
		_, c, err := b.Manifest(keys)
		return c, err
	}
	text, err := ReadSaved(path)
	if err != nil {
		return tree.Checkpoint{}, err
	}
	c, err := ParseCheckpoint(text, keys)
	if err != nil {
		return c, verify.Problemf(verify.Forged, verify.Nowhere, "the checkpoint in %s: %v", path, err)
	}
	return c, nil
}
