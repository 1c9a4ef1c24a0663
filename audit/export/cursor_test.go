package export_test

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/audit/export"
	"scrim/audit/journal"
	"scrim/test/testbed/must"
)

// begin stores the first n events of a call in the case SLOW, and returns all five.
func (f fixture) begin(n int, deadline time.Time) []*event.Event {
	events, id := audittest.Released(rand.New(rand.NewPCG(1, 1))), event.NewID()
	events[0].Principal, events[0].Case, events[0].Deadline = "patient", "SLOW", deadline
	for _, e := range events {
		e.Call = id
	}
	f.append(events[:n]...)
	return events
}

func (f fixture) append(events ...*event.Event) {
	for _, e := range events {
		must.OK(f.t, f.Log.Journal.Append(f.t.Context(), new(*e)))
	}
}

// later records the exports from now on by a clock that is ahead.
func (f *fixture) later(by time.Duration) {
	j := must.Get(journal.Open(f.t.Context(), f.Broker, journal.Options{Now: func() time.Time { return time.Now().Add(by) }}))
	f.t.Cleanup(func() { must.OK(f.t, j.Close()) })
	f.Exporter.Journal = j
}

func TestCallsKeepTheirOriginAcrossACursorOrTheStartOfAPeriod(t *testing.T) {
	f, dir := open(t, 0), t.TempDir()
	deadline := time.Now().Add(time.Hour)
	redelivered, abandoned, slow := f.begin(5, deadline), f.begin(1, deadline), f.begin(1, deadline)
	f.append(&event.Event{Call: abandoned[0].Call, Stage: event.Gateway, Outcome: event.Abandoned, Code: event.Cancelled})
	must.OK(t, audittest.Fill(t.Context(), f.Broker, audittest.Options{Events: 33_000, Call: func(*rand.Rand) []*event.Event {
		return []*event.Event{{Stage: event.Gateway, Outcome: event.Refused, Code: event.Unauthenticated}}
	}}))

	requests := map[string]export.Spec{"csv": {Format: export.CSV}, "case": {Format: export.OCSF, Case: "SLOW"}}
	save := func(name string) string {
		r, path := requests[name], filepath.Join(dir, name)
		r.Cursor = path + ".cursor"
		must.Get(f.Save(t.Context(), path, r))
		return string(must.Get(os.ReadFile(path)))
	}
	for name := range requests {
		save(name)
		save(name)
	}
	since := time.Now()
	f.append(redelivered[4], abandoned[1])
	f.append(slow[1:]...)
	if n := strings.Count(f.text(export.Spec{Format: export.CSV, Since: since}), "patient"); n != 6 {
		t.Errorf("%d of the period's 6 events have their principal", n)
	}
	for name, r := range requests {
		// The whole export has one more event: its own record.
		resumed := save(name)
		if rest, ok := strings.CutPrefix(f.text(r), resumed); !ok || strings.Count(rest, "\n") != 1 {
			t.Errorf("%s: the resumed export differs from a whole one", name)
		}
	}
}

func TestCursorLooksBackOnlyToTheOldestCallThatMayGoOn(t *testing.T) {
	f := open(t, 1000)
	r := export.Spec{Format: export.CSV, Cursor: filepath.Join(t.TempDir(), "cursor")}
	run := func() (text string, from int) {
		text = f.text(r)
		var c struct {
			From int `json:"from"`
		}
		must.OK(t, json.Unmarshal(must.Get(os.ReadFile(r.Cursor)), &c))
		return text, c.From
	}
	began := len(audittest.Lines(t, f.Log.Journal))
	f.later(time.Hour)
	run()
	ended := f.begin(5, time.Now().Add(90*time.Minute))
	run()
	slow := f.begin(1, time.Time{}) // only being open holds the cursor
	f.append(ended[0])              // delivered again, which opens no call
	f.later(2 * time.Hour)
	if _, from := run(); from <= began {
		t.Errorf("it looks back to event %d, though all calls before %d are over", from, began)
	}
	f.append(slow[1:]...)
	if text, _ := run(); strings.Count(text, "patient") != 4 {
		t.Errorf("the rest of the call is %s", text)
	}
	f.later(3 * time.Hour)
	if _, from := run(); from != len(audittest.Lines(t, f.Log.Journal))-1 {
		t.Errorf("with no call under way, it looks back to event %d", from)
	}
}

func TestCursorOfAnotherExportIsRefused(t *testing.T) {
	f, dir := open(t, 20), t.TempDir()
	f.call("agent", "MINE")
	f.call("agent", "OTHER")
	path, other := filepath.Join(dir, "out"), filepath.Join(dir, "other")
	r := export.Spec{Format: export.JSONL, Case: "MINE", Since: time.Unix(1e9, 5), Cursor: filepath.Join(dir, "cursor")}
	must.Get(f.Save(t.Context(), path, r))
	precious := strings.Repeat("precious\n", 10_000)
	must.OK(t, os.WriteFile(other, []byte(precious), 0o600))
	state := func() (all string) {
		for _, name := range []string{path, other, r.Cursor} {
			all += string(must.Get(os.ReadFile(name)))
		}
		return all
	}
	refused := func(cause, output string, change func(*export.Spec)) {
		t.Helper()
		before, changed := state(), r
		change(&changed)
		var err error
		if output == "" {
			_, err = f.Write(t.Context(), io.Discard, changed)
		} else {
			_, err = f.Save(t.Context(), output, changed)
		}
		if err == nil || !strings.Contains(err.Error(), cause) || state() != before {
			t.Errorf("%s: got %v; files changed: %t", cause, err, state() != before)
		}
	}
	same := func(*export.Spec) {}
	refused("--case MINE", path, func(r *export.Spec) { r.Case = "OTHER" })
	refused("--case MINE", path, func(r *export.Spec) { r.Case = "" })
	refused("--since 2001-09-09T01:46:40.000000005Z", path, func(r *export.Spec) { r.Since = time.Time{} })
	refused("--format jsonl", path, func(r *export.Spec) { r.Format = export.CSV })
	refused("--output "+path, other, same)
	refused("--output "+path, "", same)
	for _, text := range []string{precious, "short\n"} {
		must.OK(t, os.WriteFile(path, []byte(text), 0o600))
		refused("not the file that the cursor", path, same)
	}
	for _, text := range []string{`{"format":"jsonl"}`, `{"v":2,"format":"jsonl"}`} {
		must.OK(t, os.WriteFile(r.Cursor, []byte(text), 0o600))
		refused("version 1", path, same)
	}
}

func TestOutputCanBeEmptiedAndMovedWithItsCursor(t *testing.T) {
	f, dir := open(t, 20), filepath.Join(t.TempDir(), "feed")
	must.OK(t, os.Mkdir(dir, 0o700))
	save := func(dir string) string {
		path := filepath.Join(dir, "out")
		must.Get(f.Save(t.Context(), path, export.Spec{Format: export.JSONL, Cursor: path + ".cursor"}))
		return string(must.Get(os.ReadFile(path)))
	}
	copied := save(dir)
	must.OK(t, os.Truncate(filepath.Join(dir, "out"), 0))
	save(dir)
	must.OK(t, os.Rename(dir, dir+"-moved"))
	if copied+save(dir+"-moved") != f.stored() {
		t.Error("the files do not add up to the log")
	}
}
