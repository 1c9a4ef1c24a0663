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

// planOf returns a stand-in for scrub's plan, which names the entities of a job's result, or of a reply to a person.
func planOf(release *event.Release) *event.Treatment {
	treatment := new(event.Treatment)
	for _, entity := range slices.Sorted(maps.Keys(release.Fields)) {
		treatment.Plan = append(treatment.Plan, event.Rule{Entity: entity})
	}
	return treatment
}

// A bearing says whether a change to a field would have changed a reply.
type bearing int

const (
	none bearing = iota
	possible
	certain
)

// wholeRecords are the capabilities of the tools whose replies have all the fields that were asked for.
var wholeRecords = []policy.Capability{policy.ReadRecords, policy.FindRecords, policy.GetEntityContext}

// bearingOf is certain for a field that the reply held, and none for one that the caller could have had and did not get. Whether one
// that was kept from them would now be there can depend on what the log lacks: a JSONPath, a draft's changes, a finding, a job's arguments.
func (c *call) bearingOf(release *event.Release, was showing) bearing {
	asked, needs := c.request.Request, c.terms().Needs
	switch total := len(asked.Groups)+len(asked.Measures) > 0 || release.Result != nil && release.Records == 0; {
	case release.Holds(was.entity, was.leaf):
		return certain
	case was.action.Shown(), total, len(needs) == 0, needs[0] == policy.ProposeChanges, c.terms().ForPeople:
		return none
	case asked.Narrowed, release.Result != nil, !slices.Contains(wholeRecords, needs[0]):
		return possible
	}
	return certain
}
