package e2e

import (
	"archive/zip"
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/browser"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func wantCount(t *testing.T, tab *browser.Tab, selector string, want int) {
	t.Helper()
	if got := tab.Count(selector); got != want {
		t.Errorf("there are %d of %s, want %d, in:\n%s", got, selector, want, tab.Text("main"))
	}
}

// submitted returns what a form's button would download.
func submitted(tab *browser.Tab, form string) string {
	return browser.Eval[string](tab, `(form => {
		const fields = new URLSearchParams(new FormData(form));
		return form.method == "post" ? fetch(form.action, {method: "POST", body: fields}) : fetch(form.action + "?" + fields);
	})(document.querySelector(%q)).then(response => response.text())`, form)
}

func collectJob(t *testing.T, agent *product.Client, job string) (result product.Answer) {
	must.Eventually(t, func() error {
		if result = agent.Must("getJob", `{"jobId": %q}`, job); result.Get("state") != "DONE" {
			return fmt.Errorf("the job is %s", result.Get("state"))
		}
		return nil
	})
	return result
}

func TestOlderEventsAreShownAsAtMostTheirPlan(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, "")
	files := must.Get(zip.OpenReader(must.Get(filepath.Glob("testdata/state/*.zip"))[0]))
	must.OK(t, errors.Join(os.CopyFS(h.Dir, files), files.Close()))
	found := overseerReport(h, "audit", "who", "CUSTOMER", "cust-4471", "--report", "report.html")
	found.Want(t, "calls.0.fieldsUnknown", "true", "calls.0.treatments.status", "pass")
	wantShown(t, h.Read("report.html"), "<td>status</td><td>An AI agent</td><td>As it is</td><td>at most ", "are in an archive")
	if tools := found.List("calls.*.tool"); !slices.Contains(tools, "getJob") || slices.Contains(tools, "findRecords") {
		t.Errorf("a job counts when it is collected, but the list has %v", tools)
	}
}

// The parts share a browser, which is slow to start.
func TestConsoleRecordsAreExact(t *testing.T) {
	t.Parallel()
	must.HaveTime(t, "a browser and five servers")
	tab := browser.Open(t)
	for _, part := range []func(*testing.T, *browser.Tab){
		fieldsOfEachReply, whoWasShownASubject, refusalsSayWhatWasAtFault, findingThings, policiesAndArchives,
	} {
		part(t, tab)
	}
}

func visitDemo(h *product.Home, tab *browser.Tab) *webConsole {
	c := serveConsole(h)
	tab.Visit(c.link("dana"))
	return c
}

