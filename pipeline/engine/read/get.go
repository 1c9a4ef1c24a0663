package read

import (
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// One returns the subject of the call's view that an id or pseudonym names, or nil if the caller may see none.
// With allSources, every record of it is read, and not only those of the view.
func (r *Session) One(typed record.Value, allSources bool) (*Subject, error) {
	id, err := r.Identify(r.Entity, typed)
	if err != nil {
		return nil, err
	}
	asked := new(query.Filter)
	if id == record.ID(typed) {
		r.guessID(r.Entity, asked)
	}
	if may, err := r.mayGuess(); !may {
		return nil, err
	}
	wanted := r.needs(r.Entity, r.View)
	if allSources {
		wanted = allRecords
	}
	r.list(r.Entity, r.View)
	found := r.visible(r.Entity, r.View, r.load(r.Entity, distinct([]string{id}), wanted))
	if len(found) == 0 {
		r.Facts.Missing = true
		return nil, nil
	}
	delete(r.guesses, asked)
	return found[0], nil
}

// Get makes one subject the root of the reply, with those that are related to it.
func (r *Session) Get(typed record.Value, relations []engine.Branch) error {
	root, err := r.One(typed, len(relations) > 0) // a relation may lead back to the golden record
	if root == nil {
		return err
	}
	w := walk{Session: r}
	if len(relations) > 0 {
		w.known = map[identity]*Subject{{r.Entity, root.ID.Reveal()}: root}
	}
	r.Set.Roots = []golden.Node{w.node(root, w.follow(r.Entity, r.View, []*Subject{root}, relations))}
	return nil
}

// A walk follows relations a level at a time, so that the number of reads
// depends on the paths asked for and not on the number of records.
type walk struct {
	*Session
	known map[identity]*Subject // nil for one that the caller may not see
}

type identity struct {
	entity *policy.Entity
	id     string
}

// edges is where one relation leads from each subject of a level.
type edges struct {
	relation *policy.Relation
	to       map[*Subject][]*Subject
	next     []edges
}

func (w *walk) follow(e *policy.Entity, view *policy.View, level []*Subject, branches []engine.Branch) []edges {
	all := make([]edges, len(branches))
	for i, branch := range branches {
		relation := e.Relation(branch.Name)
		to, reached := w.step(relation.Steps[0], view, level)
		if len(relation.Steps) == 2 {
			link := relation.Steps[1]
			var onward map[*Subject][]*Subject
			onward, reached = w.step(link, link.From.Views[0], reached)
			for s, links := range to {
				to[s] = nil
				for _, l := range links {
					to[s] = append(to[s], onward[l]...)
				}
				to[s] = once(to[s])
			}
		}
		masters := relation.Target.Views[0]
		w.list(relation.Target, masters)
		all[i] = edges{relation, to, w.follow(relation.Target, masters, reached, branch.Next)}
	}
	return all
}

// step returns where one step leads from each subject, and all that it reaches.
func (w *walk) step(step policy.Step, view *policy.View, level []*Subject) (to map[*Subject][]*Subject, reached []*Subject) {
	to = map[*Subject][]*Subject{}
	if w.Facts.TooLarge {
		return to, nil
	}
	if !step.Backward {
		if !view.Has(step.Leaf) {
			view = step.From.Views[0]
		}
		var ids []string
		for _, s := range level {
			ids = append(ids, s.allRefs(step.From, view, step.Leaf)...)
		}
		reached = w.reach(step.To, distinct(ids))
		for _, s := range level {
			for _, id := range s.allRefs(step.From, view, step.Leaf) {
				if other := w.known[identity{step.To, id}]; other != nil {
					to[s] = append(to[s], other)
				}
			}
		}
		return to, reached
	}

	parents, ids := map[string]*Subject{}, make([]string, len(level))
	for i, s := range level {
		parents[s.ID.Reveal()], ids[i] = s, s.ID.Reveal()
	}
	children := w.reach(step.To, w.referring(step, ids))
	w.sortByKey(step.To, children)
	for _, child := range children {
		// A value that lost to another source's does not count, though it led here.
		for _, id := range child.allRefs(step.To, step.To.Views[0], step.Leaf) {
			if parent := parents[id]; parent != nil {
				to[parent], reached = append(to[parent], child), append(reached, child)
			}
		}
	}
	return to, reached
}

// referring returns the subjects of which some source says that they refer to one of ids.
func (w *walk) referring(step policy.Step, ids []string) []string {
	if step.Leaf == step.To.Key {
		return ids
	}
	found := make([][]string, len(step.Leaf.Fields))
	inParallel(len(found), func(i int) {
		f := step.Leaf.Fields[i]
		held, _ := w.heldAs(f, ids)
		rows, _ := w.lookup(f.Record, query.Match{Field: f.Path.Column(), IDs: held})
		found[i], _ = w.idsOf(f.Record, rows)
	})
	return distinct(slices.Concat(found...))
}

// reach returns those of ids that the caller may see, reading each subject once.
func (w *walk) reach(e *policy.Entity, ids []string) (reached []*Subject) {
	if len(ids) > maxRecords {
		w.Facts.TooLarge = true
		return nil
	}
	var unknown []string
	for _, id := range ids {
		if _, ok := w.known[identity{e, id}]; !ok {
			unknown, w.known[identity{e, id}] = append(unknown, id), nil
		}
	}
	for _, s := range w.visible(e, e.Views[0], w.load(e, unknown, allRecords)) {
		w.known[identity{e, s.ID.Reveal()}] = s
	}
	for _, id := range ids {
		if s := w.known[identity{e, id}]; s != nil {
			reached = append(reached, s)
		}
	}
	return reached
}

func (w *walk) node(s *Subject, all []edges) golden.Node {
	node := w.Release(s)
	for _, edge := range all {
		related := golden.Related{Name: edge.relation.Name}
		for _, other := range edge.to[s] {
			if w.Facts.TooLarge {
				break
			}
			related.Nodes = append(related.Nodes, w.node(other, edge.next))
		}
		node.Relations = append(node.Relations, related)
	}
	return node
}

func once(subjects []*Subject) []*Subject {
	seen := make(map[*Subject]bool, len(subjects))
	return slices.DeleteFunc(subjects, func(s *Subject) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}

// allRefs is refs for every row that shares the subject's key, each id once.
func (s *Subject) allRefs(e *policy.Entity, view *policy.View, l *policy.Leaf) []string {
	ids := s.refs(e, view, l)
	if s.Surplus() == 0 {
		return ids
	}
	for reading := range s.Readings() {
		ids = append(ids, (&Subject{Subject: *reading}).refs(e, view, l)...)
	}
	return distinct(ids)
}
