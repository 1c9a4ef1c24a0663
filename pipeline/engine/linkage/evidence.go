package linkage

import (
	"slices"
	"strings"
)

// Evidence is how the rows of a group compare in a column. Of those other than Missing, a greater one is a worse one.
type Evidence uint8

// The kinds of evidence.
const (
	Missing Evidence = iota // fewer than two have a value
	Equal
	Similar
	Different
)

func (e Evidence) String() string { return [...]string{"MISSING", "EQUAL", "SIMILAR", "DIFFERENT"}[e] }

var evidenceOf = [levels]Evidence{different: Different, loose: Similar, swapped: Similar, near: Similar, equal: Equal}

// Evidence says for each column how the first of some rows that has a value compares with the one least like it.
// The keys are those of a group, in any order.
func (t *Table) Evidence(keys []string) []Evidence {
	alone := &groups{Table: &Table{columns: t.columns}, joined: make([]*joined, len(keys))}
	for _, key := range keys {
		at, _ := slices.BinarySearchFunc(t.rows, key, func(r row, key string) int { return strings.Compare(r.key, key) })
		alone.rows = append(alone.rows, t.rows[at])
	}
	evidence := make([]Evidence, len(t.columns))
	for i := range evidence {
		first := slices.IndexFunc(alone.rows, func(r row) bool { return r.cells[i] != 0 })
		for other := first + 1; first >= 0 && other < len(alone.rows); other++ {
			evidence[i] = max(evidence[i], evidenceOf[alone.agreeIn(i, int32(first), int32(other)).level])
		}
	}
	return evidence
}

// OfParts returns the evidence of a value from that of its two parts.
func OfParts(a, b Evidence) Evidence {
	if min(a, b) == Missing && max(a, b) == Equal {
		return Similar
	}
	return max(a, b)
}
