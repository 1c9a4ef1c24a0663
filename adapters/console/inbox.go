package console

import (
	"net/url"
	"slices"
	"strings"

	"scrim/adapters/operator"
	"scrim/pipeline/model/approval"
)

type inboxPage struct {
	Closed, Mine bool
	Find         string
	Tasks        sheet[operator.Task]
	Requests     sheet[operator.Reidentification]
}

// inboxQuery returns the parts of the address that choose a view of the inbox. The pages of
// a task and of a request carry them along, so that a decision leads back to the same view,
// or to the duplicates of the entity that the task was opened from.
func (v *visit) inboxQuery() url.Values {
	query := url.Values{}
	for _, name := range []string{"show", "find", "mine", "tasks", "requests", "duplicates"} {
		query.Set(name, v.r.URL.Query().Get(name))
	}
	return query
}

// InInbox returns the address of a page, with the view of the inbox that the person came from.
func (w view) InInbox(path ...string) string {
	return w.Base + withQuery(strings.Join(path, "/"), w.visit.inboxQuery())
}

func (v *visit) backToInbox(step approval.Action) outcome {
	return outcome{v.cameFrom(), noticeName(step)}
}

// CameFrom returns the address of the list from which a task was opened.
func (w view) CameFrom() string { return w.Base + w.visit.cameFrom() }

func (v *visit) cameFrom() string {
	if entity := v.inboxQuery().Get("duplicates"); entity != "" {
		return withQuery("quality/duplicates", url.Values{"entity": {entity}})
	}
	return withQuery("inbox", v.inboxQuery())
}

// finds reports whether each word searched for is in one of a row's texts.
func (p inboxPage) finds(texts ...string) bool {
	row := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(p.Find)), func(word string) bool { return !strings.Contains(row, word) })
}

func (p inboxPage) listsTask(t operator.Task, me string) bool {
	mine := t.Assignee == me || p.Closed && tookStep(t.History, me)
	return (mine || !p.Mine) &&
		p.finds(t.ID, t.DraftID, t.ChangeID, t.Entity, t.About(), t.Case, t.ProposedBy, t.Assignee, string(t.State))
}

func (p inboxPage) listsRequest(r operator.Reidentification, me string) bool {
	waiting := r.State == approval.Open || r.State == approval.Approved
	return waiting != p.Closed && (tookStep(r.History, me) || !p.Mine) && p.finds(r.ID, r.Case, r.Requester, string(r.State))
}

func tookStep(history []approval.Step, principal string) bool {
	return slices.ContainsFunc(history, func(s approval.Step) bool { return s.By == principal })
}

func (v *visit) inbox() error {
	page, me := inboxPage{Closed: v.field("show") == "decided", Mine: v.field("mine") != "", Find: v.field("find")}, v.who.Principal
	if v.holds(stewarding) {
		if err := v.Operator.ReviewOverrides(v.r.Context(), v.who); err != nil {
			return err
		}
		tasks, err := v.Operator.Tasks(v.r.Context(), v.who, page.Closed)
		if err != nil {
			return err
		}
		page.Tasks = paged(v, "tasks", slices.DeleteFunc(tasks, func(t operator.Task) bool { return !page.listsTask(t, me) }))
	}
	if v.holds(eitherSide) {
		requests, err := v.Operator.Requests(v.r.Context(), v.who)
		if err != nil {
			return err
		}
		page.Requests = paged(v, "requests", slices.DeleteFunc(requests, func(r operator.Reidentification) bool { return !page.listsRequest(r, me) }))
	}
	return v.render("inbox", "Inbox", page)
}

type taskPage struct{ operator.Draft }

// Allows reports whether the person can take an action on the task as it stands.
func (p taskPage) Allows(action string) bool { return slices.Contains(p.Transitions, action) }

// Sent reports whether the form that led to the page had a value under a name.
func (w view) Sent(name, value string) bool { return slices.Contains(w.Form[name], value) }

func (v *visit) task() error {
	draft, err := v.Operator.ShowTask(v.r.Context(), v.who, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	if draft.Merges > 0 {
		return v.render("merge", "Proposed merge", taskPage{draft})
	}
	return v.render("task", "Proposed change", taskPage{draft})
}

func (v *visit) moveTask() (err error) {
	action := approval.Action(v.field("action"))
	done := v.backToInbox(action)
	if action == approval.Approve || action == approval.Reject {
		choice := operator.Choice{Seen: v.field("seen"), Keep: v.r.PostForm.Get("keep"), Apart: v.r.PostForm["apart"]}
		decided, err := v.Operator.DecideTask(v.r.Context(), v.who, v.r.PathValue("id"), action, choice)
		if decided.Merges > 0 {
			done.Notice += mergeNotice
		}
		return v.conclude(err, done, v.task)
	}
	moved, err := v.Operator.MoveTask(v.r.Context(), v.who, v.r.PathValue("id"), action, v.field("assignee"))
	if action == approval.Withdraw { // the task's page says what is in force in its place
		done.Path = withQuery("tasks/"+moved.ChangeID, v.inboxQuery())
		if moved.Merges > 0 {
			done.Notice += mergeNotice
		}
	}
	return v.conclude(err, done, v.task)
}

func (v *visit) askPage() error { return v.render("ask", "Ask for a re-identification", nil) }

func (v *visit) ask() error {
	question := operator.Question{Case: v.field("case"), Text: v.field("text"), Reason: v.field("reason")}
	_, err := v.Operator.Ask(v.r.Context(), v.who, question, operator.DefaultLifetime)
	return v.conclude(err, outcome{"inbox", "ask"}, v.askPage)
}

func (v *visit) request() error {
	request, err := v.Operator.ShowRequest(v.r.Context(), v.who, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.render("request", "Re-identification request", request)
}

func (v *visit) decide() error {
	action := approval.Action(v.field("action"))
	_, err := v.Operator.Decide(v.r.Context(), v.who, v.r.PathValue("id"), action)
	return v.conclude(err, v.backToInbox(action), v.request)
}

func (v *visit) cancel() error {
	_, err := v.Operator.Cancel(v.r.Context(), v.who, v.r.PathValue("id"))
	return v.conclude(err, v.backToInbox(approval.Cancel), v.request)
}

// collect shows real values as the answer to a POST, so no address leads to them. They are not
// stored for a second sending of the form: Operator.Collect knows that by who.Form, and looks them up again.
func (v *visit) collect() error {
	answer, err := v.Operator.Collect(v.r.Context(), v.who, v.r.PathValue("id"))
	if err != nil {
		return v.conclude(err, outcome{}, v.request)
	}
	return v.render("answer", "Re-identification", answer)
}
