package operator

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/task"
)

const showFinding event.Action = "finding.show"

// A Figure names one Count of a survey.
type Figure struct {
	Entity string
	Field  string // as the finding names it
	Kind   event.Kind
}

// A Dispute is one subject's finding, with the real values that it is about.
type Dispute struct {
	Finding
	ID      string // the subject's real id
	Sources []SourceValues
}

// Mendable reports whether a task can make the sources agree.
func (d Dispute) Mendable() bool {
	return slices.ContainsFunc(d.Sources, func(s SourceValues) bool { return s.Mends != nil })
}

// SourceValues is what one source holds of a Dispute's fields.
type SourceValues struct {
	Source string
	Values []Change // each with its field, and the value as After
	// Mends names the fields that a task would change if this source is right.
	Mends []string

	changes []map[string]any // as proposeChange takes them
}

// ShowFinding returns the real values behind a subject's finding, and records that they were seen.
func (o *Operator) ShowFinding(ctx context.Context, who Actor, figure Figure, subject string) (Dispute, error) {
	return do(ctx, o, who, showFinding, stewards, func(a *act) (d Dispute, err error) {
		if d.ID, err = o.realID(ctx, who, figure.Entity, subject); err != nil {
			return d, err
		}
		if d.Finding, err = o.findingOf(ctx, who, figure, subject); err != nil {
			return d, err
		}
		e, caller := o.parts.Policy().Entity(figure.Entity), stewardsCase(who)
		fields := slices.DeleteFunc(o.stewardsFields(who, e), func(f *policy.Field) bool { return !slices.Contains(d.Fields, f.Leaf.Name) })
		a.Entity, a.Case = e.Name, caller.Scope()
		a.note("pseudonyms", subject)
		a.noteFields(namesOf(fields))
		if err := a.record(ctx); err != nil {
			return d, err
		}
		now, err := o.parts.Read(ctx, e, []string{d.ID})
		if err != nil {
			return d, err
		}
		if !now[0].Whole() {
			return d, refuse(event.SourcesUnavailable, "a source could not be read: try again when it answers")
		}
		for _, r := range e.Records {
			if held := sourceValues(now[0], fields, r); held.Values != nil {
				d.Sources = append(d.Sources, held)
			}
		}
		return d, nil
	})
}

// findingOf surveys one subject again, so that only values that differ can be asked for.
// A missing value does not count: nearly every subject has one, and it leaves nothing to decide.
func (o *Operator) findingOf(ctx context.Context, who Actor, figure Figure, subject string) (Finding, error) {
	var found Disagreements
	arguments := map[string]any{"kinds": figure.Kind, "filter": map[string]string{"field": "id", "operator": "EQ", "value": subject}}
	if err := o.runAsSteward(ctx, who, "findDisagreements", figure.Entity, arguments, &found); err != nil {
		return Finding{}, err
	}
	for _, r := range found.Records {
		i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Field == figure.Field && f.Kind != event.MissingInSomeSources })
		if i >= 0 && r.ID == subject {
			return r.Findings[i], nil
		}
	}
	return Finding{}, errNotSurveyed
}

// sourceValues returns what a record holds of some fields that mean one thing, and the changes that make the others agree with it.
func sourceValues(now task.Reading, fields []*policy.Field, r *policy.Record) SourceValues {
	s := SourceValues{Source: r.Source}
	for _, own := range fields {
		if own.Record != r {
			continue
		}
		values := valuesOf(now, []*policy.Field{own}, own.Leaf.Name)
		for _, v := range values {
			s.Values = append(s.Values, Change{Field: own.Leaf.Name, After: v.Value})
		}
		if len(values) == 1 {
			s.mend(now, fields, own, values[0].Value)
		}
	}
	return s
}

// mend adds a change for each field that means what own does, and in which some source has another value or none.
func (s *SourceValues) mend(now task.Reading, fields []*policy.Field, own *policy.Field, right jsontext.Value) {
	for _, f := range fields {
		l := f.Leaf
		same := l == own.Leaf || l.In(own.Record) == nil && mayTake(l, own)
		held := valuesOf(now, []*policy.Field{f}, l.Name)
		agrees := len(held) == 1 && slices.Equal(held[0].Value, right)
		if !same || agrees || len(l.Inner) > 0 || l.Identifies(now.Entity) != nil || slices.Contains(s.Mends, l.Name) {
			continue
		}
		change := map[string]any{"field": l.Name, "value": right}
		if l == own.Leaf {
			change = map[string]any{"field": l.Name, "source": s.Source}
		}
		s.Mends, s.changes = append(s.Mends, l.Name), append(s.changes, change)
	}
}

// mayTake reports whether a value can be copied from one field to another: they mean the same, are written alike, and are released alike.
func mayTake(l *policy.Leaf, from *policy.Field) bool {
	return from.Namespace != "" && !slices.ContainsFunc(l.Fields, func(f *policy.Field) bool {
		return f.Namespace != from.Namespace || f.Layout != from.Layout || f.Class != from.Class || f.Action != from.Action
	})
}

// ProposeSource opens a task that gives the fields of a subject's finding one source's values, and returns its id.
// As with any change, a second person must approve it.
func (o *Operator) ProposeSource(ctx context.Context, who Actor, figure Figure, subject, source, reason string) (string, error) {
	d, err := o.ShowFinding(ctx, who, figure, subject)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(d.Sources, func(s SourceValues) bool { return s.Source == source && s.Mends != nil })
	if i < 0 {
		return "", refuse(event.InvalidArguments, "choose the source that is right")
	}
	var created openedTask
	arguments := map[string]any{"id": subject, "changes": d.Sources[i].changes, "reason": reason}
	err = o.runAsSteward(ctx, who, "proposeChange", figure.Entity, arguments, &created)
	return created.ID, err
}
