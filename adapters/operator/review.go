package operator

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"scrim/pipeline/model/approval"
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

	overrides []Override // in force on the task's fields
	misfits   []string   // a warning for each typed value that does not fit its field
}

func (o *Operator) compare(ctx context.Context, t *task.Task) (c comparison, err error) {
	c = comparison{basis: t.Basis, changes: t.Changes}
	var read *task.Reading // stays nil if the sources cannot be opened, of which the steward is warned
	if e := o.parts.Policy().Entity(t.Entity); e != nil {
		now := task.Reading{Entity: e}
		if readings, err := o.parts.Read(ctx, e, []string{t.Subject.Reveal()}); err == nil {
			now, read = readings[0], &readings[0]
			c.holdAgainst(t, now)
		}
		for _, change := range t.Changes {
			if holds := now.Misfit(change); holds != "" {
				c.misfits = append(c.misfits, "the new value of "+change.Field+" is not "+holds+", which that field holds")
			}
		}
	}
	c.overrides, err = o.inForce(ctx, t, read)
	return c, err
}

func (c *comparison) holdAgainst(t *task.Task, now task.Reading) {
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
}

const otherPerson = "the record is gone, or its name or other identifying details have changed since the proposal, so it may be " +
	"someone else's: reject the task, and have the change proposed again if it is still needed"

// warning says all that a steward should check before approving. It holds no value.
func (c comparison) warning() string {
	warnings := append([]string{c.sourceWarning()}, c.misfits...)
	for _, o := range c.overrides {
		warnings = append(warnings, o.Field+" is now decided by a change that "+o.By+" approved, and an approval overwrites that decision")
	}
	return strings.Join(slices.DeleteFunc(warnings, func(w string) bool { return w == "" }), "; ")
}

func (c comparison) sourceWarning() string {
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

// seen is the code by which an approval says which values and overrides the steward was shown.
func (c comparison) seen() string {
	code := cmp.Or(c.basis, new(task.Basis)).Code()
	for _, o := range c.overrides {
		code += " " + o.ChangeID
	}
	return code
}

// draft returns a task's real values, with those that the sources have come to hold instead.
func (c comparison) draft(t *task.Task, who Actor) Draft {
	d := Draft{Task: summarise(t, who), Subject: t.Subject.Reveal(), Changes: reveal(t.Changes), Reason: t.Reason.Reveal()}
	if d.Overrides = c.overrides; t.Closed() {
		return d
	}
	d.Warning, d.Seen = c.warning(), c.seen()
	if err := t.Allows(task.Move{Action: approval.Approve, By: who.Principal}); err != nil {
		d.Obstacle = err.Error()
	}
	for i, change := range c.changes {
		if !change.Before.Value.Equal(t.Changes[i].Before.Value) {
			d.Changes[i].Now = record.AppendJSON(nil, change.Before.Value)
		}
	}
	return d
}

// ReviewOverrides holds every override and approved merge against the sources, as a call does with
// the overrides that it meets, so that the tasks of those that are out of date return.
func (o *Operator) ReviewOverrides(ctx context.Context, who Actor) error {
	_, err := do(ctx, o, who, "task.list", stewards, func(*act) (done struct{}, err error) {
		for _, e := range o.parts.Policy().Entities {
			if err := o.reviewMerges(ctx, e, o.parts.Tasks.Merges(e.Name).Decisions); err != nil {
				return done, err
			}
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
