package index

import (
	"encoding/binary"
	"slices"
	"strings"

	"scrim/audit/event"
)

// A Facet is something by which calls are found. A call can have several values of one.
type Facet string

// The facets that a Search can ask for beside its Filter.
const (
	OfPolicy  Facet = "policy"  // a digest
	OfJob     Facet = "job"     // that the call started, ran, asked after or cancelled
	OfSubject Facet = "subject" // a pseudonym in the reply that the caller got, or that an action resolved
	OfSource  Facet = "source"  // that it read
	OfOutage  Facet = "down"    // a source that failed to answer it
	// OfComparison is the name of something that it compared between sources.
	OfComparison Facet = "compared"
	// OfFinding has values that FindingValue makes.
	OfFinding  Facet = "finding"
	OfReplaced Facet = "replaced" // a kind of thing that it replaced inside text
)

// The facets of a Filter, and one that only operators' actions have.
const (
	ofCall      Facet = "call"
	ofPrincipal Facet = "principal"
	ofCase      Facet = "case"
	ofTool      Facet = "tool"
	ofOutcome   Facet = "outcome"
	ofCode      Facet = "code"
	ofStage     Facet = "stage"
)

var facets = []Facet{
	OfPolicy, OfJob, OfSubject, OfSource, OfOutage, OfComparison, OfFinding, OfReplaced,
	ofCall, ofPrincipal, ofCase, ofTool, ofOutcome, ofCode, ofStage,
}

// FindingValue names the findings of a kind: all, those of a comparison or field, or those between two of its sources, in alphabetical order.
func FindingValue(kind event.Kind, name, a, b string) string {
	return strings.TrimSpace(string(kind) + " " + name + " " + a + " " + b)
}

// A Mark is one value of a facet.
type Mark struct {
	Facet Facet  `json:"f"`
	Value string `json:"v"`
}

var actionMark = Mark{ofStage, string(event.Operator)}

func (f *Filter) marks() []Mark {
	return []Mark{
		{ofCall, f.Call}, {ofPrincipal, f.Principal}, {ofCase, f.Case}, {ofTool, f.Tool}, {ofOutcome, string(f.Outcome)}, {ofCode, string(f.Code)},
	}
}

// marks returns every value of every facet that a call has, and some empty ones.
func (c *Call) marks() []Mark {
	own := Filter{Call: c.ID, Principal: c.Principal, Case: c.Case, Tool: c.Tool, Outcome: c.Outcome, Code: c.Code}
	all := append(append(own.marks(), Mark{OfPolicy, c.Policy}, Mark{OfJob, c.Job}), c.Marks...)
	if c.Stage == event.Operator {
		all = append(all, actionMark)
	}
	return all
}

func (c *Call) markSubjects(pseudonyms []string) {
	for _, name := range pseudonyms {
		c.Marks = append(c.Marks, Mark{OfSubject, name})
	}
}

// appendMarks adds those of an event's marks that no member of a Call gives.
func appendMarks(marks []Mark, e *event.Event) []Mark {
	switch {
	case e.Read != nil:
		for _, s := range e.Read.Sources {
			if marks = append(marks, Mark{OfSource, s.Source}); s.Status.Down() {
				marks = append(marks, Mark{OfOutage, s.Source})
			}
		}
	case e.Agreement != nil:
		marks = appendFindings(marks, e.Agreement)
	case e.Treatment != nil:
		for kind := range e.Treatment.Replaced {
			marks = append(marks, Mark{OfReplaced, kind})
		}
	case e.Action != nil && e.Outcome == event.OK:
		for shown := range strings.FieldsSeq(e.Action.Details["pseudonyms"]) {
			marks = append(marks, Mark{OfSubject, shown})
		}
	}
	return marks
}

func appendFindings(marks []Mark, a *event.Agreement) []Mark {
	finding := func(kind event.Kind, name string) {
		marks = append(marks, Mark{OfFinding, string(kind)}, Mark{OfFinding, FindingValue(kind, name, "", "")})
	}
	for _, c := range a.Comparisons {
		marks = append(marks, Mark{OfComparison, c.Name})
		for _, kind := range c.Kinds {
			if kind != event.Consistent {
				finding(kind, c.Name)
			}
		}
		for _, d := range disagreements(&c) {
			marks = append(marks, Mark{OfFinding, FindingValue(d.Kind, c.Name, d.A, d.B)})
		}
	}
	for field := range a.Instructions {
		finding(event.SuspectedInstruction, field)
	}
	return marks
}

// A column is a part of a block that gives some of its rows a number, or several. Each
// word has the number above the row's place. For a facet, the number is a value's key.
type column []byte

// rowBits is enough for the place of a row, since each ends at an event of its own.
const rowBits = 14

func keyOf(value string) uint64 { return hash(value) >> rowBits }

func (f Facet) part() string { return "facet-" + string(f) }

func (c column) with(row int, number uint64) column {
	return binary.LittleEndian.AppendUint64(c, number<<rowBits|uint64(row))
}

// all yields each row, in order, with its number.
func (c column) all(yield func(row int, number uint64) bool) {
	for i := range len(c) / 8 {
		if w := word(c, i); !yield(int(w&(1<<rowBits-1)), w>>rowBits) {
			return
		}
	}
}

// rowsWith returns the rows that have a value, in order.
func (c column) rowsWith(value string) (rows []int) {
	wanted := keyOf(value)
	for row, key := range c.all {
		if key == wanted {
			rows = append(rows, row)
		}
	}
	return slices.Compact(rows)
}
