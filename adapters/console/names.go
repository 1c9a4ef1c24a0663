package console

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"scrim/adapters/identity"
	"scrim/audit/event"
	"scrim/pipeline/tools/people"
)

// NamesPage is the page that reveals and conceals, below the console's address.
const NamesPage = "names"

var errAgentsToken = &problem{http.StatusForbidden, "This sign-in cannot see real values",
	"Its token lacks the scope " + identity.RevealScope + ", so an agent could hold it. Sign in through your provider or with scrim console."}

// A namesPage has the result of one of the page's two forms.
type namesPage struct {
	Concealed, Revealed *people.Result
	Chosen              []string // so far; the form keeps them while other names still fit several people
}

func (v *visit) names() error { return v.render(NamesPage, "Real names", namesPage{}) }

// translate shows real values only as the answer to a POST, so no address leads to them.
func (v *visit) translate() error {
	if !v.mayReveal {
		v.HostCheck.Refuse(event.InsufficientScope, v.who.Principal)
		return errAgentsToken
	}
	var result people.Result
	var err error
	page := namesPage{Revealed: &result}
	if v.field("action") == "conceal" {
		page = namesPage{Concealed: &result, Chosen: v.chosen()}
		result, err = v.Operator.Conceal(v.r.Context(), v.who, v.field("case"), people.Arguments{Text: v.field("question"), Choose: page.Chosen})
	} else {
		result, err = v.Operator.Reveal(v.r.Context(), v.who, v.field("case"), people.Arguments{Text: v.r.PostForm.Get("answer")})
	}
	if err != nil {
		return v.conclude(callProblem(err), outcome{}, v.names)
	}
	return v.render(NamesPage, "Real names", page)
}

// chosen returns the people who were picked, one from each group of buttons.
func (v *visit) chosen() (ids []string) {
	for _, name := range slices.Sorted(maps.Keys(v.r.PostForm)) {
		if strings.HasPrefix(name, "choose") {
			ids = append(ids, v.r.PostForm[name]...)
		}
	}
	return ids
}
