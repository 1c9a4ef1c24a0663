package check

import (
	"cmp"
	"math"
	"slices"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
)

// A Doubt is a field that is redacted only because nobody has said what it is.
type Doubt struct {
	Source string `json:"source"`
	Entity string `json:"entity"`
	Field  string `json:"field"`
	// Holds says what its values are like, such as "dates".
	Holds string `json:"holds"`
	// Filled is the percentage of the sampled rows that have a value.
	Filled int `json:"filled"`
	// Class would release it. There is none for a field whose values look personal.
	Class policy.Class `json:"class,omitempty"`
	// OfSomeone says that the entity may be a person, or a record of one, so that even a number can be personal.
	OfSomeone bool `json:"ofSomeone"`

	weight float64
}

// undecided reports whether a field has the class that init gives when unsure, and no action that settles it.
func undecided(f *policy.Field) bool { return f.Class == policy.Confidential && f.Action == "" }

// listDoubts weighs each undecided field by how useful its kind of value is, how often
// it is filled in, and how large and well connected its entity is.
func (c *recordCheck) listDoubts() {
	e := c.record.Entity
	importance := math.Log2(float64(2+c.rows)) * math.Log2(float64(2+len(e.Relations)))
	named := classify.NewTable(e.Name, nil)
	ofSomeone := !named.Things() && !named.Dealings()
	for _, f := range c.record.Fields {
		if !undecided(f) {
			continue
		}
		profile := &c.place(shapeAt(c.record.Shape, f.Path)).profile
		outline, filled := profile.Outline(f.Path.String()), min(100*profile.Held/c.rows, 100)
		c.doubts = append(c.doubts, Doubt{
			Source: c.Name, Entity: e.Name, Field: f.Path.String(), Holds: outline.Holds, Filled: filled, Class: outline.Class,
			OfSomeone: ofSomeone, weight: outline.Use * float64(filled) * importance,
		})
	}
}

// ranked returns the doubts of all sources, those that matter most first.
func ranked(probes []*probe) (doubts []Doubt) {
	for _, p := range probes {
		doubts = append(doubts, p.doubts...)
	}
	slices.SortStableFunc(doubts, func(a, b Doubt) int { return cmp.Compare(b.weight, a.weight) })
	return doubts
}
