// Package tool says what a tool is: a definition for clients, terms for the policy, and an
// Operation that the stages run. Package tools lists them.
package tool

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// An Operation is one call of one tool, as it passes the stages. Each stage has a new one, so
// what a later method needs must be in an exported field, of a type that wire.Fields can carry.
type Operation interface {
	// Parse reads the arguments, which fills in the facts that authorize decides on.
	Parse(*arguments.Reader)
	// Fetch reads what the reply is made of. A refusal is a fact of the session, and no error.
	Fetch(*read.Session) error
	// Compare adds the findings.
	Compare(*compare.Comparer)
	// Write writes the members of the reply. The only way to a value is through its field's action.
	Write(*render.Writer)
	// Check accounts for the finished reply by a walk of its own, which never calls Write.
	Check(*check.Walker, record.Value)
}

// A Committer is an Operation with an effect.
type Committer interface {
	// Commit returns what to do once the call is recorded. That may run more than once, and must not keep the Call.
	Commit(*engine.Call) func(context.Context) error
}

// A Narrower is an Operation that can release a part of its checked reply in place of the whole.
type Narrower interface {
	// Narrows reports whether this call releases a part.
	Narrows() bool
	// Narrow builds the part out of the reply's own values. It may fail with engine.ErrTooLarge.
	Narrow(ctx context.Context, reply record.Value) (record.Value, error)
}

// Method is the MCP method that a call came by.
type Method string

// The methods that pass through the pipeline. For all but CallTool, the reply's
// body is the MCP result itself: {"resources":…}, {"contents":…},
// {"prompts":…} or {"description":…,"messages":…}.
const (
	CallTool      Method = "tools/call"
	ListResources Method = "resources/list"
	ReadResource  Method = "resources/read"
	ListPrompts   Method = "prompts/list"
	GetPrompt     Method = "prompts/get"
)

// A Tool is one entry of the catalogue. A method other than CallTool is one too, named for the method and without a Title.
type Tool struct {
	Name, Title, Description string
	Terms                    decide.Terms
	// Arguments lists the required ones first.
	Arguments, Result []Property
	// Effect says that the tool changes Scrim's own state, and Idempotent that doing so again changes nothing more.
	Effect, Idempotent bool
	New                func(Stores) Operation
}

// Signature returns the names of the required arguments, and of the others.
func (t *Tool) Signature() (required, optional []string) {
	for _, p := range t.Arguments {
		if name, isOptional := strings.CutSuffix(p.name, "?"); isOptional {
			optional = append(optional, name)
		} else {
			required = append(required, name)
		}
	}
	return required, optional
}

// Words returns the member names and listed values of the tool's result.
func (t *Tool) Words() map[string]bool {
	words := map[string]bool{}
	for _, word := range Object("", t.Result...).words {
		words[word] = true
	}
	return words
}

// A Definition is a tool as tools/list shows it.
type Definition struct {
	Name, Title, Description string
	Input, Output            jsontext.Value // JSON Schema
	Effect, Idempotent       bool
}

// Definition returns the tool as tools/list shows it.
func (t *Tool) Definition() Definition {
	input, output := jsontext.Value(Object("", t.Arguments...).json), jsontext.Value(Object("", t.Result...).json)
	return Definition{t.Name, t.Title, t.Description, input, output, t.Effect, t.Idempotent}
}

// Needs returns the terms of a tool that releases records to those who hold a capability.
func Needs(c policy.Capability) decide.Terms { return decide.Terms{Needs: []policy.Capability{c}} }