func fieldsOfEachReply(t *testing.T, tab *browser.Tab) {
	c := visitDemo(product.Demo(t), tab)
	agent := c.agent("fraud-agent", "FRAUD-1")
	const page = `{"entity": %q, "fields": [%q], "pagination": {"limit": 1}, "execution": {"mode": %q}}`
	status := agent.Must("findRecords", page, "CUSTOMER", "status", "SYNC")
	agent.Must("findRecords", page, "INVOICE", "customer_id", "SYNC") // one record, two pseudonyms
	path := agent.Must("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 123, "jsonPath": "$.fields.email"}`)
	job := agent.Must("findRecords", page, "CUSTOMER", "status", "ASYNC").Get("jobId")
	result := collectJob(t, agent, job)

	for _, call := range [][2]string{{status.Call, "status"}, {path.Call, "email"}, {result.Call, "status"}} {
		tab.Visit(c.base + "calls/" + call[0])
		wantShown(t, tab.Text("#fields"), "The reply was made of these fields", call[1])
		wantCount(t, tab, "#fields tbody tr", 1)
	}
	tab.Follow(`.facts a[href*="job="]`)
	wantCount(t, tab, `a[href*="calls/`+job+`"], a[href*="calls/`+result.Call+`"]`, 2)
	wantCount(t, tab, `a[href*="calls/`+status.Call+`"]`, 0)
	tab.Visit(c.base + "overview")
	wantShown(t, tab.Text(".figures"), "Records released\n4\n")
	tab.Visit(c.base + "case?name=FRAUD-1")
	wantShown(t, tab.Text(".facts"), "Records released\n4\n")
	wantShown(t, c.Must("audit", "export", "--format", "csv"), ",INVOICE.customer_id\n")
	wantShown(t, c.Must("audit", "export", "--format", "ocsf"), `"CUSTOMER.email"`)

	c.Write("new.yaml", strings.Replace(c.Read("scrim.yaml"), "status: {class: PUBLIC,", "status: {class: CONFIDENTIAL,", 1))
	report := product.Answer{Text: c.Run("replay", "--policy", "new.yaml", "--json").Stdout}
	report.Want(t, "groups.*.tool", `["findRecords","getJob"]`, "groups.*.field", `["CUSTOMER crm:status","CUSTOMER crm:status"]`)
}

func whoWasShownASubject(t *testing.T, tab *browser.Tab) {
	h := club(t)
	h.Edit("    clerk: [REVEAL]", "    clerk: [REVEAL]\n    officer: [VIEW_AUDIT, STEWARD_TASKS]")
	const id = "<b>7006"
	h.Write("members.csv", memberColumns+id+",John,Smith,john@mail.example,,,red,\n")
	c := visitDemo(h, tab)
	agent := c.server.Client(h.Token("helper-bot", "agent", "work", "INQUIRY-9"))
	record := agent.Must("findRecords", `{"entity": "MEMBER", "fields": ["last", "team"]}`)
	agent.Must("findRecords", `{"entity": "MEMBER", "execution": {"mode": "ASYNC"}}`) // and never collected
	task := agent.Must("proposeChange", `{"entity": "MEMBER", "id": %q, "changes": [{"field": "team", "value": "blue"}]}`, id).Get("taskId")
	tab.Visit(c.base + "tasks/" + task)
	h.Feed(record.Get("records.0.fields.last"), "reveal", "--token", h.Token("ann", "clerk", "", "INQUIRY-9"))

	tab.Visit(c.base + "subject")
	tab.Type("[name=id]", id)
	tab.Follow(".filters button")
	wantShown(t, tab.Text("main"), "Shown 4 times", "task.show Real values", "reveal Real values", "last, team")
	for _, back := range []func(){tab.Back, func() { tab.Follow(".back") }} {
		tab.Follow("a.row")
		back()
		tab.Await("#report")
		wantShown(t, tab.Text("main"), "Shown 4 times")
	}
	report, addresses := submitted(tab, "#report"), tab.History()
	c.Must("audit", "who", "MEMBER", id, "--report", "report.html")
	for _, page := range []string{report, c.Read("report.html")} {
		wantShown(t, page, "MEMBER &lt;b&gt;7006", "<strong>4 times</strong>: 2 times to an AI agent, and 2 times to a person", record.Call,
			"<td>An AI agent (agent)</td><td>work</td><td>2</td>", "<td>A person (clerk)</td><td>Reading an agent",
			"<td>last</td><td>A person</td><td>As it is</td><td>1</td>", "<td>last</td><td>An AI agent</td><td>Replaced by an invented value</td><td>1</td>",
			"<td>team</td><td>An AI agent</td><td>As it is</td><td>1</td>")
		product.Absent(t, "the report", page, "SUBJ-", "INQUIRY-9", "helper-bot", "dana", "Smith", "<td>email")
	}
	browser.Eval[any](tab, `document.querySelector("[name=named]").checked = true`)
	wantShown(t, submitted(tab, "#report"), "helper-bot", "A person, ann (clerk)")
	product.Absent(t, "the addresses", strings.Join(addresses, " "), "b%3E7006", id)
	h.NoLeaks(id)

	c.signedIn("dana").get(addresses[len(addresses)-1]).want(t, http.StatusNotFound, "That look-up has ended") // in another session
	c.Must("case", "erase", "INQUIRY-9", "--yes")
	tab.Visit(addresses[len(addresses)-1])
	wantShown(t, tab.Text("main"), "1 erased case", "No call released this subject")
	wantShown(t, submitted(tab, "#report"), "has been destroyed", "no occasion")
}

func refusalsSayWhatWasAtFault(t *testing.T, tab *browser.Tab) {
	c := visitDemo(product.Demo(t), tab)
	support := c.server.Client(c.Token("helpdesk", "support", "", "CASE-1"))
	const typed = "Typed4711"
	for _, refusal := range []struct {
		answer product.Answer
		says   string
	}{
		{support.Call("get_entity_context", featuredSubject), "needs the capability GET_ENTITY_CONTEXT. The caller's roles (support) lack that."},
		{c.server.Client(c.Token("lost", "investigator", typed, "CASE-1")).Call("getRecord", featuredRecord), "purposes: investigation, support."},
		{support.Call("getRecord", byID, "SUPPLIER", "1"), "The entity SUPPLIER is not granted"},
		{support.Call("getRecord", byID, typed, "1"), "could use: CUSTOMER, INVOICE."},
		{support.Call("findRecords", `{"entity": "CUSTOMER", "filter": [{"field": "status", "operator": "EQ", "value": "ACTIVE"},
			{"field": "email", "operator": "CONTAINS", "value": %q}]}`, typed), "email CONTAINS was refused: for the caller, CUSTOMER.email has"},
		{support.Call("findRecords", `{"entity": "CUSTOMER", "fields": ["status", "balance"]}`), "Asking for balance was refused: the field is hidden"},
	} {
		tab.Visit(c.base + "calls/" + refusal.answer.Call)
		wantShown(t, tab.Text("#faults"), refusal.says)
		product.Absent(t, "the faults", tab.Text("#faults"), "status")
		product.Absent(t, "the page", browser.Eval[string](tab, "document.body.textContent"), typed)
	}
	missing := support.Call("getRecord", byID, "CUSTOMER", "9999")
	missing.Refused(t, event.NotFound)
	tab.Visit(c.base + "calls/" + missing.Call)
	wantShown(t, tab.Text(".timeline > .refused"), "does not exist, or the caller may not see it")
}

func findingThings(t *testing.T, tab *browser.Tab) {
	c := visitDemo(product.Demo(t), tab)
	agent := c.agent("fraud-agent", "FRAUD-1")
	name := agent.Must("get_entity_context", featuredSubject).Get("entity.customerName")
	for range 51 {
		agent.Must("getRecord", byID, "PRODUCT", agent.Must("findRecords", `{"entity": "PRODUCT", "pagination": {"limit": 1}}`).Get("records.0.id"))
	}
	agent.Must("getRecord", featuredRecord)
	c.agent("other-agent", "FRAUD-2").Call("getRecord", byID, "CUSTOMER", "9999")

	tab.Visit(c.base + "calls")
	wantShown(t, tab.Text("#total"), "105 calls")
	wantCount(t, tab, `#principals [value=other-agent], #cases [value=FRAUD-1]`, 2)
	tab.Type("[name=pseudonym]", "123456789")
	wantCount(t, tab, "[name=pseudonym]:invalid", 1) // so it is never sent
	tab.Visit(c.base + "calls")
	tab.Type("[name=pseudonym]", name)
	tab.Follow(".filters button")
	wantShown(t, tab.Text("#total"), "2 calls")
	printed := tab.Text("td.time")

	tab.Visit(c.base + "calls?tool=findRecords")
	tab.Type("[name=since]", strings.Split(printed, ",")[0])
	tab.Type("[name=until]", printed)
	tab.Follow(".filters button")
	wantCount(t, tab, "[role=alert]", 0)
	tab.Visit(c.base + "calls?tool=findRecords")
	tab.Follow("[rel=next]")
	tab.Follow("a.row")
	tab.Follow(".back")
	wantShown(t, tab.Text("#total"), "51 calls")
	wantCount(t, tab, "tbody tr", 1)

	// Each count of calls leads to a list of just so many.
	for _, page := range []string{"overview", "policy/history", "quality"} {
		tab.Visit(c.base + page)
		figures := browser.Eval[[][2]string](tab, `[...document.querySelectorAll(
			"#current :is(.figures > :nth-child(-n+2), .bars, .sources) a, td.number a")].map(a => [a.href, (a.closest(".bars li")?.children[1] ?? a).innerText])`)
		if len(figures) == 0 {
			t.Errorf("no figure of %s is a link", page)
		}
		for _, figure := range figures {
			tab.Visit(figure[0])
			if got, want := strings.Fields(tab.Text("#total"))[0], strings.Fields(figure[1])[0]; got != want {
				t.Errorf("the figure %s leads to %s calls, at %s", want, got, figure[0])
			}
		}
	}
	tab.Visit(c.base + "overview")
	wantCount(t, tab, ".figures dt + dd a, .sources a", 4+3)
	tab.Visit(browser.Eval[string](tab, `new URL(document.querySelector(".chart a").getAttribute("href"), location).href`))
	wantShown(t, tab.Text("#total"), " call")
}

func policiesAndArchives(t *testing.T, tab *browser.Tab) {
	h, was := product.Demo(t), "FREE_TEXT"
	for _, class := range []string{"FREE_TEXT", "CONFIDENTIAL", "FINANCIAL", "CONFIDENTIAL"} {
		h.Edit("note: "+was, "note: "+class)
		h.Must("call", "listEntityIds")
		was = class
	}
	c := visitDemo(h, tab)
	const leftOut = "rchived calls are left out"
	product.Absent(t, "a whole log's overview and CSV", tab.Text("main")+h.Must("audit", "export", "--format", "csv"), leftOut)
	tab.Visit(c.base + "policy/history")
	wantShown(t, tab.Text("#settings del")+">"+tab.Text("#settings ins"), "FINANCIAL>CONFIDENTIAL")
	wantCount(t, tab, "#terms tbody tr", 4)

	h.Must("audit", "prune", "--before", "0s", "--archive", "archive")
	for _, page := range []string{"calls", "overview", "exports"} {
		tab.Visit(c.base + page)
		wantShown(t, tab.Text("main"), leftOut)
	}
	browser.Eval[any](tab, `document.querySelector("[value=csv]").checked = true`)
	for _, file := range []string{submitted(tab, "main form"), h.Must("audit", "export", "--format", "csv")} {
		wantShown(t, strings.Join(must.Get(csv.NewReader(strings.NewReader(file)).ReadAll())[1], " "), "notice", leftOut)
	}
	wantShown(t, c.signedIn("dana").post("exports", "format", "csv").header.Get("Content-Disposition"), "without-archived-calls.csv")
}
