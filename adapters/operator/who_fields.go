package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// What words the fields that were shown.
func (s Sighting) What() string {
	switch {
	case s.FieldsUnknown && s.Treatments == nil:
		return "not recorded"
	case s.FieldsUnknown && len(s.Treatments) > 0:
		return "at most " + strings.Join(slices.Sorted(maps.Keys(s.Treatments)), ", ")
	case len(s.Fields) == 0:
		return "only the pseudonym"
	}
	return strings.Join(s.Fields, ", ")
}

// addTreatments fills in each sighting's, from the policy that was then in force.
func (o *Operator) addTreatments(ctx context.Context, entity string, sightings []Sighting) error {
	policies := map[string]*policy.Policy{"": nil}
	for i := range sightings {
		s := &sightings[i]
		p, known := policies[s.policy]
		if !known {
			document, err := o.parts.Journal.Policy(ctx, s.policy)
			if err == nil {
				_, p, err = policy.ReadDocument(document)
			}
			if err != nil && !errors.Is(err, event.ErrNoPolicy) {
				return fmt.Errorf("read the policy of call %s: %w", s.Call, err)
			}
			policies[s.policy] = p
		}
		s.Treatments = s.treatments(p, entity)
	}
	return nil
}

// treatments returns nil if they cannot be told, as without a policy.
func (s *Sighting) treatments(p *policy.Policy, entity string) map[string]policy.Action {
	all := map[string]policy.Action{}
	switch {
	case s.RealValues && !s.FieldsUnknown:
		for _, name := range s.Fields {
			all[name] = policy.Pass
		}
		return all
	case s.RealValues, p == nil, p.Entity(entity) == nil:
		return nil
	}
	grant, order := s.terms.Access(p, s.Roles, s.Purpose).Grant(p.Entity(entity)), policy.Pass.Choices()
	if grant == nil || s.terms.ShowsNoField {
		return all
	}
	for _, f := range grant.Entity.Fields {
		name, action := f.Leaf.Name, grant.Action(f)
		if !action.Shown() || !s.FieldsUnknown && !slices.Contains(s.Fields, name) {
			continue
		}
		if other, ok := all[name]; !ok || slices.Index(order, action) < slices.Index(order, other) {
			all[name] = action
		}
	}
	return all
}
