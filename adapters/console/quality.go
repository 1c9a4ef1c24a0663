package console

import (
	"cmp"
	"maps"
	"slices"

	"scrim/adapters/operator"
	"scrim/audit/chart"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/pipeline/model/policy"
)

// kinds counts the ways in which sources differed.
type kinds struct{ Inconsistent, Abbreviation, Formatting, Missing int64 }

func (k *kinds) add(kind event.Kind, n int64) {
	switch kind {
	case event.Inconsistent:
		k.Inconsistent += n
	case event.Abbreviation:
		k.Abbreviation += n
	case event.FormattingOnly:
		k.Formatting += n
	case event.MissingInSomeSources:
		k.Missing += n
	}
}

// Differing counts the comparisons in which the values that were held differed.
func (k kinds) Differing() int64 { return k.Inconsistent + k.Abbreviation + k.Formatting }

// A dispute is one comparison, among all sources or between A and B. Compared is
// 0 where the log does not say how often they agreed.
type dispute struct {
	Name, A, B string
	Compared   int64
	Entity     string // in which the person can survey it, if any
	kinds
}

type qualityPage struct {
	Entities []surveyed
	// The rest is from the log, for an auditor.
	survey
	Trend         chart.Chart
	All           dispute
	Fields, Pairs []dispute
	Instructions  ranking
	Replaced      ranking
	Flagged       int64
}

func (v *visit) quality() error {
	page := qualityPage{Entities: v.surveyable()}
	if v.holds(auditing) {
		s, err := v.survey(30 * day)
		if err != nil {
			return err
		}
		page.count(s, v.Policy)
	}
	return v.render("quality", "Data quality", &page)
}

func (page *qualityPage) count(s survey, p *policy.Policy) {
	total := &s.Total
	conflicts := operator.Conflicts(p)
	s.Omit(conflicts)
	for name := range conflicts {
		delete(total.Compared, name) // the log does not say how often its sources agreed, so it has no rate
	}
	page.survey, page.Trend = s, chart.Findings(s.Stats)
	page.Instructions, page.Replaced = rank(total.Instructions, itself), rank(total.Replaced, itself)
	fields, pairs := disputes{}, disputes{}
	for name, n := range total.Compared {
		fields.at(total, name, "", "")
		page.All.Compared += n
	}
	for finding, n := range total.Findings {
		fields.at(total, finding.Comparison, "", "").add(finding.Kind, n)
		if total.Compared[finding.Comparison] > 0 {
			page.All.add(finding.Kind, n)
		}
	}
	for d, n := range total.Disagreements {
		pairs.at(total, d.Comparison, d.A, d.B).add(d.Kind, n)
	}
	for _, n := range total.Instructions {
		page.Flagged += n
	}
	page.Fields, page.Pairs = fields.worstFirst(page.Entities), pairs.worstFirst(page.Entities)
}

// compares reports whether the entity's sources are compared under a name that the log has.
func (s surveyed) compares(name string) bool {
	l := s.Leaf(name)
	named := func(c *policy.Comparison) bool { return c.Name == name }
	return len(s.Sources) > 1 && slices.ContainsFunc(s.Comparisons, named) || l != nil && len(l.Fields) > 1
}

type disputes map[[3]string]*dispute

func (all disputes) at(total *index.Counts, name, a, b string) *dispute {
	key := [3]string{name, a, b}
	if all[key] == nil {
		all[key] = &dispute{Name: name, A: a, B: b, Compared: total.Compared[name]}
	}
	return all[key]
}

func (all disputes) worstFirst(entities []surveyed) (list []dispute) {
	for d := range maps.Values(all) {
		if i := slices.IndexFunc(entities, func(s surveyed) bool { return s.compares(d.Name) }); i >= 0 {
			d.Entity = entities[i].Name
		}
		list = append(list, *d)
	}
	slices.SortFunc(list, func(a, b dispute) int {
		return cmp.Or(cmp.Compare(b.Inconsistent, a.Inconsistent), cmp.Compare(b.Differing(), a.Differing()),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B))
	})
	return list
}
