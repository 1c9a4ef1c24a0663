package read

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// needs returns the records that must be read to show a view to the caller. Free
// text needs them all, since it may quote any source's values.
func (r *loader) needs(e *policy.Entity, view *policy.View) records {
	if view.Instance == nil || r.Access.Grant(e).Scans(view.Instance) {
		return allRecords
	}
	var wanted records
	wanted.add(view.Instance)
	for _, rules := range r.Access.Grant(e).Rows {
		wanted |= deciding(rules)
	}
	return wanted
}

func deciding(rules []policy.RowRule) (wanted records) {
	for _, rule := range rules {
		for _, f := range rule.Leaf.Fields {
			wanted.add(f.Record)
		}
	}
	return wanted
}

// visible returns, in order, the subjects that exist in a view and that the
// caller's row rules let them see. The rules are always of golden values.
func (r *loader) visible(e *policy.Entity, view *policy.View, subjects []*Subject) []*Subject {
	return r.admitted(e, slices.DeleteFunc(subjects, func(s *Subject) bool { return !s.In(view) }))
}

func (r *loader) admitted(e *policy.Entity, subjects []*Subject) []*Subject {
	alternatives := r.Access.Grant(e).Rows
	if len(alternatives) == 0 {
		return subjects
	}
	admitted := map[*Subject]bool{}
	for _, rules := range alternatives {
		pending := slices.DeleteFunc(slices.Clone(subjects), func(s *Subject) bool { return admitted[s] })
		for _, s := range r.passing(e, pending, rules) {
			admitted[s] = true
		}
	}
	r.Facts.Withheld += len(subjects) - len(admitted)
	return slices.DeleteFunc(subjects, func(s *Subject) bool { return !admitted[s] })
}

// passing returns the subjects that meet all of one role's rules.
func (r *loader) passing(e *policy.Entity, subjects []*Subject, rules []policy.RowRule) []*Subject {
	masters := e.Views[0]
	for _, rule := range rules {
		filter := rule.Filter(&r.Caller)
		subjects = slices.DeleteFunc(subjects, func(s *Subject) bool {
			r.Facts.Undecided = r.Facts.Undecided || s.Undecided(e, rule.Leaf)
			return !s.meets(e, masters, &filter)
		})
		if len(rule.Parent) == 0 {
			continue
		}
		target := rule.Leaf.Target()
		var ids []string
		for _, s := range subjects {
			ids = append(ids, s.refs(e, masters, rule.Leaf)...)
		}
		passed := map[string]bool{}
		for _, parent := range r.passing(target, r.load(target, distinct(ids), allRecords), rule.Parent) {
			passed[parent.ID.Reveal()] = parent.In(target.Views[0])
		}
		subjects = slices.DeleteFunc(subjects, func(s *Subject) bool { return !passed[s.refs(e, masters, rule.Leaf)[0]] })
	}
	return subjects
}

// Undecided reports whether a source that was down could hold a field's golden value.
func (s *Subject) Undecided(e *policy.Entity, l *policy.Leaf) bool {
	if s.down == 0 || l == e.Key {
		return false
	}
	h := s.Pick(e, e.Views[0], l.Attribute)
	for _, from := range e.Views[0].Choices[l.Attribute.Index].Records {
		// An override depends on every source of its field.
		if h.Row != nil && h.Row.Origin == golden.FromSource && h.Row.Record == from.Index && h.Value.Held() {
			return false
		}
		if s.down.has(from) {
			return true
		}
	}
	return false
}

// refs returns the ids that a field of the subject holds.
func (s *Subject) refs(e *policy.Entity, view *policy.View, l *policy.Leaf) []string {
	if l == e.Key {
		return []string{s.ID.Reveal()}
	}
	var ids []string
	for _, c := range s.Cells(nil, e, view, l) {
		ids = append(ids, record.ID(c.Value))
	}
	return ids
}
