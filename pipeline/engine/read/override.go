package read

import (
	"context"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/task"
)

// maxReviews bounds the writes that one batch of subjects causes. An override that is
// left over is not used either, and is ended by a later read.
const maxReviews = 16

// overriddenAmong returns the overrides of an entity, if any of the subjects has one.
func (r *loader) overriddenAmong(e *policy.Entity, subjects []*Subject) map[string][]task.Override {
	overrides := r.from.Overrides.Overrides(e.Name)
	if len(overrides) == 0 || !slices.ContainsFunc(subjects, func(s *Subject) bool { return overrides[s.ID.Reveal()] != nil }) {
		return nil
	}
	return overrides
}

// override gives subjects, whose records have all been asked for, the approved
// values that still hold, and ends the overrides that do not.
func (r *loader) override(e *policy.Entity, subjects []*Subject, overrides map[string][]task.Override) {
	reviews := 0
	for _, s := range subjects {
		// The latest comes first, since the first row that has a field wins.
		for _, o := range slices.Backward(overrides[s.ID.Reveal()]) {
			now := s.Reading(e)
			verdict := now.Judge(o.Basis, o.Changes)
			if o.Due(now, verdict) && reviews < maxReviews {
				reviews++
				if err := r.from.Overrides.Review(r.Ctx, o, now); err != nil && r.Ctx.Err() == nil {
					r.from.Log.Warn().Err(err).Msg("the review of an override was not stored; the next read tries again")
				}
			}
			if verdict == task.Unchanged {
				s.adopt(e, o.Changes)
			}
		}
	}
}

func (s *Subject) adopt(e *policy.Entity, changes []task.Change) {
	for _, change := range changes {
		if f := change.After.Field(e, change.Field); f != nil {
			s.Rows = append(s.Rows, golden.Single(f, golden.FromSteward, change.After.Value))
		}
	}
}

// Reading returns what the sources hold of the subject.
func (s *Subject) Reading(e *policy.Entity) task.Reading {
	now := task.Reading{Entity: e, Subject: &s.Subject}
	for _, from := range e.Records {
		if s.down.has(from) {
			now.Unread = append(now.Unread, from)
		}
	}
	return now
}

// Readings reads what the sources hold of some subjects, for a steward. It applies no role and no override.
func (sources *Sources) Readings(ctx context.Context, p *policy.Policy, e *policy.Entity, ids []string) (readings []task.Reading) {
	r := loader{sources.tables(ctx, &engine.Call{Setting: engine.Setting{Policy: p}})}
	for batch := range slices.Chunk(ids, maxBatch) {
		subjects := make([]*Subject, len(batch))
		for i, id := range batch {
			subjects[i] = newSubject(e, id)
		}
		r.readRows(e, subjects, allRecords)
		for _, one := range subjects {
			readings = append(readings, one.Reading(e))
		}
	}
	return readings
}
