package classify

import (
	"cmp"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// A Profile gathers a closed field's values, to say what opening it would give. The zero value is ready.
type Profile struct {
	Held     int // values that are not null or empty
	distinct distinct
}

// Add takes the field's next value.
func (p *Profile) Add(v record.Value) {
	if v.Scalar() && v.Reveal() != "" {
		p.Held++
		p.distinct.add(v)
	}
}

// An Outline describes a field's values without giving one.
type Outline struct {
	Holds string
	// Class is the one that would release it, or "" if it should stay closed.
	Class policy.Class
	// Use is from 0 to 1, and highest for what can be totalled or grouped by.
	Use float64
}

// Outline describes the values so far, of a field with this name.
func (p *Profile) Outline(name string) Outline {
	c := newColumn(&Field{Path: policy.Path{name}, Values: p.distinct.values})
	e := c.sample
	switch personal := e.personal(); {
	case e.values == 0:
		return Outline{"nothing", policy.Public, 0}
	case c.textual() && (c.own.has(prose) || e.share(e.prose, 20)):
		return Outline{"free text", policy.FreeText, 0.6}
	case personal != "" || e.telling+e.traits > 0:
		return Outline{cmp.Or(personal, "words about health, belief or family"), "", 0}
	case e.values == 1:
		return Outline{"one value", policy.Public, 0.05}
	case e.switches == e.values:
		return Outline{"yes or no", policy.Public, 0.7}
	case c.timed():
		return Outline{"dates", policy.Public, 0.9}
	case c.numeric():
		return Outline{"numbers", policy.Public, 1}
	case c.choice() && 2*e.values <= p.Held:
		return Outline{"a few choices", policy.Public, 1}
	}
	return Outline{"short texts", policy.Public, 0.3}
}
