package fetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/job"
	"scrim/pipeline/tool"
)

// deferToJob answers with a ticket, if the caller has room for another job. The job itself is stored by validate.
func (r *reader) deferToJob(ctx context.Context) error {
	reserved, err := r.Jobs.Reserve(ctx, r.call.ID, r.call.Caller.Principal, r.Digest)
	r.facts.Deferred, r.facts.TooManyJobs = true, !reserved
	r.call.Ticket = pipeline.Ticket{ID: r.call.ID, State: tool.JobRunning}
	return err
}

// job reads the state, and for getJob the result, of one of the caller's jobs.
func (r *reader) job() error {
	call := r.call
	j, err := r.Jobs.Get(r.ctx, call.Parsed.ID.Reveal())
	if r.facts.Missing = errors.Is(err, job.ErrNotFound) || err == nil && !j.BelongsTo(&call.Caller); r.facts.Missing {
		return nil
	} else if err != nil {
		return err
	}
	call.Ticket = pipeline.Ticket{ID: j.ID, State: j.State, Code: j.Code}
	if call.Tool.Name == tool.CancelJob {
		if j.State == tool.JobRunning {
			call.Ticket.State = tool.JobCancelled
		}
		return nil
	}
	// The same policy and credentials give the same decisions as when it ran.
	if r.facts.Stale = j.Authority != job.Authority(r.Digest, &call.Caller); r.facts.Stale || j.State != tool.JobDone {
		return nil
	}
	call.Ticket.Result, call.Ticket.Subjects, err = r.Jobs.Result(r.ctx, j, call.Case)
	return err
}

// tasks reads the tasks that are about subjects whom the caller may see.
func (r *reader) tasks() error {
	request := &r.call.Parsed
	if r.call.Tool.Name == tool.FindTasks {
		return r.findTasks(request)
	}
	id := request.ID.Reveal()
	t, err := r.Tasks.Get(r.ctx, id)
	if err != nil && !errors.Is(err, task.ErrNotFound) {
		return err
	}
	isDraft := r.call.Tool.Name == tool.GetDraft
	var about map[identity]*subject
	if err == nil && isDraft == (t.DraftID == id) {
		about = r.subjectsOf([]*task.Task{t}, isDraft)
	}
	if r.facts.Missing = len(about) == 0; r.facts.Missing {
		return nil
	}
	who := r.identityOf(t)
	var changes []golden.Change
	if isDraft {
		// Row rules and the scan of text go by the record as it is now, which says nothing of an earlier holder of its id.
		if about[who].reading(who.entity).Judge(t.Basis, t.Changes) == task.OtherPerson {
			r.facts.Missing = true
			return nil
		}
		changes = r.attachChanges(who.entity, about[who], t.Changes)
	}
	r.releaseTask(t, who.entity, about[who], changes)
	return nil
}

func (r *reader) findTasks(request *tool.Request) error {
	tasks, err := r.Tasks.List(r.ctx, request.Closed)
	if err != nil {
		return err
	}
	var id string
	if request.ID.Held() {
		if id, err = r.identify(r.call.Entity, request.ID); err != nil {
			return err
		}
	}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task.Task) bool {
		return t.ID == "" || request.Mine && t.Assignee != r.call.Caller.Principal ||
			request.Entity != "" && t.Entity != request.Entity || request.ID.Held() && t.Subject.Reveal() != id
	})
	set, end := &r.call.Set, request.Offset+request.Limit
	for batch := range slices.Chunk(tasks, maxBatch) {
		about := r.subjectsOf(batch, false)
		for _, t := range batch {
			if who := r.identityOf(t); about[who] != nil && r.concerns(t) {
				if request.Offset <= set.Total && set.Total < end {
					about[who].Rows, about[who].unfit = nil, 0 // read only for the row rules
					r.releaseTask(t, who.entity, about[who], nil)
				}
				set.Total++
			}
		}
		if set.Total > end && !request.Total {
			break
		}
	}
	if set.Total > end {
		set.Next = end
	}
	return nil
}

func (r *reader) identityOf(t *task.Task) identity {
	return identity{r.Policy.Entity(t.Entity), t.Subject.Reveal()}
}

