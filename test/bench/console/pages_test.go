// Package console times the console's pages, from the built binary, on a long log:
//
//	go test ./test/bench/console -bench Pages -timeout 1h -events 5000000
package console

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/audit/audittest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var (
	events    = flag.Int("events", 500_000, "how many events the log has")
	state     = flag.String("state", "", "keep the log in this folder, an absolute path, and use the one that is there")
	keepIndex = flag.Bool("keep-index", false, "use the search index in that folder too")
)

func TestMain(m *testing.M) { product.Main(m) }

const span, repeats = 90 * 24 * time.Hour, 9

// home returns the demo on a state folder that fill has filled, now or in an earlier run.
func home(b *testing.B, fill func(*testing.B, *config.Config)) *product.Home {
	h := product.Demo(b)
	if *state != "" {
		h.Edit("./state", *state)
	}
	cfg := must.Get(config.Load(h.Path("scrim.yaml")))
	if _, err := os.Stat(cfg.State); err != nil {
		fill(b, cfg)
	} else if !*keepIndex {
		must.OK(b, os.RemoveAll(filepath.Join(cfg.State, "index")))
	}
	return h
}

func fill(b *testing.B, cfg *config.Config) {
	broker, err := node.Connect(b.Context(), cfg, node.Options{})
	must.OK(b, err)
	defer broker.Close()
	document, err := cfg.Document(broker.Keys().Digest)
	must.OK(b, err)
	must.OK(b, audittest.Fill(b.Context(), broker, audittest.Options{Events: *events, Span: span, Policy: document}))
}

// A reader is signed in to a server that has just started.
type reader struct {
	*product.Server
	b      *testing.B
	client http.Client
	base   string
}

func start(b *testing.B, h *product.Home) *reader {
	jar, err := cookiejar.New(nil)
	must.OK(b, err)
	r := &reader{Server: h.Serve(), b: b}
	r.client = http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	base, link, _ := strings.Cut(strings.TrimSpace(h.Must("console", "--url", r.URL)), "/console/")
	r.base = base + "/console/"
	r.get(link)
	return r
}

// get returns a page, and the milliseconds until its last byte.
func (r *reader) get(path string) (string, float64) {
	began := time.Now()
	response, err := r.client.Get(r.base + path)
	must.OK(r.b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		r.b.Fatalf("%s: %v, status %d\n%s", path, err, response.StatusCode, body)
	}
	return string(body), time.Since(began).Seconds() * 1000
}

func BenchmarkPages(b *testing.B) {
	h := home(b, fill)
	h.Edit("hide: [balance]", "hide: [balance, phone]") // so that there is a history

	r := start(b, h)
	oldest, building := r.get("calls?before=1000")
	r.Stop()
	if !*keepIndex {
		fmt.Printf("%d events. With no index on disk, the first page builds it in %.0f ms.\n\n", *events, building)
	}
	pages := []string{
		"overview", "overview?period=30d", "overview?period=all", "calls", "calls?case=CASE-7",
		"calls?case=CASE-7&principal=quality-bot&outcome=refused", "calls?principal=nobody", "calls?pseudonym=SUBJ-00000000", "actions",
		regexp.MustCompile(`calls/\w+`).FindString(oldest), "quality", "quality?period=all", "policy", "policy/history", "inbox", "cases", "exports",
	}

	// The first overview starts a check of the whole log, which runs beside the first round.
	r, began := start(b, h), time.Now()
	first := make([]float64, len(pages))
	for i, page := range pages {
		_, first[i] = r.get(page)
	}
	for page := ""; !strings.Contains(page, "The audit log verifies"); time.Sleep(time.Second) {
		if page, _ = r.get("overview"); strings.Contains(page, "does not verify") {
			b.Fatal(page)
		}
	}
	fmt.Printf("After a restart, the log is verified within %.0f s.\n\n%-58s %8s %8s %8s\n", time.Since(began).Seconds(), "ms", "first", "median", "slowest")

	slowest := 0.0
	for i, page := range pages {
		later := make([]float64, repeats)
		for j := range later {
			_, later[j] = r.get(page)
		}
		slices.Sort(later)
		slowest = max(slowest, later[repeats/2])
		fmt.Printf("%-58s %8.1f %8.1f %8.1f\n", page, first[i], later[repeats/2], later[repeats-1])
	}
	b.ReportMetric(slices.Max(first), "ms/first-page")
	b.ReportMetric(slowest, "ms/later-page")
}
