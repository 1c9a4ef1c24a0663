package export_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/export"
	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/test/testbed/must"
)

type fixture struct {
	export.Exporter
	audittest.Log
	t *testing.T
}

func open(t *testing.T, events int) fixture {
	t.Parallel()
	log := audittest.Open(t, audittest.Options{Events: events, Span: 10 * 24 * time.Hour})
	return fixture{export.Exporter{Journal: log.Journal, Index: log.Index}, log, t}
}

func (f fixture) call(principal, caseName string) {
	events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
	events[0].Principal, events[0].Case, events[0].Policy = principal, caseName, event.PolicyDigest([]byte(audittest.Policy))
	must.OK(f.t, audittest.Append(f.t.Context(), f.Log.Journal, events))
}

func (f fixture) text(r export.Spec) string {
	f.t.Helper()
	var out strings.Builder
	must.Get(f.Write(f.t.Context(), &out, r))
	return out.String()
}

func (f fixture) stored() string {
	return strings.Join(audittest.Lines(f.t, f.Log.Journal), "\n") + "\n"
}

func (f fixture) bundle(r export.Spec, earlier tree.Checkpoint) (*bundle.Report, []string, error) {
	dir := f.t.TempDir()
	r.Format = export.Bundle
	must.Get(f.Save(f.t.Context(), dir, r))
	b := must.Get(bundle.Open(dir))
	report, err := b.Verify(f.t.Context(), must.Get(f.Log.Journal.Keys()), verify.Options{Earlier: earlier})
	return report, audittest.Lines(f.t, b), err
}

func TestLinesAreTheStoredOnesAndTheExportIsRecorded(t *testing.T) {
	f := open(t, 200)
	got := f.text(export.Spec{Format: export.JSONL, Principal: "auditor"})
	if got != f.stored() || !strings.HasSuffix(got, `"principal":"auditor","action":{"name":"audit.exported","details":{"format":"jsonl"}}}`+"\n") {
		t.Errorf("got %s", got[len(got)-300:])
	}
	_, err := f.Write(t.Context(), new(bytes.Buffer), export.Spec{Format: export.CSV, Case: "jane@example.com"})
	if !errors.Is(err, export.ErrNoSuchCase) || strings.Contains(f.stored(), "jane@") {
		t.Errorf("a mistyped case: got %v", err)
	}
}

func TestRowsOfALongLogKeepTheirOrderAndTheirCallsOrigin(t *testing.T) {
	f := open(t, 6000)
	rows := must.Get(csv.NewReader(strings.NewReader(f.text(export.Spec{Format: export.CSV}))).ReadAll())
	stored, principals := audittest.Lines(t, f.Log.Journal), map[string]string{}
	if len(rows) != 1+len(stored) {
		t.Fatalf("got %d rows for %d events", len(rows), len(stored))
	}
	call, principal := slices.Index(rows[0], "call"), slices.Index(rows[0], "principal")
	for i, row := range rows[1:] {
		e := must.Get(event.Decode([]byte(stored[i])))
		if _, begun := principals[e.Call]; !begun {
			principals[e.Call] = e.Principal
		}
		if row[0] != strconv.Itoa(i) || row[call] != e.Call || row[principal] != principals[e.Call] {
			t.Fatalf("event %d is %s, and its row %q", i, stored[i], row)
		}
	}
}

