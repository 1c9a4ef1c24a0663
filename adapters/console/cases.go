package console

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"scrim/adapters/operator"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
)

type casesPage struct {
	Cases  sheet[operator.Case]
	Pauses []oversight.Pause
	Tools  []string
}

func (v *visit) cases() error {
	all, err := v.Operator.Cases(v.r.Context(), v.who)
	if err != nil {
		return err
	}
	wanted := strings.ToLower(v.field("find"))
	all = slices.DeleteFunc(all, func(c operator.Case) bool { return !strings.Contains(strings.ToLower(c.Name), wanted) })
	pauses, err := v.Operator.Pauses(v.r.Context(), v.who)
	if err != nil {
		return err
	}
	return v.render("cases", "Cases and pauses", casesPage{paged(v, "page", all), pauses, operator.Tools()})
}

// oneCase takes the name from the query, since it can be any text.
func (v *visit) oneCase() error {
	c, err := v.Operator.Case(v.r.Context(), v.who, v.r.Form.Get("name"))
	if err != nil {
		return err
	}
	return v.render("case", c.Name, c)
}

func casePath(name, done string) string {
	return withQuery("case", url.Values{"name": {name}, "done": {done}})
}

func (v *visit) openCase() error {
	terms, err := v.terms()
	if err == nil {
		_, err = v.Operator.OpenCase(v.r.Context(), v.who, v.field("name"), terms)
	}
	return v.conclude(err, casePath(v.field("name"), "open"), v.cases)
}

func (v *visit) changeCase() error {
	ctx, name, action := v.r.Context(), v.r.Form.Get("name"), v.field("action")
	terms, err := v.terms()
	switch {
	case err != nil:
	case action == "open":
		_, err = v.Operator.OpenCase(ctx, v.who, name, terms)
	case action == "amend":
		_, err = v.Operator.AmendCase(ctx, v.who, name, terms)
	case action == "close":
		_, err = v.Operator.CloseCase(ctx, v.who, name)
	case action == "erase" && v.field("confirm") == strings.TrimSpace(name):
		_, err = v.Operator.EraseCase(ctx, v.who, name)
	case action == "erase":
		err = badInput(errors.New("nothing was erased; to confirm, type the case's name exactly"))
	default:
		err = errAction
	}
	return v.conclude(err, casePath(name, action), v.oneCase)
}

// terms reads a case's terms from a form, in which an empty field changes nothing.
func (v *visit) terms() (terms cases.Terms, err error) {
	terms.RemoveMembers = v.r.PostForm["remove"]
	for member := range strings.SplitSeq(v.field("members"), ",") {
		if member = strings.TrimSpace(member); member != "" {
			terms.AddMembers = append(terms.AddMembers, member)
		}
	}
	var badBudget, badExpiry error
	if budget := v.field("budget"); budget != "" {
		terms.Budget, badBudget = operator.ParseBudget(budget)
	}
	if expires := v.field("expires"); expires != "" {
		terms.Expires = new(time.Time)
		*terms.Expires, badExpiry = operator.ParseExpiry(expires, time.Now().UTC().Truncate(time.Second))
	}
	if err := cmp.Or(badBudget, badExpiry); err != nil {
		return terms, badInput(err)
	}
	return terms, nil
}

func (v *visit) switchPause() (err error) {
	target := oversight.Target{Tool: v.field("tool"), Principal: v.field("principal"), Case: v.field("case")}
	action := v.field("action")
	switch {
	case action == "resume":
		_, err = v.Operator.Resume(v.r.Context(), v.who, target)
	case action == "stop":
		action = "pause"
		_, err = v.Operator.Pause(v.r.Context(), v.who, oversight.Target{})
	case action != "pause":
		err = errAction
	case target == oversight.Target{}: // an empty form must not stop every agent
		err = badInput(errors.New("name a tool, a principal or a case to pause, or choose Pause everything"))
	default:
		_, err = v.Operator.Pause(v.r.Context(), v.who, target)
	}
	return v.conclude(err, "cases?done="+url.QueryEscape(action), v.cases)
}
