package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/browser"
	"scrim/test/testbed/product"
)

// lacks checks that a page has none of some parts.
func (p webPage) lacks(t testing.TB, parts ...string) webPage {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(p.body, part) {
			t.Errorf("%s should not have %q:\n%s", p.path, part, p.body)
		}
	}
	return p
}

func (p webPage) formID(t testing.TB) string { return p.find(t, `name="form-id" value="(\w+)"`) }

// postTwice sends one form to each of two replicas at the same time.
func (w *webClient) postTwice(other *webConsole, path string, fields ...string) (pages [2]webPage) {
	var sending sync.WaitGroup
	for i, base := range []string{w.base, other.base} {
		tab := *w
		sending.Go(func() { pages[i] = tab.post(base+path, fields...) })
	}
	sending.Wait()
	return pages
}

func TestConsoleFormsAreSafeToSendTwice(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	c, replica := serveConsole(h), serveConsole(h)
	agent := c.agent("fraud-agent", "FRAUD-1")
	answer := agent.Must("get_entity_context", featuredSubject)
	task := "tasks/" + agent.Must("proposeChange", statusProposal, "DORMANT", "").Get("taskId")
	sam, dana := c.signedIn("sam"), c.signedIn("dana")
	twice := func(w *webClient, action event.Action, events int, shows, path string, fields ...string) (formID string) {
		t.Helper()
		formID = w.get("inbox").formID(t)
		for _, page := range w.postTwice(replica, path, append(fields, "form-id", formID)...) {
			page.want(t, http.StatusOK, shows).lacks(t, `role="alert"`)
		}
		if got := c.recorded(action, ""); got != events {
			t.Errorf("the log has %d events of %s, want %d", got, action, events)
		}
		return formID
	}

	twice(sam, "reidentify.request", 1, "Needs approval", "requests/new", "text", answer.Text, "reason", "To ring them")
	request := sam.get("inbox").find(t, `(requests/REQ-\w+)`)
	twice(dana, "reidentify.approve", 1, "Ready to collect", request, "action", "approve")
	collected := twice(sam, "reidentify.collect", 2, "CUSTOMER <b>123</b>", request+"/answer") // each showing is recorded
	sam.post(request+"/answer", "form-id", sam.get("inbox").formID(t)).want(t, http.StatusConflict).lacks(t, "<b>123</b>")
	c.signedIn("sam").post(request+"/answer", "form-id", collected).want(t, http.StatusConflict).lacks(t, "<b>123</b>")

	twice(sam, "task.approve", 1, "No change is waiting", task, "action", "approve")
	twice(sam, "task.withdraw", 1, "Withdrawn", task, "action", "withdraw")
	twice(sam, "case.open", 1, "0 of 7", "cases", "name", "NEW", "budget", "7")
	twice(sam, "pause", 1, "Paused by sam", "pauses", "action", "pause", "case", "NEW")
	twice(sam, "pause", 2, "Paused by sam", "pauses", "action", "pause", "tool", "getRecord")
	twice(sam, "resume", 1, "<b>NEW</b>", "pauses", "action", "resume", "tool", "getRecord")
	twice(sam, "case.erase", 1, "nobody can learn", "case?name=NEW", "action", "erase", "confirm", "NEW")
}

func TestConsoleBannersAreShownOnceAndAnOldTabSignsOut(t *testing.T) {
	c := serveConsole(product.Demo(t))
	tab := c.browse()
	tab.Visit(c.base + "cases")
	tab.Follow("[value=stop]")
	c.agent("alice", "CASE-1").Must("getRecord", featuredRecord) // nothing is paused until it is confirmed
	inspectPage(t, tab, "confirm")
	tab.Follow("#confirm")
	wantShown(t, tab.Text("main"), "Paused.", "Every call")
	tab.Follow("[value=resume]")
	for _, address := range append(tab.History()[2:], c.base+"cases?done=pause") {
		if tab.Visit(address); tab.Count(".banner") > 0 && !strings.HasSuffix(address, "/pauses") {
			t.Errorf("%s still says %q", address, tab.Text(".banner"))
		}
	}

	browser.Eval[int](tab, `fetch(%q).then(r => r.status)`, c.link("sam")) // another tab signs in anew
	tab.Follow(".account button")
	wantShown(t, tab.Text("main"), "You have signed out")
	tab.Visit(c.base + "inbox")
	wantShown(t, tab.Text("h1"), "Sign in")
}

