// Package verify checks a sequence of audit events, wherever they are read
// from: the tree against its checkpoints, each writer's numbering, and the order
// of each call's stages.
package verify

import (
	"fmt"
	"time"

	"scrim/audit/tree"
	"scrim/audit/witness"
)

// Kind classifies a Problem.
type Kind string

// The kinds of problem.
const (
	Altered      Kind = "ALTERED"      // an event is not the one that was signed
	Truncated    Kind = "TRUNCATED"    // a checkpoint covers events that are not there
	Damaged      Kind = "DAMAGED"      // the store or a file cannot be read as written
	Forged       Kind = "FORGED"       // a signature or authenticator is wrong
	Inconsistent Kind = "INCONSISTENT" // the earlier checkpoint is of another history
	Unwitnessed  Kind = "UNWITNESSED"  // the required witnesses have not cosigned all of the log
	WriterGap    Kind = "WRITER_GAP"
	StageOrder   Kind = "STAGE_ORDER"
)

// Nowhere is the Index of a problem that is not at any event.
const Nowhere = -1

// A Problem is a failed check, as opposed to a check that could not be run.
type Problem struct {
	Kind Kind `json:"kind"`
	// Index is the first event, counted from 0, that cannot be trusted.
	Index  int64  `json:"index"`
	Detail string `json:"detail"`
}

// Problemf returns a problem at index.
func Problemf(kind Kind, index int64, format string, args ...any) *Problem {
	return &Problem{kind, index, fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string {
	if p.Index == Nowhere {
		return p.Detail
	}
	return fmt.Sprintf("at event %d: %s", p.Index, p.Detail)
}

// A Loss is a place where the log itself says that events are missing.
type Loss struct {
	Index int64     `json:"index"`
	Time  time.Time `json:"time"` // when that was recorded
}

// A Report is the result of a verification. When there is a Problem, the counts
// stop there.
type Report struct {
	OK      bool     `json:"ok"`
	Problem *Problem `json:"problem,omitzero"`

	// Events were checked, from index From up to index To.
	Events int64 `json:"events"`
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	// Complete says that no event between From and To was left out.
	Complete bool `json:"complete"`
	// Uncovered counts the events after the last checkpoint.
	Uncovered int64  `json:"uncovered"`
	Losses    []Loss `json:"losses,omitempty"`

	Calls int64 `json:"calls"`
	// Unfinished counts calls with no final event yet, which is no fault;
	// UnfinishedCalls names a few.
	Unfinished      int      `json:"unfinished"`
	UnfinishedCalls []string `json:"unfinishedCalls,omitempty"`
	// BeganEarlier counts calls whose first events lie outside what was checked.
	BeganEarlier int64 `json:"beganEarlier,omitzero"`

	Checkpoints int             `json:"checkpoints"`
	Checkpoint  tree.Checkpoint `json:"checkpoint,omitzero"` // the last that matched
	// Extends says that the log extends the earlier checkpoint that was given.
	Extends bool `json:"extends,omitzero"`

	Cosignatures []witness.Cosignature `json:"cosignatures,omitempty"`
	// Witnessed is how many events the required witnesses have cosigned.
	Witnessed int64 `json:"witnessed,omitzero"`
}

// Options say what to check.
type Options struct {
	// Earlier is a checkpoint that the auditor kept.
	Earlier tree.Checkpoint
	// Incremental trusts the events that Earlier covers, and checks only the rest.
	Incremental bool
	// Witnesses says whose cosignatures to check, and which are required.
	Witnesses witness.Policy
}
