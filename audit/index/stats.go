package index

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// wantedPeriods is the most periods that a chosen step gives, and maxPeriods the most that a given one may.
	wantedPeriods = 100
	maxPeriods    = 2000
	day           = 24 * time.Hour
)

var steps = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day, 28 * day, 364 * day}

// Stats are the counts for a stretch of time, in all and period by period.
type Stats struct {
	Since, Until time.Time // in UTC, widened to whole minutes
	Step         time.Duration
	Total        Counts
	Periods      []Period
}

// A Period starts at a multiple of the step in UTC, so the first can start
// before Since. It counts only what lies between Since and Until.
type Period struct {
	Start time.Time
	Counts
}

// Stats counts what happened from since until until, to the minute. A zero since
// is the log's first event, a zero until its last or now, and a zero step is
// chosen to give at most 100 periods. A call counts when it ends.
func (x *Index) Stats(ctx context.Context, since, until time.Time, step time.Duration) (*Stats, error) {
	return query(ctx, x, func(blocks []*block) (*Stats, error) { return summarise(blocks, since, until, step) })
}

// Stats counts the selected events, by reading them. It is for a filter on more than time.
func (s *Selection) Stats(ctx context.Context) (*Stats, error) {
	b := newBuilder(0, nil, nil)
	var blocks []*block
	seal := func() error {
		built, err := b.block()
		if err == nil {
			maps.DeleteFunc(built.parts, func(name string, _ []byte) bool { return name != keysPart && !strings.HasPrefix(name, talliesPrefix) })
			blocks, b = append(blocks, built), b.successor()
		}
		return err
	}
	for entry, err := range s.All(ctx) {
		if err == nil && b.End-b.First == s.index.size {
			err = seal()
		}
		if err != nil {
			return nil, err
		}
		b.add(entry.Event)
	}
	if err := seal(); err != nil {
		return nil, err
	}
	return summarise(blocks, s.filter.Since, s.filter.Until, 0)
}

// Omit drops what was counted under the comparisons whose names are true.
func (s *Stats) Omit(names map[string]bool) {
	omit := func(c *Counts) {
		maps.DeleteFunc(c.Compared, func(name string, _ int64) bool { return names[name] })
		maps.DeleteFunc(c.Findings, func(f Finding, _ int64) bool { return names[f.Comparison] })
		maps.DeleteFunc(c.Disagreements, func(d Disagreement, _ int64) bool { return names[d.Comparison] })
	}
	omit(&s.Total)
	for i := range s.Periods {
		omit(&s.Periods[i].Counts)
	}
}

func summarise(blocks []*block, since, until time.Time, step time.Duration) (*Stats, error) {
	blocks = slices.DeleteFunc(blocks, func(b *block) bool { return b.Earliest.IsZero() })
	s, err := newStats(blocks, since, until, step)
	if err != nil {
		return nil, err
	}
	sum := summer{Stats: s, counters: map[key]int{}, counts: make([][]int64, len(s.Periods))}
	for _, b := range blocks {
		if err := sum.block(b); err != nil {
			return nil, err
		}
	}
	for i, counts := range sum.counts {
		for counter, n := range counts {
			if n != 0 {
				s.Periods[i].add(sum.keys[counter], n)
				s.Total.add(sum.keys[counter], n)
			}
		}
	}
	return s, nil
}

func newStats(blocks []*block, since, until time.Time, step time.Duration) (*Stats, error) {
	first, last := time.Now(), time.Now()
	for _, b := range blocks {
		first = slices.MinFunc([]time.Time{first, b.Earliest}, time.Time.Compare)
		last = slices.MaxFunc([]time.Time{last, b.Latest}, time.Time.Compare)
	}
	if until.IsZero() {
		until = last.Add(1)
	}
	if since.IsZero() {
		since = first
	}
	s := &Stats{Since: since.UTC().Truncate(time.Minute), Until: until.UTC().Add(time.Minute - 1).Truncate(time.Minute)}
	if !s.Since.Before(s.Until) {
		s.Since = s.Until.Add(-time.Minute)
	}
	s.Step = step.Truncate(time.Minute)
	for i := 0; step < time.Minute && i < len(steps); i++ {
		if s.Step = steps[i]; s.Until.Sub(s.Since)/s.Step < wantedPeriods {
			break
		}
	}
	for start := s.Since.Truncate(s.Step); start.Before(s.Until); start = start.Add(s.Step) {
		if len(s.Periods) == maxPeriods {
			return nil, fmt.Errorf("that makes over %d periods; choose a shorter time or a longer step", maxPeriods)
		}
		s.Periods = append(s.Periods, Period{Start: start})
	}
	return s, nil
}

// A summer adds up the tallies of blocks.
type summer struct {
	*Stats
	keys     []key
	counters map[key]int
	counts   [][]int64 // by period, then by counter
}

// period returns the period that holds a minute, or -1.
func (s *summer) period(minute int64) int {
	if minute < s.Since.Unix()/60 || minute >= s.Until.Unix()/60 {
		return -1
	}
	return int((minute - s.Periods[0].Start.Unix()/60) / int64(s.Step/time.Minute))
}

// resolution returns the coarsest at which no tally between two minutes straddles the edge of a period.
func (s *summer) resolution(first, last int64) int64 {
	edges := []int64{s.Since.Unix() / 60, s.Until.Unix() / 60}
	for _, p := range s.Periods[1:] {
		edges = append(edges, p.Start.Unix()/60)
	}
	for _, minutes := range resolutions {
		if !slices.ContainsFunc(edges, func(edge int64) bool { return first < edge && edge <= last && edge%minutes != 0 }) {
			return minutes
		}
	}
	return 1
}

func (s *summer) block(b *block) error {
	if !(&Filter{Since: s.Since, Until: s.Until}).overlaps(b.Earliest, b.Latest) {
		return nil
	}
	first := b.Earliest.Unix() / 60
	parts, err := b.read(keysPart, resolutionPart(s.resolution(first, b.Latest.Unix()/60)))
	if err != nil {
		return err
	}
	var keys []key
	if err := json.Unmarshal(parts[0], &keys); err != nil {
		return &unreadable{b.path, err}
	}
	counters := make([]int, len(keys))
	for i, k := range keys {
		if _, ok := s.counters[k]; !ok {
			s.counters[k], s.keys = len(s.keys), append(s.keys, k)
		}
		counters[i] = s.counters[k]
	}
	for i := 0; i < len(parts[1])/8; i += 2 {
		at := slot(word(parts[1], i))
		p := s.period(max(at.minute(), first))
		if p < 0 {
			continue
		}
		if short := len(s.keys) - len(s.counts[p]); short > 0 {
			s.counts[p] = append(s.counts[p], make([]int64, short)...)
		}
		s.counts[p][counters[at.counter()]] += int64(word(parts[1], i+1))
	}
	return nil
}
