package engine

import (
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/wire"
)

// Mode says whether a call may run as a background job.
type Mode string

// The modes.
const (
	Sync   Mode = "SYNC"
	Async  Mode = "ASYNC"
	Hybrid Mode = "HYBRID"
)

// Paging chooses one page of a result.
type Paging struct {
	Offset, Limit int
	Total         bool // all matches are to be counted
}

// End returns the offset of the next page.
func (p Paging) End() int { return p.Offset + p.Limit }

// Carry is the layout of Paging inside a sealed envelope.
func (p *Paging) Carry(c *wire.Codec) {
	wire.Int(c, &p.Offset)
	wire.Int(c, &p.Limit)
	wire.Bool(c, &p.Total)
}

// Counted notes in a Set how many matches a search has, and where its next page starts.
func (p Paging) Counted(set *golden.Set, matches int) {
	set.Total, set.Counted = matches, p.Total
	if matches > p.End() {
		set.Next = p.End()
	}
}

// A Search asks for a page of the subjects that meet a filter.
type Search struct {
	Filter query.Filter
	Sort   []query.Sort
	Paging Paging
}

// Carry is the layout of a Search inside a sealed envelope.
func (s *Search) Carry(c *wire.Codec) {
	query.Carry(c, &s.Filter)
	wire.List(c, &s.Sort, func(c *wire.Codec, s *query.Sort) {
		wire.String(c, &s.Field)
		wire.Bool(c, &s.Descending)
	})
	s.Paging.Carry(c)
}

// A Branch is a relation to follow, and those to follow from there.
type Branch struct {
	Name string
	Next []Branch
}

// CarryBranch is the layout of a Branch inside a sealed envelope.
func CarryBranch(c *wire.Codec, b *Branch) {
	wire.String(c, &b.Name)
	wire.List(c, &b.Next, CarryBranch)
}
