package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/test/testbed"
	"scrim/test/testbed/browser"
	"scrim/test/testbed/product"
)

// consoleRoles have one capability each.
const consoleRoles = `    view: [VIEW_AUDIT]
    export: [EXPORT_AUDIT]
    tasks: [STEWARD_TASKS]
    ask: [REQUEST_REIDENTIFICATION]
    approve: [APPROVE_REIDENTIFICATION]
    operate: [OPERATE]
    reveal: [REVEAL]
`

// consolePages lists the roles that each page and form is open to.
var consolePages = map[string]string{
	"GET overview": "view", "GET calls": "view", "GET actions": "view", "GET calls/X": "view", "GET calls/X/proof": "view",
	"GET policy": "view", "GET policy/history": "view", "POST verify": "view",
	"GET quality": "view tasks", "GET quality/disagreements": "tasks", "GET quality/subjects": "tasks",
	"GET quality/finding": "tasks", "POST quality/finding": "tasks", "GET quality/duplicates": "tasks", "POST quality/duplicates": "tasks",
	"GET names": "reveal", "POST names": "reveal",
	"GET subject": "", "POST subject": "", // needs two capabilities at once
	"GET inbox": "tasks ask approve", "GET tasks/X": "tasks", "POST tasks/X": "tasks",
	"GET requests/new": "ask", "POST requests/new": "ask", "GET requests/X": "ask approve", "POST requests/X": "approve",
	"POST requests/X/answer": "ask", "POST requests/X/cancel": "ask",
	"GET cases": "view operate", "GET case": "view operate", "POST cases": "operate", "POST case": "operate", "POST pauses": "operate",
	"GET exports": "export", "POST exports": "export",
}

func TestConsoleChecksTheCapabilityOfEachPage(t *testing.T) {
	h := product.Demo(t)
	h.Edit("    auditor:", consoleRoles+"    auditor:")
	c, tab, refusals := serveConsole(h), browser.Open(t), 0
	for _, role := range []string{"view", "export", "tasks", "ask", "approve", "reveal", "operate"} {
		if status := tab.Visit(c.link("someone", "--role", role)); status != http.StatusOK {
			t.Fatalf("%s lands on a page with status %d", role, status)
		}
		for page, roles := range consolePages {
			method, path, _ := strings.Cut(page, " ")
			status := browser.Eval[int](tab, `fetch(%q, {method: %q, body: %t ? `+
				`new URLSearchParams(new FormData(document.querySelector(".account form"))) : null}).then(r => r.status)`,
				c.base+path, method, method == http.MethodPost)
			if refused := status == http.StatusForbidden; refused == slices.Contains(strings.Fields(roles), role) || status >= 500 {
				t.Errorf("%s as %s has status %d", page, role, status)
			} else if refused {
				refusals++
			}
		}
	}
	tab.Visit(c.base + "policy")
	if wantShown(t, tab.Text("main"), "VIEW_AUDIT"); tab.Text(".side nav") != "Cases" {
		t.Errorf("an operator's menu has %q", tab.Text(".side nav"))
	}
	if recorded := c.recorded("console.page", operator.NotPermitted); recorded != refusals+1 {
		t.Errorf("the log has %d of %d refusals", recorded, refusals+1)
	}

	agent, stranger := c.Token("agent", "investigator", "investigation", "CASE-1"), c.stranger()
	stranger.post("sign-in", "token", agent).want(t, http.StatusForbidden, "opens nothing")
	for page := range consolePages {
		method, path, _ := strings.Cut(page, " ")
		stranger.send(method, path, "", "Authorization", "Bearer "+agent).want(t, http.StatusForbidden)
		if got := stranger.send(method, path, ""); !strings.HasPrefix(got.path, "sign-in") {
			t.Errorf("%s without a session ends at %s", page, got.path)
		}
	}
}