func TestConsoleTellsRecordsReleasedFromTheBudgetUsed(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	olu := c.signedIn("olu", "--role", "operator")
	olu.post("cases", "name", "MISSES", "budget", "5")
	misses, reader := c.agent("alice", "MISSES"), c.agent("alice", "READS")
	for range 5 {
		misses.Call("getRecord", `{"entity": {"name": "CUSTOMER"}, "id": "9999"}`).Refused(t, event.NotFound)
	}
	reader.Must("findRecords", `{"entity": {"name": "CUSTOMER"}, "pagination": {"limit": 100}}`)
	olu.post("case?name=READS", "action", "amend", "budget", "50").want(t, http.StatusOK, "released</dt><dd>100<", "0 of 50")
	olu.get("case?name=MISSES").want(t, http.StatusOK, "released</dt><dd>0<", "5 of 5")
	olu.get("cases").want(t, http.StatusOK, `released">100<`, `released">0<`)
	overseerReport(c.Home, "case", "show", "READS").Want(t, "released", "100", "used", "0")
}

func TestConsoleAsksBeforeItChangesAnExistingCase(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	olu := c.signedIn("olu", "--role", "operator")
	olu.post("cases", "name", "A", "expires", "3M").want(t, http.StatusBadRequest, "months or minutes")
	olu.post("cases", "name", "A", "budget", "5000", "expires", "2099-03-31").want(t, http.StatusOK, "End of 31 Mar 2099")
	olu.post("case?name=A", "action", "close")

	olu.post("cases", "name", "A", "budget", "7").want(t, http.StatusOK, "A already exists", "opened again", "from 5,000 records to 7 records")
	overseerReport(c.Home, "case", "show", "A").Want(t, "state", "closed", "budget", "5000")
	olu.post("cases", "name", "A", "budget", "7", "confirmed", "yes").want(t, http.StatusOK, "The case is open", "0 of 7")
	wantShown(t, c.Must("case", "open", "B", "--expires", "2099-03-31"), "end of 2099-03-31")
}

func TestConsoleSaysWhatEachPauseDoes(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	alice, olu := c.agent("alice", "CASE-1"), c.signedIn("olu")
	alice.Must("getRecord", featuredRecord)
	olu.get("cases").want(t, http.StatusOK, `<option value="alice">`)
	for _, slip := range []string{"alcie", "alice, bob"} {
		olu.post("pauses", "action", "pause", "principal", slip).
			want(t, http.StatusOK, "nobody of that name has called", "the nearest is &#34;alice&#34;", "refused no call yet").lacks(t, "Paused.")
		alice.Must("getRecord", featuredRecord)
	}
	wantShown(t, c.Run("pause", "--principal", "alcie").Stderr, `the nearest is "alice"`)

	olu.post("pauses", "action", "pause", "principal", "Alice").want(t, http.StatusOK, "Paused.")
	olu.post("pauses", "action", "pause", "case", "CASE-1", "tool", "findRecords").want(t, http.StatusOK, "Partly paused")
	for range 2 {
		alice.Call("getRecord", featuredRecord).Refused(t, event.Paused)
	}
	page := olu.get("cases")
	refused := strings.ReplaceAll(page.find(t, `href="/console/([^"]*)">2 calls<`), "&amp;", "&")
	if rows := strings.Count(olu.get(refused).body, `class="row"`); rows != 2 {
		t.Errorf("the pause's link lists %d calls", rows)
	}
	if strings.Index(page.body, `id="pauses"`) > strings.Index(page.body, `id="cases"`) {
		t.Error("the pauses should stand above the cases")
	}
	overseerReport(c.Home, "pause", "list").Want(t, "*.refused", "[0,0,2,0]")

	olu.post("pauses", "action", "pause", "case", "CASE-1")
	olu.get("case?name=CASE-1").want(t, http.StatusOK, ">Paused<", "All of its calls are paused")
}

