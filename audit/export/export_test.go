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
	"scrim/audit/tree"
	"scrim/audit/verify"
)

var check = audittest.Check

func must[T any](v T, err error) func(testing.TB) T { return audittest.Must(v, err) }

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
	check(f.t, audittest.Append(f.t.Context(), f.Log.Journal, events))
}

func (f fixture) text(r export.Request) string {
	f.t.Helper()
	var out strings.Builder
	must(f.Write(f.t.Context(), &out, r))(f.t)
	return out.String()
}

func (f fixture) stored() string {
	return strings.Join(audittest.Lines(f.t, f.Log.Journal), "\n") + "\n"
}

func (f fixture) bundle(r export.Request, earlier tree.Checkpoint) (*bundle.Report, []string, error) {
	dir := f.t.TempDir()
	r.Format = export.Bundle
	must(f.Save(f.t.Context(), dir, r))(f.t)
	b := must(bundle.Open(dir))(f.t)
	report, err := b.Verify(f.t.Context(), must(f.Log.Journal.Keys())(f.t), verify.Options{Earlier: earlier})
	return report, audittest.Lines(f.t, b), err
}

func TestLinesAreTheStoredOnesAndTheExportIsRecorded(t *testing.T) {
	f := open(t, 200)
	got := f.text(export.Request{Format: export.JSONL, Principal: "auditor"})
	if got != f.stored() || !strings.HasSuffix(got, `"principal":"auditor","action":{"name":"audit.exported","details":{"format":"jsonl"}}}`+"\n") {
		t.Errorf("got %s", got[len(got)-300:])
	}
	_, err := f.Write(t.Context(), new(bytes.Buffer), export.Request{Format: export.CSV, Case: "jane@example.com"})
	if !errors.Is(err, export.ErrNoSuchCase) || strings.Contains(f.stored(), "jane@") {
		t.Errorf("a mistyped case: got %v", err)
	}
}

