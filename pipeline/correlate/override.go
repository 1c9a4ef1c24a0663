package correlate

import (
	"fmt"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
)

// flagOverrides reports each released field of the call's subject whose value is a steward's.
func (c *correlator) flagOverrides() {
	o := c.call.Owner(0)
	for _, a := range o.Model.Attributes {
		if h := o.Pick(o.Model, c.call.View, a); o.Shows(h) && h.Row.Origin == golden.FromSteward {
			c.call.Findings = append(c.call.Findings, pipeline.Finding{
				Field: a.Name, Namespace: noNamespace, Kind: event.Overridden, Detail: details[event.Overridden], Attributes: []int{a.Index},
			})
		}
	}
}

// flagSharedKeys reports a total that counts fewer records than the sources have rows.
func (c *correlator) flagSharedKeys() {
	if set := &c.call.Set; set.Surplus > 0 {
		c.call.Findings = append(c.call.Findings, pipeline.Finding{
			Subject: -1, Field: "id", Namespace: noNamespace, Kind: event.SharedKey,
			Detail: fmt.Sprintf("rows that share a key make one record, so total leaves out %d more rows; a record lists them all under rows", set.Surplus),
		})
	}
}
