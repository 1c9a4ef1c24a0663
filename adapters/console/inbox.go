package console

import (
	"net/url"
	"slices"

	"scrim/adapters/operator"
	"scrim/pipeline/model/approval"
)

type inboxPage struct {
	Closed   bool
	Tasks    sheet[operator.Task]
	Requests sheet[operator.Request]
}

func (v *visit) inbox() error {
	page := inboxPage{Closed: v.field("show") == "decided"}
	if v.holds(stewarding) {
		if err := v.Operator.ReviewOverrides(v.r.Context(), v.who); err != nil {
			return err
		}
		tasks, err := v.Operator.Tasks(v.r.Context(), v.who, page.Closed)
		if err != nil {
			return err
		}
		page.Tasks = paged(v, "tasks", tasks)
	}
	if v.holds(eitherSide) {
		requests, err := v.Operator.Requests(v.r.Context(), v.who)
		if err != nil {
			return err
		}
		page.Requests = paged(v, "requests", slices.DeleteFunc(requests, func(r operator.Request) bool {
			return page.Closed == (r.State == approval.Open || r.State == approval.Approved)
		}))
	}
	return v.render("inbox", "Inbox", page)
}

type taskPage struct{ operator.Draft }

// Allows reports whether the task's state leaves room for an action.
func (p taskPage) Allows(action string) bool { return slices.Contains(p.Transitions, action) }

func (v *visit) task() error {
	draft, err := v.Operator.ShowTask(v.r.Context(), v.who, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.render("task", "Proposed change", taskPage{draft})
}

func (v *visit) moveTask() error {
	action := approval.Action(v.field("action"))
	var err error
	if action == approval.Approve {
		_, err = v.Operator.Approve(v.r.Context(), v.who, v.r.PathValue("id"), v.field("seen"))
	} else {
		_, err = v.Operator.MoveTask(v.r.Context(), v.who, v.r.PathValue("id"), action, v.field("assignee"))
	}
	return v.conclude(err, "inbox?done="+url.QueryEscape(string(action)), v.task)
}

func (v *visit) askPage() error { return v.render("ask", "Ask for a re-identification", nil) }

func (v *visit) ask() error {
	question := operator.Question{Case: v.field("case"), Text: v.field("text"), Reason: v.field("reason")}
	_, err := v.Operator.Ask(v.r.Context(), v.who, question, operator.DefaultLifetime)
	return v.conclude(err, "inbox?done=ask", v.askPage)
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
	if action != approval.Approve && action != approval.Reject {
		return errAction
	}
	_, err := v.Operator.Decide(v.r.Context(), v.who, v.r.PathValue("id"), action == approval.Approve)
	return v.conclude(err, "inbox?done="+string(action), v.request)
}

// collect shows real values as the answer to a POST, so no address leads to them.
func (v *visit) collect() error {
	answer, err := v.Operator.Collect(v.r.Context(), v.who, v.r.PathValue("id"))
	if err != nil {
		return v.conclude(err, "", v.request)
	}
	return v.render("answer", "Re-identification", answer)
}
