package console

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/audit/index"
)

type listPage struct {
	index.Page
	Actions  bool
	Filtered bool
	Tools    []string
}

func (v *visit) calls() error   { return v.list("Calls", false) }
func (v *visit) actions() error { return v.list("People's actions", true) }

func (v *visit) list(title string, actions bool) error {
	page := listPage{Actions: actions, Tools: operator.Tools()}
	search, err := v.search()
	if err != nil {
		v.objection = badInput(err)
		return v.render("calls", title, page)
	}
	search.Actions, page.Filtered = actions, search.Filter != index.Filter{} || search.Job != ""
	if search.Tool != "" && !slices.Contains(page.Tools, search.Tool) {
		page.Tools = append(page.Tools, search.Tool) // reading a resource, say
	}
	if page.Page, err = v.index.Calls(v.r.Context(), search); err != nil {
		return err
	}
	return v.render("calls", title, page)
}

func (v *visit) search() (s index.Search, err error) {
	s.Filter = index.Filter{
		Call: strings.ToUpper(v.field("call")), Principal: v.field("principal"), Case: v.field("case"), Tool: v.field("tool"),
		Code: event.Code(strings.ToUpper(strings.ReplaceAll(v.field("code"), " ", "_"))),
	}
	s.Job = v.field("job")
	if before := v.field("before"); before != "" {
		if s.Before, err = strconv.ParseInt(before, 10, 64); err != nil {
			return s, errors.New("that page of the list does not exist; search again")
		}
	}
	if outcome := v.field("outcome"); outcome == string(index.Running) {
		s.Outcome = index.Running // a call can have it, but no event
	} else if s.Outcome, err = index.ParseOutcome(outcome); err != nil {
		return s, err
	}
	s.Since, s.Until, err = index.ParsePeriod(v.field("since"), v.field("until"), time.Now())
	return s, err
}

// subject answers who was shown one subject. Its id comes by POST, to stay out of addresses.
func (v *visit) subject() error {
	if err := v.require(auditing); err != nil {
		return err
	}
	page := struct {
		Entities []string
		Found    *operator.Sightings
	}{Entities: v.Policy.Spec.Entities.Names()}
	if v.r.Method == post {
		if found, err := v.Operator.Who(v.r.Context(), v.who, v.field("entity"), v.field("id")); err != nil {
			v.objection = v.explain(err)
		} else {
			page.Found = &found
		}
	}
	return v.render("subject", "Who saw a subject", page)
}
