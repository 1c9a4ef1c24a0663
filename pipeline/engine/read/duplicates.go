package read

import (
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/linkage"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A matcher finds one page of duplicates. All subjects that the caller may see are matched, whatever the
// filter, so a caller cannot choose who is compared with whom.
type matcher struct {
	*Session
	sides   []side
	columns []*matchColumn
	table   *linkage.Table
	// wanted has the keys of which a group needs one. It is nil if any group will do.
	wanted map[string]bool
}

// matchKey names a subject in a linkage.Table: by a byte for its side, and then its id.
func matchKey(side int, s *Subject) string { return string(rune(side)) + s.ID.Reveal() }

// Duplicates releases a page of groups, without any of their members' values. If id is held, it is only that subject's group.
func (r *Session) Duplicates(asked *engine.Duplicates, id record.Value) ([]engine.DuplicateGroup, error) {
	m := &matcher{Session: r, sides: []side{{r.Entity, r.View}}}
	if other := r.Policy.Entity(asked.With); other != nil {
		m.sides = append(m.sides, side{other, other.Views[0]})
	}
	if ok, err := m.choose(&asked.Search.Filter, id); !ok {
		return nil, err
	}
	if !m.readAll() {
		return nil, nil
	}
	groups, err := m.table.Groups(r.Ctx, asked.Least)
	if err != nil {
		return nil, err
	}
	groups = slices.DeleteFunc(groups, func(g linkage.Group) bool { return !m.shows(g) })
	paging := asked.Search.Paging
	paging.Total, paging.Unlimited = true, false
	paging.Counted(&r.Set, len(groups))
	var page []engine.DuplicateGroup
	for _, g := range groups[min(paging.Offset, len(groups)):min(paging.End(), len(groups))] {
		page = append(page, m.releaseGroup(g))
	}
	return page, nil
}

// choose works out whose groups are wanted, and reports whether the call can go on.
func (m *matcher) choose(filter *query.Filter, id record.Value) (bool, error) {
	if id.Held() {
		s, err := m.One(id, false)
		if s != nil {
			m.wanted = map[string]bool{matchKey(0, s): true}
		}
		return s != nil, err
	}
	if always(*filter) {
		return true, nil
	}
	if err := m.resolve(m.Entity, filter); err != nil || m.Facts.Incomparable {
		return false, err
	}
	if may, err := m.mayGuess(); !may {
		return false, err
	}
	m.wanted = map[string]bool{}
	return m.scan(m.sides[0], filter, func(s *Subject) int {
		const bytesEach = 48
		m.wanted[matchKey(0, s)] = true
		return bytesEach + len(s.ID.Reveal())
	}), nil
}

// scan visits the subjects that meet a filter, and reports whether it saw them all. visit returns the bytes that it kept.
func (m *matcher) scan(of side, filter *query.Filter, visit func(*Subject) int) bool {
	m.list(of.entity, of.view)
	whole := m.newFinder(of.entity, of.view, filter).each(func(batch []*Subject) bool {
		kept := 0
		for _, s := range batch {
			kept += visit(s)
		}
		m.keep(kept)
		return true
	})
	// Groups that lack a source's rows or values would still look whole.
	m.Facts.Undecided = m.Facts.Undecided || m.anyDown()
	return whole
}

// readAll fills the table, and reports whether it has every subject.
func (m *matcher) readAll() bool {
	m.columns = matchColumns(m.Access, m.sides)
	kinds, texts := make([]linkage.Kind, len(m.columns)), make([]string, len(m.columns))
	for i, c := range m.columns {
		kinds[i] = c.kind
	}
	m.table = linkage.NewTable(kinds)
	for i, of := range m.sides {
		whole := m.scan(of, new(query.Filter), func(s *Subject) int {
			for j, c := range m.columns {
				texts[j] = c.text(s, of)
			}
			before := m.table.Size()
			m.table.Add(matchKey(i, s), texts)
			m.Facts.Totalled++
			return m.table.Size() - before
		})
		if !whole {
			return false
		}
	}
	return true
}

func (m *matcher) shows(g linkage.Group) bool {
	hasAllSides := g.Keys[0][0] == 0 && int(g.Keys[len(g.Keys)-1][0]) == len(m.sides)-1
	return hasAllSides && (m.wanted == nil || slices.ContainsFunc(g.Keys, func(key string) bool { return m.wanted[key] }))
}

func (m *matcher) releaseGroup(g linkage.Group) engine.DuplicateGroup {
	group := engine.DuplicateGroup{Score: g.Score}
	for _, key := range g.Keys {
		s := &Subject{Subject: golden.Subject{Entity: m.sides[key[0]].entity.Index, ID: record.StringValue(key[1:])}}
		group.Subjects = append(group.Subjects, m.releaseValue(s))
	}
	for i, evidence := range m.table.Evidence(g) {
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
