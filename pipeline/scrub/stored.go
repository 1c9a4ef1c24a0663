package scrub

import (
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

// ticket writes the state of a job. Its result was scrubbed and validated when it ran.
func (w *writer) ticket() {
	t := w.call.Ticket
	w.text("jobId", t.ID)
	w.text("state", string(t.State))
	if w.call.Tool.Name != tool.GetJob {
		return
	}
	w.text("code", string(t.Code))
	if t.Result != "" {
		w.name("result")
		w.raw(t.Result)
	}
}

func (w *writer) tasks() {
	roots, tasks := w.call.Set.Roots, w.call.Tasks
	switch w.call.Tool.Name {
	case tool.FindTasks:
		w.array("tasks", func() {
			for i, t := range tasks {
				w.object("", func() { w.summary(t, roots[i]) })
			}
		})
		w.page()
	case tool.GetTask:
		w.summary(tasks[0], roots[0])
		w.progress(tasks[0])
	default:
		w.text("taskId", tasks[0].ID)
		w.text("draftId", tasks[0].DraftID)
		w.text("state", tasks[0].State)
		w.about(roots[0])
		if w.call.Tool.Name == tool.GetDraft {
			w.array("changes", func() {
				for _, change := range roots[0].Changes {
					w.object("", func() { w.change(w.call.Owner(roots[0].Subject), change) })
				}
			})
			w.findings(w.call.Findings)
		}
	}
	w.partial()
}

func (w *writer) about(node golden.Node) {
	o := w.call.Owner(node.Subject)
	w.text("entity", o.Model.Name)
	w.text("record", w.id(o))
}

func (w *writer) summary(t pipeline.Task, node golden.Node) {
	w.text("id", t.ID)
	w.text("type", t.Type)
	w.text("state", t.State)
	w.text("assignee", t.Assignee)
	w.text("created", t.Created)
	w.about(node)
	w.text("draftId", t.DraftID)
}

func (w *writer) progress(t pipeline.Task) {
	w.array("history", func() {
		for _, step := range t.History {
			w.object("", func() {
				w.text("time", step.Time)
				w.text("action", step.Action)
				w.text("by", step.By)
			})
		}
	})
	w.array("transitions", func() {
		for _, transition := range t.Transitions {
			w.string(transition)
		}
	})
}

func (w *writer) change(o golden.Owner, change golden.Change) {
	a := o.Model.Leaf(change.Field).Attribute
	before, after := o.Rows[change.Before].Holding(o.Model, a), o.Rows[change.After].Holding(o.Model, a)
	w.text("field", change.Field)
	w.name("before")
	mark := len(w.out)
	w.holding(o, before)
	hidden := string(w.out[mark:]) != string(record.AppendJSON(nil, before.Value))
	w.name("after")
	w.holding(o, after)
	typed := after.Row.Origin == golden.FromAgent
	if !typed {
		w.text("source", w.names.Of(o.Model.Records[after.Row.Record].SourceIndex))
	}
	// Saying whether a typed value equals a hidden one would confirm a guess.
	if !typed || !hidden || !after.Value.Held() {
		w.flag("differs", before.Value.Held() != after.Value.Held() || before.Value.Reveal() != after.Value.Reveal())
	}
}
