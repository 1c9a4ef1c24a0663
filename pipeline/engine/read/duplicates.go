package read

import (
	"cmp"
	"context"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/linkage"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/wire"
)

// A matcher finds one page of duplicates. All subjects that the caller may see are matched, whatever the
// filter, so a caller cannot choose who is compared with whom.
type matcher struct {
	*Session
	asked   *engine.Duplicates
	sides   []side
	columns []*matchColumn
	// wanted has the keys of which a group needs one. It is nil if any group will do.
	wanted map[string]bool
	stop   context.CancelFunc // ends the match
}

// A foundGroup is one result of a run.
type foundGroup struct {
	Keys     []string
	Score    linkage.Score
	Evidence []linkage.Evidence // by column
}

// matchKey names a subject in a linkage.Table: by a byte for its side, and then its id.
func matchKey(side int, s *Subject) string { return string(rune(side)) + s.ID.Reveal() }

// Duplicates releases a page of groups, without any of their members' values. If id is held, it is only that subject's group.
func (r *Session) Duplicates(asked *engine.Duplicates, id record.Value) ([]engine.DuplicateGroup, error) {
	m := &matcher{Session: r, asked: asked, sides: []side{{r.Entity, r.View}}}
	if other := r.Policy.Entity(asked.With); other != nil {
		m.sides = append(m.sides, side{other, other.Views[0]})
	}
	m.columns = matchColumns(r.Access, m.sides)
	search, ok, err := m.choose(id)
	if !ok {
		return nil, err
	}
	paging := asked.Search.Paging
	paging.Unlimited = false
	page, err := r.pageOfRun(search, paging, m.run)
	if page == nil || err != nil {
		return nil, err
	}
	found := make([]foundGroup, len(page.Results))
	for i, result := range page.Results {
		if err := wire.Decode(result, fields(&found[i])); err != nil {
			return nil, err
		}
	}
	if page.Call != r.ID {
		found = m.stillUndecided(m.stillShown(found))
	}
	var groups []engine.DuplicateGroup
	for _, g := range found {
		groups = append(groups, m.releaseGroup(g))
	}
	return groups, nil
}

// choose finds the one subject that was asked about, or else names the search. It reports whether the call can go on.
func (m *matcher) choose(id record.Value) (search []byte, ok bool, err error) {
	if id.Held() {
		s, err := m.One(id, false)
		if s != nil {
			m.wanted = map[string]bool{matchKey(0, s): true}
		}
		return nil, s != nil, err
	}
	search = m.searchName("duplicates", &m.asked.Search.Filter, &m.asked.With, &m.asked.Least)
	ok, err = m.mayFilter(&m.asked.Search.Filter)
	return search, ok, err
}

func (m *matcher) finder(side int, filter *query.Filter) *finder {
	of := m.sides[side]
	m.list(of.entity, of.view)
	return m.newFinder(of.entity, of.view, filter)
}

// Keep implements linkage.Meter.
func (m *matcher) Keep(bytes int) {
	if m.keep(bytes); m.Facts.TooLarge {
		m.stop()
	}
}

// Compared implements linkage.Meter.
func (m *matcher) Compared(done, total int) {
	m.progress(engine.Progress{Step: engine.Matching, Done: done, Total: total})
}

// run matches all subjects, and returns the groups that were asked for.
func (m *matcher) run() *engine.Run {
	ctx, stop := context.WithCancel(m.Ctx)
	defer stop()
	m.stop = stop
	table := m.readAll()
	if table == nil {
		return nil
	}
	groups, err := table.Groups(ctx, m.asked.Least)
	if err != nil { // the session knows why ctx ended
		return nil
	}
	groups = slices.DeleteFunc(groups, func(g linkage.Group) bool { return !m.shows(g.Keys) })
	m.arrange(groups)
	groups = m.undecided(groups)
	run := &engine.Run{Results: make([][]byte, len(groups))}
	for i, g := range groups {
		run.Results[i] = wire.Encode(nil, fields(&foundGroup{g.Keys, g.Score, table.Evidence(g.Keys)}))
		m.keep(2 * (bytesPerResult + len(run.Results[i]))) // with the group that it is made of
	}
	return run
}

