package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func TestConsoleDownloadsCheckWithThePublicKey(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	c := serveConsole(product.Demo(t))
	call := c.agent("fraud-agent", "FRAUD-1").Must("get_entity_context", featuredSubject).Call
	dana := c.signedIn("dana")
	c.Write("key", strings.ReplaceAll(dana.get("exports").find(t, `<pre>([^<]+)`), "&#43;", "+"))

	c.Write("proof", dana.get("calls/"+call+"/proof").body)
	c.Must("audit", "verify", "--proof", "proof", "--key", "key")
	earlier := c.Must("audit", "checkpoint")
	c.Write("earlier", earlier)
	c.agent("other-agent", "OTHER-1").Must("get_entity_context", featuredSubject)
	pasted := strings.ReplaceAll(earlier, "\n", "\r\n") // as a browser sends it
	c.Write("case.zip", dana.post("exports", "format", "bundle", "case", "OTHER-1", "checkpoint", pasted).want(t, http.StatusOK).body)
	auditExits(t, c.Home, 0, "It extends the earlier checkpoint", "audit verify --bundle case.zip --key key --checkpoint earlier")
	c.Must("replay", "--bundle", "case.zip")
	dana.post("exports", "format", "csv", "checkpoint", earlier).want(t, http.StatusBadRequest, "Only a bundle can")
	dana.post("exports", "format", "bundle", "checkpoint", "<b>"+earlier).want(t, http.StatusBadRequest, "not a checkpoint of this log", "&lt;b&gt;scrim/")

	for _, format := range []string{"jsonl", "csv", "ocsf", "html"} {
		file := dana.post("exports", "format", format, "since", "1h", "case", "FRAUD-1").want(t, http.StatusOK, "fraud-agent")
		wantShown(t, file.header.Get("Content-Disposition"), "attachment", format)
	}
	if exports := c.recorded(event.Exported, ""); exports < 5 {
		t.Errorf("the log has %d exports", exports)
	}
	dana.post("exports", "format", "csv", "case", "FRAUD-9").want(t, http.StatusBadRequest, "check its spelling", `value="FRAUD-9"`)
	dana.post("exports", "format", "jsonl", "until", "2001-01-01").want(t, http.StatusBadRequest, "no event in that period")
	dana.get("calls?since=whenever").want(t, http.StatusBadRequest, `value="whenever"`)
	dana.get("calls/NONE/proof").want(t, http.StatusNotFound)
}

func TestConsoleShowsWhatAPolicyChanged(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	c := serveConsole(h)
	call := c.agent("fraud-agent", "FRAUD-1").Must("get_entity_context", featuredSubject).Call
	dana := c.signedIn("dana")
	c.server.Stop()
	h.Edit("note: FREE_TEXT", "note: CONFIDENTIAL")
	second := serveConsole(h)
	dana.base = second.base

	history := dana.get("policy/history").want(t, http.StatusOK, "<del>FREE_TEXT</del>", "<ins>CONFIDENTIAL</ins>")
	history.find(t, `(investigator · CUSTOMER · orders:note).*Text scanned.*Redacted`)
	if changed := strings.Count(history.body, `data-label="After"`); changed != 3 { // for two roles, and the setting
		t.Errorf("%d changes are listed, want 3", changed)
	}
	dana.get("calls/"+call).want(t, http.StatusOK, "Same result", "Newly hidden", "scan → redact")
	dana.get("policy?version="+history.find(t, `value="([^"]+)" selected`)).want(t, http.StatusOK, "not in force")
	dana.get("policy?version=none").want(t, http.StatusNotFound)

	second.server.Stop()
	h.Edit("note: CONFIDENTIAL", "note: FREE_TEXT")
	dana.base = serveConsole(h).base
	dana.get("policy/history").want(t, http.StatusOK, "<del>CONFIDENTIAL</del>", "<ins>FREE_TEXT</ins>")
}

func TestConsoleSaysWhenTheLogDoesNotVerify(t *testing.T) {
	c := serveConsole(product.Demo(t))
	tab := c.browse()
	tab.Await("#log.good")

	js, err := jetstream.New(attach(t, c.Home))
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.Stream(t.Context(), journal.EventStream)
	if err != nil {
		t.Fatal(err)
	}
	last, err := stream.GetMsg(t.Context(), stream.CachedInfo().State.LastSeq)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := js.Publish(t.Context(), last.Subject, last.Data); err != nil { // without its writer's seal
		t.Fatal(err)
	}
	tab.Await("#log.bad")
	wantShown(t, tab.Text("#log"), "does not verify", "scrim audit verify")
	inspectPage(t, tab, "damaged")
}

func TestConsoleAndReportCountEachDisagreementOnce(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
listen: 127.0.0.1:0
sources: {crm: {type: file, path: crm.csv}, shop: {type: file, path: shop.csv}}
entities:
  CUSTOMER:
    records:
      crm: {key: id, fields: {tier: PUBLIC, town: {class: PUBLIC, namespace: TOWN}}}
      shop: {key: id, fields: {tier: PUBLIC, town: {class: PUBLIC, namespace: TOWN}}}
security-policy: {purposes: [investigation], roles: {investigator: [GET_ENTITY_CONTEXT], auditor: [VIEW_AUDIT, EXPORT_AUDIT]}}
`)
	h.Write("crm.csv", "id,tier,town\n1,gold,Cork\n2,gold,Sligo\n3,gold,Cork\n4,gold,Cork\n")
	h.Write("shop.csv", "id,tier,town\n1,gold,Galway\n2,basic,Sligo\n3,gold,Cork\n4,gold,Cork\n")
	c := serveConsole(h)
	agent := c.agent("quality-agent", "REVIEW")
	for id := range 4 {
		agent.Must("get_entity_context", `{"entityType": "CUSTOMER", "subjectId": "%d"}`, id+1)
	}
	page := c.signedIn("dana").get("quality").want(t, http.StatusOK, "<dt>Comparisons</dt><dd>4</dd>", "<dt>Inconsistent</dt><dd>25%</dd>")
	page.find(t, `(crm) <span class="muted">and</span> shop</td><td data-label="Field">TOWN<.*25%`)
	page.find(t, `(crm) <span class="muted">and</span> shop</td><td data-label="Field">tier<.*1 time<`)
	if strings.Contains(page.body, ">town<") {
		t.Error("the town is counted under its field's name too")
	}
	report := h.Must("audit", "export", "--format", "html")
	for name, want := range map[string]int{"TOWN": 1, "tier": 1, "town": 0} {
		if got := strings.Count(report, "<code>"+name+"</code></td><td>crm and shop"); got != want {
			t.Errorf("the report has %d rows for %s, want %d", got, name, want)
		}
	}
}