func TestSealedLogCanStillBeExported(t *testing.T) {
	f := open(t, 50)
	config := must.Get(f.Broker.JetStream().Stream(t.Context(), journal.EventStream)).CachedInfo().Config
	config.Sealed = true
	must.Get(f.Broker.JetStream().UpdateStream(t.Context(), config))
	var out strings.Builder
	if result := must.Get(f.Write(t.Context(), &out, export.Spec{Format: export.JSONL})); result.Unrecorded == "" || out.String() != f.stored() {
		t.Errorf("got %+v", result)
	}
	if report, _, err := f.bundle(export.Spec{}, tree.Checkpoint{}); err != nil || !report.OK || report.Events < 50 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestNamesStayText(t *testing.T) {
	f := open(t, 0)
	names := map[string]string{
		"=SUM(A1)": "'=SUM(A1)", " +1": "' +1", "@x": "'@x", "-1": "'-1", "a;=1": "a;'=1", "\t=1": "\t'=1", "＝1": "'＝1",
		"a;\n=1": "a;\n'=1", "a\n\t =1": "a\n\t' =1",
		"<b>x</b>": "<b>x</b>", "a-b@c, \"é\"": "a-b@c, \"é\"",
	}
	var want []string
	for name, cell := range names {
		f.call(name, name)
		want = append(want, cell, cell, cell, cell, cell)
	}
	rows := must.Get(csv.NewReader(strings.NewReader(f.text(export.Spec{Format: export.CSV}))).ReadAll())
	for _, column := range []string{"principal", "case"} {
		var got []string
		for _, row := range rows[2 : len(rows)-1] {
			got = append(got, row[slices.Index(rows[0], column)])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q\nwant %q", column, got, want)
		}
	}
	page := f.text(export.Spec{Format: export.HTML, Case: "<b>x</b>", Principal: "<b>x</b>"})
	if strings.Contains(page, "<b>x") || strings.Count(page, "&lt;b&gt;x") < 3 || !strings.Contains(page, "<b>1</b>released") {
		t.Errorf("got %s", page)
	}
}

func TestReportSaysWhatHappened(t *testing.T) {
	f := open(t, 500)
	page := f.text(export.Spec{Format: export.HTML})
	for _, want := range []string{"The log verifies.", "support-agent", "NOT_FOUND", "pseudonymise", "crm and legacy", "<svg", "audit.exported"} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	for _, outside := range []string{"<script", "src=", "href=", "url(", "NaN", "ZgotmplZ"} {
		if strings.Contains(page, outside) {
			t.Errorf("the report has %q", outside)
		}
	}
	if page := f.text(export.Spec{Format: export.HTML, Until: time.Unix(1e9, 0)}); !strings.Contains(page, "No call was made") {
		t.Error("an empty period is not called one")
	}
}

func TestReportShowsALossThatWasArchived(t *testing.T) {
	f, ctx := open(t, 20), t.Context()
	var longer tree.Frontier
	for _, line := range append(audittest.Lines(t, f.Log.Journal), "an event that was cut off") {
		longer.Append(tree.LeafHash([]byte(line)), nil)
	}
	must.Get(f.Log.Journal.Verify(ctx, verify.Options{Earlier: must.Get(must.Get(f.Log.Journal.Signer()).Sign(&longer, 0))}))
	must.Get(f.Log.Journal.Recover(ctx, journal.RecoverOptions{AcceptLoss: true}))
	if page := f.text(export.Spec{Format: export.HTML}); !strings.Contains(page, "records a loss.</strong> Events are missing before event") {
		t.Fatal("the report does not say where the loss is")
	}
	must.Get(f.Log.Journal.Prune(ctx, "tester", time.Now(), t.TempDir()))
	if page := f.text(export.Spec{Format: export.HTML}); !strings.Contains(page, "records a loss") {
		t.Error("a prune hides the loss")
	}
}

// The log has a field without a namespace only from the calls in which its sources differ.
func TestReportGivesNoRateOfDisagreement(t *testing.T) {
	f := open(t, 0)
	for _, comparisons := range [][]event.Comparison{
		nil, {{Name: "status", Groups: [][]string{{"billing"}, {"crm"}}, Forms: 2, Kinds: []event.Kind{event.Inconsistent}}},
	} {
		events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
		events[2].Agreement = &event.Agreement{Comparisons: comparisons}
		must.OK(t, audittest.Append(t.Context(), f.Log.Journal, events))
	}
	_, rest, found := strings.Cut(f.text(export.Spec{Format: export.HTML}), "billing and crm")
	if row, _, _ := strings.Cut(rest, "</tr>"); !found || !strings.Contains(row, ">1<") || strings.Contains(row, "%") {
		t.Errorf("one call of two gives the row %q", row)
	}
}

func TestReportRoundsNoShareToNoneOrAll(t *testing.T) {
	f := open(t, 0)
	f.call("agent", "CASE-1")
	for code, count := range map[event.Code]int{event.Unauthenticated: 9999, event.MalformedRequest: 1} {
		must.OK(t, f.Log.Journal.Append(t.Context(), &event.Event{Call: event.NewID(), Stage: event.Gateway, Outcome: event.Refused, Code: code, Count: count}))
	}
	page := f.text(export.Spec{Format: export.HTML})
	for _, want := range []string{"refused (&gt;99.9%)", `<td class="n">&lt;0.1%</td>`, `<rect width="99.9%"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

func TestOCSF(t *testing.T) {
	f := open(t, 0)
	f.call("agent", "CASE-1")
	must.OK(t, f.Log.Journal.Append(t.Context(), &event.Event{Call: "x", Stage: event.Gateway, Outcome: event.Refused, Code: event.Unauthenticated}))
	type activity struct {
		Class  int    `json:"class_uid"`
		Type   int    `json:"type_uid"`
		Status int    `json:"status_id"`
		Code   string `json:"status_code"`
		Actor  struct {
			User struct {
				Name string `json:"name"`
			} `json:"user"`
		} `json:"actor"`
	}
	var got []activity
	for line := range strings.Lines(f.text(export.Spec{Format: export.OCSF})) {
		got = append(got, activity{})
		must.OK(t, json.Unmarshal([]byte(line), &got[len(got)-1]))
	}
	released, refused := activity{Class: 6003, Type: 600302, Status: 1}, activity{Class: 6003, Type: 600300, Status: 2, Code: "UNAUTHENTICATED"}
	released.Actor.User.Name = "agent"
	if len(got) != 8 || got[5] != released || got[6] != refused || got[7].Type != 600399 {
		t.Errorf("got %+v", got)
	}
}

func TestBundleOfOneCaseDisclosesNothingElse(t *testing.T) {
	f := open(t, 1500)
	f.call("agent", "MINE")
	f.call("agent", "OTHER")
	earlier := must.Get(f.Log.Journal.Checkpoint(t.Context()))
	must.OK(t, audittest.Fill(t.Context(), f.Broker, audittest.Options{Events: 1500}))
	f.call("agent", "MINE")
	report, lines, err := f.bundle(export.Spec{Case: "MINE", Earlier: earlier}, earlier)
	if err != nil || !report.OK || report.Complete || !report.Extends || report.Calls != 2 ||
		len(lines) != 11 || strings.Count(strings.Join(lines, ""), `"case":`) != 3 {
		t.Errorf("got %+v, %v, and %d lines", report, err, len(lines))
	}
}

func TestBundleOfAPeriodIsWhole(t *testing.T) {
	f := open(t, 3000)
	r := export.Spec{Since: time.Now().Add(-7 * 24 * time.Hour), Until: time.Now().Add(-3 * 24 * time.Hour)}
	earlier := must.Get(f.Log.Journal.Checkpoint(t.Context()))
	want := slices.DeleteFunc(audittest.Lines(t, f.Log.Journal), func(line string) bool {
		at := must.Get(event.Decode([]byte(line))).Time
		return at.Before(r.Since) || !at.Before(r.Until)
	})
	r.Format = export.JSONL
	if got := f.text(r); got != strings.Join(want, "\n")+"\n" {
		t.Error("the lines of the period differ")
	}
	f.call("agent", "LATER")
	if _, _, err := f.bundle(r, must.Get(must.Get(f.Log.Journal.Signer()).Sign(oneLeaf(), 0))); !errors.Is(err, verify.ErrOutOfReach) {
		t.Errorf("a checkpoint that the bundle was not made for: got %v", err)
	}
	r.Earlier = earlier
	report, lines, err := f.bundle(r, earlier)
	if err != nil || !report.OK || !report.Complete || !report.Extends || report.From == 0 || !slices.Equal(lines, want) {
		t.Errorf("got %+v, %v, and %d lines of %d", report, err, len(lines), len(want))
	}
}

func oneLeaf() *tree.Frontier {
	f := new(tree.Frontier)
	f.Append(tree.Hash{}, nil)
	return f
}

func TestZippedBundle(t *testing.T) {
	f := open(t, 50)
	text := f.text(export.Spec{Format: export.Bundle})
	b := must.Get(bundle.OpenFS(must.Get(zip.NewReader(strings.NewReader(text), int64(len(text))))))
	if r := must.Get(b.Verify(t.Context(), must.Get(f.Log.Journal.Keys()), verify.Options{})); !r.OK || r.Events < 50 {
		t.Errorf("got %+v", r)
	}
}

// follow runs an export that follows, makes a call meanwhile, and stops when the export has it.
func (f fixture) follow(path string, format export.Format) {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	var first int64
	watched := progress.With(ctx, func(s progress.Status) {
		if first == 0 && s.Done > 0 {
			first = s.Done
			f.call("agent", "LIVE")
			must.Get(f.Log.Journal.Checkpoint(ctx))
		}
	})
	ended := make(chan error)
	go func() {
		_, err := f.Save(watched, path, export.Spec{Format: format, Follow: true})
		ended <- err
	}()
	want := strings.Count(f.stored(), "LIVE") + 1
	for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; {
		select {
		case err := <-ended:
			f.t.Fatalf("it stopped by itself: %v", err)
		case <-tick:
		}
		text, _ := os.ReadFile(path)
		if format == export.Bundle {
			text, _ = os.ReadFile(filepath.Join(path, bundle.EventsFile))
		}
		if bytes.Count(text, []byte("LIVE")) == want && string(text) == f.stored() {
			cancel()
		}
	}
	must.OK(f.t, <-ended)
}

func TestFollowResumesWithNoGapOrRepeat(t *testing.T) {
	for _, format := range []export.Format{export.JSONL, export.Bundle} {
		t.Run(string(format), func(t *testing.T) {
			f := open(t, 50)
			path := filepath.Join(t.TempDir(), "out")
			f.follow(path, format)
			f.call("agent", "MEANWHILE")
			if format == export.JSONL { // as a crash leaves it
				must.OK(t, os.WriteFile(path, append(must.Get(os.ReadFile(path)), `{"v":1,"wri`...), 0o600))
			}
			f.follow(path, format)

			f.call("agent", "MISSED")
			must.Get(f.Log.Journal.Prune(t.Context(), "tester", time.Now(), t.TempDir()))
			if _, err := f.Save(t.Context(), path, export.Spec{Format: format, Follow: true}); !errors.Is(err, journal.ErrPruned) {
				t.Errorf("after a gap: got %v", err)
			}
		})
	}
}

