// Package bundle writes, reads and verifies a folder, or its zip archive, that holds part or all of
// an audit log, with what it takes to check it against a public key.
// docs/audit-format.md specifies the files.
package bundle

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/tree"
)

// The files of a bundle.
const (
	EventsFile      = "events.jsonl"
	manifestFile    = "manifest.txt"
	hashesFile      = "hashes.bin"
	checkpointsFile = "checkpoints.txt"
	policiesFolder  = "policies"
)

const (
	manifestHeader = "scrim bundle v1\n"
	// A record of hashesFile is a level, or disclosed, and a hash.
	recordSize = 1 + len(tree.Hash{})
	disclosed  = 0xff
)

// Scope says which events a bundle was asked to hold. The zero value is all.
type Scope struct {
	Case  string    `json:"case,omitzero"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Following says that the bundle is still being added to.
	Following bool `json:"following,omitzero"`
}

// A Manifest describes a bundle. It is signed, so that nobody without the key
// can pass off part of a bundle as the whole.
type Manifest struct {
	Scope      Scope     `json:"scope"`
	Written    time.Time `json:"written"`
	Checkpoint string    `json:"checkpoint"` // covers all the bundle's hashes
	Events     int64     `json:"events"`
	EventBytes int64     `json:"eventBytes"`

	Hashes      Content  `json:"hashes"`
	Checkpoints Content  `json:"checkpoints"`
	Policies    []string `json:"policies"`
	// Cosigned has the last checkpoint that each witness cosigned, with the cosignatures.
	Cosigned []string `json:"cosigned,omitempty"`
}

// Content identifies the bytes of a file.
type Content struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// parseManifest reads a manifest without checking its signature.
func parseManifest(signed []byte) (Manifest, error) {
	var m Manifest
	rest, ok := strings.CutPrefix(string(signed), manifestHeader)
	body, _, _ := strings.Cut(rest, "\n")
	if !ok || json.Unmarshal([]byte(body), &m) != nil {
		return Manifest{}, errors.New(manifestFile + " is not the manifest of a version 1 bundle")
	}
	return m, nil
}

func policyFile(digest string) string { return fmt.Sprintf("%s/%s.json", policiesFolder, digest) }
