package console

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"scrim/audit/audittest"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/test/testbed/must"
)

func TestOnlySigningInAndOutNeedsNoCapability(t *testing.T) {
	for _, r := range routes {
		if open := strings.HasPrefix(r.path, "sign-") || r.path == "callback"; open != (len(r.need) == 0) {
			t.Errorf("%s %s needs %v", r.method, r.path, r.need)
		}
	}
}

func TestASignInLeadsOnlyToTheConsole(t *testing.T) {
	for _, next := range []string{"calls?case=A%2FB", "policy/history"} {
		if within(next) != next {
			t.Errorf("%q is dropped", next)
		}
	}
	for _, next := range []string{"//site.invalid", "https://site.invalid", "../mcp", "%2e%2e/mcp", `..\mcp`, "a\r\nb"} {
		if within(next) != "" {
			t.Errorf("%q is followed", next)
		}
	}
}

func TestEachOutcomeThatTheSearchOffersIsTaken(t *testing.T) {
	options := regexp.MustCompile(`<option value="(\w+)"`).FindAllStringSubmatch(string(must.Get(files.ReadFile("pages/calls.html"))), -1)
	if len(options) == 0 {
		t.Fatal("the form offers no outcome")
	}
	for _, option := range options {
		v := visit{r: &http.Request{Form: url.Values{"outcome": {option[1]}}}}
		if s, err := v.search(); err != nil || string(s.Outcome) != option[1] {
			t.Errorf("%s: got %q, %v", option[1], s.Outcome, err)
		}
	}
}

func TestAStewardSeesAValueExactly(t *testing.T) {
	for stored, want := range map[string]string{
		`null`: "", `""`: `""`, `" a"`: `" a"`, `"Zoë"`: "Zoë", `12345678901234567890.10`: "12345678901234567890.10",
		`"a\u202eb\u200b"`: "a⟨U+202E⟩b⟨U+200B⟩", `["x",1]`: `["x",1]`,
		`"a\u3164\u034f\ufe00\udb40\udd00"`: "a⟨U+3164⟩⟨U+034F⟩⟨U+FE00⟩⟨U+E0100⟩",
	} {
		if got := value(jsontext.Value(stored)); got != want {
			t.Errorf("%s is shown as %q, want %q", stored, got, want)
		}
	}
}

func TestSettingsThatChangedAreListedByKey(t *testing.T) {
	before, after := facts{}, facts{}
	before.add("", jsontext.Value(`{"a": {"list": ["x"], "same": 1, "gone": true}, "rows": [{"field": "f"}], "entities": {}}`))
	after.add("", jsontext.Value(`{"a": {"list": ["x", "y"], "same": 1}, "rows": [{"field": "g"}]}`))
	want := []change{{"a.gone", "true", ""}, {"a.list", "x", "x, y"}, {"entities", "{}", ""}, {"rows[1].field", "f", "g"}}
	if got := changes(before, after); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheLogIsReadWholeOnceAndThenOnlyWhatIsNew(t *testing.T) {
	b, err := broker.Open(t.Context(), broker.Options{State: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	log := journal.Read(b, journal.Config{})
	c := New(b, &journal.Journal{Log: log}, zerolog.Nop())
	defer c.Close()
	check := func(more int, whole bool) (read, size int64) {
		t.Helper()
		if err := audittest.Fill(t.Context(), b, audittest.Options{Events: more}); err != nil {
			t.Fatal(err)
		}
		c.checker.verdict.Checked = c.checker.verdict.Checked.Add(-2 * freshFor)
		<-c.checker.ask(whole)
		v := c.checker.known()
		if v.Trouble != nil || !v.Report.OK {
			t.Fatalf("the log does not verify: %v %+v", v.Trouble, v.Report)
		}
		return v.Report.Events, v.Report.To
	}
	read, first := check(300, false)
	if read != first || first < 300 {
		t.Errorf("the first check read %d of %d events", read, first)
	}
	if read, size := check(20, false); read != size-first || read < 20 {
		t.Errorf("the second check read %d events, of which %d are new", read, size-first)
	}
	if read, size := check(0, true); read != size {
		t.Errorf("a check in full read %d of %d events", read, size)
	}
}

func TestAnExportThatWasNotRecordedIsLogged(t *testing.T) {
	log := audittest.Open(t, audittest.Options{Events: 5})
	config := must.Get(log.Broker.JetStream().Stream(t.Context(), journal.EventStream)).CachedInfo().Config
	config.Sealed = true
	must.Get(log.Broker.JetStream().UpdateStream(t.Context(), config))
	var logged strings.Builder
	v := visit{
		site: &site{Console: &Console{journal: log.Journal, index: log.Index, log: zerolog.New(&logged)}},
		w:    httptest.NewRecorder(), r: &http.Request{Form: url.Values{"format": {"jsonl"}}},
	}
	if err := v.sendExport(); err != nil || !strings.Contains(logged.String(), "not recorded") {
		t.Errorf("got %v, and the process log has %q", err, logged.String())
	}
}

func TestEachAssetChangesTheEdition(t *testing.T) {
	for name := range assets() {
		changed := maps.Clone(assets())
		changed[name] = []byte("changed")
		if editionOf(changed) == edition() {
			t.Errorf("browsers would keep an old %s", name)
		}
	}
}
