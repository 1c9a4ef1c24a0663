package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrim/test/testbed/browser"
	"scrim/test/testbed/product"
)

var screenshots = flag.String("screenshots", "", "save a picture of each of the console's pages in this folder")

// demoLink runs scrim demo --serve until the test ends, and returns the link that it prints.
func demoLink(t *testing.T, h *product.Home) string {
	t.Helper()
	cmd := h.Command("demo", "--dir", ".", "--serve")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // Wait says how it ended
		if err := cmd.Wait(); err != nil || h.Log() != "" {
			t.Errorf("the demo ended with %v:\n%s", err, h.Log())
		}
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "/sign-in/link") {
			return strings.TrimSpace(lines.Text())
		}
	}
	t.Fatal("the demo printed no link")
	return ""
}

// pageFlaws lists what would make a page hard to use.
const pageFlaws = `[
	document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
	[...document.querySelectorAll(".card")].some(e => e.scrollWidth > e.clientWidth + 1) && "a card cuts off its content",
	document.querySelectorAll("h1").length != 1 && "it has no single heading",
	[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].some(e => !e.labels.length && !e.ariaLabel) && "a field has no label",
	performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin) || r.responseStatus >= 400) && "an asset is foreign or missing",
	(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128) !=
		matchMedia("(prefers-color-scheme: dark)").matches && "it ignores the colour scheme",
].filter(Boolean)`

func inspectPage(t *testing.T, tab *browser.Tab, name string) {
	t.Helper()
	for _, screen := range []struct {
		width int64
		dark  bool
	}{{375, false}, {375, true}, {768, false}, {1366, true}, {1366, false}} {
		tab.Screen(screen.width, 768, screen.dark)
		shot := fmt.Sprintf("%s-%d-%s.png", name, screen.width, map[bool]string{false: "light", true: "dark"}[screen.dark])
		if flaws := browser.Eval[[]string](tab, pageFlaws); len(flaws) > 0 {
			t.Errorf("%s: %s", shot, strings.Join(flaws, "; "))
		}
		if *screenshots != "" {
			if err := os.WriteFile(filepath.Join(*screenshots, shot), tab.Screenshot(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestConsoleOfTheDemoIsFullAndFitsEachScreen(t *testing.T) {
	tab := browser.Open(t)
	h := product.Demo(t)
	link := demoLink(t, h)
	base, _, _ := strings.Cut(link, "sign-in")
	tab.Visit(base)
	inspectPage(t, tab, "sign-in")
	tab.Visit(link)
	for _, page := range []struct {
		name, path, follow string
		shows              []string
	}{
		{"overview", "overview", "", []string{"1 pause in force", "helpdesk-agent", "Not found", "compare_entity_sources"}},
		{"calls", "calls", "", []string{"Released", "Refused", "Older"}},
		{"call", "calls?tool=get_entity_context&outcome=ok&case=CASE-1", "a.row", []string{"Pseudonymised", "Same result"}},
		{"refusal", "calls?code=filter+not+permitted", "a.row", []string{"The filter balance GT was refused", "Not reached"}},
		{"no-match", "calls?principal=nobody", "", []string{"Nothing matches"}},
		{"actions", "actions", "", []string{"task.approve", "case.close", "policy.loaded"}},
		{"action", "actions?case=TRIAL", "a.row", []string{"case.open", "Budget"}},
		{"subject", "subject", "", []string{"subject access request"}},
		{"quality", "quality", "", []string{"PERSON_NAME", "accounts and crm"}},
		{"policy", "policy", "", []string{"Hidden", "Where status EQ a fixed value"}},
		{"history", "policy/history", "", []string{"support · CUSTOMER · accounts:balance", "entities.CUSTOMER.records.crm.fields.born.action"}},
		{"inbox", "inbox", "", []string{"status, address", "Needs approval"}},
		{"decided", "inbox?show=decided", "", []string{"Approved", "Rejected"}},
		{"task", "inbox", "#tasks a.row", []string{"typed by the agent"}},
		{"request", "inbox", "#requests a.row", []string{"sam can see who these stand for"}},
		{"ask", "requests/new", "", []string{"Send for approval"}},
		{"cases", "cases", "", []string{"FRAUD-3", "2 of 2", "trial-agent"}},
		{"case", "case?name=FRAUD-7", "", []string{"of 5,000"}},
		{"exports", "exports", "", []string{"Verifiable bundle"}},
	} {
		status := tab.Visit(base + page.path)
		if page.follow != "" {
			status = tab.Follow(page.follow)
		}
		if status != http.StatusOK {
			t.Errorf("%s has status %d", page.name, status)
		}
		wantShown(t, tab.Text("main"), page.shows...)
		inspectPage(t, tab, page.name)
	}
	if status := tab.Visit(base + "nowhere"); status != http.StatusNotFound {
		t.Errorf("a page that does not exist has status %d", status)
	}
	inspectPage(t, tab, "problem")

	tab.Visit(base + "subject")
	tab.Type("[name=id]", "123")
	tab.Follow(".filters button")
	wantShown(t, tab.Text("table"), "fraud-agent", "local-caller")
	inspectPage(t, tab, "sightings")

	tab.Visit(base + "inbox")
	tab.Follow("#requests a.row")
	tab.Follow("[value=approve]")
	tab.Visit(strings.TrimSpace(h.Must("console", "--url", base, "--principal", "sam", "--role", "steward")))
	tab.Follow("#requests a.row")
	tab.Follow("#collect")
	wantShown(t, tab.Text("table"), "CUSTOMER 123")
	inspectPage(t, tab, "answer")
}

func TestConsoleEmptyPagesSayWhatToDo(t *testing.T) {
	c := serveConsole(product.Demo(t))
	tab := c.browse()
	for page, advice := range map[string]string{
		"overview": "connect an agent", "calls": "scrim call", "quality": "Choose a longer period", "policy/history": "scrim replay",
		"inbox": "proposeChange", "cases": "open one below",
	} {
		tab.Visit(c.base + page)
		wantShown(t, tab.Text(".empty"), advice)
		inspectPage(t, tab, "empty-"+filepath.Base(page))
	}
}
