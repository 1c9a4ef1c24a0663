package stewardship

import (
	"errors"
	"slices"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/tool"
)

var (
	taskTerms   = decide.Terms{Needs: []policy.Capability{policy.ReadTasks}, ShowsNoField: true}
	taskResults = slices.Concat(texts("id", "type", "state", "assignee?", "created", "entity"),
		[]tool.Property{tool.Text("The id of the record that it is about.").As("record"), duplicatesResult}, texts("draftId"))
)

var findTasks = &tool.Tool{
	Name: "findTasks", Title: "Find stewardship tasks", Description: "Tasks in which a change or a merge awaits a data steward, newest first.",
	Terms: taskTerms,
	Arguments: []tool.Property{
		tool.Flag("Only those assigned to you.").As("assignedToMe?"), tool.Flag("List closed tasks instead of open ones.").As("fromClosed?"),
		tool.EntityArgument.Optional(), tool.Text("With entity, only those about this record.").As("id?"),
		tool.PaginationArgument, tool.ExecutionArgument,
	},
	Result: tool.Paged(tool.Array("", tool.Object("", taskResults...)).As("tasks?")),
	New:    func(s tool.Stores) tool.Operation { return &find{shown: shown{store: s.Tasks}} },
}

var getTask = &tool.Tool{
	Name: "getTask", Title: "Get a task",
	Description: "A task's state, assignee, history, what you could do with it next as a steward, and the id of its draft.",
	Terms:       taskTerms, Arguments: []tool.Property{tool.Text("From findTasks or proposeChange.").As("taskId"), closedArgument},
	Result: append(slices.Clip(taskResults),
		tool.Array("", tool.Object("", texts("time", "action", "by")...)).As("history"), tool.Array("", tool.Text("")).As("transitions")),
	New: func(s tool.Stores) tool.Operation { return &get{shown: shown{store: s.Tasks}} },
}

type find struct {
	shown
	ID           record.Value
	Paging       engine.Paging
	Mine, Closed bool
}

func (op *find) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.ID, op.Paging = r.ID("id"), r.Pagination("pagination")
	r.Execution("execution")
	op.Mine, op.Closed = r.Flag("assignedToMe"), r.Flag("fromClosed")
}

func (op *find) Fetch(s *read.Session) error {
	tasks, err := op.list(s)
	const batchSize = 1024
	matches := 0
	for batch := range slices.Chunk(tasks, batchSize) {
		about := subjectsOf(s, batch, false)
		for _, t := range batch {
			if about[t] == nil {
				continue
			}
			if op.Paging.Offset <= matches && matches < op.Paging.End() {
				op.release(s, t, about[t], nil)
			}
			matches++
		}
		if matches > op.Paging.End() && !op.Paging.Total {
			break
		}
	}
	op.Paging.Counted(&s.Set, matches)
	return err
}

func (op *find) list(s *read.Session) ([]*task.Task, error) {
	tasks, err := op.store.List(s.Ctx, op.Closed)
	var id string
	if err == nil && op.ID.Held() {
		id, err = s.Identify(s.Entity, op.ID)
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task.Task) bool {
		return t.ID == "" || op.Mine && t.Assignee != s.Caller.Principal ||
			s.Entity != nil && t.Entity != s.Entity.Name || op.ID.Held() && !slices.Contains(named(t), id)
	}), err
}

func (op *find) Write(w *render.Writer) {
	w.Array("tasks", func() {
		for i, node := range w.Set.Roots {
			w.Object("", func() { op.Tasks[i].write(w, node) })
		}
	})
	w.Paging()
}

func (t summary) write(w *render.Writer, node golden.Node) {
	w.Text("id", t.ID)
	w.Text("type", t.Type)
	w.Text("state", t.State)
	w.Text("assignee", t.Assignee)
	w.Text("created", t.Created)
	t.writeSubjects(w, node)
	w.Text("draftId", t.DraftID)
}

func (op *find) Check(w *check.Walker, reply record.Value) {
	op.allow(w)
	w.Member(reply, "tasks", func(v record.Value) {
		w.Each(v, len(w.Set.Roots), func(i int, item record.Value) { op.Tasks[i].check(w, item, w.Set.Roots[i]) })
	})
}

// get is getTask, and what getDraft shares with it.
type get struct {
	shown
	ID record.Value
}

func (op *get) Parse(r *arguments.Reader) { op.parse(r, "taskId") }

func (op *get) parse(r *arguments.Reader, id string) {
	op.ID = r.StoredID(id)
	r.Flag("fromClosed")
}

func (op *get) Fetch(s *read.Session) error { return op.fetch(s, false) }

func (op *get) fetch(s *read.Session, isDraft bool) error {
	t, err := op.store.Get(s.Ctx, op.ID.Reveal())
	if err != nil && !errors.Is(err, task.ErrNotFound) {
		return err
	}
	var about []*read.Subject
	if err == nil && isDraft == (t.DraftID == op.ID.Reveal()) {
		about = subjectsOf(s, []*task.Task{t}, isDraft && !t.IsMerge())[t]
	}
	switch {
	case about == nil:
		s.Facts.Missing = true
	case !isDraft || t.IsMerge():
		op.release(s, t, about, nil)
	// Row rules and the scan of text go by the record as it is now, which says nothing of an earlier holder of its id.
	case about[0].Reading(s.Policy.Entity(t.Entity)).Judge(t.Basis, t.Changes) == task.OtherPerson:
		s.Facts.Missing = true
	default:
		op.release(s, t, about, attachChanges(s, about[0], t.Changes))
	}
	return nil
}

func (op *get) Write(w *render.Writer) {
	t := op.Tasks[0]
	t.write(w, w.Set.Roots[0])
	w.Array("history", func() {
		for _, s := range t.History {
			w.Object("", func() {
				w.Text("time", s.Time)
				w.Text("action", s.Action)
				w.Text("by", s.By)
			})
		}
	})
	w.Texts("transitions", t.Transitions)
}
