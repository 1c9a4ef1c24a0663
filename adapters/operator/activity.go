package operator

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/oversight"
)

// This file adds to cases and pauses what the audit log says of them. People need both most when something is
// wrong, so a log that cannot be read within logWait leaves those figures out, and fails nothing.
const logWait = 10 * time.Second

// WithIndex returns an operator that searches the log through an index which somebody keeps up to date.
func (o *Operator) WithIndex(x *index.Index) *Operator { return &Operator{parts: o.parts, index: x} }

// totals returns the counts of the whole retained log, or nil.
func (o *Operator) totals(ctx context.Context) *index.Counts {
	ctx, cancel := context.WithTimeout(ctx, logWait)
	defer cancel()
	stats, err := o.index.Stats(ctx, time.Time{}, time.Time{}, 0)
	if err != nil {
		return nil
	}
	return &stats.Total
}

// countReleased fills in each case's Released.
func (o *Operator) countReleased(ctx context.Context, list []Case) {
	if totals := o.totals(ctx); totals != nil {
		for i := range list {
			list[i].Released = new(totals.Records[list[i].Name])
		}
	}
}

// MostRefusals is where the count of a pause's refusals stops.
const MostRefusals = 1000

// A PauseReport is a pause, and what it has done.
type PauseReport struct {
	oversight.Pause `json:",embed"`
	// Refused counts the matching calls that were refused since it began, up to MostRefusals.
	Refused     *int      `json:"refused,omitzero"`
	LastRefused time.Time `json:"lastRefused,omitzero"`
	// Warning says that its principal has never called, and so may be mistyped.
	Warning string `json:"warning,omitempty"`
	// Callers are the spellings of its principal in the log; one empty name if it is for any.
	Callers []string `json:"-"`
}

// PauseReports lists the pauses in force, oldest first, and the principals that have called.
func (o *Operator) PauseReports(ctx context.Context, who Actor) (reports []PauseReport, callers []string, err error) {
	pauses, err := o.Pauses(ctx, who)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, logWait)
	defer cancel()
	totals := o.totals(ctx)
	if totals != nil {
		delete(totals.Principals, "")
		callers = slices.Sorted(maps.Keys(totals.Principals))
	}
	for _, p := range pauses {
		report := PauseReport{Pause: p, Callers: []string{""}}
		if p.Principal != "" { // a pause ignores letter case, and a search does not
			report.Callers = slices.DeleteFunc(slices.Clone(callers), func(name string) bool { return !strings.EqualFold(name, p.Principal) })
		}
		if totals != nil {
			o.countRefusals(ctx, &report)
			report.Warning = neverCalled(report, callers)
		}
		reports = append(reports, report)
	}
	return reports, callers, nil
}

func (o *Operator) countRefusals(ctx context.Context, p *PauseReport) {
	refused := 0
	for _, caller := range p.Callers {
		filter := index.Filter{Since: p.Since, Principal: caller, Case: p.Case, Tool: p.Tool, Code: event.Paused}
		page, err := o.index.Calls(ctx, index.Search{Filter: filter, Limit: MostRefusals})
		if err != nil {
			return
		}
		if refused += len(page.Calls); len(page.Calls) > 0 && page.Calls[0].Time.After(p.LastRefused) {
			p.LastRefused = page.Calls[0].Time
		}
	}
	p.Refused = new(min(refused, MostRefusals))
}

func neverCalled(p PauseReport, callers []string) string {
	const warning = "nobody of this name has called, so the pause may stop nothing"
	switch {
	case len(p.Callers) > 0:
		return ""
	case len(callers) == 0:
		return warning
	}
	return warning + "; a pause takes one name (" + policy.Unknown("principal", p.Principal, callers) + ")"
}

// Paused says how many of a case's calls the pauses stop.
type Paused string

// A case that no pause covers or names has neither.
const (
	AllPaused  Paused = "all"
	SomePaused Paused = "some"
)

func pausedIn(name string, pauses []oversight.Pause) (paused Paused) {
	for _, p := range pauses {
		owner := strings.EqualFold(policy.OwnScope+p.Principal, name) // only its owner calls in a principal's own case
		switch {
		case p.Case != "" && p.Case != name:
		case p.Tool == "" && (p.Principal == "" || owner):
			return AllPaused
		case p.Case == name, owner:
			paused = SomePaused
		}
	}
	return paused
}