// readAll works out whose groups a filter wants, and returns a table of every subject, or nil.
func (m *matcher) readAll() *linkage.Table {
	if filter := &m.asked.Search.Filter; !always(*filter) {
		m.wanted = map[string]bool{}
		whole := m.scan(m.finder(0, filter), func(s *Subject) {
			const bytesEach = 48
			m.wanted[matchKey(0, s)] = true
			m.keep(bytesEach + len(s.ID.Reveal()))
		})
		if !whole {
			return nil
		}
	}
	kinds, texts := make([]linkage.Kind, len(m.columns)), make([]string, len(m.columns))
	for i, c := range m.columns {
		kinds[i] = c.kind
	}
	table := linkage.NewTable(kinds, m)
	for i, of := range m.sides {
		whole := m.scan(m.finder(i, new(query.Filter)), func(s *Subject) {
			var all linkage.Marks
			for j, c := range m.columns {
				text, marks := c.text(s, of)
				texts[j], all = text, all|marks
			}
			table.Add(matchKey(i, s), texts, all)
			m.Facts.Totalled++
		})
		if !whole {
			return nil
		}
	}
	return table
}

func (m *matcher) shows(keys []string) bool {
	hasAllSides := keys[0][0] == 0 && int(keys[len(keys)-1][0]) == len(m.sides)-1
	return hasAllSides && (m.wanted == nil || slices.ContainsFunc(keys, func(key string) bool { return m.wanted[key] }))
}

// arrange orders the members of each group, and the groups of one score, as a search orders subjects.
// The table's own order would tell of protected keys.
func (m *matcher) arrange(groups []linkage.Group) {
	ties := map[string]record.Value{}
	for _, g := range groups {
		for _, key := range g.Keys {
			const bytesEach = 96
			s := m.subject(key)
			if s.key = s.ID; record.IsNumber(key[1:]) {
				s.key = record.NumberValue(key[1:])
			}
			ties[key] = m.tieBreaker(m.sides[key[0]].entity, s)
			m.keep(bytesEach)
		}
	}
	order := func(a, b string) int { return cmp.Or(cmp.Compare(a[0], b[0]), compareKeys(ties[a], ties[b])) }
	for _, g := range groups {
		slices.SortStableFunc(g.Keys, order)
	}
	slices.SortStableFunc(groups, func(a, b linkage.Group) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return order(a.Keys[0], b.Keys[0])
	})
}

// subject returns the one that a key names, without its rows.
func (m *matcher) subject(key string) *Subject {
	return &Subject{Subject: golden.Subject{Entity: m.sides[key[0]].entity.Index, ID: record.StringValue(key[1:])}}
}

// stillShown leaves out the groups of an earlier run that have lost a member, or no longer meet the filter.
func (m *matcher) stillShown(found []foundGroup) []foundGroup {
	matching := func(keys map[string]bool, side int, filter *query.Filter) {
		var ids []string
		for _, g := range found {
			for _, key := range g.Keys {
				if int(key[0]) == side {
					ids = append(ids, key[1:])
				}
			}
		}
		for some := range slices.Chunk(ids, maxBatch) {
			for _, s := range m.stillMatching(m.finder(side, filter), some) {
				keys[matchKey(side, s)] = true
			}
		}
	}
	visible := map[string]bool{}
	for side := range m.sides {
		matching(visible, side, new(query.Filter))
	}
	if filter := &m.asked.Search.Filter; !always(*filter) {
		m.wanted = map[string]bool{}
		matching(m.wanted, 0, filter)
	}
	return slices.DeleteFunc(found, func(g foundGroup) bool {
		return !m.shows(g.Keys) || slices.ContainsFunc(g.Keys, func(key string) bool { return !visible[key] })
	})
}

func (m *matcher) releaseGroup(g foundGroup) engine.DuplicateGroup {
	group := engine.DuplicateGroup{Score: g.Score}
	for _, key := range g.Keys {
		group.Subjects = append(group.Subjects, m.releaseValue(m.subject(key)))
	}
	for i, evidence := range g.Evidence {
		name := m.columns[i].leaves[0].Name
		at := slices.IndexFunc(group.Evidence, func(e engine.FieldEvidence) bool { return e.Field == name })
		if at < 0 {
			group.Evidence = append(group.Evidence, engine.FieldEvidence{Field: name, Evidence: evidence})
		} else { // the other part of a full name
			group.Evidence[at].Evidence = linkage.OfParts(group.Evidence[at].Evidence, evidence)
		}
	}
	return group
}
