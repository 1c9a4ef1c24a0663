package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"scrim/test/testbed/browser"
	"scrim/test/testbed/product"
)

func TestConsoleLeadsAStewardFromTheSurveysToTasks(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	enterAgain(h, "42", "301")
	c, tab := serveConsole(h), browser.Open(t)
	agent := c.agent("quality-agent", "REVIEW")
	tab.Visit(c.link("sam", "--role", "steward"))
	tab.Follow(`nav a[href$="/quality"]`)
	product.Absent(t, "a steward's page", tab.Text("main"), "What agents met")
	inspectPage(t, tab, "quality-steward")

	tab.Follow(`a[href$="duplicates?entity=CUSTOMER"]`)
	wantShown(t, tab.Text("#groups h2"), "3")
	inspectPage(t, tab, "duplicates")
	tab.Follow("#groups button")
	wantShown(t, tab.Text("#records"), "CUSTOMER 40", "CUSTOMER 298", strings.Split(crmLine(h, "40"), ",")[1], "Differs")
	inspectPage(t, tab, "merge")
	browser.Eval[bool](tab, `document.querySelector("[name=keep][value='298']").checked = true`)
	tab.Follow("[value=approve]")
	wantShown(t, tab.Text("main"), "Merged.", "Duplicates in CUSTOMER")
	agent.Must("getRecord", aCustomer, 40).Want(t, "duplicateOf", agent.Must("getRecord", aCustomer, 298).Get("id"))
	tab.Follow("#groups button")
	tab.Follow("[value=reject]")
	waiting := agent.Must("proposeMerge", mergeOf, "[42, 300, 301]").Get("taskId")
	tab.Follow("#groups button")
	wantShown(t, tab.Text("main"), waiting, "Not the same as the others")
	inspectPage(t, tab, "merge-of-three")
	browser.Eval[bool](tab, `document.querySelector("[name=apart][value='301']").checked = true`)
	tab.Follow("[value=approve]")
	wantShown(t, tab.Text("main"), "No duplicates are waiting")
	tab.Visit(c.base + "tasks/" + waiting)
	wantShown(t, tab.Text("#records thead"), "Kept", "now a duplicate of 42", "Not the same")

	tab.Visit(c.base + "quality")
	tab.Follow(`a[href$="disagreements?entity=CUSTOMER"]`)
	inspectPage(t, tab, "disagreements")
	const figure = `a[href*="fields=phone&kind=INCONSISTENT"]`
	count := tab.Text("tr:has(" + figure + ") .number")
	tab.Follow(figure)
	if listed := tab.Text("#subjects .count"); listed != count || tab.Count("#subjects tbody tr") == 0 {
		t.Errorf("the figure %s leads to %s subjects", count, listed)
	}
	inspectPage(t, tab, "subjects")
	tab.Follow("#subjects a.row")
	inspectPage(t, tab, "finding")
	id := strings.Fields(tab.Text("h1"))[1]
	browser.Eval[bool](tab, `document.querySelector("[name=source][value=accounts]").checked = true`)
	tab.Follow("#propose")
	wantShown(t, tab.Text("main"), "A second steward must approve", "CUSTOMER "+id, "from accounts", "You cannot approve this")
	wantShown(t, c.Must("audit", "who", "CUSTOMER", id), "finding.show")
	c.NoLeaks(strings.Split(crmLine(h, "40"), ",")[1])
	c.Audit()
}

