// Package read reads the sources for one call, and keeps of what they return only the subjects
// that were asked for and that the caller may see.
//
// It has four layers, each built on the one before: tables asks the sources, loader makes subjects
// of their rows, tester applies the caller's filters, and Session finds and releases subjects.
package read

import (
	"context"

	"github.com/rs/zerolog"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// Limits on one call.
const (
	maxRecords   = 10_000   // in a reply, and rows of one subject
	maxBatchRows = 500_000  // of one record, for a batch of subjects
	maxBytes     = 24 << 20 // of values in a reply
)

// Sources is what all sessions under one policy read.
type Sources struct {
	// Tables has every record of the policy, and each join's cross-reference table.
	Tables    map[*policy.Record]query.Table
	Overrides Overrides
	Runs      Runs
	// Memory is shared by all calls of the process.
	Memory *allowance.Allowance
	Log    zerolog.Logger
}

// Overrides are the changes that stewards have approved, and their decisions on duplicates.
type Overrides interface {
	// Overrides returns those of an entity by subject id, oldest first.
	Overrides(entity string) map[string][]task.Override
	// Review ends one for good if the sources have changed.
	Review(ctx context.Context, o task.Override, now task.Reading) error
	Merges(entity string) task.Merges
}

// A Session does all the reads of one call. What it releases goes into the call's Set, and
// why it stopped, if it did, into Facts.
type Session struct {
	tester
	// Progress, unless nil, is told how far a run has come.
	Progress func(engine.Progress)

	scanned      int // subjects that a run has read
	nodes, bytes int // released so far
	read         int // bytes of the subjects in the Set
}

// Open begins the reads of a call, which End must end. reserve is asked, before any read,
// whether the caller may test so many typed values against protected fields.
func (sources *Sources) Open(ctx context.Context, call *engine.Call, reserve func(guesses int) (bool, error)) *Session {
	s := new(Session)
	s.tables = sources.tables(ctx, call)
	s.reserve, s.public = reserve, golden.Public{Access: call.Access, Scanner: call.Scanner, Minter: call.Minter()}
	return s
}

func (sources *Sources) tables(ctx context.Context, call *engine.Call) *tables {
	return &tables{Call: call, Ctx: ctx, from: sources, memory: sources.Memory.Lease(call.Caller.Principal), sources: make([]source, len(call.Policy.Sources))}
}

// Release adds a subject to the reply.
func (s *Session) Release(subject *Subject) golden.Node {
	if subject.place == 0 {
		s.admit(subject)
	}
	s.nodes, s.bytes = s.nodes+1, s.bytes+subject.bytes
	s.Facts.TooLarge = s.Facts.TooLarge || s.nodes > maxRecords || s.bytes > maxBytes
	return golden.Node{Subject: subject.place - 1}
}

func (s *Session) admit(subject *Subject) {
	grant := s.Access.GrantAt(subject.Entity)
	for _, from := range grant.Entity.Records {
		if subject.down.has(from) && grant.KeepsSecrets(from) {
			subject.Incomplete = true
		}
		if subject.unfit.has(from) {
			s.sources[from.SourceIndex].Unclassified++
		}
	}
	s.Set.Subjects = append(s.Set.Subjects, subject.Subject)
	subject.place = len(s.Set.Subjects)
	for _, row := range subject.Rows {
		if row.Origin == golden.FromSource {
			s.sources[grant.Entity.Records[row.Record].SourceIndex].shown = true
		}
	}
	subject.bytes = subject.size()
	s.read += subject.bytes
}

// releaseValue adds a subject of which the reply shows one value, and returns its place in the Set.
func (s *Session) releaseValue(subject *Subject) int {
	if subject.place == 0 {
		s.admit(subject)
	}
	const bytesEach = 32
	s.bytes += bytesEach
	s.Facts.TooLarge = s.Facts.TooLarge || len(s.Set.Subjects) > maxRecords || max(s.bytes, s.read) > maxBytes
	return subject.place - 1
}

func (s *Subject) size() (bytes int) {
	for _, row := range s.Rows {
		for _, v := range row.Values {
			bytes += sizeOf(v)
		}
	}
	return bytes
}

func sizeOf(v record.Value) int {
	size := 2 + len(v.Reveal())
	for _, item := range v.Items() {
		size += sizeOf(item)
	}
	return size
}

// Admitted returns those of some subjects that the caller's row rules let them see, by id,
// whether or not a source holds them. Without their rows, sources are read only for the rules.
func (s *Session) Admitted(e *policy.Entity, ids []string, withRows bool) map[string]*Subject {
	var wanted records
	if withRows || len(s.Access.Grant(e).Rows) > 0 {
		wanted = allRecords
	}
	byID := map[string]*Subject{}
	for _, subject := range s.admitted(e, s.load(e, distinct(ids), wanted)) {
		if !withRows {
			subject.Rows, subject.unfit = nil, 0
		}
		byID[subject.ID.Reveal()] = subject
	}
	return byID
}

// End gives back the memory that the session held.
func (s *Session) End() { s.memory.End() }

// Finish sums up the sources for the event and for the reply.
func (s *Session) Finish() *event.Read {
	for i, source := range s.sources {
		if source.Status != "" {
			source.Source = s.Policy.Sources[i]
			s.Facts.Sources = append(s.Facts.Sources, source.SourceRead)
		}
		// A total speaks for records that are not shown, so every source that was asked has a part in it.
		source.shown = source.shown || s.Set.Counted && s.Set.Total > len(s.Set.Roots)
		if status := source.told(); status != "" {
			s.Set.Sources = append(s.Set.Sources, golden.Source{Index: i, Status: status})
		}
	}
	if s.Facts.Deferred {
		s.Set = golden.Set{}
	}
	if s.guessed && !s.Facts.Deferred && !s.Facts.Cancelled { // then the caller is told nothing
		s.Facts.WrongGuesses = len(s.guesses)
	}
	s.Facts.Subjects = len(s.Set.Subjects) + len(s.Set.Figures)
	return &s.Facts
}