func TestConsoleSaysWhatIsInForce(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	agent, sam, dana := c.agent("quality-agent", "REVIEW"), c.signedIn("sam"), c.signedIn("dana")
	propose := func(status string) string {
		return agent.Must("proposeChange", statusProposal, status, "").Get("taskId")
	}
	first, second := "tasks/"+propose("CLOSED"), "tasks/"+propose("DORMANT")

	seen := dana.get(second).lacks(t, "Check before").find(t, `name="seen" value="([^"]+)"`)
	sam.post(first, "action", "approve")
	dana.post(second, "action", "approve", "seen", seen).want(t, http.StatusConflict, "a change that sam approved, and an approval overwrites")
	dana.post(second, "action", "approve")
	sam.get(first).want(t, http.StatusOK, "<b>DORMANT</b>", "a change that dana approved")
	dana.post(second, "action", "withdraw").want(t, http.StatusOK, "<b>CLOSED</b>", "a change that sam approved").lacks(t, "The sources")
	agent.Must("getRecord", featuredRecord).Want(t, "fields.status", "CLOSED")

	// The change outlives its case, and can still be found and withdrawn.
	c.Must("case", "erase", "REVIEW")
	change := overseerReport(c.Home, "task", "list", "--closed").Get("1.changeId")
	dana.get("inbox?show=decided&find=approved").want(t, http.StatusOK, change).lacks(t, "quality-agent", "REVIEW")
	dana.get("tasks/"+change).want(t, http.StatusOK, "from this change", `value="withdraw"`)
	wantShown(t, c.Must("task", "withdraw", change), "status: the sources' value")
	c.agent("quality-agent", "OTHER").Must("getRecord", featuredRecord).Want(t, "fields.status", "ACTIVE")
}

func TestConsoleInboxFindsTasksAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	agent, sam := c.agent("dana", "REVIEW"), c.signedIn("sam")
	const born = `{"entity": {"name": "CUSTOMER"}, "id": "123", "changes": [{"field": "born", "value": "not a date"}]}`
	oldest := agent.Must("proposeChange", born).Get("taskId")
	for i := range 51 {
		agent.Must("proposeChange", statusProposal, fmt.Sprint("STATUS-", i), "")
	}
	rows := func(page webPage) int { return strings.Count(page.body, "<code>TASK-") }

	if found := sam.get("inbox?find=" + url.QueryEscape(" "+strings.ToLower(oldest))); rows(found) != 1 || rows(sam.get("inbox?find=born+review")) != 1 {
		t.Errorf("the search does not find the one task:\n%s", found.body)
	}
	sam.get("inbox?mine=yes").want(t, http.StatusOK, "Nothing matches")
	sam.post("tasks/"+oldest, "action", "assign", "assignee", "sam")
	sam.get("inbox?mine=yes").want(t, http.StatusOK, oldest).lacks(t, ">status<")
	sam.get("tasks/"+oldest).want(t, http.StatusOK, "<b>Assigned</b> to sam by sam", "born is not a date", `value="approve"`)
	c.signedIn("dana").get("tasks/"+oldest).want(t, http.StatusOK, "You cannot approve this", `value="reject"`).lacks(t, `value="approve"`)

	task := sam.get(sam.get("inbox?tasks=2").find(t, `href="/console/(tasks/[^"]+)"`))
	after := sam.post(task.find(t, `action="/console/(tasks/[^"]+)"`), "action", "reject").want(t, http.StatusOK, "Rejected.", oldest)
	if after.path != "inbox?tasks=2" || rows(after) != 1 {
		t.Errorf("a decision on the second page leads to %s, with %d rows", after.path, rows(after))
	}
}

func TestConsoleCancelsAndRevokesRequests(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	answer := c.agent("fraud-agent", "FRAUD-1").Must("get_entity_context", featuredSubject)
	sam, dana := c.signedIn("sam"), c.signedIn("dana")
	ask := func() string {
		return sam.post("requests/new", "text", answer.Text, "reason", "To ring them").find(t, `(requests/REQ-\w+)`)
	}

	request := ask()
	sam.get(request).want(t, http.StatusOK, "Cancel the request").lacks(t, `value="approve"`)
	dana.post(request+"/cancel").want(t, http.StatusForbidden)
	sam.post(request+"/cancel").want(t, http.StatusOK, "was cancelled", "No request is waiting")
	dana.post(request, "action", "approve").want(t, http.StatusConflict, "<b>Cancelled</b> by sam")

	request = ask()
	dana.post(request, "action", "approve")
	dana.get(request).want(t, http.StatusOK, "Revoke the approval")
	dana.post(request, "action", "revoke").want(t, http.StatusOK, "was revoked")
	sam.post(request+"/answer").want(t, http.StatusConflict, "<b>Revoked</b> by dana").lacks(t, "<b>123</b>")

	for step, state := range map[string]string{"cancel": "CANCELLED", "revoke": "REVOKED"} {
		id := strings.TrimPrefix(ask(), "requests/")
		c.Must("reidentify", "approve", id)
		who := map[string]string{"cancel": "sam", "revoke": "dana"}[step]
		overseerReport(c.Home, "reidentify", step, id, "--token", c.Token(who, "steward", "", "")).Want(t, "state", state)
	}
	c.Audit()
}
