package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/browser"
	"scrim/test/testbed/product"
)

// A webConsole is the console of a running server.
type webConsole struct {
	*product.Home
	server *product.Server
	base   string
}

func serveConsole(h *product.Home) *webConsole {
	server := h.Serve()
	return &webConsole{h, server, strings.TrimSuffix(server.URL, "/mcp") + "/console/"}
}

func (c *webConsole) link(principal string, flags ...string) string {
	return strings.TrimSpace(c.Must(append([]string{"console", "--url", c.server.URL, "--principal", principal}, flags...)...))
}

// browse opens a browser in which dana, who has all the staff's roles, is signed in.
func (c *webConsole) browse() *browser.Tab {
	tab := browser.Open(c.T)
	tab.Visit(c.link("dana"))
	return tab
}

func (c *webConsole) agent(principal, inCase string) *product.Client {
	return c.server.Client(c.Token(principal, "investigator", "investigation", inCase))
}

// recorded counts the log's events of an action, or with none of the gateway, that have a code.
func (c *webConsole) recorded(action event.Action, code event.Code) (count int) {
	for _, e := range c.Events() {
		if e.Code == code && (e.Action != nil && e.Action.Name == action || action == "" && e.Stage == event.Gateway) {
			count += max(e.Count, 1)
		}
	}
	return count
}

// A webClient has cookies, and runs no script.
type webClient struct {
	http.Client
	t       testing.TB
	base    string
	formKey string // from the last page that had one
}

type webPage struct {
	status     int
	header     http.Header
	path, body string
}

func (c *webConsole) stranger() *webClient {
	jar, _ := cookiejar.New(nil) // it does not fail without options
	return &webClient{Client: http.Client{Jar: jar}, t: c.T, base: c.base}
}

func (c *webConsole) signedIn(principal string, flags ...string) *webClient {
	w := c.stranger()
	w.get(c.link(principal, flags...)).want(c.T, http.StatusOK, "Sign out")
	return w
}

var formKeyField = regexp.MustCompile(`name="form-key" value="(\w+)"`)

// send takes a path below the console or a whole URL, and headers as name, value.
func (w *webClient) send(method, path, form string, headers ...string) webPage {
	w.t.Helper()
	if !strings.HasPrefix(path, "http") {
		path = w.base + path
	}
	request, err := http.NewRequestWithContext(w.t.Context(), method, path, strings.NewReader(form))
	if err != nil {
		w.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := w.Do(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		w.t.Fatal(err)
	}
	if key := formKeyField.FindSubmatch(body); key != nil {
		w.formKey = string(key[1])
	}
	return webPage{response.StatusCode, response.Header, strings.TrimPrefix(response.Request.URL.RequestURI(), "/console/"), string(body)}
}

func (w *webClient) get(path string, headers ...string) webPage {
	w.t.Helper()
	return w.send(http.MethodGet, path, "", headers...)
}

// post submits a form of the console's, with fields as name, value.
func (w *webClient) post(path string, fields ...string) webPage {
	w.t.Helper()
	form := url.Values{"form-key": {w.formKey}}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return w.send(http.MethodPost, path, form.Encode())
}

func (p webPage) want(t testing.TB, status int, parts ...string) webPage {
	t.Helper()
	if p.status != status {
		t.Errorf("%s has status %d, want %d", p.path, p.status, status)
	}
	wantShown(t, p.body, parts...)
	return p
}

// find returns the first group of a pattern that the page must match.
func (p webPage) find(t testing.TB, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.body)
	if match == nil {
		t.Fatalf("%s has no %s:\n%s", p.path, pattern, p.body)
	}
	return match[1]
}

func wantShown(t testing.TB, shown string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			t.Errorf("%q is not shown in:\n%s", part, shown)
		}
	}
}

const (
	featuredSubject = `{"entityType": "CUSTOMER", "subjectId": "123"}`
	featuredRecord  = `{"entity": {"name": "CUSTOMER"}, "id": "123"}`
	statusProposal  = `{"entity": {"name": "CUSTOMER"}, "id": "123", "changes": [{"field": "status", "value": %q}], "reason": %q}`
)

func TestConsoleFindsACall(t *testing.T) {
	c := serveConsole(product.Demo(t))
	agent := c.agent("fraud-agent", "FRAUD-1")
	released := agent.Must("get_entity_context", featuredSubject)
	refused := agent.Call("getRecord", `{"entity": {"name": "CUSTOMER"}, "id": "9999"}`)
	c.agent("other-agent", "FRAUD-2").Must("getRecord", featuredRecord)

	tab := c.browse()
	tab.Await("#log.good")
	wantShown(t, tab.Text("main"), "The audit log verifies", "33.3% of calls", "Not found", "fraud-agent", "Answering")
	tab.Follow(`nav a[href$="/calls"]`)
	tab.Type(`[name=principal]`, "fraud-agent")
	tab.Follow(".filters button")
	if rows := tab.Count("tbody tr"); rows != 2 {
		t.Errorf("the search finds %d calls, want 2", rows)
	}

	tab.Follow(`a[href*="` + released.Call + `"]`)
	if stages := tab.Count(".timeline > .ok"); stages != len(event.Stages) {
		t.Errorf("the timeline has %d stages that passed", stages)
	}
	page := tab.Text("main")
	wantShown(t, page, released.Get("subject"), "Abbreviation", "1 suspected instruction", "In the log", "Same result", "5 decisions")
	if !regexp.MustCompile(`holder_name\s+accounts\s+PII\s+Pseudonymised`).MatchString(page) || strings.Contains(page, "Murphy") {
		t.Errorf("the call's page should say how the name was treated, and not show it:\n%s", page)
	}
	tab.Visit(c.base + "calls/" + strings.ToLower(refused.Call))
	if wantShown(t, tab.Text(".timeline > .refused"), "Fetch", "NOT_FOUND"); tab.Count(".unreached") != 3 {
		t.Error("the last three stages should be shown as not reached")
	}

	tab.Visit(c.base + "calls")
	tab.Await(`a[href$="` + agent.Must("getRecord", featuredRecord).Call + `"]`) // with no reload
}

