package pipeline

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/oversight"
)

// Selection returns the view of a reply's top-level records: the one asked for,
// less the attributes that a choice of fields leaves out.
func (call *Call) Selection() *policy.View { return call.View.Select(call.Entity, call.Parsed.Fields) }

// Owner returns one of the call's subjects.
func (call *Call) Owner(index int) golden.Owner {
	s := &call.Set.Subjects[index]
	grant := call.Access.GrantAt(s.Entity)
	return golden.Owner{Subject: s, Index: index, Model: grant.Entity, Grant: grant}
}

// Searcher returns the finder of what must not be in the call's text.
func (s *Shared) Searcher(call *Call) *golden.Searcher {
	return &golden.Searcher{Set: &call.Set, Access: call.Access, Scanner: s.Scanner}
}

// Metered returns what the limits need to know of a call.
func (s *Shared) Metered(call *Call) oversight.Call {
	return oversight.Call{ID: call.ID, Principal: call.Caller.Principal, Case: call.Case, Limits: s.Policy.Spec.Limits, Again: call.Again}
}

// Minter returns the minter of the call's case, for use until the stage returns.
func (call *Call) Minter() *pseudonym.Minter {
	call.minter = call.minter.For(call.Case.Key())
	call.minter.Lengthen(call.Lengthened)
	return call.minter
}

// SubjectEntry returns what the case's index must know of a person who is shown.
func SubjectEntry(p pseudonym.Person, shown pseudonym.Identity) pseudonym.Entry {
	return pseudonym.Entry{Handle: shown.Handle(), Kind: pseudonym.KindSubject, Scope: p.Entity, Value: p.ID, About: p.About}
}

// Names gives sources the names that one caller knows them by.
type Names struct {
	sources []string
	minter  *pseudonym.Minter // nil for a caller who sees real names
	aliases []string
}

// Names returns what a caller with this access calls each source.
func (s *Shared) Names(access *policy.Access, minter *pseudonym.Minter) Names {
	if access.SourceNames {
		return Names{sources: s.Policy.Sources}
	}
	return Names{sources: s.Policy.Sources, minter: minter}
}

// Of returns the name of a source, given its place in policy.Policy.Sources.
func (n *Names) Of(source int) string {
	if n.minter == nil {
		return n.sources[source]
	}
	if n.aliases == nil {
		n.aliases = make([]string, len(n.sources))
	}
	if n.aliases[source] == "" {
		n.aliases[source] = n.minter.Alias(n.sources[source])
	}
	return n.aliases[source]
}

// Record returns the entity's record in the source that the caller named, or nil.
func (n *Names) Record(e *policy.Entity, name string) *policy.Record {
	if i := slices.IndexFunc(e.Records, func(r *policy.Record) bool { return n.Of(r.SourceIndex) == name }); i >= 0 {
		return e.Records[i]
	}
	return nil
}
