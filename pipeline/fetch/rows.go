package fetch

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// needs returns the records that must be read to show a view to the caller. Free
// text needs them all, since it may quote any source's values.
func (r *reader) needs(e *policy.Entity, view *policy.View) records {
	if view.Instance == nil || r.call.Access.Grant(e).Scans(view.Instance) {
		return allRecords
	}
	var wanted records
	wanted.add(view.Instance)
	for _, rules := range r.call.Access.Grant(e).Rows {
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
func (r *reader) visible(e *policy.Entity, view *policy.View, subjects []*subject) []*subject {
	return r.admitted(e, slices.DeleteFunc(subjects, func(s *subject) bool { return !s.in(view) }))
}

func (r *reader) admitted(e *policy.Entity, subjects []*subject) []*subject {
	alternatives := r.call.Access.Grant(e).Rows
	if len(alternatives) == 0 {
		return subjects
	}
	admitted := map[*subject]bool{}
	for _, rules := range alternatives {
		pending := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return admitted[s] })
		for _, s := range r.passing(e, pending, rules) {
			admitted[s] = true
		}
	}
	r.facts.Withheld += len(subjects) - len(admitted)
	return slices.DeleteFunc(subjects, func(s *subject) bool { return !admitted[s] })
}

// passing returns the subjects that meet all of one role's rules.
func (r *reader) passing(e *policy.Entity, subjects []*subject, rules []policy.RowRule) []*subject {
	masters := e.Views[0]
	for _, rule := range rules {
		filter := rule.Filter(&r.call.Caller)
		subjects = slices.DeleteFunc(subjects, func(s *subject) bool {
			r.facts.Undecided = r.facts.Undecided || s.undecided(e, rule.Leaf)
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
			passed[parent.ID.Reveal()] = parent.in(target.Views[0])
		}
		subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return !passed[s.refs(e, masters, rule.Leaf)[0]] })
	}
	return subjects
}

// undecided reports whether a source that was down could hold a field's golden value.
func (s *subject) undecided(e *policy.Entity, l *policy.Leaf) bool {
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
func (s *subject) refs(e *policy.Entity, view *policy.View, l *policy.Leaf) []string {
	if l == e.Key {
		return []string{s.ID.Reveal()}
	}
	var ids []string
	for _, c := range s.Cells(nil, e, view, l) {
		ids = append(ids, record.ID(c.Value))
	}
	return ids
}
