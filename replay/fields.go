package replay

import (
	"maps"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// handingOver returns a call that collects a job as one of the tool that made the result, whose terms decided what is in it.
func (c *call) handingOver(result *event.JobResult) *call {
	if result == nil {
		return c
	}
	request := *c.request
	request.Tool = result.Tool
	return &call{request: &request, policy: c.policy}
}

// unpermitted lists the fields of a reply that the call's policy keeps from its caller.
func (c *call) unpermitted(release *event.Release) (fields []planned) {
	if len(release.Fields) == 0 || c.policy == nil {
		return nil
	}
	access := c.handingOver(release.Result).access(c.policy.Policy)
	for entity, names := range release.Fields {
		var grant *policy.Grant
		if e := c.policy.Entity(entity); e != nil {
			grant = access.Grant(e)
		}
		for _, name := range names {
			if grant == nil || !grant.Sees(grant.Entity.Leaf(name)) {
				fields = append(fields, planned{entity, name})
			}
		}
	}
	return fields
}

// planOf returns a stand-in for scrub's plan, which names the entities of a job's result.
func planOf(release *event.Release) *event.Treatment {
	treatment := new(event.Treatment)
	for _, entity := range slices.Sorted(maps.Keys(release.Fields)) {
		treatment.Plan = append(treatment.Plan, event.Rule{Entity: entity})
	}
	return treatment
}

// concerns reports whether a change to a field can bear on a reply. A field that the caller could have had, and
// the reply lacks, does not. Nor does any other that a total did not name, or that a job's result lacks.
func (c *call) concerns(release *event.Release, was showing) bool {
	if release.Holds(was.entity, was.leaf) {
		return true
	}
	total := len(c.request.Request.Groups)+len(c.request.Request.Measures) > 0
	return !was.action.Shown() && !total && release.Result == nil
}
