package engine

import (
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/query"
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

// A Branch is a relation to follow, and those to follow from there.
type Branch struct {
	Name string
	Next []Branch
}
