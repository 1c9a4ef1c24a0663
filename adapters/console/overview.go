package console

import (
	"errors"
	"slices"
	"time"

	"scrim/audit/chart"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/tree"
	"scrim/pipeline/state/oversight"
)

// A period is a stretch of time up to now, which a page can be asked for.
type period struct {
	Key, Name string
	span      time.Duration // 0 for the whole log
}

const day = 24 * time.Hour

var periods = []period{
	{"15m", "15 min", 15 * time.Minute}, {"1h", "1 hour", time.Hour}, {"24h", "24 hours", day},
	{"7d", "7 days", 7 * day}, {"30d", "30 days", 30 * day}, {"all", "All", 0},
}

// A survey is the counts of the chosen period.
type survey struct {
	*index.Stats
	Periods []period
	Chosen  period
}

// Start is the period's start as the list of calls takes it.
func (s survey) Start() string {
	if s.Chosen.span == 0 {
		return ""
	}
	return moment(s.Since)
}

// link leads from a column of a chart to its calls.
func (s survey) link(base string, outcome event.Outcome) func(from, to time.Time) string {
	return func(from, to time.Time) string {
		if from.Before(s.Since) {
			from = s.Since
		}
		return base + callsWith("since", moment(from), "until", moment(to), "outcome", string(outcome))
	}
}

// survey counts the period that was asked for. By default that is the usual one,
// or for a young log one that it fills better.
func (v *visit) survey(usual time.Duration) (s survey, err error) {
	chosen := slices.IndexFunc(periods, func(p period) bool { return p.Key == v.field("period") })
	if chosen < 0 && v.field("period") != "" {
		return s, badInput(errors.New("the period is one of 15m, 1h, 24h, 7d, 30d and all"))
	}
	if chosen < 0 {
		uses, err := v.index.Policies(v.r.Context())
		if err != nil {
			return s, err
		}
		if shortest := periods[0].span; len(uses) == 0 || time.Since(uses[0].Loaded) < shortest {
			usual = shortest
		} else if time.Since(uses[0].Loaded) < usual {
			usual = 0
		}
		chosen = slices.IndexFunc(periods, func(p period) bool { return p.span == usual })
	}
	s = survey{Periods: periods, Chosen: periods[chosen]}
	var since time.Time
	if s.Chosen.span != 0 {
		since = time.Now().Add(-s.Chosen.span)
	}
	s.Stats, err = v.index.Stats(v.r.Context(), since, time.Time{}, 0)
	if err == nil {
		v.since = s.Start()
	}
	return s, err
}

type overviewPage struct {
	survey
	Calls, Latency              chart.Chart
	Refusals, Tools, Principals ranking
	Sources                     []sourceHealth
	Pauses                      []oversight.Pause

	Verdict    verdict
	Unwritable error
	Checkpoint tree.Checkpoint
	Signed     time.Time
	// Uncounted says why there are no counts. The state of the log is shown regardless.
	Uncounted *problem
}

type sourceHealth struct {
	Name                    string
	Reads, Answered, Failed int64
	// Latest is the last stretch of the period in which the source was read.
	Latest index.Health
}

func (v *visit) overview() (err error) {
	ctx := v.r.Context()
	page := overviewPage{Unwritable: v.journal.Healthy()}
	if page.Pauses, err = v.Operator.Pauses(ctx, v.who); err != nil {
		return err
	}
	page.Checkpoint, page.Signed, err = v.journal.LastCheckpoint(ctx)
	if err == nil {
		page.survey, err = v.survey(day)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		page.Uncounted = v.explain(err)
	default:
		page.count(v.Policy.Sources)
		page.Calls.Link, page.Latency.Link = page.link(v.base(), ""), page.link(v.base(), event.OK)
	}
	page.Verdict = v.checker.latest()
	return v.render("overview", "Overview", &page)
}

func (p *overviewPage) count(sources []string) {
	p.Calls, p.Latency = chart.Calls(p.Stats), chart.Latency(p.Stats)
	p.Refusals = rank(p.Total.Refusals, itself)
	p.Tools, p.Principals = rank(p.Total.Tools, index.Outcomes.Calls), rank(p.Total.Principals, index.Outcomes.Calls)
	for _, name := range sources {
		all := p.Total.Sources[name]
		health := sourceHealth{Name: name, Reads: all.Reads(), Answered: all.Reads() - all.Down(), Failed: all.Down()}
		for _, stretch := range p.Stats.Periods {
			if read := stretch.Sources[name]; read.Reads() > 0 {
				health.Latest = read
			}
		}
		p.Sources = append(p.Sources, health)
	}
}

func (v *visit) verifyAgain() error {
	v.checker.ask(true)
	return v.redirect("overview#log")
}
