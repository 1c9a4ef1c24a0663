package correlate

import (
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/golden"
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