func TestCursorOfAnotherLogIsRefused(t *testing.T) {
	f, cursor := open(t, 20), filepath.Join(t.TempDir(), "cursor")
	r := export.Spec{Format: export.CSV, Cursor: cursor}
	f.text(r)
	if second := f.text(r); strings.Count(second, "\n") != 1 || !strings.Contains(second, "audit.exported") {
		t.Errorf("the second run gave %q", second)
	}
	other := audittest.Open(t, audittest.Options{Events: 100})
	if _, err := (export.Exporter{Journal: other.Journal, Index: other.Index}).Write(t.Context(), new(bytes.Buffer), r); err == nil {
		t.Error("it was taken")
	}
}

func TestCursorPassesNoEventThatALaterRunWants(t *testing.T) {
	f := open(t, 200)
	r := export.Spec{Format: export.JSONL, Cursor: filepath.Join(t.TempDir(), "cursor"), Until: time.Now().Add(-5 * 24 * time.Hour)}
	var out strings.Builder
	if _, err := f.Write(t.Context(), &out, r); err == nil {
		t.Error("a cursor was taken with an end")
	}
	r.Until = time.Time{}
	if must.Get(f.Write(t.Context(), &out, r)); out.String() != f.stored() {
		t.Errorf("the runs gave %d of %d events", strings.Count(out.String(), "\n"), strings.Count(f.stored(), "\n"))
	}
}

