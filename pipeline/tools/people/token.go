package people

import (
	"slices"

	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// mostTested is how many values a source is asked to test a field for. For more, one pass over the field is cheaper.
const mostTested = 32

// held is a token's value as one record spells it.
type held struct {
	subject int
	value   record.Value
}

// wantedTokens has the handles of the tokens that are still to be found, by scope and normal form.
type wantedTokens map[string]map[string]string

// readTokens finds each token's value in a record that the caller may see: one that the text names, or else any.
// The index has only the normal form, and knows nothing of the caller's rules.
func (r *revealer) readTokens() {
	wanted := wantedTokens{}
	for handle, entry := range r.entries {
		if entry.Kind != pseudonym.KindToken {
			continue
		}
		if wanted[entry.Scope] == nil {
			wanted[entry.Scope] = map[string]string{}
		}
		wanted[entry.Scope][entry.Value] = handle
	}
	if len(wanted) == 0 {
		return
	}
	for i := range r.Set.Subjects {
		r.takeTokens(wanted, &r.Set.Subjects[i], func() int { return i })
	}
	for _, e := range r.Access.Entities() {
		where := wanted.filter(r.Access.Grant(e))
		if len(where.Conditions) == 0 {
			continue
		}
		r.Seek(e, where, func(s *read.Subject) {
			r.takeTokens(wanted, &s.Subject, func() int { return r.Release(s).Subject })
		})
	}
}

func (r *revealer) takeTokens(wanted wantedTokens, s *golden.Subject, release func() int) {
	cells, _ := shownCells(s, r.Access.GrantAt(s.Entity))
	for _, c := range cells {
		keys := wanted[c.Field.TokenScope()]
		if len(keys) == 0 {
			continue
		}
		if handle, ok := keys[c.Key()]; ok {
			r.tokens[handle] = held{release(), record.StringValue(c.Value.Reveal())}
			delete(keys, c.Key())
		}
	}
}

// filter returns what the records of an entity that hold a wanted token pass.
func (wanted wantedTokens) filter(grant *policy.Grant) query.Filter {
	where := query.Filter{Operator: query.Or}
	for _, l := range grant.Entity.Leaves {
		i := slices.IndexFunc(l.Fields, func(f *policy.Field) bool { return grant.Action(f).Shown() && len(wanted[f.TokenScope()]) > 0 })
		if i < 0 {
			continue
		}
		keys := wanted[l.Fields[i].TokenScope()]
		if len(keys) > mostTested {
			where.Conditions = append(where.Conditions, query.Filter{Operator: query.IsNotNull, Field: l.Name})
			continue
		}
		for key := range keys {
			where.Conditions = append(where.Conditions, sameValue(l, key))
		}
	}
	return where
}

// sameValue is the test that a field's normal form is key. No index can serve it.
func sameValue(l *policy.Leaf, key string) query.Filter {
	return query.Filter{Operator: query.SameToken, Field: l.Name, Value: record.StringValue(key)}
}
