// Package golden holds the raw records of one call, arranged by the policy's
// model, and assembles golden records from them.
package golden

import (
	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/privacy/pseudonym"
)

// A Set is all that fetch read for a reply. It holds only subjects that the
// caller may see, each once, however often the reply shows it.
type Set struct {
	Subjects []Subject
	Roots    []Node
	Summary

	memory memory
}

// A Summary is what a Set has besides its records.
type Summary struct {
	Sources []Source
	// Figures are the rows of a total, which is of the Totalled entities.
	Figures  [][]Figure
	Totalled []int
	// Partial says that a source did not answer.
	Partial bool
	// Total counts a search's matches, if it is Counted. Next is the offset
	// of the next page, and 0 on the last.
	Total, Next int
	// Offset is where the page starts. Unlimited says that the caller gave it no limit, and Shortened that a list was cut to fit.
	Offset               int
	Unlimited, Shortened bool
	Counted              bool
	// Surplus counts the rows, of the subjects in Total, that share their key with another.
	Surplus int
}

// memory is where a Set is read to.
type memory struct {
	subjects wire.Slab[Subject]
	rows     wire.Slab[Row]
	values   wire.Slab[record.Value]
	roots    wire.Slab[Node]
}

// Reset empties the Set and keeps its memory for the next one to be read. None
// of its subjects, rows or nodes may be in use; their values may.
func (s *Set) Reset() {
	m := &s.memory
	m.subjects.Reset()
	m.rows.Reset()
	m.values.Reset()
	m.roots.Reset()
	*s = Set{memory: *m}
}

// Reserve makes room in an empty Set for n subjects, each a root.
func (s *Set) Reserve(n int) {
	s.Subjects, s.Roots = s.memory.subjects.Take(n)[:0], s.memory.roots.Take(n)[:0]
}

// A Source is how a source answered, as the caller is told it.
type Source struct {
	Index  int // in policy.Policy.Sources
	Status event.Status
}

// A Subject is one person or thing, with its rows in order of precedence.
type Subject struct {
	Entity int
	ID     record.Value // text, in canonical form
	Rows   []Row
	// OtherKeys are keys of joined records, and parts of keys, that no field holds.
	OtherKeys []record.Value
	// DuplicateOf is the id of the subject that a steward has said this one is a duplicate of.
	DuplicateOf record.Value
	// Incomplete says that a source with protected values could not be read, so
	// they cannot be looked for in the subject's text.
	Incomplete bool

	whole *Subject // of which this is one of the Readings
}

// Steward is the provenance of a value that a steward approved.
const Steward = "STEWARD"

// Origin says where a Row came from.
type Origin uint8

// The origins.
const (
	FromSource Origin = iota
	// FromSteward is an approved change, which outranks every source.
	FromSteward
	// FromDraft is a source's value as a draft recorded it, and FromAgent one
	// that an agent typed into a draft. Neither is part of a golden record.
	FromDraft
	FromAgent
)

// A Row is the values of one record's slots.
type Row struct {
	Record  int // in policy.Entity.Records
	Origin  Origin
	Values  []record.Value
	Updated record.Value
}

// A Node is one appearance of a subject in a reply.
type Node struct {
	Subject   int
	Relations []Related
	Paths     [][]int  // the subjects that each path in a choice of fields led to
	Matches   []Match  // of a search term
	Changes   []Change // of a draft
}

// Related is the subjects that one relation led to.
type Related struct {
	Name   string
	Nodes  []Node
	Fields []string // the choice of them, if any
	// Whole is the length of the list before it was cut. Unlimited says that the caller gave it no limit.
	Whole     int
	Unlimited bool
}

// A Match says how a search term matched a field.
type Match struct {
	Field, How string
	// Source is what the caller calls the source whose value matched, if that lost to another.
	Source string
}

// A Change names two of the subject's rows, which hold a field before and after.
type Change struct {
	Field         string
	Before, After int
}

// Carry implements wire.Carrier.
func (s *Set) Carry(c *wire.Codec) {
	wire.Fields(c, &s.Summary)
	// The subjects and roots are written out, since a page has a thousand of them.
	m := &s.memory
	carryRow := func(c *wire.Codec, r *Row) {
		wire.Int(c, &r.Record)
		wire.Int(c, &r.Origin)
		wire.ListIn(c, &m.values, &r.Values, record.Carry)
		record.Carry(c, &r.Updated)
	}
	wire.ListIn(c, &m.subjects, &s.Subjects, func(c *wire.Codec, s *Subject) {
		wire.Int(c, &s.Entity)
		record.Carry(c, &s.ID)
		wire.ListIn(c, &m.rows, &s.Rows, carryRow)
		wire.ListIn(c, &m.values, &s.OtherKeys, record.Carry)
		record.Carry(c, &s.DuplicateOf)
		wire.Bool(c, &s.Incomplete)
	})
	wire.ListIn(c, &m.roots, &s.Roots, func(c *wire.Codec, n *Node) {
		wire.Int(c, &n.Subject)
		more := len(n.Relations)+len(n.Paths)+len(n.Matches)+len(n.Changes) > 0
		if wire.Bool(c, &more); more {
			wire.Fields(c, &n.Relations, &n.Paths, &n.Matches, &n.Changes)
		}
	})
}

// An Owner is a subject of a Set, with what the caller may see of its entity.
type Owner struct {
	*Subject
	Index int
	Model *policy.Entity
	Grant *policy.Grant
}

// Person returns whom the subject's pseudonym stands for.
func (o Owner) Person() pseudonym.Person { return o.Subject.Person(o.Model) }

// Kept returns whom the subject is a duplicate of, if DuplicateOf is held.
func (o Owner) Kept() pseudonym.Person {
	return pseudonym.Person{Entity: o.Model.Name, ID: o.DuplicateOf.Reveal()}
}

// Shows reports whether any part of a holding is released.
func (o Owner) Shows(h Holding) bool {
	return h.Row != nil && o.Grant.Shows(o.Model.Records[h.Row.Record], h.Slot)
}
