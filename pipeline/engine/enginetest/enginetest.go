// Package enginetest builds calls for tests that need no broker. All of them are under policy.json.
package enginetest

import (
	"context"
	_ "embed" // for the policy
	"strings"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/test/testbed/must"
)

// Document is the policy, as the audit log stores it.
//
//go:embed policy.json
var Document string

// Policy compiles the Document, after replacing pairs of texts in it.
func Policy(replacements ...string) *policy.Policy {
	_, p, err := policy.ReadDocument([]byte(strings.NewReplacer(replacements...).Replace(Document)))
	return must.Get(p, err)
}

// Call returns a call by one role about an entity's golden record. replacements are as for Policy.
func Call(role, entity string, replacements ...string) *engine.Call {
	p, call := Policy(replacements...), new(engine.Call)
	call.Caller = policy.Caller{Principal: "ann", Roles: []string{role}, Purpose: "support"}
	call.Policy, call.Access = p, p.Access(call.Caller.Roles, "support", policy.ReadRecords)
	call.Scanner, call.Case = must.Get(detect.New(detect.Config{})), Case{}
	call.Target = engine.Target{Entity: entity, View: policy.DefaultView}
	call.Aim()
	return call
}

// Add puts a subject in a call, as if it had been fetched. Each row is a source's name, a space and a JSON document.
func Add(call *engine.Call, entity, id string, rows ...string) golden.Node {
	e := call.Policy.Entity(entity)
	subject := golden.Subject{Entity: e.Index, ID: record.StringValue(id)}
	for _, text := range rows {
		source, document, _ := strings.Cut(text, " ")
		row, _ := golden.Bind(e.Record(source), must.Get(record.Parse([]byte(document))))
		subject.Rows = append(subject.Rows, row)
	}
	call.Set.Subjects = append(call.Set.Subjects, subject)
	return golden.Node{Subject: len(call.Set.Subjects) - 1}
}

// A Case has a fixed key, and knows the entries that a test puts in it, by handle.
type Case map[string]pseudonym.Entry

// Key implements engine.Case.
func (Case) Key() []byte { return []byte("a key for tests") }

// Seal implements engine.Case.
func (Case) Seal(_, plain []byte) ([]byte, error) { return plain, nil }

// Unseal implements engine.Case.
func (Case) Unseal(_, sealed []byte) ([]byte, error) { return sealed, nil }

// Resolve implements engine.Case.
func (c Case) Resolve(_ context.Context, handle string) (pseudonym.Entry, error) {
	entry, known := c[handle]
	if !known {
		return entry, pseudonym.ErrUnknown
	}
	return entry, nil
}
