package export

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"scrim/audit/chart"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// maxRows is the most rows in one of the report's tables.
const maxRows = 40

var (
	//go:embed report.html
	reportMarkup string
	//go:embed report.css
	reportCSS string
)

var reportPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"number":  humanize.Comma,
	"percent": chart.Percent,
	"width":   chart.BarWidth,
	"moment":  func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") },
	"millis":  func(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) },
}).Parse(reportMarkup))

type report struct {
	*Spec
	*index.Stats
	From, To, Written time.Time
	CSS               template.CSS
	Keys              *tree.Keys
	Verification      *verify.Report
	Witnessed         journal.Witnessed
	Gaps              journal.Gaps

	CallsChart, LatencyChart, FindingsChart chart.Chart

	Principals, Purposes, Tools table[string, index.Outcomes]
	Refusals                    table[event.Code, int64]
	Treatments                  table[index.Treatment, int64]
	Replaced, Instructions      table[string, int64]
	Sources                     table[string, index.Health]
	Disagreements               table[index.Disagreement, int64]
	ActionCounts                table[event.Action, int64]
	Actions                     index.Page
	Policies                    []index.PolicyUse
}

// A table is the greatest entries of a map, and how many it leaves out.
type table[K comparable, V any] struct {
	Rows []row[K, V]
	More int
}

type row[K comparable, V any] struct {
	Key   K
	Value V
}

func tableOf[K comparable, V any](m map[K]V, size func(V) int64) table[K, V] {
	keys := slices.SortedFunc(maps.Keys(m), func(a, b K) int {
		if c := cmp.Compare(size(m[b]), size(m[a])); c != 0 {
			return c
		}
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
	t := table[K, V]{More: max(0, len(keys)-maxRows)}
	for _, k := range keys[:len(keys)-t.More] {
		t.Rows = append(t.Rows, row[K, V]{k, m[k]})
	}
	return t
}

func itself(n int64) int64 { return n }

func (x Exporter) report(ctx context.Context, w io.Writer, r *Spec) (err error) {
	page := report{Spec: r, Written: time.Now(), CSS: template.CSS(reportCSS + chart.CSS)}
	if page.Witnessed, err = x.Journal.Covering(ctx); ctx.Err() != nil {
		return err // any other failure shows in the verification
	}
	if page.Keys, err = x.Journal.Keys(); err != nil {
		return err
	}
	if page.Verification, err = x.Journal.Verify(ctx, verify.Options{}); err != nil {
		return err
	}
	page.Verification.Heed(page.Witnessed.Standings)
	if page.Stats, err = x.stats(ctx, r); err != nil {
		return err
	}
	if page.Actions, err = x.Index.Calls(ctx, index.Search{Filter: r.filter(), Actions: true, Limit: maxRows}); err != nil {
		return err
	}
	policies, err := x.Index.Policies(ctx)
	if err != nil {
		return err
	}
	total := &page.Total
	for _, use := range policies {
		if use.Calls = total.Policies[use.Digest]; use.Calls > 0 {
			page.Policies = append(page.Policies, use)
		}
	}
	if x.Repeats != nil {
		page.Omit(x.Repeats(x.documents(ctx, page.Policies)))
	}
	page.From, page.To = page.Stats.Since, page.Stats.Until
	page.CallsChart, page.LatencyChart, page.FindingsChart = chart.Calls(page.Stats), chart.Latency(page.Stats), chart.Findings(page.Stats)
	page.Principals = tableOf(total.Principals, index.Outcomes.Calls)
	page.Purposes = tableOf(total.Purposes, index.Outcomes.Calls)
	page.Tools = tableOf(total.Tools, index.Outcomes.Calls)
	page.Sources = tableOf(total.Sources, index.Health.Reads)
	page.Refusals, page.ActionCounts = tableOf(total.Refusals, itself), tableOf(total.Actions, itself)
	page.Treatments, page.Disagreements = tableOf(total.Treatments, itself), tableOf(total.Disagreements, itself)
	page.Replaced, page.Instructions = tableOf(total.Replaced, itself), tableOf(total.Instructions, itself)
	page.Gaps = x.log.Gaps()
	return reportPage.Execute(w, page)
}

// documents leaves out a policy that cannot be read, since a damaged log is reported on too.
func (x Exporter) documents(ctx context.Context, policies []index.PolicyUse) (all [][]byte) {
	for _, use := range policies {
		if document, err := x.Journal.Policy(ctx, use.Digest); err == nil {
			all = append(all, document)
		}
	}
	return all
}

func (x Exporter) stats(ctx context.Context, r *Spec) (*index.Stats, error) {
	if r.Case == "" {
		return x.Index.Stats(ctx, r.Since, r.Until, 0)
	}
	s, err := x.Index.Select(ctx, r.filter())
	if err != nil {
		return nil, err
	}
	return s.Stats(ctx)
}