func TestConsoleShowsTextAsText(t *testing.T) {
	const markup = `"><b id=planted>x</b>`
	h := product.Demo(t)
	h.Edit("A bill for one purchase.", "'"+markup+"'")
	c := serveConsole(h)
	agent := c.agent(markup, markup)
	seen := agent.Must("get_entity_context", featuredSubject)
	task := agent.Must("proposeChange", statusProposal, markup, markup).Get("taskId")
	c.Must("pause", "--principal", markup)
	request := c.signedIn(markup).post("requests/new", "text", seen.Text, "reason", markup).find(t, `(requests/REQ-\w+)`)

	tab, query := c.browse(), url.QueryEscape(markup)
	for _, page := range []string{
		"overview", "calls?principal=" + query, "actions", "calls/" + seen.Call,
		"policy", "inbox", "tasks/" + task, request, "cases?find=" + query, "case?name=" + query,
	} {
		tab.Visit(c.base + page)
		if wantShown(t, tab.Text("main"), markup); tab.Count("#planted") > 0 {
			t.Errorf("%s has the text as markup", page)
		}
	}
	// The same text as markup is found, and the page's policy would not run a script in it.
	ran := browser.Eval[bool](tab, `{
		document.body.insertAdjacentHTML("beforeend", %q);
		document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}));
		window.ran === true }`, markup)
	if ran || tab.Count("#planted") != 1 {
		t.Errorf("an inline script ran (%t), or planted markup was not found", ran)
	}
}

func TestConsoleRefusesFormsFromElsewhere(t *testing.T) {
	c := serveConsole(product.Demo(t))
	tab := c.browse()
	key := browser.Eval[string](tab, `document.querySelector("[name=form-key]").value`)
	// Another port is the same site, so the browser sends the session's cookie.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method=post action=%q><input name=form-key value=%q><button name=action value=stop>Go</button>`, c.base+"pauses", key)
	}))
	defer elsewhere.Close()
	tab.Visit(elsewhere.URL)
	if status := tab.Follow("button"); status != http.StatusForbidden {
		t.Errorf("a form on another origin has status %d", status)
	}

	other := c.signedIn("dana")
	for _, other.formKey = range []string{"", key} {
		other.post("pauses", "action", "stop").want(t, http.StatusForbidden, "The form was not accepted")
	}
	other.get("cases", "Host", "rebound.invalid").want(t, http.StatusForbidden, "allowed-hosts")
	other.get("cases").want(t, http.StatusOK, "Nothing is paused")
	if c.recorded("", event.OriginRefused) != 2 || c.recorded("", event.SessionMismatch) != 2 {
		t.Error("each refusal should be in the log")
	}
	tab.Visit(c.base + "cases")
	tab.Follow("[value=stop]")
	tab.Follow("#confirm")
	wantShown(t, tab.Text("#pauses"), "Every call")
}

func TestConsoleSessionsHoldOnEveryReplicaUntilTheyEnd(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	first, second := serveConsole(h), serveConsole(h)
	link, dana := first.link("dana"), first.stranger()
	dana.send(http.MethodHead, link, "")
	dana.get(link).want(t, http.StatusOK, "Overview")
	dana.get(link).want(t, http.StatusOK, "Overview")
	first.stranger().get(link).want(t, http.StatusUnauthorized, "has been used")
	dana.post(second.base+"cases", "name", "ELSEWHERE").want(t, http.StatusOK, "The case is open")

	address, _ := url.Parse(first.base)
	cookie := dana.Jar.Cookies(address)[0].String()
	first.stranger().get("cases", "Cookie", cookie).want(t, http.StatusOK, "ELSEWHERE")
	dana.post(second.base+"sign-out").want(t, http.StatusOK, "You have signed out")
	first.stranger().get("cases", "Cookie", cookie).want(t, http.StatusOK, "Your session has ended")

	sam := first.signedIn("sam")
	sam.post("sign-in", "token", "not-a-token").want(t, http.StatusUnauthorized, "The token is not valid")
	h.Must("keys", "revoke-tokens")
	second.server.Stop()
	first.server.Stop()
	sam.get(serveConsole(h).base+"cases").want(t, http.StatusOK, "Your session has ended")

	if refused := h.Run("console", "--role", "investigator"); refused.Exit != 2 || !strings.Contains(refused.Stderr, "auditor, steward, operator") {
		t.Errorf("a link for an agent's role: %+v", refused)
	}
}

