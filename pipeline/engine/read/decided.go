package read

import (
	"slices"

	"scrim/pipeline/engine/linkage"
	"scrim/pipeline/model/task"
)

// undecided returns what is left of some groups, in their order, once the stewards' decisions are taken out.
func (m *matcher) undecided(groups []linkage.Group) (left []linkage.Group) {
	decided := m.standings(len(groups), func(i int) []string { return groups[i].Keys })
	if len(decided) == 0 {
		return groups
	}
	for _, g := range groups {
		for _, keys := range decided.stillOpen(g.Keys) {
			if m.shows(keys) {
				left = append(left, linkage.Group{Keys: keys, Score: g.Score})
			}
		}
	}
	return left
}

// stillUndecided leaves out the groups of an earlier run that a steward has decided on since.
func (m *matcher) stillUndecided(found []foundGroup) []foundGroup {
	decided := m.standings(len(found), func(i int) []string { return found[i].Keys })
	return slices.DeleteFunc(found, func(g foundGroup) bool {
		open := decided.stillOpen(g.Keys)
		return len(open) != 1 || len(open[0]) < len(g.Keys)
	})
}

// standings has, by key, what holds of the records about which a steward has decided.
type standings map[string]task.Standing

// standings reads those records of the call's own entity that are in n groups and have a decision, since an id may have passed to someone else.
func (m *matcher) standings(n int, keys func(group int) []string) standings {
	merges := m.from.Overrides.Merges(m.Entity.Name)
	var ids []string
	for i := range n {
		for _, key := range keys(i) {
			if key[0] == 0 && merges.About(key[1:]) != nil {
				ids = append(ids, key[1:])
			}
		}
	}
	decided := standings{}
	for batch := range slices.Chunk(ids, maxBatch) {
		for _, s := range m.load(m.Entity, batch, allRecords) {
			decided[matchKey(0, s)] = merges.Standing(s.Reading(m.Entity))
		}
		m.refuseIfDown()
	}
	return decided
}

// stillOpen is task.StillOpen for the keys of a group.
func (decided standings) stillOpen(keys []string) (open [][]string) {
	if !slices.ContainsFunc(keys, func(key string) bool { return decided[key].ID != "" }) {
		return [][]string{keys}
	}
	group := make([]task.Standing, len(keys))
	for i, key := range keys {
		if group[i] = decided[key]; group[i].ID == "" {
			group[i] = task.Standing{ID: key, Kept: key}
		}
	}
	for _, places := range task.StillOpen(group) {
		part := make([]string, len(places))
		for i, place := range places {
			part[i] = keys[place]
		}
		open = append(open, part)
	}
	return open
}
