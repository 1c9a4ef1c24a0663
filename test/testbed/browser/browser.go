// Package browser drives headless Chromium, as a person would use it.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"scrim/test/testbed/must"
)

// stuck ends a step that will never finish. It is no measure of speed.
const stuck = 2 * time.Minute

// A Tab is a browser's one tab. A step that fails ends the test.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Open starts a browser with no history, until the test ends. It skips the test if there is none.
// flags are further switches of Chromium's.
func Open(t testing.TB, flags ...string) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(find(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it does not start otherwise
	for _, flag := range flags {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting the browser: %v", err)
	}
	tab := &Tab{t, ctx}
	tab.Screen(1366, 768, false)
	return tab
}

func find(t testing.TB) string {
	t.Helper()
	must.HaveTime(t, "a browser")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("install Chromium to run this test: neither chromium nor google-chrome is on PATH")
	return ""
}

func run[T any](b *Tab, what string, action func(context.Context) (T, error)) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stuck)
	defer cancel()
	result, err := action(ctx)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

func do[T any](b *Tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	return run(b, what, func(ctx context.Context) (T, error) { return chromedp.Run(ctx, action) })
}

// load takes a step that loads a page, and returns the page's HTTP status.
func (b *Tab) load(what string, step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	return run(b, what, func(ctx context.Context) (int, error) {
		response, err := chromedp.RunResponse(ctx, step)
		if err != nil {
			return 0, err
		}
		return int(response.Status), nil
	})
}

// Visit goes to an address, and returns the status of the page that it ends on.
func (b *Tab) Visit(url string) int {
	b.t.Helper()
	return b.load("visiting a page", chromedp.Navigate(url))
}

// Back presses the browser's Back button. The page may still be loading afterwards.
func (b *Tab) Back() {
	b.t.Helper()
	do(b, "going back", chromedp.NavigateBack())
}

// Follow clicks a link or button that loads a page, and returns its status.
func (b *Tab) Follow(selector string) int {
	b.t.Helper()
	b.require(selector)
	return b.load("following "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type adds text to a field.
func (b *Tab) Type(selector, text string) {
	b.t.Helper()
	b.require(selector)
	do(b, "typing in "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// TabTo presses Tab until the focus is on an element, which must show that it has it.
func (b *Tab) TabTo(selector string) {
	b.t.Helper()
	for range 200 {
		do(b, "pressing Tab", chromedp.KeyEvent(kb.Tab))
		if Eval[bool](b, `document.activeElement.matches(%q) && getComputedStyle(document.activeElement).outlineStyle != "none"`, selector) {
			return
		}
	}
	b.t.Fatalf("the Tab key does not visibly reach %s", selector)
}

// Enter types text where the focus is, presses Enter, and returns the status of the page that this loads.
func (b *Tab) Enter(text string) int {
	b.t.Helper()
	return b.load("pressing Enter", chromedp.KeyEvent(text+kb.Enter))
}

// Text returns what is shown in an element.
func (b *Tab) Text(selector string) string {
	b.t.Helper()
	b.require(selector)
	return Eval[string](b, `document.querySelector(%q).innerText`, selector)
}

// Count returns how many elements match.
func (b *Tab) Count(selector string) int {
	b.t.Helper()
	return Eval[int](b, `document.querySelectorAll(%q).length`, selector)
}

func (b *Tab) require(selector string) {
	b.t.Helper()
	if b.Count(selector) == 0 {
		b.t.Fatalf("the page has no %s:\n%s", selector, Eval[string](b, `document.body.innerText`))
	}
}

// Await waits until the page comes to have an element.
func (b *Tab) Await(selector string) {
	b.t.Helper()
	do(b, "waiting for "+selector, chromedp.WaitReady(chromedp.CSS(selector)))
}

// History returns the addresses that the tab has been at, the current one last.
func (b *Tab) History() (addresses []string) {
	b.t.Helper()
	for _, entry := range do(b, "reading the history", chromedp.NavigationEntries()).Entries {
		addresses = append(addresses, entry.URL)
	}
	return addresses
}

// Screen sets the window's size and colour scheme.
func (b *Tab) Screen(width, height int64, dark bool) {
	b.t.Helper()
	scheme := map[bool]string{false: "light", true: "dark"}[dark]
	do(b, "resizing", chromedp.EmulateViewport(width, height))
	run(b, "setting the colour scheme", func(ctx context.Context) (any, error) {
		return chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
	})
}

// Screenshot returns the whole page as a PNG.
func (b *Tab) Screenshot() []byte {
	b.t.Helper()
	return do(b, "taking a screenshot", chromedp.FullScreenshot(100))
}

// Eval returns the value of a JavaScript expression, formatted as by fmt.Sprintf.
func Eval[T any](b *Tab, expression string, args ...any) T {
	b.t.Helper()
	return do(b, "evaluating "+expression, chromedp.Evaluate[T](fmt.Sprintf(expression, args...), chromedp.EvalAwaitPromise))
}