func TestRowsOfALongLogKeepTheirOrderAndTheirCallsOrigin(t *testing.T) {
	f := open(t, 6000)
	rows := must(csv.NewReader(strings.NewReader(f.text(export.Request{Format: export.CSV}))).ReadAll())(t)
	stored, principals := audittest.Lines(t, f.Log.Journal), map[string]string{}
	if len(rows) != 1+len(stored) {
		t.Fatalf("got %d rows for %d events", len(rows), len(stored))
	}
	call, principal := slices.Index(rows[0], "call"), slices.Index(rows[0], "principal")
	for i, row := range rows[1:] {
		e := must(event.Decode([]byte(stored[i])))(t)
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
	config := must(f.Broker.JetStream().Stream(t.Context(), journal.EventStream))(t).CachedInfo().Config
	config.Sealed = true
	must(f.Broker.JetStream().UpdateStream(t.Context(), config))(t)
	var out strings.Builder
	if result := must(f.Write(t.Context(), &out, export.Request{Format: export.JSONL}))(t); result.Unrecorded == "" || out.String() != f.stored() {
		t.Errorf("got %+v", result)
	}
	if report, _, err := f.bundle(export.Request{}, tree.Checkpoint{}); err != nil || !report.OK || report.Events < 50 {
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
	rows := must(csv.NewReader(strings.NewReader(f.text(export.Request{Format: export.CSV}))).ReadAll())(t)
	for _, column := range []string{"principal", "case"} {
		var got []string
		for _, row := range rows[2 : len(rows)-1] {
			got = append(got, row[slices.Index(rows[0], column)])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q\nwant %q", column, got, want)
		}
	}
	page := f.text(export.Request{Format: export.HTML, Case: "<b>x</b>", Principal: "<b>x</b>"})
	if strings.Contains(page, "<b>x") || strings.Count(page, "&lt;b&gt;x") < 3 || !strings.Contains(page, "<b>1</b>released") {
		t.Errorf("got %s", page)
	}
}

func TestReportSaysWhatHappened(t *testing.T) {
	f := open(t, 500)
	page := f.text(export.Request{Format: export.HTML})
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
	if page := f.text(export.Request{Format: export.HTML, Until: time.Unix(1e9, 0)}); !strings.Contains(page, "No call was made") {
		t.Error("an empty period is not called one")
	}
}

func TestReportShowsALossThatWasArchived(t *testing.T) {
	f, ctx := open(t, 20), t.Context()
	var longer tree.Frontier
	for _, line := range append(audittest.Lines(t, f.Log.Journal), "an event that was cut off") {
		longer.Append(tree.LeafHash([]byte(line)), nil)
	}
	must(f.Log.Journal.Verify(ctx, verify.Options{Earlier: must(must(f.Log.Journal.Signer())(t).Sign(&longer, 0))(t)}))(t)
	must(f.Log.Journal.Recover(ctx, journal.RecoverOptions{AcceptLoss: true}))(t)
	if page := f.text(export.Request{Format: export.HTML}); !strings.Contains(page, "records a loss.</strong> Events are missing before event") {
		t.Fatal("the report does not say where the loss is")
	}
	must(f.Log.Journal.Prune(ctx, "tester", time.Now(), t.TempDir(), nil))(t)
	if page := f.text(export.Request{Format: export.HTML}); !strings.Contains(page, "records a loss") {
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
		check(t, audittest.Append(t.Context(), f.Log.Journal, events))
	}
	_, rest, found := strings.Cut(f.text(export.Request{Format: export.HTML}), "billing and crm")
	if row, _, _ := strings.Cut(rest, "</tr>"); !found || !strings.Contains(row, ">1<") || strings.Contains(row, "%") {
		t.Errorf("one call of two gives the row %q", row)
	}
}

func TestReportRoundsNoShareToNoneOrAll(t *testing.T) {
	f := open(t, 0)
	f.call("agent", "CASE-1")
	for code, count := range map[event.Code]int{event.Unauthenticated: 9999, event.MalformedRequest: 1} {
		check(t, f.Log.Journal.Append(t.Context(), &event.Event{Call: event.NewID(), Stage: event.Gateway, Outcome: event.Refused, Code: code, Count: count}))
	}
	page := f.text(export.Request{Format: export.HTML})
	for _, want := range []string{"refused (&gt;99.9%)", `<td class="n">&lt;0.1%</td>`, `<rect width="99.9%"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

func TestOCSF(t *testing.T) {
	f := open(t, 0)
	f.call("agent", "CASE-1")
	check(t, f.Log.Journal.Append(t.Context(), &event.Event{Call: "x", Stage: event.Gateway, Outcome: event.Refused, Code: event.Unauthenticated}))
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
	for line := range strings.Lines(f.text(export.Request{Format: export.OCSF})) {
		got = append(got, activity{})
		check(t, json.Unmarshal([]byte(line), &got[len(got)-1]))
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
	earlier := must(f.Log.Journal.Checkpoint(t.Context()))(t)
	check(t, audittest.Fill(t.Context(), f.Broker, audittest.Options{Events: 1500}))
	f.call("agent", "MINE")
	report, lines, err := f.bundle(export.Request{Case: "MINE", Earlier: earlier}, earlier)
	if err != nil || !report.OK || report.Complete || !report.Extends || report.Calls != 2 || len(lines) != 11 || strings.Count(strings.Join(lines, ""), `"case":`) != 3 {
		t.Errorf("got %+v, %v, and %d lines", report, err, len(lines))
	}
}

func TestBundleOfAPeriodIsWhole(t *testing.T) {
	f := open(t, 3000)
	r := export.Request{Since: time.Now().Add(-7 * 24 * time.Hour), Until: time.Now().Add(-3 * 24 * time.Hour)}
	earlier := must(f.Log.Journal.Checkpoint(t.Context()))(t)
	want := slices.DeleteFunc(audittest.Lines(t, f.Log.Journal), func(line string) bool {
		at := must(event.Decode([]byte(line)))(t).Time
		return at.Before(r.Since) || !at.Before(r.Until)
	})
	r.Format = export.JSONL
	if got := f.text(r); got != strings.Join(want, "\n")+"\n" {
		t.Error("the lines of the period differ")
	}
	f.call("agent", "LATER")
	if _, _, err := f.bundle(r, must(must(f.Log.Journal.Signer())(t).Sign(oneLeaf(), 0))(t)); !errors.Is(err, verify.ErrOutOfReach) {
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
	text := f.text(export.Request{Format: export.Bundle})
	b := must(bundle.OpenFS(must(zip.NewReader(strings.NewReader(text), int64(len(text))))(t)))(t)
	if r := must(b.Verify(t.Context(), must(f.Log.Journal.Keys())(t), verify.Options{}))(t); !r.OK || r.Events < 50 {
		t.Errorf("got %+v", r)
	}
}

// follow runs an export that follows, makes a call meanwhile, and stops when the export has it.
func (f fixture) follow(path string, format export.Format) {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	var first int64
	progress := func(done, _ int64) {
		if first == 0 {
			first = done
			f.call("agent", "LIVE")
			must(f.Log.Journal.Checkpoint(ctx))(f.t)
		}
	}
	ended := make(chan error)
	go func() {
		_, err := f.Save(ctx, path, export.Request{Format: format, Follow: true, Progress: progress})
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
	check(f.t, <-ended)
}

func TestFollowResumesWithNoGapOrRepeat(t *testing.T) {
	for _, format := range []export.Format{export.JSONL, export.Bundle} {
		t.Run(string(format), func(t *testing.T) {
			f := open(t, 50)
			path := filepath.Join(t.TempDir(), "out")
			f.follow(path, format)
			f.call("agent", "MEANWHILE")
			if format == export.JSONL { // as a crash leaves it
				check(t, os.WriteFile(path, append(must(os.ReadFile(path))(t), `{"v":1,"wri`...), 0o600))
			}
			f.follow(path, format)

			f.call("agent", "MISSED")
			must(f.Log.Journal.Prune(t.Context(), "tester", time.Now(), t.TempDir(), nil))(t)
			if _, err := f.Save(t.Context(), path, export.Request{Format: format, Follow: true}); !errors.Is(err, journal.ErrPruned) {
				t.Errorf("after a gap: got %v", err)
			}
		})
	}
}

