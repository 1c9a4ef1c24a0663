package read

import (
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/wire"
)

// A Survey asks for the subjects that meet a filter and pass a test of their rows.
type Survey struct {
	Search *engine.Search
	// Terms points to whatever else the tests depend on, and Summary to what Count fills in. Both are for wire.Fields.
	Terms, Summary any
	// Count is the test, and is made once of each subject. Passes is the same test, and counts nothing.
	Count, Passes func(*golden.Subject) bool
}

// Survey makes a page of a survey's subjects the roots of the reply, and fills in its summary. It is refused if a source is down.
func (r *Session) Survey(survey Survey) error {
	filter := &survey.Search.Filter
	search := r.searchName("survey", filter, survey.Terms)
	if may, err := r.mayFilter(filter); !may {
		return err
	}
	r.list(r.Entity, r.View)
	f := r.newFinder(r.Entity, r.View, filter)
	page, err := r.pageOfRun(search, survey.Search.Paging, func() *engine.Run { return r.runSurvey(f, survey) })
	if page == nil || err != nil {
		return err
	}
	ids := make([]string, len(page.Results))
	for i, id := range page.Results {
		ids[i] = string(id)
	}
	for _, s := range r.stillMatching(f, ids) {
		if survey.Passes(&s.Subject) {
			r.Set.Roots = append(r.Set.Roots, r.Release(s))
		}
	}
	return wire.Decode(page.Summary, fields(survey.Summary))
}

func (r *Session) runSurvey(f *finder, survey Survey) *engine.Run {
	var places []place
	whole := r.scan(f, func(s *Subject) {
		if survey.Count(&s.Subject) {
			p := r.placeOf(r.Entity, s, nil)
			p.subject = nil
			places = append(places, p)
			r.keep(p.size() + bytesPerResult + len(p.id))
		}
	})
	if !whole {
		return nil
	}
	sortPlaces(places, nil)
	run := &engine.Run{Summary: wire.Encode(nil, fields(survey.Summary)), Results: make([][]byte, 0, len(places))}
	for _, p := range places {
		run.Results = append(run.Results, []byte(p.id))
	}
	return run
}
