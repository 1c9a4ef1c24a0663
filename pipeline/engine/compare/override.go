package compare

import (
	"fmt"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
)

// Overrides reports each released field of a subject whose value is a steward's.
func (c *Comparer) Overrides(subject int) {
	o := c.Owner(subject)
	for _, a := range o.Model.Attributes {
		if h := o.Pick(o.Model, c.View, a); o.Shows(h) && h.Row.Origin == golden.FromSteward {
			finding := c.about(a)
			finding.Subject, finding.Kind, finding.Detail = subject, event.Overridden, details[event.Overridden]
			c.Findings = append(c.Findings, finding)
		}
	}
}

// SharedKeys reports a total that counts fewer records than the sources have rows.
func (c *Comparer) SharedKeys() {
	if set := &c.Set; set.Surplus > 0 {
		c.Findings = append(c.Findings, engine.Finding{
			Subject: -1, Field: "id", Fields: []string{"id"}, Namespace: noNamespace, Kind: event.SharedKey,
			Detail: fmt.Sprintf("rows that share a key make one record, so this leaves out %d more rows; findRecords lists them all under rows", set.Surplus),
		})
	}
}
