// Package engine holds what the engines below it share. An engine does one kind of work for
// any tool: it reads arguments, reads sources, compares, renders or checks. None knows a
// tool's name, or imports the broker.
package engine

import (
	"context"
	"errors"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/pseudonym"
)

// ErrTooLarge reports a result that no reply can hold.
var ErrTooLarge = errors.New("the result is too large")

// A Call is what the engines know of one call.
type Call struct {
	ID string
	Carried
	Setting
	minter *pseudonym.Minter
}

// Carried is the part of a Call that passes from stage to stage.
type Carried struct {
	Caller   policy.Caller
	Target   Target     // by authorize
	Set      golden.Set // by fetch, and never changed after it
	Findings []Finding  // by correlate
	// Lengthened lists the people whose short code is someone else's in the case; by scrub.
	Lengthened []pseudonym.Person
}

// Setting is the part of a Call that each stage works out anew.
type Setting struct {
	Policy       *policy.Policy
	PolicyDigest string
	Scanner      *detect.Scanner
	NamesPage    string // the address at which a person can conceal a name
	Case         Case
	Access       *policy.Access
	Entity       *policy.Entity // nil for a call that names none
	View         *policy.View
}

// A Case holds the key of a call's pseudonyms, and what was released under them.
type Case interface {
	Key() []byte
	// Resolve fails with pseudonym.ErrUnknown or pseudonym.ErrAmbiguous if a handle stands for no one thing.
	Resolve(ctx context.Context, handle string) (pseudonym.Entry, error)
	Seal(bound, plain []byte) ([]byte, error)
	Unseal(bound, sealed []byte) ([]byte, error)
}

// A Target names the entity that a call is about, and either a master view or the source of an instance.
type Target struct{ Entity, View, Source string }

// A Finding says how sources agree on something, and never what they hold.
type Finding struct {
	Subject          int // in Set.Subjects; -1 if it is about the whole result
	Field, Namespace string
	Kind             event.Kind
	Groups           [][]int // of places in policy.Policy.Sources
	Distinct         int
	Detail           string
	// Differing lists, in a survey, the sources whose values are more than written differently.
	Differing []SourcePair
	// Attributes are those that it is about, by index.
	Attributes []int
	// Fields names those that it is about as the tools take them. None is hidden from the caller.
	Fields []string
	// IfConflict marks a difference in one attribute, which is reported only if
	// the released values differ too.
	IfConflict bool
	// Repeats marks a conflict that another finding reports. Only its released values are shown.
	Repeats bool
}

// A SourcePair is two places in policy.Policy.Sources, the lower first.
type SourcePair struct{ First, Second int }

// Reset empties the Call for another, and keeps its memory.
func (call *Call) Reset() {
	call.Set.Reset()
	*call = Call{Carried: Carried{Set: call.Set}, minter: call.minter}
}

// Aim sets the Entity and View that the Target names.
func (call *Call) Aim() {
	call.Entity = call.Policy.Entity(call.Target.Entity)
	if call.Entity != nil {
		call.View = call.Entity.Layer(call.Target.Source, call.Target.View)
	}
}

// Owner returns one of the call's subjects.
func (call *Call) Owner(index int) golden.Owner {
	s := &call.Set.Subjects[index]
	grant := call.Access.GrantAt(s.Entity)
	return golden.Owner{Subject: s, Index: index, Model: grant.Entity, Grant: grant}
}

// Searcher returns the finder of what must not be in the call's text.
func (call *Call) Searcher() *golden.Searcher {
	return &golden.Searcher{Set: &call.Set, Access: call.Access, Scanner: call.Scanner}
}

// Minter returns the call's one minter, which is not safe for concurrent use.
func (call *Call) Minter() *pseudonym.Minter {
	if key := call.Case.Key(); call.minter == nil || !call.minter.Has(key) {
		call.minter = pseudonym.New(key)
	}
	call.minter.Lengthen(call.Lengthened)
	return call.minter
}

// Names returns what the caller calls each source.
func (call *Call) Names() *Names {
	if call.Access.SourceNames {
		return &Names{known: call.Policy.Sources}
	}
	return &Names{sources: call.Policy.Sources, minter: call.Minter(), known: make([]string, len(call.Policy.Sources))}
}

// Names gives sources the names that one caller knows them by: their own, or aliases.
type Names struct {
	sources, known []string
	minter         *pseudonym.Minter
}

// Of returns the name of a source, given its place in policy.Policy.Sources.
func (n *Names) Of(source int) string {
	if n.known[source] == "" {
		n.known[source] = n.minter.Alias(n.sources[source])
	}
	return n.known[source]
}

// Record returns the entity's record in the source that the caller named, or nil.
func (n *Names) Record(e *policy.Entity, name string) *policy.Record {
	i := slices.IndexFunc(e.Records, func(r *policy.Record) bool { return n.Of(r.SourceIndex) == name })
	if i < 0 {
		return nil
	}
	return e.Records[i]
}