func TestCrashAfterARotationRepeatsNothing(t *testing.T) {
	f, dir := open(t, 1000), t.TempDir()
	path, rotated := filepath.Join(dir, "out"), filepath.Join(dir, "out.1")
	r := export.Spec{Format: export.JSONL, Cursor: filepath.Join(dir, "cursor")}
	must.Get(f.Save(t.Context(), path, r))
	must.OK(t, os.Rename(path, rotated))

	var early []byte
	watched := progress.With(t.Context(), func(progress.Status) {
		if early == nil {
			early = must.Get(os.ReadFile(r.Cursor))
		}
	})
	must.Get(f.Save(watched, path, r))
	must.OK(t, os.WriteFile(r.Cursor, early, 0o600)) // as a crash leaves it

	must.Get(f.Save(t.Context(), path, r))
	if got := string(must.Get(os.ReadFile(rotated))) + string(must.Get(os.ReadFile(path))); got != f.stored() {
		t.Errorf("the files have %d lines for %d events", strings.Count(got, "\n"), strings.Count(f.stored(), "\n"))
	}
}

func TestReportCountsOnceAComparisonThatHasItsFieldsName(t *testing.T) {
	f := open(t, 0)
	tier := event.Comparison{Name: "tier", Groups: [][]string{{"billing"}, {"crm"}}, Forms: 2, Kinds: []event.Kind{event.Inconsistent}}
	events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
	events[2].Agreement = &event.Agreement{Comparisons: []event.Comparison{tier, tier}}
	must.OK(t, audittest.Append(t.Context(), f.Log.Journal, events))
	_, rest, _ := strings.Cut(f.text(export.Spec{Format: export.HTML}), "billing and crm")
	if row, _, _ := strings.Cut(rest, "</tr>"); !strings.Contains(row, ">1<") {
		t.Errorf("got the row %q", row)
	}
}