func TestCursorOfAnotherLogIsRefused(t *testing.T) {
	f, cursor := open(t, 20), filepath.Join(t.TempDir(), "cursor")
	r := export.Request{Format: export.CSV, Cursor: cursor}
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
	r := export.Request{Format: export.JSONL, Cursor: filepath.Join(t.TempDir(), "cursor"), Until: time.Now().Add(-5 * 24 * time.Hour)}
	var out strings.Builder
	if _, err := f.Write(t.Context(), &out, r); err == nil {
		t.Error("a cursor was taken with an end")
	}
	r.Until = time.Time{}
	if must(f.Write(t.Context(), &out, r))(t); out.String() != f.stored() {
		t.Errorf("the runs gave %d of %d events", strings.Count(out.String(), "\n"), strings.Count(f.stored(), "\n"))
	}
}

func TestCrashAfterARotationRepeatsNothing(t *testing.T) {
	f, dir := open(t, 1000), t.TempDir()
	path, rotated := filepath.Join(dir, "out"), filepath.Join(dir, "out.1")
	r := export.Request{Format: export.JSONL, Cursor: filepath.Join(dir, "cursor")}
	must(f.Save(t.Context(), path, r))(t)
	check(t, os.Rename(path, rotated))

	var early []byte
	crashing := r
	crashing.Progress = func(_, _ int64) {
		if early == nil {
			early = must(os.ReadFile(r.Cursor))(t)
		}
	}
	must(f.Save(t.Context(), path, crashing))(t)
	check(t, os.WriteFile(r.Cursor, early, 0o600)) // as a crash leaves it

	must(f.Save(t.Context(), path, r))(t)
	if got := string(must(os.ReadFile(rotated))(t)) + string(must(os.ReadFile(path))(t)); got != f.stored() {
		t.Errorf("the files have %d lines for %d events", strings.Count(got, "\n"), strings.Count(f.stored(), "\n"))
	}
}

func TestReportCountsOnceAComparisonThatHasItsFieldsName(t *testing.T) {
	f := open(t, 0)
	tier := event.Comparison{Name: "tier", Groups: [][]string{{"billing"}, {"crm"}}, Forms: 2, Kinds: []event.Kind{event.Inconsistent}}
	events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
	events[2].Agreement = &event.Agreement{Comparisons: []event.Comparison{tier, tier}}
	check(t, audittest.Append(t.Context(), f.Log.Journal, events))
	_, rest, _ := strings.Cut(f.text(export.Request{Format: export.HTML}), "billing and crm")
	if row, _, _ := strings.Cut(rest, "</tr>"); !strings.Contains(row, ">1<") {
		t.Errorf("got the row %q", row)
	}
}
