package index_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/test/testbed/must"
)

// A model answers queries the slow way, from all the events.
type model struct {
	events      []*event.Event
	first, last map[string]*event.Event // last is the final event, or the latest of an open call
	order       []string                // of the calls' last events
}

func newModel(t *testing.T, log event.Log) *model {
	m := &model{first: map[string]*event.Event{}, last: map[string]*event.Event{}}
	for _, line := range audittest.Lines(t, log) {
		e := must.Get(event.Decode([]byte(line)))
		if m.events = append(m.events, e); m.first[e.Call] == nil {
			m.first[e.Call] = e
		}
		if before := m.last[e.Call]; before == nil || outcome(before) == index.Running {
			m.last[e.Call] = e
		}
	}
	for _, e := range slices.Backward(m.events) {
		if m.last[e.Call] == e && e.Stage != event.Operator {
			m.order = append(m.order, e.Call)
		}
	}
	return m
}

func outcome(last *event.Event) event.Outcome {
	if last.Outcome == event.OK && last.Stage != event.Validate {
		return index.Running
	}
	return last.Outcome
}

func selects(f index.Filter, first *event.Event, at time.Time, outcome event.Outcome, code event.Code) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	return is(f.Call, first.Call) && is(f.Principal, first.Principal) && is(f.Case, first.Case) && is(f.Tool, first.Tool) &&
		is(string(f.Outcome), string(outcome)) && is(string(f.Code), string(code)) && !at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until))
}

func (m *model) checkCalls(t *testing.T, x *index.Index, f index.Filter) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(m.order), func(id string) bool {
		return !selects(f, m.first[id], m.first[id].Time, outcome(m.last[id]), m.last[id].Code)
	})
	var got []string
	for search := (index.Search{Filter: f, Limit: 150}); ; {
		page := must.Get(x.Calls(t.Context(), search))
		for _, c := range page.Calls {
			got = append(got, c.ID)
		}
		if search.Before = page.Next; page.Next == 0 {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%+v: got %d calls, want %d", f, len(got), len(want))
	}
	var requests int64
	for _, id := range want {
		requests += int64(max(m.last[id].Count, 1))
	}
	if total := must.Get(x.Count(t.Context(), index.Search{Filter: f})); total != requests {
		t.Errorf("%+v: the total is %d, want %d", f, total, requests)
	}
}

func (m *model) checkEvents(t *testing.T, x *index.Index, f index.Filter, last int) {
	t.Helper()
	var got, want []int64
	for i, e := range m.events {
		if selects(f, m.first[e.Call], e.Time, e.Outcome, e.Code) {
			want = append(want, int64(i))
		}
	}
	if last > 0 {
		want = want[max(0, len(want)-last):]
	}
	entries, _, err := x.Search(t.Context(), f, last)
	must.OK(t, err)
	for entry, err := range entries {
		must.OK(t, err)
		got = append(got, entry.Index)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%+v, last %d: got %d events, want %d", f, last, len(got), len(want))
	}
}

func (m *model) checkStats(t *testing.T, s *index.Stats, ofCase string) {
	t.Helper()
	type counted struct{ calls, refused, notFound, byBot, legacyDown, inconsistent int64 }
	want, got := make([]counted, len(s.Periods)), make([]counted, len(s.Periods))
	for _, e := range m.events {
		if e.Time.Before(s.Since) || !e.Time.Before(s.Until) || ofCase != "" && m.first[e.Call].Case != ofCase {
			continue
		}
		c := &want[e.Time.Sub(s.Periods[0].Start)/s.Step]
		add := func(to *int64, when bool) {
			if when {
				*to += int64(max(e.Count, 1))
			}
		}
		ends := m.last[e.Call] == e && e.Stage != event.Operator && outcome(e) != index.Running
		add(&c.calls, ends)
		add(&c.refused, ends && e.Outcome == event.Refused)
		add(&c.notFound, ends && e.Code == event.NotFound)
		add(&c.byBot, ends && m.first[e.Call].Principal == "quality-bot")
		add(&c.legacyDown, e.Read != nil && e.Read.Partial)
		add(&c.inconsistent, e.Agreement != nil && e.Agreement.Comparisons[1].Kinds[0] == event.Inconsistent)
	}
	var total int64
	for i, p := range s.Periods {
		pair := index.Disagreement{Finding: index.Finding{Comparison: "EMAIL", Kind: event.Inconsistent}, A: "crm", B: "legacy"}
		got[i] = counted{p.Calls(), p.Refused, p.Refusals[event.NotFound], p.Principals["quality-bot"].Calls(), p.Sources["legacy"].Down(), p.Disagreements[pair]}
		total += p.Calls()
	}
	if !slices.Equal(got, want) || total != s.Total.Calls() || total == 0 {
		t.Errorf("from %v by %v:%s", s.Since, s.Step, cmp.Diff(want, got, cmp.AllowUnexported(counted{})))
	}
}

