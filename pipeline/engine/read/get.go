package read

import (
	"cmp"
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
func (r *Session) Get(typed record.Value, branches []engine.Branch) error {
	if err := r.resolveBranches(r.Entity, branches); err != nil || r.Facts.Incomparable {
		return err
	}
	root, err := r.One(typed, len(branches) > 0) // a relation may lead back to the golden record
	if root == nil {
		return err
	}
	if len(branches) > 0 {
		r.knownOf(r.Entity)[root.ID.Reveal()] = root
	}
	lists := r.lists(r.Entity, r.View, []*Subject{root}, branches)
	most := mostUnlimited
	for most > 0 && countNodes(root, lists, most) > mostUnlimited {
		most = most * 3 / 4
	}
	r.Set.Roots = []golden.Node{r.tree(root, nil, r.View, lists, most)}
	return nil
}

// mostUnlimited is the most records that lists with no limit give together. No more could fit a reply.
const mostUnlimited = 1000

func (r *tester) resolveBranches(e *policy.Entity, branches []engine.Branch) error {
	for i := range branches {
		target := e.Relation(branches[i].Name).Target
		if err := cmp.Or(r.resolve(target, &branches[i].Search.Filter), r.resolveBranches(target, branches[i].Next)); err != nil {
			return err
		}
	}
	return nil
}

// A list is what one branch gives each subject of a level.
type list struct {
	*engine.Branch
	of    map[*Subject][]*Subject // in order, and cut to the limit
	whole map[*Subject]int
	paths []*policy.Reach
	next  []list
}

func (r *Session) lists(e *policy.Entity, view *policy.View, level []*Subject, branches []engine.Branch) (lists []list) {
	for i := range branches {
		l := list{Branch: &branches[i], of: map[*Subject][]*Subject{}, whole: map[*Subject]int{}}
		relation, search := e.Relation(l.Name), &l.Search
		target, masters := relation.Target, relation.Target.Views[0]
		r.list(target, masters)
		r.prepare(target, masters, r.follow(level, relation.Steps, view), &search.Filter, search.Sort)
		limit := search.Paging.Limit
		if search.Paging.Unlimited {
			limit = mostUnlimited
		}
		var kept []*Subject
		seen := map[*Subject]bool{}
		for _, s := range level {
			all := r.choose(target, s.listed(relation, view), search)
			l.of[s], l.whole[s] = all[:min(limit, len(all))], len(all)
			for _, other := range l.of[s] {
				if !seen[other] {
					seen[other], kept = true, append(kept, other)
				}
			}
		}
		l.paths, l.next = r.followPaths(target, masters, kept, l.Fields), r.lists(target, masters, kept, l.Next)
		lists = append(lists, l)
	}
	return lists
}

// listed returns the subjects that a relation leads to. An array of refs keeps its order and its repeats.
func (s *Subject) listed(relation *policy.Relation, view *policy.View) []*Subject {
	if len(relation.Steps) == 1 {
		return slices.Clone(s.next(relation.Steps[0], view))
	}
	return distinctEnds([]*Subject{s}, relation.Steps, view)
}

// choose returns those of some subjects that pass a search's filter, in its order.
func (r *tester) choose(e *policy.Entity, subjects []*Subject, search *engine.Search) []*Subject {
	subjects = slices.DeleteFunc(subjects, func(s *Subject) bool { return !r.passes(s, e, e.Views[0], &search.Filter) })
	if len(search.Sort) > 0 {
		r.sortBy(e, subjects, search.Sort)
	}
	return subjects
}

// countNodes counts the records that lists with no limit give below a subject, if each is cut to most. It stops once they are too many.
func countNodes(s *Subject, lists []list, most int) (n int) {
	for _, l := range lists {
		for _, other := range l.cut(s, most) {
			if n += countNodes(other, l.next, most); l.Search.Paging.Unlimited {
				n++
			}
			if n > mostUnlimited {
				return n
			}
		}
	}
	return n
}

func (l list) cut(s *Subject, most int) []*Subject {
	if l.Search.Paging.Unlimited {
		return l.of[s][:min(most, len(l.of[s]))]
	}
	return l.of[s]
}

// followPaths follows the paths in a choice of fields, and returns them.
func (r *Session) followPaths(e *policy.Entity, view *policy.View, subjects []*Subject, fields []string) (paths []*policy.Reach) {
	for _, name := range fields {
		if reach := golden.PathOf(e, name); reach != nil {
			r.list(reach.Entity, reach.Entity.Views[0])
			r.follow(subjects, reach.Steps, view)
			paths = append(paths, reach)
		}
	}
	return paths
}

// tree releases a subject, with the ends of some paths and the lists below it.
func (r *Session) tree(s *Subject, paths []*policy.Reach, view *policy.View, lists []list, most int) golden.Node {
	node := r.Release(s)
	for _, reach := range paths {
		var ends []int
		for _, end := range distinctEnds([]*Subject{s}, reach.Steps, view) {
			ends = append(ends, r.releaseValue(end))
		}
		node.Paths = append(node.Paths, ends)
	}
	for _, l := range lists {
		related := golden.Related{Name: l.Name, Fields: l.Fields, Whole: l.whole[s], Unlimited: l.Search.Paging.Unlimited}
		for _, other := range l.cut(s, most) {
			if !r.Facts.TooLarge {
				related.Nodes = append(related.Nodes, r.tree(other, l.paths, nil, l.next, most))
			}
		}
		r.Set.Shortened = r.Set.Shortened || related.Unlimited && len(related.Nodes) < related.Whole
		node.Relations = append(node.Relations, related)
	}
	return node
}