func TestConsoleBlamesOnlyThePairsThatReallyDiffer(t *testing.T) {
	t.Parallel()
	const markup = `<b id=planted>Sligo`
	h := product.NewHome(t, `
listen: 127.0.0.1:0
sources: {a: {type: file, path: a.csv}, b: {type: file, path: b.csv}, c: {type: file, path: c.csv}}
entities:
  E:
    records:
      a: {key: id, fields: {city: {class: PUBLIC, namespace: CITY}, area: {class: CONFIDENTIAL, namespace: ZONE}}}
      b: {key: id, fields: {city: {class: PUBLIC, namespace: CITY}}}
      c: {key: id, fields: {town: {class: PUBLIC, namespace: CITY}, zone: {class: PUBLIC, namespace: ZONE}}}
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy: {purposes: [work], roles: {agent: [GET_ENTITY_CONTEXT, READ_RECORDS], staff: [VIEW_AUDIT, STEWARD_TASKS]}}
`)
	h.Write("a.csv", "id,city,area\n1,Cork,east\n2,Ayr,\n")
	h.Write("b.csv", "id,city\n1,CORK\n2,Ayr\n")
	h.Write("c.csv", "id,town,zone\n1,"+markup+",west\n2,,\n")
	c, agent := serveConsole(h), h.Stdio()
	agents := agent.Must("get_entity_context", `{"entityType": "E", "subjectId": 1}`).Get("subject")
	sam := c.signedIn("sam")
	words := func(p webPage) string {
		return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(p.body, " ")), " ")
	}
	survey := words(sam.get("quality/disagreements?entity=E"))
	wantShown(t, survey, "a and c: 1", "b and c: 1")
	product.Absent(t, "the survey", survey, "a and b")
	subject := sam.get("quality/subjects?entity=E&kind=INCONSISTENT").find(t, `<code>(SUBJ-\w+)`)
	// The columns are inconsistent, abbreviated and formatting. The steward's surveys are not counted.
	wantShown(t, words(sam.get("quality")), "a and b CITY 0 0 1", "a and c CITY 1 0 0", "b and c CITY 1 0 0")

	const finding = "quality/finding?entity=E&field=CITY&kind=INCONSISTENT&subject="
	for _, other := range []string{"1", "2", agents} {
		sam.get(finding+other).want(t, http.StatusNotFound)
	}
	lacking := sam.get("quality/subjects?entity=E&fields=town&kind=MISSING_IN_SOME_SOURCES").find(t, `<code>(SUBJ-\w+)`)
	sam.get("quality/finding?entity=E&field=CITY&subject="+lacking).want(t, http.StatusNotFound)
	sam.post("quality/duplicates?entity=E", "id", "1", "id", "2").want(t, http.StatusBadRequest, "not a group from your survey")
	product.Absent(t, "the page's markup", sam.get(finding+subject).want(t, http.StatusOK, "&lt;b id=planted&gt;Sligo").body, markup)
	sam.post(finding+subject, "reason", "Kept for me").want(t, http.StatusBadRequest, "Kept for me")
	opened := sam.post(finding+subject, "source", "a").want(t, http.StatusOK, "copied from another field")
	sam.post(opened.path, "action", "approve").want(t, http.StatusForbidden, "Second person needed")
	c.signedIn("dana").post(opened.path, "action", "approve").want(t, http.StatusOK, "Approved.")
	agent.Must("getRecord", `{"entity": "E", "id": 1}`).Want(t, "fields.city", "Cork", "fields.town", "Cork")
	// A protected value is never copied into a field that agents can read.
	sam.post(strings.Replace(finding, "CITY", "ZONE", 1)+subject, "source", "a").want(t, http.StatusBadRequest, "No task can")
	sam.get("quality/duplicates?entity="+url.QueryEscape(markup)).want(t, http.StatusNotFound)
	h.Audit()
}

func TestConsoleTranslatesRealNamesInABrowser(t *testing.T) {
	t.Parallel()
	h := club(t)
	h.Write("members.csv", h.Read("members.csv")+"7006,John,Smith,js@post.example,,,blue,\n")
	c, tab := serveConsole(h), browser.Open(t)
	tab.Visit(c.link("ann", "--role", "clerk"))
	tab.Type("[name=question]", "Does Aoife Brennan know John Smith?")
	tab.Follow("#conceal")
	inspectPage(t, tab, "names-choice")
	for range 2 { // one name at a time, so the first choice must be kept
		browser.Eval[bool](tab, `document.querySelector("[name=choose0]").checked = true`)
		tab.Follow("#conceal")
	}
	concealed := tab.Text("#concealed")
	product.Absent(t, "the question", concealed, "Aoife", "Smith")
	tab.Type("[name=answer]", concealed+" Or SUBJ-00000000?")
	tab.Follow("#reveal")
	wantShown(t, tab.Text("#revealed"), "Does Aoife Brennan know John Smith?")
	inspectPage(t, tab, "names-revealed")
}