func TestQueriesAgreeWithReadingEverything(t *testing.T) {
	t.Parallel()
	log, ctx, now := audittest.Open(t, audittest.Options{}), t.Context(), time.Now()
	log.Index.WithBlockSize(256)
	stage := func(call string, stage event.Stage, outcome event.Outcome) {
		e := &event.Event{Call: call, Stage: stage, Outcome: outcome}
		if stage == event.Authorize {
			e.Principal = "patient"
		}
		must.OK(t, log.Journal.Append(ctx, e))
	}
	// Calls that straddle a block's end: one slow, one that goes on though abandoned, one that never ends.
	for _, call := range []string{"slow", "again", "open"} {
		stage(call, event.Authorize, event.OK)
	}
	must.OK(t, audittest.Fill(ctx, log.Broker, audittest.Options{Events: 2500, Span: 5 * 24 * time.Hour}))
	stage("again", event.Gateway, event.Abandoned)
	must.OK(t, audittest.Fill(ctx, log.Broker, audittest.Options{Events: 600, Seed: 1}))
	must.Get(log.Index.Policies(ctx)) // so that the rest is taken in by an index under way
	stage("slow", event.Fetch, event.Refused)
	stage("again", event.Fetch, event.OK)

	m := newModel(t, log.Journal)
	ofCase := m.events[slices.IndexFunc(m.events, func(e *event.Event) bool { return e.Case != "" })].Case
	since, until := now.Add(-71*time.Hour), now.Add(-190*time.Minute)
	filters := []index.Filter{
		{}, {Principal: "patient"}, {Principal: "patient", Outcome: event.Refused}, {Principal: "nobody"}, {Outcome: index.Running},
		{Case: ofCase}, {Tool: "getRecord", Outcome: event.OK, Principal: "quality-bot"}, {Code: event.NotFound, Since: since, Until: until},
		{Call: "again"}, {Call: m.events[1024].Call},
	}
	for _, f := range filters {
		m.checkCalls(t, log.Index, f)
		m.checkEvents(t, log.Index, f, 0)
	}
	m.checkEvents(t, log.Index, index.Filter{}, 30)
	m.checkEvents(t, log.Index, index.Filter{Principal: "quality-bot"}, 125)
	for _, step := range []time.Duration{0, 7 * time.Minute, time.Hour, 24 * time.Hour} {
		m.checkStats(t, must.Get(log.Index.Stats(ctx, time.Time{}, time.Time{}, step)), "")
		m.checkStats(t, must.Get(log.Index.Stats(ctx, since, until, step)), "")
	}
	m.checkStats(t, must.Get(must.Get(log.Index.Select(ctx, index.Filter{Case: ofCase})).Stats(ctx)), ofCase)

	// Another process reads the same file, and builds it again when it is damaged.
	files := must.Get(filepath.Glob(filepath.Join(log.Broker.StateDir(), "index", "*", "*.zip")))
	if len(files) != len(m.events)/256 {
		t.Fatalf("got %v", files)
	}
	other := index.Open(log.Broker, log.Journal.Log).WithBlockSize(256)
	m.checkEvents(t, other, filters[1], 0)
	data := must.Get(os.ReadFile(files[0]))
	data[len(data)/2] ^= 1
	must.OK(t, os.WriteFile(files[0], data[:len(data)-30], 0o600))
	m.checkCalls(t, other, filters[0])
	m.checkCalls(t, log.Index, filters[0])
}

