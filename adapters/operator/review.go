package operator

import (
	"context"
	"maps"
	"slices"

	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// A comparison holds a task against what the sources hold now.
type comparison struct {
	verdict task.Verdict
	whole   bool // every source was read
	// basis and changes are what an approval would store now.
	basis   *task.Basis
	changes []task.Change
}

func (o *Operator) compare(ctx context.Context, t *task.Task) comparison {
	c := comparison{basis: t.Basis, changes: t.Changes}
	e := o.parts.Policy().Entity(t.Entity)
	if e == nil {
		return c
	}
	readings, err := o.parts.Read(ctx, e, []string{t.Subject.Reveal()})
	if err != nil {
		return c // the steward is warned
	}
	now := readings[0]
	c.verdict, c.whole = now.Judge(t.Basis, t.Changes), now.Whole()
	if c.whole || c.verdict != task.Unchanged {
		c.basis = now.Basis(t.Changes)
	}
	if c.verdict == task.Mended || c.verdict == task.ValueChanged {
		c.changes = slices.Clone(t.Changes)
		for i := range c.changes {
			c.changes[i].Before = now.Golden(c.changes[i].Field)
		}
	}
	return c
}

const otherPerson = "the record is gone, or its name or other identifying details have changed since the proposal, so it may be " +
	"someone else's: reject the task, and have the change proposed again if it is still needed"

func (c comparison) warning() string {
	switch {
	case c.verdict == task.OtherPerson:
		return otherPerson
	case c.verdict == task.ValueChanged:
		return "a value has changed in a source since the proposal, and an approval overrides the new value"
	case c.verdict == task.Mended:
		return "a source has changed since the proposal, and already has the proposed value"
	case !c.whole:
		return "a source could not be read, so it is not known whether the record is still as proposed; an override holds only if it is"
	}
	return ""
}

// seen is the code by which an approval says which values the steward was shown.
func (c comparison) seen() string {
	if c.basis == nil {
		return ""
	}
	return c.basis.Code()
}

// draft returns a task's real values, with those that the sources have come to hold instead.
func (c comparison) draft(t *task.Task) Draft {
	d := Draft{Task: summarise(t), Subject: t.Subject.Reveal(), Changes: reveal(t.Changes), Reason: t.Reason.Reveal()}
	d.Warning, d.Seen = c.warning(), c.seen()
	for i, change := range c.changes {
		if !change.Before.Value.Equal(t.Changes[i].Before.Value) {
			d.Changes[i].Now = record.AppendJSON(nil, change.Before.Value)
		}
	}
	return d
}

// ReviewOverrides holds every override against the sources, as a call does with
// those that it meets, so that the tasks of those that are out of date return.
func (o *Operator) ReviewOverrides(ctx context.Context, who Actor) error {
	_, err := do(ctx, o, who, "task.list", stewards, func(*act) (done struct{}, err error) {
		for _, e := range o.parts.Policy().Entities {
			overrides := o.parts.Tasks.Overrides(e.Name)
			if overrides == nil {
				continue
			}
			readings, _ := o.parts.Read(ctx, e, slices.Collect(maps.Keys(overrides))) // without the sources, calls do it
			for _, now := range readings {
				for _, override := range overrides[now.Subject.ID.Reveal()] {
					if err := o.parts.Tasks.Review(ctx, o.parts.Journal, override, now); err != nil {
						return done, err
					}
				}
			}
		}
		return done, nil
	})
	return err
}
