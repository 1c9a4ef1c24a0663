package read

import (
	"slices"
	"strings"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Relations are followed a step at a time for a whole batch of subjects, so that the
// number of reads depends on the paths asked for and not on the number of records.

// mostKnown is how many bytes of related subjects are kept from one batch to the next.
const mostKnown = 64 << 20

// An edge is where one step leads from a subject: to those that the caller may see.
type edge struct {
	step policy.Step
	view *policy.View // of the subject, for a step through its ref
	to   []*Subject
}

// related remembers the subjects that relations have led to.
type related struct {
	known map[*policy.Entity]map[string]*Subject // nil for one that the caller may not see
	bytes int
}

// viewOf returns the view whose ref a step follows, from a subject in a view.
func viewOf(step policy.Step, view *policy.View) *policy.View {
	if view == nil || step.Backward || !view.Has(step.Leaf) {
		return step.From.Views[0]
	}
	return view
}

func (s *Subject) edge(step policy.Step, view *policy.View) *edge {
	for i := range s.edges {
		if s.edges[i].step == step && s.edges[i].view == view {
			return &s.edges[i]
		}
	}
	return nil
}

// next returns where a step that has been followed leads. A nil view is the default one.
func (s *Subject) next(step policy.Step, view *policy.View) []*Subject {
	if e := s.edge(step, viewOf(step, view)); e != nil {
		return e.to
	}
	return nil
}

// end returns where some steps that have been followed lead, by the first way, or nil.
func (s *Subject) end(steps []policy.Step, view *policy.View) *Subject {
	for _, step := range steps {
		to := s.next(step, view)
		if len(to) == 0 {
			return nil
		}
		s, view = to[0], nil
	}
	return s
}

// distinctEnds returns where some steps lead from some subjects, each once.
func distinctEnds(level []*Subject, steps []policy.Step, view *policy.View) []*Subject {
	for _, step := range steps {
		var reached []*Subject
		seen := map[*Subject]struct{}{}
		for _, s := range level {
			for _, other := range s.next(step, view) {
				if _, repeated := seen[other]; !repeated {
					seen[other], reached = struct{}{}, append(reached, other)
				}
			}
		}
		level, view = reached, nil
	}
	return level
}

// follow reads where some steps lead from subjects in a view, and returns their ends, each once.
func (r *tester) follow(level []*Subject, steps []policy.Step, view *policy.View) []*Subject {
	for i, step := range steps {
		view = viewOf(step, view)
		pending := slices.DeleteFunc(slices.Clone(level), func(s *Subject) bool { return s.edge(step, view) != nil })
		for batch := range slices.Chunk(pending, maxBatch) {
			switch {
			case r.stopped():
				return nil
			case step.Backward:
				r.stepBack(step, batch)
			default:
				r.stepForward(step, view, batch)
			}
		}
		level, view = distinctEnds(level, steps[i:i+1], view), nil
	}
	return level
}

func (r *tester) stepForward(step policy.Step, view *policy.View, level []*Subject) {
	ids, ends := make([]string, 0, len(level)), make([]int, len(level))
	for i, s := range level {
		ids = s.allRefs(ids, step.From, view, step.Leaf)
		ends[i] = len(ids)
	}
	known := r.reach(step.To, ids)
	to, start := make([]*Subject, 0, len(ids)), 0
	for i, s := range level {
		to = to[len(to):]
		for _, id := range ids[start:ends[i]] {
			if other := known[id]; other != nil {
				to = append(to, other)
			}
		}
		s.edges, start = append(s.edges, edge{step, view, slices.Clip(to)}), ends[i]
	}
}

func (r *tester) stepBack(step policy.Step, level []*Subject) {
	ids := make([]string, len(level))
	for i, s := range level {
		ids[i] = s.ID.Reveal()
	}
	var children []*Subject
	candidates := r.referring(step, ids)
	known := r.reach(step.To, candidates)
	for _, id := range candidates {
		if known[id] != nil {
			children = append(children, known[id])
		}
	}
	r.sortBy(step.To, children, nil)
	byParent := map[string][]*Subject{}
	for _, child := range children {
		// A value that lost to another source's does not count, though it led here.
		for _, id := range child.allRefs(nil, step.To, step.To.Views[0], step.Leaf) {
			byParent[id] = append(byParent[id], child)
		}
	}
	for i, s := range level {
		s.edges = append(s.edges, edge{step, step.From.Views[0], byParent[ids[i]]})
	}
}

// referring returns the subjects of which some source says that they refer to one of ids.
func (r *tester) referring(step policy.Step, ids []string) []string {
	if step.Leaf == step.To.Key {
		return ids
	}
	found := make([][]string, len(step.Leaf.Fields))
	inParallel(len(found), func(i int) {
		f := step.Leaf.Fields[i]
		held, _ := r.heldAs(f, ids)
		rows, _ := r.lookup(f.Record, maxBatchRows, query.Match{Field: f.Path.Column(), IDs: held})
		found[i], _ = r.idsOf(f.Record, rows)
	})
	return distinct(slices.Concat(found...))
}

// reach reads those of ids that are not yet known, and returns the entity's known subjects.
func (r *tester) reach(e *policy.Entity, ids []string) map[string]*Subject {
	known := r.knownOf(e)
	var unknown []string
	for _, id := range ids {
		if _, ok := known[id]; !ok && id != "" {
			id = strings.Clone(id) // so as not to keep its page
			unknown, known[id] = append(unknown, id), nil
		}
	}
	const bytesEach = 400 // of a subject, besides its values
	for batch := range slices.Chunk(unknown, maxPage) {
		if r.stopped() {
			break
		}
		bytes := bytesEach * len(batch)
		for _, s := range r.visible(e, e.Views[0], r.load(e, batch, allRecords)) {
			known[s.ID.Reveal()], bytes = s, bytes+s.size()
		}
		r.related.bytes += bytes
		r.keep(bytes)
	}
	return known
}

func (r *tester) knownOf(e *policy.Entity) map[string]*Subject {
	if r.related.known == nil {
		r.related.known = map[*policy.Entity]map[string]*Subject{}
	}
	if r.related.known[e] == nil {
		r.related.known[e] = map[string]*Subject{}
	}
	return r.related.known[e]
}

// forget lets go of the related subjects if they hold more than some bytes.
func (r *tester) forget(above int) {
	if r.related.bytes > above {
		r.keep(-r.related.bytes)
		r.related = related{}
	}
	clear(r.verdicts)
}

// allRefs appends the ids that a field holds in any row that has the subject's key, each once.
func (s *Subject) allRefs(ids []string, e *policy.Entity, view *policy.View, l *policy.Leaf) []string {
	if l == e.Key {
		return append(ids, s.ID.Reveal())
	}
	from := len(ids)
	var one [1]golden.Cell
	for reading := range s.Readings() {
		for _, c := range reading.Cells(one[:0], e, view, l) {
			ids = append(ids, record.ID(c.Value))
		}
	}
	if s.Surplus() > 0 {
		return ids[:from+len(distinct(ids[from:]))]
	}
	return ids
}
