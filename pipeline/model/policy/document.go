package policy

import (
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json"
)

// documentVersion is the version of the stored form of a policy.
const documentVersion = 1

// A Document is a policy as the audit log stores it: all that replay needs, with
// whatever could be a value, a host or a secret replaced by a keyed commitment.
type Document struct {
	V    int `json:"v"`
	Spec `json:",embed"`
	// Sources commits to each source's type and address, and where its records are.
	Sources map[string]string `json:"sources"`
	// Detectors and Texts commit to the detect, and the resources and prompts, sections.
	Detectors string `json:"detectors,omitzero"`
	Texts     string `json:"texts"`
}

// A Committer makes a digest that nobody without the keyring can test a guess against.
type Committer func(label string, data []byte) [32]byte

// Document returns the stored form. sources describes each source without its secrets.
func (p *Policy) Document(sources map[string]string, digest Committer) ([]byte, error) {
	var failure error
	encode := func(v any) []byte {
		data, err := json.Marshal(v, json.Deterministic(true))
		if err != nil {
			failure = err
		}
		return data
	}
	commit := func(v any) string {
		sum := digest("policy", encode(v))
		return "commitment:" + hex.EncodeToString(sum[:12])
	}
	doc := Document{V: documentVersion, Sources: map[string]string{}, Texts: commit([]any{p.Spec.Resources, p.Spec.Prompts})}
	if len(p.Spec.Detect.Patterns)+len(p.Spec.Detect.Allow) > 0 {
		doc.Detectors = commit(p.Spec.Detect)
	}
	for name, description := range sources {
		doc.Sources[name] = commit(description)
	}
	// A deep copy, so that the values can be replaced.
	if err := json.Unmarshal(encode(p.Spec), &doc.Spec); err != nil {
		return nil, err
	}
	for _, role := range doc.Security.Roles {
		for _, e := range p.Entities {
			grant, _ := role.Value.grant(e)
			for _, rule := range grant.Rows {
				if rule.Value != nil {
					*rule.Value = commit(*rule.Value)
				}
			}
		}
	}
	data := encode(doc)
	return data, failure
}

// ReadDocument compiles a stored policy. Its row rules hold commitments for
// values, so it can replay decisions but not serve.
func ReadDocument(data []byte) (*Document, *Policy, error) {
	doc := new(Document)
	if err := json.Unmarshal(data, doc); err != nil {
		return nil, nil, fmt.Errorf("reading a stored policy: %w", err)
	}
	if doc.V != documentVersion {
		return nil, nil, fmt.Errorf("a stored policy has format version %d; this release reads version %d", doc.V, documentVersion)
	}
	p, err := Compile(doc.Spec)
	return doc, p, err
}
