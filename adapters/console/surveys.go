package console

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/gateway"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// A surveyed is an entity that a steward can survey.
type surveyed struct {
	*policy.Entity
	Sources []string
}

func (v *visit) surveyable() (entities []surveyed) {
	for _, e := range v.Operator.Surveyable(v.who) {
		s := surveyed{Entity: e}
		for _, r := range e.Records {
			s.Sources = append(s.Sources, r.Source)
		}
		entities = append(entities, s)
	}
	return entities
}

// Survey returns the address of one of a steward's pages, with a query given as name, value.
func (w view) Survey(page string, query ...any) string {
	values := url.Values{}
	for pair := range slices.Chunk(query, 2) {
		if list, ok := pair[1].([]string); ok && len(list) > 0 {
			values[text(pair[0])] = list
		} else if !ok {
			values.Set(text(pair[0]), text(pair[1]))
		}
	}
	return w.Base + withQuery("quality/"+page, values)
}

// A surveyPage is one page of what a survey of an entity found.
type surveyPage[T any] struct {
	operator.Figure
	Fields []string // of the Figure
	Found  T
	// First and Last number what is shown, from 1. Previous and Next are pages, and 0 at the ends.
	First, Last, Total, Previous, Next int
}

func (v *visit) figure() operator.Figure {
	return operator.Figure{Entity: v.field("entity"), Field: v.field("field"), Kind: event.Kind(v.field("kind"))}
}

// surveyRange returns the part of a survey that was asked for.
func (v *visit) surveyRange() operator.Page {
	const mostPages = 1 << 20
	number, _ := strconv.Atoi(v.field("page")) // anything else is the first
	return operator.Page{Offset: (min(max(number, 1), mostPages) - 1) * sheetSize, Limit: sheetSize}
}

func newSurveyPage[T any](v *visit, found T, total int) surveyPage[T] {
	offset := v.surveyRange().Offset
	p := surveyPage[T]{Figure: v.figure(), Fields: v.r.Form["fields"], Found: found, First: offset + 1, Last: min(offset+sheetSize, total), Total: total}
	if p.Previous = offset / sheetSize; p.Last < total {
		p.Next = p.Previous + 2
	}
	return p
}

// callProblem words the refusal of a call that a page made.
func callProblem(err error) error {
	if refusal, ok := errors.AsType[*operator.Refusal](err); ok {
		return &problem{cmp.Or(refusalStatus[refusal.Code], gateway.Status(refusal.Code)), words(refusal.Code), sentence(refusal.Message)}
	}
	return err
}

func (v *visit) disagreements() error {
	found, err := v.Operator.FindDisagreements(v.r.Context(), v.who, v.field("entity"), nil, "", operator.Page{})
	if err != nil {
		return callProblem(err)
	}
	gravest := []event.Kind{event.Inconsistent, event.Abbreviation, event.FormattingOnly, event.MissingInSomeSources}
	slices.SortStableFunc(found.Summary, func(a, b operator.Count) int { return slices.Index(gravest, a.Kind) - slices.Index(gravest, b.Kind) })
	return v.render("disagreements", "Disagreements", newSurveyPage(v, found, found.Total))
}

func (v *visit) subjectsOfFigure() error {
	figure := v.figure()
	found, err := v.Operator.FindDisagreements(v.r.Context(), v.who, figure.Entity, v.r.Form["fields"], figure.Kind, v.surveyRange())
	if err != nil {
		return callProblem(err)
	}
	return v.render("subjects", "Subjects with a finding", newSurveyPage(v, found, found.Total))
}

func (v *visit) finding() error {
	found, err := v.Operator.ShowFinding(v.r.Context(), v.who, v.figure(), v.field("subject"))
	if err != nil {
		return callProblem(err)
	}
	return v.render("finding", "What the sources hold", newSurveyPage(v, found, 1))
}

func (v *visit) proposeSource() error {
	id, err := v.Operator.ProposeSource(v.r.Context(), v.who, v.figure(), v.field("subject"), v.field("source"), v.field("reason"))
	return v.conclude(callProblem(err), outcome{"tasks/" + id, "propose"}, v.finding)
}

func (v *visit) duplicates() error {
	found, err := v.Operator.FindDuplicates(v.r.Context(), v.who, v.field("entity"), v.surveyRange())
	if err != nil {
		return callProblem(err)
	}
	return v.render("duplicates", "Duplicates", newSurveyPage(v, found, found.Total))
}

// GroupKey returns the proof that a survey gave this person a group, so that they cannot have any records that they like put side by side.
func (w view) GroupKey(entity string, ids []string) string { return w.visit.groupKey(entity, ids) }

func (v *visit) groupKey(entity string, ids []string) string {
	return v.sessions.derive("group", strings.Join(append([]string{v.who.Principal, entity}, ids...), "\n"))
}

var errNoGroup = &problem{http.StatusBadRequest, "That is not a group from your survey", "Look for duplicates again, and choose one of those."}

func (v *visit) compareGroup() error {
	entity, ids := v.field("entity"), v.r.PostForm["id"]
	if subtle.ConstantTimeCompare([]byte(v.field("group-key")), []byte(v.groupKey(entity, ids))) == 0 {
		return errNoGroup
	}
	id, err := v.Operator.OpenMerge(v.r.Context(), v.who, entity, ids)
	if err != nil {
		return callProblem(err)
	}
	return v.finish(outcome{Path: withQuery("tasks/"+id, url.Values{"duplicates": {entity}})})
}