// subjectsOf returns the subjects of those tasks that the caller may see, which
// needs the subject and some changed field. Sources are read only if row rules
// must be decided, or values shown.
func (r *reader) subjectsOf(tasks []*task.Task, withRows bool) map[identity]*subject {
	ids := map[*policy.Entity][]string{}
	for _, t := range tasks {
		if who := r.identityOf(t); r.concerns(t) {
			ids[who.entity] = append(ids[who.entity], who.id)
		}
	}
	about := map[identity]*subject{}
	for e, some := range ids {
		var wanted records
		if withRows || len(r.call.Access.Grant(e).Rows) > 0 {
			wanted = allRecords
		}
		for _, s := range r.admitted(e, r.load(e, distinct(some), wanted)) {
			about[identity{e, s.ID.Reveal()}] = s
		}
	}
	return about
}

func (r *reader) concerns(t *task.Task) bool {
	e := r.Policy.Entity(t.Entity)
	grant := r.call.Access.Grant(e)
	return grant != nil && slices.ContainsFunc(t.Changes, func(c task.Change) bool { return grant.Sees(e.Leaf(c.Field)) })
}

func (r *reader) releaseTask(t *task.Task, e *policy.Entity, s *subject, changes []golden.Change) {
	node := r.release(e, s)
	node.Changes = changes
	shown := pipeline.Task{
		ID: t.ID, DraftID: t.DraftID, Type: t.Type, State: string(t.State), Assignee: t.Assignee,
		Created: t.Created.UTC().Format(time.RFC3339), Transitions: t.Transitions(),
	}
	for _, step := range t.History {
		shown.History = append(shown.History, pipeline.TaskStep{Time: step.Time.UTC().Format(time.RFC3339), Action: step.Action, By: step.By})
	}
	r.call.Set.Roots, r.call.Tasks = append(r.call.Set.Roots, node), append(r.call.Tasks, shown)
}

// attachChanges adds a row for each side of each change that the caller may see.
func (r *reader) attachChanges(e *policy.Entity, s *subject, changes []task.Change) (attached []golden.Change) {
	grant := r.call.Access.Grant(e)
	for _, change := range changes {
		before, after := fieldOf(e, change.Field, change.Before.Source), fieldOf(e, change.Field, change.After.Source)
		if before == nil || after == nil || !grant.Action(before).Shown() || !grant.Action(after).Shown() {
			continue
		}
		origin := golden.FromDraft
		if change.Typed {
			origin = golden.FromAgent
		}
		attached = append(attached, golden.Change{Field: change.Field, Before: len(s.Rows), After: len(s.Rows) + 1})
		s.Rows = append(s.Rows, golden.Single(before, golden.FromDraft, change.Before.Value), golden.Single(after, origin, change.After.Value))
	}
	return attached
}

// draft works out what a proposal changes. The task itself is stored by validate.
func (r *reader) draft(s *subject) {
	e := r.call.Entity
	var changes []task.Change
	for _, asked := range r.call.Parsed.Changes {
		l := e.Leaf(asked.Field)
		r.facts.Undecided = r.facts.Undecided || s.undecided(e, l)
		change := task.Change{Field: l.Name, Before: task.Held{Source: l.Fields[0].Record.Source, Value: record.NullValue()}}
		if cells := s.Cells(nil, e, e.Views[0], l); len(cells) > 0 {
			change.Before = task.Held{Source: cells[0].Field.Record.Source, Value: cells[0].Value}
		}
		change.After, change.Typed = task.Held{Source: change.Before.Source, Value: asked.Value}, asked.Source == ""
		if from := e.Record(asked.Source); from != nil {
			r.facts.Missing = r.facts.Missing || !s.in(from.View)
			change.After = task.Held{Source: from.Source, Value: record.NullValue()}
			if cells := s.Cells(nil, e, from.View, l); len(cells) > 0 {
				change.After.Value = cells[0].Value
			}
		}
		changes = append(changes, change)
	}
	taskID, draftID := task.IDs(r.call.ID)
	proposed := &task.Task{ID: taskID, DraftID: draftID, State: task.Proposed}
	attached := r.attachChanges(e, s, changes)
	r.facts.Missing = r.facts.Missing || len(attached) < len(changes)
	r.releaseTask(proposed, e, s, attached)
}
