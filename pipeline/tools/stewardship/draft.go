package stewardship

import (
	"strconv"

	"scrim/pipeline/engine/arguments"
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

var getDraft = &tool.Tool{
	Name: "getDraft", Title: "Get a proposed change",
	Description: "Each field of a draft before and after the change, protected like any record. Where both look alike, differs says whether they are.",
	Terms:       tool.Needs(policy.ReadTasks), Arguments: []tool.Property{tool.Text("From getTask.").As("draftId"), closedArgument},
	Result: append(texts("draftId", "taskId", "state", "entity", "record"), duplicatesResult, tool.Array("", tool.Object("",
		tool.Text("").As("field"), tool.Anything("The golden value when the change was proposed.").As("before"),
		tool.Anything("The proposed value.").As("after"), tool.Text("The source whose value is proposed.").As("source?"),
		tool.Flag("Absent where an agent typed a value for a protected field.").As("differs?"),
	)).As("changes"), tool.FindingsResult, tool.PartialResult),
	New: func(s tool.Stores) tool.Operation { return &draft{get{shown: shown{store: s.Tasks}}} },
}

type draft struct{ get }

func (op *draft) Parse(r *arguments.Reader)   { op.parse(r, "draftId") }
func (op *draft) Fetch(s *read.Session) error { return op.fetch(s, true) }

func (*draft) Compare(c *compare.Comparer) {
	c.Instructions(func(cell golden.Cell) bool { return cell.Row.Origin >= golden.FromDraft })
}

// attachChanges gives a subject a row for each side of each change that the caller may see.
func attachChanges(s *read.Session, about *read.Subject, changes []task.Change) (attached []golden.Change) {
	grant := s.Access.GrantAt(about.Entity)
	for _, change := range changes {
		before, after := change.Before.Field(grant.Entity, change.Field), change.After.Field(grant.Entity, change.Field)
		if before == nil || after == nil || !grant.Action(before).Shown() || !grant.Action(after).Shown() {
			continue
		}
		origin := golden.FromDraft
		if change.Typed {
			origin = golden.FromAgent
		}
		attached = append(attached, golden.Change{Field: change.Field, Before: len(about.Rows), After: len(about.Rows) + 1})
		about.Rows = append(about.Rows, golden.Single(before, golden.FromDraft, change.Before.Value), golden.Single(after, origin, change.After.Value))
	}
	return attached
}

func sides(o golden.Owner, change golden.Change) (before, after golden.Holding) {
	a := o.Model.Leaf(change.Field).Attribute
	return o.Rows[change.Before].Holding(o.Model, a), o.Rows[change.After].Holding(o.Model, a)
}

func differ(before, after golden.Holding) bool {
	return before.Value.Held() != after.Value.Held() || before.Value.Reveal() != after.Value.Reveal()
}

// writeDraft writes what the replies of getDraft and of a proposal begin with.
func (op *shown) writeDraft(w *render.Writer) {
	w.Text("taskId", op.Tasks[0].ID)
	w.Text("draftId", op.Tasks[0].DraftID)
	w.Text("state", op.Tasks[0].State)
	op.Tasks[0].writeSubjects(w, w.Set.Roots[0])
}

func (op *draft) Write(w *render.Writer) {
	op.writeDraft(w)
	root := w.Set.Roots[0]
	w.Array("changes", func() {
		for _, change := range root.Changes {
			w.Object("", func() { writeChange(w, w.Owner(root.Subject), change) })
		}
	})
	w.FindingList(w.Findings, render.Plain)
}

func writeChange(w *render.Writer, o golden.Owner, change golden.Change) {
	before, after := sides(o, change)
	w.Text("field", change.Field)
	asItIs := w.Holding("before", o, before)
	w.Holding("after", o, after)
	typed := after.Row.Origin == golden.FromAgent
	if !typed {
		w.Text("source", w.Names.Of(o.Model.Records[after.Row.Record].SourceIndex))
	}
	// Saying whether a typed value equals a hidden one would confirm a guess.
	if !typed || asItIs || !after.Value.Held() {
		w.Flag("differs", differ(before, after))
	}
}

func checkChange(w *check.Walker, o golden.Owner, object record.Value, change golden.Change) {
	before, after := sides(o, change)
	w.Members(object, func(name string, v record.Value) bool {
		switch name {
		case "before":
			w.Holding(o, v, before)
		case "after":
			w.Holding(o, v, after)
		case "differs":
			confirmsGuess := after.Row.Origin == golden.FromAgent && after.Value.Held() && object.At("before").Reveal() != before.Value.Reveal()
			w.Account(v.Kind() == record.Bool && v.Reveal() == strconv.FormatBool(differ(before, after)) && !confirmsGuess)
		default:
			return false
		}
		return true
	})
}
