// Package stewardship has the tools that propose changes and merges, and follow the tasks that result.
package stewardship

import (
	"slices"
	"time"

	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/tool"
)

// Tools lists the family.
var Tools = []*tool.Tool{findTasks, getTask, getDraft, proposeChange, proposeMerge}

// Proposals are those of them that open a task.
var Proposals = []*tool.Tool{proposeChange, proposeMerge}

var closedArgument = tool.Flag("Changes nothing here: an id is found among open and closed tasks alike.").As("fromClosed?")

var duplicatesResult = tool.Array("Of a merge: the ids that are, or may be, duplicates of record.", tool.Text("")).As("duplicates?")

// texts returns members that are plain strings.
func texts(names ...string) (properties []tool.Property) {
	for _, name := range names {
		properties = append(properties, tool.Text("").As(name))
	}
	return properties
}

// A summary is a task without its values.
type summary struct {
	ID, DraftID, Type, State, Assignee, Created string

	History     []step
	Transitions []string
	Duplicates  []int // in Set.Subjects
}

type step struct{ Time, Action, By string }

// shown is what all of the family's operations share: the tasks of a reply, one for each root of the Set.
type shown struct {
	Tasks []summary

	store tool.Tasks
}

// Compare finds nothing in a reply that shows no value.
func (*shown) Compare(*compare.Comparer) {}

// release adds a task to the reply. It is about one subject and, if it is a merge, then that one's duplicates.
func (op *shown) release(s *read.Session, t *task.Task, about []*read.Subject, changes []golden.Change) {
	node := s.Release(about[0])
	node.Changes = changes
	one := summary{
		ID: t.ID, DraftID: t.DraftID, Type: t.Type(), State: string(t.State), Assignee: t.Assignee,
		Created: t.Created.UTC().Format(time.RFC3339), Transitions: t.Transitions(s.Caller.Principal),
	}
	for _, duplicate := range about[1:] {
		one.Duplicates = append(one.Duplicates, s.Release(duplicate).Subject)
	}
	for _, done := range t.History {
		one.History = append(one.History, step{done.Time.UTC().Format(time.RFC3339), done.Action, done.By})
	}
	s.Set.Roots, op.Tasks = append(s.Set.Roots, node), append(op.Tasks, one)
}

// subjectsOf returns the subjects of each task that the caller may see, which needs all of them and,
// unless it is a merge, some changed field. Sources are read only if row rules must be decided, or values shown.
func subjectsOf(s *read.Session, tasks []*task.Task, withRows bool) map[*task.Task][]*read.Subject {
	byEntity := map[*policy.Entity][]*task.Task{}
	for _, t := range tasks {
		e := s.Policy.Entity(t.Entity)
		grant := s.Access.Grant(e)
		if grant != nil && (t.IsMerge() || slices.ContainsFunc(t.Changes, func(c task.Change) bool { return grant.Sees(e.Leaf(c.Field)) })) {
			byEntity[e] = append(byEntity[e], t)
		}
	}
	about := map[*task.Task][]*read.Subject{}
	for e, some := range byEntity {
		var ids []string
		for _, t := range some {
			ids = append(ids, named(t)...)
		}
		admitted := s.Admitted(e, ids, withRows)
		for _, t := range some {
			for _, id := range named(t) {
				about[t] = append(about[t], admitted[id])
			}
			if slices.Contains(about[t], nil) {
				delete(about, t)
			}
		}
	}
	return about
}

// named returns the ids that a reply gives for a task. Of an approved merge, those are the ones that were found to be the same.
func named(t *task.Task) []string {
	if same := t.Members.IDs(task.Same); t.Closed() && same != nil {
		return same
	}
	return t.Subjects()
}

func (t summary) writeSubjects(w *render.Writer, node golden.Node) {
	o := w.Owner(node.Subject)
	w.Text("entity", o.Model.Name)
	w.Text("record", w.ID(o))
	var ids []string
	for _, duplicate := range t.Duplicates {
		ids = append(ids, w.ID(w.Owner(duplicate)))
	}
	if ids != nil {
		w.Texts("duplicates", ids)
	}
}

func (op *shown) allow(w *check.Walker) {
	for _, t := range op.Tasks {
		w.Allow(t.ID, t.DraftID, t.Type, t.State, t.Assignee, t.Created)
		w.Allow(t.Transitions...)
		for _, s := range t.History {
			w.Allow(s.Time, s.Action, s.By)
		}
	}
}

// Check is for a reply that is one task.
func (op *shown) Check(w *check.Walker, reply record.Value) {
	op.allow(w)
	op.Tasks[0].check(w, reply, w.Set.Roots[0])
}

func (t summary) check(w *check.Walker, object record.Value, node golden.Node) {
	o := w.Owner(node.Subject)
	w.Members(object, func(name string, v record.Value) bool {
		switch name {
		case "record":
			w.ID(o, v)
		case "duplicates":
			w.Each(v, len(t.Duplicates), func(i int, id record.Value) { w.ID(w.Owner(t.Duplicates[i]), id) })
		case "changes":
			w.Each(v, len(node.Changes), func(i int, item record.Value) { checkChange(w, o, item, node.Changes[i]) })
		default:
			return false
		}
		return true
	})
}
