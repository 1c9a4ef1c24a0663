package replay

import (
	"cmp"
	"slices"
	"strings"

	"scrim/audit/event"
)

// A Report sums up a replay.
type Report struct {
	Calls int `json:"calls"`
	// Differences counts the calls with a decision that comes out otherwise.
	Differences int `json:"differences"`
	// Unknown counts the calls for which the log lacks the facts to answer a
	// what-if in full. A call can be among both.
	Unknown   int `json:"unknown"`
	Decisions int `json:"decisions"`
	// Skipped counts events whose call began before the first event that is here.
	Skipped int       `json:"skipped,omitzero"`
	Groups  []Counted `json:"groups"`
}

// Change says in what way a decision comes out otherwise.
type Change string

// What a replay under the recorded policies can find.
const (
	// WrongDecision is one that the recorded facts and policy do not lead to.
	WrongDecision Change = "wrong decision"
	// OtherRules is a difference from a decision made under another version of the stage's rules.
	OtherRules Change = "other version of the rules"
)

// What a what-if can find.
const (
	NewlyRefused     Change = "newly refused"
	NewlyAllowed     Change = "newly allowed"
	RefusedOtherwise Change = "refused otherwise"
	NewlyHidden      Change = "newly hidden"
	NewlyShown       Change = "newly shown"
	Unknown          Change = "unknown"
)

// A Group is calls that differ in the same way.
type Group struct {
	Change Change      `json:"change"`
	Roles  string      `json:"roles"`
	Tool   string      `json:"tool"`
	Stage  event.Stage `json:"stage"`
	Field  string      `json:"field,omitzero"`
	// Recorded is what was decided, and Derived what comes out now or why that is unknown.
	Recorded string `json:"recorded,omitzero"`
	Derived  string `json:"derived"`
}

// Counted is a Group with its size and its first call.
type Counted struct {
	Group `json:",embed"`
	Calls int    `json:"calls"`
	First string `json:"firstCall"`
}

type tally struct {
	Report
	places map[Group]int
}

// count adds a call to a group, once.
func (t *tally) count(c *call, g Group) {
	g.Roles, g.Tool = strings.Join(c.request.Roles, ","), c.request.Tool
	if c.counted[g] {
		return
	}
	if c.counted == nil {
		c.counted = map[Group]bool{}
	}
	total, kind := &t.Differences, Group{}
	if g.Change == Unknown {
		total, kind = &t.Unknown, Group{Change: Unknown}
	}
	if !c.counted[kind] {
		*total++
	}
	c.counted[g], c.counted[kind] = true, true

	place, ok := t.places[g]
	if !ok {
		if t.places == nil {
			t.places = map[Group]int{}
		}
		place, t.places[g] = len(t.Groups), len(t.Groups)
		t.Groups = append(t.Groups, Counted{Group: g, First: c.request.Call})
	}
	t.Groups[place].Calls++
}

// Report returns what has been found so far, grouped by role, tool and field.
func (r *Replayer) Report() Report {
	report := r.tally.Report
	report.Groups = slices.SortedStableFunc(slices.Values(report.Groups), func(a, b Counted) int {
		return cmp.Or(cmp.Compare(a.Roles, b.Roles), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Field, b.Field))
	})
	return report
}