func TestRepliesAreFoundByPseudonymHoweverTheirCallsEnded(t *testing.T) {
	t.Parallel()
	log, ctx := audittest.Open(t, audittest.Options{}), t.Context()
	log.Index.WithBlockSize(4)
	status := map[string][]string{"CUSTOMER": {"status"}}
	passed := func(r event.Release) event.Event {
		r.Subjects = []string{"SUBJ-OTHER", "SUBJ-1"}
		return event.Event{Stage: event.Validate, Outcome: event.OK, Release: &r}
	}
	asked := event.Event{Stage: event.Authorize, Outcome: event.OK, Principal: "agent"}
	ranJob, gaveUp := asked, event.Event{Stage: event.Gateway, Outcome: event.Abandoned}
	ranJob.Request = &event.RequestFacts{Job: "JOB"}
	for call, events := range map[string][]event.Event{
		"plain": {asked, passed(event.Release{Fields: status})}, "old": {asked, passed(event.Release{})},
		"late":  {asked, gaveUp, passed(event.Release{Fields: status})},
		"twice": {asked, passed(event.Release{Fields: status}), passed(event.Release{Fields: status})},
		"kept":  {ranJob, passed(event.Release{Fields: status, Kept: true})}, "oldKept": {ranJob, passed(event.Release{})},
	} {
		for _, e := range events {
			e.Call = call
			must.OK(t, log.Journal.Append(ctx, &e))
		}
	}
	for _, x := range []*index.Index{log.Index, index.Open(log.Broker, log.Journal.Log).WithBlockSize(4)} {
		var got []string
		for _, r := range must.Get(x.Replies(ctx, []string{"SUBJ-1", "SUBJ-2"})) {
			got = append(got, fmt.Sprint(r.ID, " ", r.Principal, r.Subjects, r.Fields["CUSTOMER"], r.Fields == nil))
		}
		slices.Sort(got)
		const exact = " agent[SUBJ-1] [status] false"
		if diff := cmp.Diff([]string{"late" + exact, "old agent[SUBJ-1] [] true", "plain" + exact, "twice" + exact, "twice" + exact}, got); diff != "" {
			t.Error(diff)
		}
		search := index.Search{With: []index.Mark{{Facet: index.OfSubject, Value: "SUBJ-1"}}}
		if listed, total := must.Get(x.Calls(ctx, search)).Calls, must.Get(x.Count(ctx, search)); len(listed) != 4 || total != 4 {
			t.Errorf("%d calls are listed, of %d", len(listed), total)
		}
	}
}

func TestPoliciesOutliveAPrune(t *testing.T) {
	t.Parallel()
	log, ctx := audittest.Open(t, audittest.Options{Events: 100, Span: 48 * time.Hour}), t.Context()
	before := must.Get(log.Index.Policies(ctx))
	if len(before) != 1 || before[0].Calls < 10 || before[0].Principal != "operator" || !before[0].FirstUsed.Before(before[0].LastUsed) {
		t.Fatalf("got %+v", before)
	}
	must.Get(log.Journal.Prune(ctx, "tester", time.Now(), t.TempDir()))
	want := []index.PolicyUse{{Digest: before[0].Digest, Loaded: before[0].Loaded, Principal: "operator"}}
	if diff := cmp.Diff(want, must.Get(log.Index.Policies(ctx)), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	if page := must.Get(log.Index.Calls(ctx, index.Search{Actions: true, Limit: 1})); page.Calls[0].Action != event.Pruned {
		t.Errorf("got %+v", page)
	}
}

func TestFollowKnowsWhoseCallAnEventIs(t *testing.T) {
	t.Parallel()
	log := audittest.Open(t, audittest.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	must.OK(t, log.Journal.Append(ctx, &event.Event{Call: "mine", Stage: event.Authorize, Outcome: event.OK, Case: "C"}))
	_, arriving, err := log.Index.Search(ctx, index.Filter{Case: "C"}, 0)
	must.OK(t, err)
	for _, call := range []string{"other", "mine"} {
		must.OK(t, log.Journal.Append(ctx, &event.Event{Call: call, Stage: event.Fetch, Outcome: event.Refused, Code: event.NotFound}))
	}
	for entry, err := range arriving {
		if must.OK(t, err); entry.Event.Call != "mine" || entry.Summary() != "NOT_FOUND case=C" {
			t.Errorf("got %s: %s", entry.Line, entry.Summary())
		}
		cancel()
	}
}

func TestLatencyQuantiles(t *testing.T) {
	h := index.Histogram{40: 90, 60: 10} // 1.02 to 1.22 ms, and 33 to 39 ms
	if median, tail := h.Quantile(0.5), h.Quantile(0.95); median.Microseconds()/100 != 11 || tail.Milliseconds() != 35 || (index.Histogram{}).Quantile(0.5) != 0 {
		t.Errorf("got %v and %v", median, tail)
	}
}

func TestParsePeriod(t *testing.T) {
	now := time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2027-01-31": "2027-01-31 00:00", " 2027-01-31 09:30 ": "2027-01-31 09:30", "2027-01-31t09:30:00+02:00": "2027-01-31 07:30",
		"2027-01-31 09:30:00.123Z": "2027-01-31 09:30", "NOW": "2027-03-10 12:00", "90m": "2027-03-10 10:30", "7D": "2027-03-03 12:00",
	} {
		if got, err := index.ParseTime(text, now); err != nil || got.Format("2006-01-02 15:04") != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	if since, until, err := index.ParsePeriod("2027-01-31", "2027-01-31", now); err != nil || until.Sub(since) != 24*time.Hour {
		t.Errorf("one day: got %v to %v, %v", since, until, err)
	}
	for _, bad := range [][2]string{{"01/02/2027", ""}, {"", "-3h"}, {"1h", "2h"}, {"7", ""}} {
		if _, _, err := index.ParsePeriod(bad[0], bad[1], now); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}
