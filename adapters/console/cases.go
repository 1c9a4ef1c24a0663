package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"scrim/adapters/operator"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tools"
)

type casesPage struct {
	Cases  sheet[operator.Case]
	Pauses []pauseRow
	// What a pause can name.
	Tools, Callers []string
}

func (v *visit) cases() error {
	all, err := v.Operator.Cases(v.r.Context(), v.who)
	if err != nil {
		return err
	}
	wanted := strings.ToLower(v.field("find"))
	all = slices.DeleteFunc(all, func(c operator.Case) bool { return !strings.Contains(strings.ToLower(c.Name), wanted) })
	pauses, callers, err := v.Operator.PauseReports(v.r.Context(), v.who)
	if err != nil {
		return err
	}
	page := casesPage{Cases: paged(v, "page", all), Tools: tools.Names(), Callers: callers}
	for _, p := range pauses {
		page.Pauses = append(page.Pauses, pauseRow{p})
	}
	return v.render("cases", "Cases and pauses", page)
}

// oneCase takes the name from the query, since it can be any text.
func (v *visit) oneCase() error {
	c, err := v.Operator.Case(v.r.Context(), v.who, v.r.Form.Get("name"))
	if err != nil {
		return err
	}
	return v.render("case", c.Name, c)
}

func onCase(name string, done noticeName) outcome {
	return outcome{withQuery("case", url.Values{"name": {name}}), done}
}

// openCase asks before it changes a case that exists.
func (v *visit) openCase() error {
	name, open := v.field("name"), v.Operator.OpenNewCase
	if v.confirmed() {
		open = v.Operator.OpenCase
	}
	terms, err := v.terms()
	if err == nil {
		_, err = open(v.r.Context(), v.who, name, terms)
	}
	if refusal, ok := errors.AsType[*operator.Refusal](err); ok && refusal.Code == operator.CaseExists {
		c, err := v.Operator.Case(v.r.Context(), v.who, name)
		if err != nil {
			return err
		}
		return v.askToConfirm(name+" already exists", "Change the existing case", consequences(c, terms)...)
	}
	return v.conclude(err, onCase(name, "open"), v.cases)
}

// consequences says what opening an existing case on some terms would do.
func consequences(c operator.Case, terms cases.Terms) []string {
	said := []string{fmt.Sprintf("It was opened on %s and is %s. It would keep its pseudonyms, and what its budget has been charged.", moment(c.Opened), c.State)}
	if c.State != cases.Open {
		said = append(said, "It would be opened again, so that agents can work in it.")
	}
	budget := func(records int64) string {
		if records == 0 {
			return "the default"
		}
		return plural(records, "record")
	}
	if terms.Budget != nil {
		said = append(said, fmt.Sprintf("Its budget would change from %s to %s.", budget(c.Budget), budget(*terms.Budget)))
	}
	if terms.Expires != nil {
		said = append(said, fmt.Sprintf("Its expiry would change from “%s” to “%s”.", expiry(c.Expires), expiry(*terms.Expires)))
	}
	if terms.AddMembers != nil {
		said = append(said, "These would become members: "+strings.Join(terms.AddMembers, ", ")+".")
	}
	return said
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
	return v.conclude(err, onCase(name, noticeName(action)), v.oneCase)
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
