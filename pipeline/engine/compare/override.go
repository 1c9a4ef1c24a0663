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
			c.Findings = append(c.Findings, engine.Finding{
				Subject: subject, Field: a.Name, Namespace: noNamespace, Kind: event.Overridden, Detail: details[event.Overridden], Attributes: []int{a.Index},
			})
		}
	}
}

// SharedKeys reports a total that counts fewer records than the sources have rows.
func (c *Comparer) SharedKeys() {
	if set := &c.Set; set.Surplus > 0 {
		c.Findings = append(c.Findings, engine.Finding{
			Subject: -1, Field: "id", Namespace: noNamespace, Kind: event.SharedKey,
			Detail: fmt.Sprintf("rows that share a key make one record, so this leaves out %d more rows; findRecords lists them all under rows", set.Surplus),
		})
	}
}
