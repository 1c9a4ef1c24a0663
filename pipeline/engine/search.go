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
	Unlimited     bool // the caller gave no limit, so a page that is too long for a model may be cut
}

// End returns the offset of the next page.
func (p Paging) End() int { return p.Offset + p.Limit }

// Counted notes in a Set how many matches a search has, and where its next page starts.
func (p Paging) Counted(set *golden.Set, matches int) {
	set.Total, set.Counted, set.Offset, set.Unlimited = matches, p.Total, p.Offset, p.Unlimited
	if matches > p.End() && p.Limit > 0 {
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
	Name   string
	Search Search
	Fields []string
	Next   []Branch
}

// MostCharacters is the longest that a reply may be, where the caller gave its lists no limit.
const MostCharacters = 40_000

// ShortenedHint is what a reply says when it was cut to that.
const ShortenedHint = "This reply was cut to fit 40,000 characters. Go on from nextOffset; truncated has the whole length of a relation's list. " +
	"Choose fewer fields, filter, count with aggregateRecords, or give a limit, which is always honoured."
