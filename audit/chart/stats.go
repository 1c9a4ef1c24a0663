package chart

import (
	"strconv"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
)

// Over returns a chart with the periods of s and no series yet.
func Over(s *index.Stats, title string) Chart {
	return Chart{Title: title, Start: s.Periods[0].Start, Step: s.Step}
}

// Of returns the series that value reads from each period of s.
func Of(s *index.Stats, name string, tone Tone, value func(*index.Counts) float64) Series {
	series := Series{name, tone, make([]float64, len(s.Periods))}
	for i := range s.Periods {
		series.Values[i] = value(&s.Periods[i].Counts)
	}
	return series
}

// Calls charts calls by how they ended.
func Calls(s *index.Stats) Chart {
	c := Over(s, "Calls over time, by outcome")
	c.Series = []Series{
		Of(s, "Released", Main, func(c *index.Counts) float64 { return float64(c.Released) }),
		Of(s, "Refused", Bad, func(c *index.Counts) float64 { return float64(c.Refused) }),
		Of(s, "Abandoned", Muted, func(c *index.Counts) float64 { return float64(c.Abandoned) }),
	}
	return c
}

// Latency charts how long released calls took.
func Latency(s *index.Stats) Chart {
	quantile := func(q float64) func(*index.Counts) float64 {
		return func(c *index.Counts) float64 { return float64(c.Latency.Quantile(q)) / float64(time.Millisecond) }
	}
	c := Over(s, "Latency of released calls over time")
	c.Lines, c.Unit = true, " ms"
	c.Series = []Series{Of(s, "Median", Main, quantile(0.5)), Of(s, "95th percentile", Second, quantile(0.95))}
	return c
}

// Findings charts the disagreements between sources, by kind.
func Findings(s *index.Stats) Chart {
	of := func(name string, tone Tone, kind event.Kind) Series {
		return Of(s, name, tone, func(c *index.Counts) (sum float64) {
			for finding, n := range c.Findings {
				if finding.Kind == kind {
					sum += float64(n)
				}
			}
			return sum
		})
	}
	c := Over(s, "Disagreements between sources over time, by kind")
	c.Series = []Series{
		of("Inconsistent", Bad, event.Inconsistent), of("Abbreviation", Warning, event.Abbreviation),
		of("Formatting only", Second, event.FormattingOnly), of("Missing in some sources", Muted, event.MissingInSomeSources),
	}
	return c
}

// Percent writes a share, which it never rounds to none or all.
func Percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && share < 0.1:
		return "<0.1%"
	case part < whole && share > 99.9:
		return ">99.9%"
	default:
		return strings.TrimSuffix(strconv.FormatFloat(share, 'f', 1, 64), ".0") + "%"
	}
}

// BarWidth returns how much of its track a share fills, from 0 to 100.
func BarWidth(part, whole int64) float64 { return float64(min(part, whole)*1000/max(whole, 1)) / 10 }