func TestConsoleTaskIsApprovedByKeyboard(t *testing.T) {
	c := serveConsole(product.Demo(t))
	agent := c.agent("quality-agent", "REVIEW")
	agent.Must("proposeChange", statusProposal, "DORMANT", "No recent order.")

	tab := browser.Open(t)
	tab.Visit(c.base + "inbox")
	token := c.Token("sam", "steward", "", "")
	tab.TabTo("[name=token]")
	tab.Enter(token)
	tab.TabTo("#tasks a.row")
	tab.Enter("")
	tab.TabTo("[name=assignee]")
	tab.Enter("")
	wantShown(t, tab.Text("#tasks"), "You")
	tab.TabTo("#tasks a.row")
	tab.Enter("")
	wantShown(t, tab.Text("main"), "CUSTOMER 123", "ACTIVE", "DORMANT", "No recent order.")
	tab.TabTo("[value=approve]")
	tab.Enter("")
	wantShown(t, tab.Text("main"), "Approved.", "No change is waiting")

	agent.Must("getRecord", featuredRecord).Want(t, "fields.status", "DORMANT")
	if strings.Contains(strings.Join(tab.History(), " ")+c.Log()+browser.Eval[string](tab, "document.cookie"), token) {
		t.Error("the token is in the history, the log or a cookie")
	}
	tab.Follow(".account button")
	tab.Visit(c.base + "inbox")
	wantShown(t, tab.Text("h1"), "Sign in")
	if c.recorded("task.approve", "") != 1 || c.recorded("console.sign-in", "") != 1 {
		t.Error("the sign-in and the approval should each be in the log once")
	}
	c.Audit()
}

func TestConsoleReidentifiesWithTwoPeople(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	answer := c.agent("fraud-agent", "FRAUD-1").Must("get_entity_context", featuredSubject)
	sam, dana := c.signedIn("sam"), c.signedIn("dana")

	sam.post("requests/new", "text", "nobody here", "reason", "Kept for me").want(t, http.StatusBadRequest, "Kept for me")
	request := sam.post("requests/new", "text", answer.Text, "reason", "To ring them").find(t, `(requests/REQ-\w+)`)
	sam.post(request, "action", "approve").want(t, http.StatusForbidden, "Second person needed")
	sam.post(request+"/answer").want(t, http.StatusConflict)
	dana.get(request).want(t, http.StatusOK, "To ring them", answer.Get("subject"))
	dana.post(request, "action", "approve").want(t, http.StatusOK, "Ready to collect")
	dana.post(request+"/answer").want(t, http.StatusForbidden)

	collected := sam.post(request+"/answer").want(t, http.StatusOK, "CUSTOMER <b>123</b>")
	if cache := collected.header.Get("Cache-Control"); cache != "no-store" {
		t.Errorf("real values are sent with Cache-Control %q", cache)
	}
	if again := sam.post(request+"/answer").want(t, http.StatusConflict); strings.Contains(again.body, "<b>123</b>") {
		t.Error("the answer was shown twice")
	}
	dana.post("subject", "entity", "CUSTOMER", "id", "123").want(t, http.StatusOK, "Shown 3 times<", answer.Call, "reidentify.collect", "Real values")
}

func TestConsoleOperatesCasesAndPauses(t *testing.T) {
	t.Parallel()
	c := serveConsole(product.Demo(t))
	olu := c.signedIn("olu", "--role", "operator")
	const name = "A/B & C?"
	page, agent := "case?name="+url.QueryEscape(name), c.agent("fraud-agent", name)

	olu.post("cases", "name", name, "budget", "lots").want(t, http.StatusBadRequest, `value="lots"`, "A budget is")
	olu.post("cases", "name", name, "budget", "1", "expires", "30d", "members", "ann, bo").want(t, http.StatusOK, "0 of 1", "ann, bo")
	agent.Must("getRecord", featuredRecord)
	agent.Call("getRecord", featuredRecord).Refused(t, event.BudgetExhausted)
	olu.post(page, "action", "amend", "budget", "50", "remove", "ann").want(t, http.StatusOK, " of 50", "<dd>bo</dd>")

	olu.post("pauses", "action", "pause").want(t, http.StatusBadRequest)
	agent.Must("getRecord", featuredRecord)
	olu.post("pauses", "action", "pause", "tool", "getRecord").want(t, http.StatusOK, "Paused by olu")
	agent.Call("getRecord", featuredRecord).Refused(t, event.Paused)
	olu.post("pauses", "action", "resume", "tool", "getRecord").want(t, http.StatusOK, "Nothing is paused")
	olu.post("pauses", "action", "stop", "confirmed", "yes").want(t, http.StatusOK, "Paused by olu")
	agent.Call("get_entity_context", featuredSubject).Refused(t, event.Paused)
	olu.post("pauses", "action", "resume")

	olu.post(page, "action", "close")
	agent.Call("getRecord", featuredRecord).Refused(t, event.CaseClosed)
	olu.post(page, "action", "erase", "confirm", "yes").want(t, http.StatusBadRequest, "Nothing was erased")
	olu.post(page, "action", "open")
	agent.Must("getRecord", featuredRecord)
	olu.post(page, "action", "erase", "confirm", name).want(t, http.StatusOK, "nobody can learn")
	c.Audit()
}
