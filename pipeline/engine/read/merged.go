package read

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// Several is One for some ids, in all sources. It returns nil unless the caller may see them all, and no two name one subject.
func (s *Session) Several(typed []record.Value) ([]*Subject, error) {
	ids, asked := make([]string, len(typed)), make([]query.Filter, len(typed))
	for i := range typed {
		var err error
		if ids[i], err = s.Identify(s.Entity, typed[i]); err != nil {
			return nil, err
		}
		if ids[i] == record.ID(typed[i]) {
			s.guessID(s.Entity, &asked[i])
		}
	}
	if may, err := s.mayGuess(); !may {
		return nil, err
	}
	s.list(s.Entity, s.View)
	visible := s.visible(s.Entity, s.View, s.load(s.Entity, distinct(slices.Clone(ids)), allRecords))
	var found []*Subject
	for i, id := range ids {
		if at := slices.IndexFunc(visible, func(one *Subject) bool { return one.ID.Reveal() == id }); at >= 0 {
			found = append(found, visible[at])
			delete(s.guesses, &asked[i])
		}
	}
	s.Facts.Missing = len(found) < len(ids)
	s.Facts.Repeated = !s.Facts.Missing && len(visible) < len(ids)
	if s.Facts.Missing || s.Facts.Repeated {
		return nil, nil
	}
	return found, nil
}

// NoteMerges has each record of the reply say whose duplicate it is, if a steward has said so and the caller may see that other record.
// Only then are the sources read again.
func (s *Session) NoteMerges() {
	var duplicates map[*policy.Entity][]*golden.Subject
	var merges task.Merges
	entity := -1
	for i := range s.Set.Subjects {
		subject := &s.Set.Subjects[i]
		e := s.Policy.Entities[subject.Entity]
		if subject.Entity != entity {
			entity, merges = subject.Entity, s.from.Overrides.Merges(e.Name)
		}
		if id := subject.ID.Reveal(); len(subject.Rows) > 0 && merges.Kept(id) != id {
			if duplicates == nil {
				duplicates = map[*policy.Entity][]*golden.Subject{}
			}
			duplicates[e] = append(duplicates[e], subject)
		}
	}
	for e, some := range duplicates {
		s.noteKept(e, some)
	}
}

func (s *Session) noteKept(e *policy.Entity, duplicates []*golden.Subject) {
	merges := s.from.Overrides.Merges(e.Name)
	var ids []string
	for _, d := range duplicates {
		ids = append(ids, d.ID.Reveal(), merges.Kept(d.ID.Reveal()))
	}
	merged := map[string]*Subject{}
	for batch := range slices.Chunk(distinct(ids), maxBatch) {
		for _, subject := range s.visible(e, e.Views[0], s.load(e, batch, allRecords)) {
			if merges.Standing(subject.Reading(e)).Merged {
				merged[subject.ID.Reveal()] = subject
			}
		}
	}
	for _, d := range duplicates {
		id := d.ID.Reveal()
		if kept := merged[merges.Kept(id)]; kept != nil && merged[id] != nil && kept != merged[id] {
			d.DuplicateOf = kept.ID
			d.OtherKeys = append(slices.Clip(d.OtherKeys), kept.ID) // or its text could say whom that pseudonym stands for
		}
	}
}
