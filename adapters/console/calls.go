package console

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tools"
)

type listPage struct {
	index.Page
	Total    int64
	Actions  bool
	Filtered bool
	Tools    []string
	Names    index.Names
	Linked   []linkedFilter
}

// A linkedFilter has no field in the form: a link from another page sets it.
type linkedFilter struct {
	Facet index.Facet // its name in the address, too
	Says  string
	Value string
}

var linkedFilters = []linkedFilter{
	{Facet: index.OfJob, Says: "of the job"},
	{Facet: index.OfPolicy, Says: "under the policy"},
	{Facet: index.OfSource, Says: "that read the source"},
	{Facet: index.OfOutage, Says: "that got no answer from"},
	{Facet: index.OfComparison, Says: "that compared"},
	{Facet: index.OfFinding, Says: "with the finding"},
	{Facet: index.OfReplaced, Says: "in whose text something was replaced as"},
}

func (v *visit) calls() error   { return v.list("Calls", false) }
func (v *visit) actions() error { return v.list("People's actions", true) }

func (v *visit) list(title string, actions bool) (err error) {
	ctx, page := v.r.Context(), listPage{Actions: actions, Tools: tools.Names()}
	if page.Names, err = v.index.Names(ctx); err != nil {
		return err
	}
	search, err := v.search()
	for _, linked := range linkedFilters {
		if linked.Value = v.field(string(linked.Facet)); linked.Value != "" {
			page.Linked, search.With = append(page.Linked, linked), append(search.With, index.Mark{Facet: linked.Facet, Value: linked.Value})
		}
	}
	if err != nil {
		v.objection = badInput(err)
		return v.render("calls", title, page)
	}
	search.Actions, page.Filtered = actions, search.Narrowed()
	if search.Tool != "" && !slices.Contains(page.Tools, search.Tool) {
		page.Tools = append(page.Tools, search.Tool) // reading a resource, say
	}
	if page.Page, err = v.index.Calls(ctx, search); err != nil {
		return err
	}
	if page.Total, err = v.index.Count(ctx, search); err != nil {
		return err
	}
	return v.render("calls", title, page)
}

func (v *visit) search() (s index.Search, err error) {
	s.Filter = index.Filter{
		Call: strings.ToUpper(v.field("call")), Principal: v.field("principal"), Case: v.field("case"), Tool: v.field("tool"),
		Code: event.Code(strings.ToUpper(strings.ReplaceAll(v.field("code"), " ", "_"))),
	}
	if typed := v.field("pseudonym"); typed != "" {
		name, err := pseudonymIn(typed)
		if err != nil {
			return s, err
		}
		s.With = []index.Mark{{Facet: index.OfSubject, Value: name}}
	}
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

// pseudonymIn returns, as the log spells it, the one pseudonym in what was typed or pasted.
func pseudonymIn(typed string) (string, error) {
	named := operator.Mentioned(typed)
	if len(named) != 1 || pseudonym.IsToken(named[0]) {
		return "", errors.New("enter one pseudonym, such as SUBJ-0VYFHPY9 or Fernholt (0VYFHPY9); calls cannot be found by a token or a real id")
	}
	return named[0], nil
}

// Onward returns the address of a page that this one lists. It has this one's query, for the way back.
func (w view) Onward(page string, pairs ...string) string {
	query := w.visit.r.URL.Query()
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return w.Base + withQuery(page, query)
}

// Back returns the address of the list that led here by Onward, without the parts of the query that are this page's own.
func (w view) Back(list string, own ...string) string {
	query := w.visit.r.URL.Query()
	for _, name := range own {
		query.Del(name)
	}
	return w.Base + withQuery(list, query)
}

// CallsWith returns the address of the list of calls, with filters as name, value.
func (w view) CallsWith(pairs ...string) string { return w.Base + callsWith(pairs...) }

// CallsFinding returns the address of the calls with a kind of finding, in the period of a page that has a survey. The rest may be empty.
func (w view) CallsFinding(kind event.Kind, name, a, b string) string {
	return w.CallsWith(string(index.OfFinding), index.FindingValue(kind, name, a, b), "since", w.visit.since)
}

func callsWith(pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return withQuery("calls", query)
}
