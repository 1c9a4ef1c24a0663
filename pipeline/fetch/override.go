package fetch

import (
	"context"
	"slices"

	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/task"
)

// maxReviews bounds the writes that one batch of subjects causes. An override that is
// left over is not used either, and is ended by a later read.
const maxReviews = 16

// overriddenAmong returns the overrides of an entity, if any of the subjects has one.
func (r *reader) overriddenAmong(e *policy.Entity, subjects []*subject) map[string][]task.Override {
	overrides := r.Tasks.Overrides(e.Name)
	if len(overrides) == 0 || !slices.ContainsFunc(subjects, func(s *subject) bool { return overrides[s.ID.Reveal()] != nil }) {
		return nil
	}
	return overrides
}

// override gives subjects, whose records have all been asked for, the approved
// values that still hold, and ends the overrides that do not.
func (r *reader) override(e *policy.Entity, subjects []*subject, overrides map[string][]task.Override) {
	reviews := 0
	for _, s := range subjects {
		// The latest comes first, since the first row that has a field wins.
		for _, o := range slices.Backward(overrides[s.ID.Reveal()]) {
			now := s.reading(e)
			verdict := now.Judge(o.Basis, o.Changes)
			if o.Due(now, verdict) && reviews < maxReviews {
				reviews++
				if err := r.Tasks.Review(r.ctx, r.Journal, o, now); err != nil && r.ctx.Err() == nil {
					r.Log.Warn().Err(err).Msg("the review of an override was not stored; the next read tries again")
				}
			}
			if verdict == task.Unchanged {
				s.adopt(e, o.Changes)
			}
		}
	}
}

func (s *subject) adopt(e *policy.Entity, changes []task.Change) {
	for _, change := range changes {
		if f := fieldOf(e, change.Field, change.After.Source); f != nil {
			s.Rows = append(s.Rows, golden.Single(f, golden.FromSteward, change.After.Value))
		}
	}
}

func (s *subject) reading(e *policy.Entity) task.Reading {
	now := task.Reading{Entity: e, Subject: &s.Subject}
	for _, from := range e.Records {
		if s.down.has(from) {
			now.Unread = append(now.Unread, from)
		}
	}
	return now
}

// Readings reads what the sources hold of some subjects, for a steward. It applies
// no role and no override, and needs only the stage's policy, log and tables.
func (s *Stage) Readings(ctx context.Context, e *policy.Entity, ids []string) (readings []task.Reading) {
	r := s.newReader(new(pipeline.Call))
	r.ctx = ctx
	for batch := range slices.Chunk(ids, maxBatch) {
		subjects := make([]*subject, len(batch))
		for i, id := range batch {
			subjects[i] = newSubject(e, id)
		}
		r.readRows(e, subjects, allRecords)
		for _, one := range subjects {
			readings = append(readings, one.reading(e))
		}
	}
	return readings
}