func TestConsoleFollowsThePublicURLBehindAProxy(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	free := httptest.NewServer(nil)
	free.Close()
	h.Edit("127.0.0.1:0", free.Listener.Addr().String()+"\npublic-url: https://scrim.invalid/data/mcp")
	c := serveConsole(h)
	c.base = free.URL + "/console/"
	code, ok := strings.CutPrefix(strings.TrimSpace(h.Must("console")), "https://scrim.invalid/data/console/")
	if !ok {
		t.Fatal("the link is not under public-url")
	}
	proxy := c.stranger()
	proxy.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	answer := proxy.get(code).want(t, http.StatusSeeOther, `href="/data/console/"`)
	wantShown(t, answer.header.Get("Set-Cookie"), "Path=/data/console/", "HttpOnly", "Secure", "SameSite=Lax")
	cookie, _, _ := strings.Cut(answer.header.Get("Set-Cookie"), ";")
	proxy.get("policy", "Cookie", cookie).want(t, http.StatusOK, `href="/data/console/assets/console.css`, `href="/data/console/calls"`)
}

func TestConsoleSignsInAtTheProvider(t *testing.T) {
	provider, h := testbed.StartOIDC(t, "/console/callback"), product.Demo(t)
	h.Edit("region: IE", fmt.Sprintf("region: IE\nauth: {issuer: %q, console: {client-id: %s}}", provider.Issuer, testbed.OIDCClient))
	c, tab := serveConsole(h), browser.Open(t)

	provider.SignInAs("an-agent", map[string]any{"roles": []string{"investigator"}})
	tab.Visit(c.base + "policy/history")
	if status := tab.Follow("#provider"); status != http.StatusForbidden {
		t.Errorf("an agent's sign-in has status %d", status)
	}
	provider.SignInAs("maria", map[string]any{"roles": []string{"auditor"}})
	tab.Visit(c.base + "policy/history")
	tab.Follow("#provider")
	wantShown(t, tab.Text("body"), "maria", "Versions")

	// The provider's answer is of use only in the browser that asked.
	asker := c.stranger()
	asker.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	answer, err := provider.Browse(asker.get("sign-in/provider").header.Get("Location"))
	if err != nil {
		t.Fatal(err)
	}
	c.stranger().get(answer.String()).want(t, http.StatusUnauthorized, "did not begin in this browser")
	asker.get(answer.String()).want(t, http.StatusSeeOther)
}

func TestConsoleRenewsATokenWithTheRolesOfNow(t *testing.T) {
	t.Parallel()
	signer, mux := testbed.StartOIDC(t), http.NewServeMux()
	provider := httptest.NewServer(mux)
	defer provider.Close()
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": %q, "authorization_endpoint": "%[1]s/in", "token_endpoint": "%[1]s/token", "jwks_uri": "%s/keys"}`, provider.URL, signer.Issuer)
	})
	mux.HandleFunc("/in", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusFound)
	})
	var renewals atomic.Int32
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		role := "auditor"
		if r.FormValue("refresh_token") == "again" {
			if role = "steward"; renewals.Add(1) > 1 {
				http.Error(w, "used up", http.StatusBadRequest)
				return
			}
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q, "refresh_token": "again"}`, signer.Token("maria", map[string]any{"iss": provider.URL, "roles": role}))
	})

	h := product.Demo(t)
	h.Edit("region: IE", fmt.Sprintf("region: IE\nauth: {issuer: %q}", provider.URL))
	c := serveConsole(h)
	maria := c.stranger()
	maria.get("sign-in/provider?next=calls").want(t, http.StatusOK, "maria", "Nothing here yet")
	outdateToken := func() {
		c.server.Stop()
		signer.RotateKey()
		c = serveConsole(h)
		maria.base = c.base
	}
	outdateToken()
	maria.get("inbox").want(t, http.StatusOK, "maria")
	maria.get("calls").want(t, http.StatusForbidden)
	outdateToken()
	maria.get("inbox").want(t, http.StatusOK, "Your session has ended")
}
