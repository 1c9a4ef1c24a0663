package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"scrim/adapters/node"
	"scrim/audit/event"
	"scrim/audit/verify"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/replay"
)

// ErrLogFails reports that the demo's audit log did not verify or replay.
var ErrLogFails = errors.New("the audit log failed its checks")

type tour struct {
	*node.Service
	out    io.Writer
	caller policy.Caller
	steps  int
	seen   answer // of the featured customer
}

// Tour follows one real call through the service, and tells what happens.
func Tour(ctx context.Context, s *node.Service, out io.Writer) error {
	caller, err := s.Config.Caller()
	if err != nil {
		return err
	}
	t := &tour{Service: s, out: out, caller: caller}
	fmt.Fprintf(out, "Scrim lets an AI agent work with customer data without seeing who it is about.\n"+
		"Here it stands in front of a CSV file, a SQLite database and a JSON-lines file, with %d invented customers.\n", customers)
	for _, step := range []func(context.Context) error{t.sideBySide, t.findings, t.onward, t.realNames, t.ranking, t.duplicates, t.events, t.proof} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *tour) heading(format string, args ...any) {
	t.steps++
	fmt.Fprintf(t.out, "\n%d. %s\n\n", t.steps, fmt.Sprintf(format, args...))
}

func (t *tour) table(width int, header table.Row, rows []table.Row) {
	w := table.NewWriter()
	w.SetStyle(table.StyleLight)
	w.Style().Format.Header = text.FormatDefault
	columns := make([]table.ColumnConfig, len(header))
	for i := range columns {
		columns[i] = table.ColumnConfig{Number: i + 1, WidthMax: width, WidthMaxEnforcer: text.WrapSoft}
	}
	w.SetColumnConfigs(columns)
	w.AppendHeader(header)
	w.AppendRows(rows)
	fmt.Fprintln(t.out, "   "+strings.ReplaceAll(w.Render(), "\n", "\n   "))
}

func (t *tour) say(format string, args ...any) { fmt.Fprintf(t.out, "   "+format+"\n", args...) }

var aboutFeatured = map[string]any{"entityType": "CUSTOMER", "subjectId": Featured}

func shown(v record.Value) string {
	if v.Scalar() {
		return v.Reveal()
	}
	items := make([]string, len(v.Items()))
	for i, item := range v.Items() {
		items[i] = shown(item)
	}
	return strings.Join(items, " ")
}

func (t *tour) sideBySide(ctx context.Context) (err error) {
	if t.seen, err = ask(ctx, t.Service, t.caller, "get_entity_context", aboutFeatured); err != nil {
		return err
	}
	t.heading("An MCP client calls get_entity_context for customer %s.", Featured)
	rows := []table.Row{{"all", "id", Featured, t.seen.At("subject").Reveal()}}
	for _, r := range t.Policy.Entity("CUSTOMER").Records {
		documents, err := t.Sources.Tables[r].Lookup(ctx, []query.Match{{Field: r.Key[0].Column(), IDs: []string{Featured}}}, 1)
		if err != nil {
			return err
		}
		for _, document := range documents {
			row, _ := golden.Bind(r, document)
			for _, f := range r.Fields {
				path, _ := policy.ParsePath(f.Slot.Attribute.Name)
				got := t.seen.At("entity").At(path...)
				if got.Kind() == record.Absent {
					got = record.StringValue("(nothing)")
				}
				if held := row.Values[f.Slot.Index]; held.Held() {
					rows = append(rows, table.Row{r.Source, f.Slot.Attribute.Name, shown(held), shown(got)})
				}
			}
		}
	}
	t.table(30, table.Row{"Source", "Field", "The source holds", "The agent gets"}, rows)
	return nil
}

func (t *tour) findings(ctx context.Context) error {
	t.heading("Three spellings became one pseudonym, so findings tell the agent how the sources agree.")
	c, err := t.Cases.Open(ctx, t.caller.Scope())
	if err != nil {
		return err
	}
	minter, names := pseudonym.New(c.Key()), map[string]string{}
	for _, source := range t.Policy.Sources {
		names[minter.Alias(source)] = source
	}
	var rows []table.Row
	for _, f := range t.seen.At("findings").Items() {
		var groups []string
		for _, group := range f.At("agreementGroups").Items() {
			var sources []string
			for _, alias := range group.Items() {
				sources = append(sources, names[alias.Reveal()])
			}
			groups = append(groups, strings.Join(sources, " = "))
		}
		rows = append(rows, table.Row{f.At("field").Reveal(), f.At("kind").Reveal(), strings.Join(groups, " ≠ "), f.At("detail").Reveal()})
	}
	t.table(30, table.Row{"About", "Kind", "Sources", "Detail"}, rows)
	t.say("The agent knows the sources only by aliases, such as %s.", minter.Alias(t.Policy.Sources[0]))
	return nil
}

func (t *tour) onward(ctx context.Context) error {
	t.heading("The pseudonym works as an id in this case, and means nothing in any other.")
	subject := t.seen.At("subject").Reveal()
	totals, err := ask(ctx, t.Service, t.caller, "getRecordWithRelation", map[string]any{
		"entity": map[string]any{"name": "CUSTOMER"}, "id": subject, "relations": []string{"invoices"}, "jsonPath": "$.relations.invoices[*].fields.total",
	})
	if err != nil {
		return err
	}
	other := t.caller
	other.Case = "CASE-2"
	again, err := ask(ctx, t.Service, other, "get_entity_context", aboutFeatured)
	if err != nil {
		return err
	}
	t.say("In %s, the invoices of %s come to %s.", t.caller.Case, subject, record.AppendJSON(nil, totals.At("matches")))
	t.say("In %s, the same customer is %s, %s.", other.Case, again.At("subject").Reveal(), again.At("entity", "customerName").Reveal())
	return nil
}

func (t *tour) ranking(ctx context.Context) error {
	t.heading("One call to aggregateRecords finds the best customers, across a file and a database.")
	best, err := ask(ctx, t.Service, t.caller, "aggregateRecords", map[string]any{
		"entity": "INVOICE", "groupBy": []string{"customer.customerName", "customer.status"},
		"measures": []any{map[string]any{"op": "count"}, map[string]any{"op": "sum", "of": "total", "as": "revenue"}},
		"sort":     []any{map[string]any{"field": "revenue", "descending": true}}, "pagination": map[string]any{"limit": 3},
	})
	if err != nil {
		return err
	}
	var rows []table.Row
	for _, row := range best.At("table", "rows").Items() {
		var cells table.Row
		for _, cell := range row.Items() {
			cells = append(cells, shown(cell))
		}
		rows = append(rows, cells)
	}
	t.table(40, table.Row{"Customer", "Status", "Invoices", "Revenue"}, rows)
	return nil
}

func (t *tour) events(ctx context.Context) error {
	t.heading("That first call passed five stages. Each put an event on disk before the call moved on.")
	var rows []table.Row
	for batch, err := range t.Node.Journal.Batches(ctx) {
		if err != nil {
			return err
		}
		for _, line := range batch.Lines {
			e, err := event.Decode(line)
			if err != nil {
				return err
			}
			if e.Call == t.seen.call {
				rows = append(rows, table.Row{e.Stage, e.Outcome, gist(e)})
			}
		}
	}
	t.table(80, table.Row{"Stage", "Outcome", "What it recorded (never a value)"}, rows)
	return nil
}

func gist(e *event.Event) string {
	var parts []string
	switch {
	case e.Request != nil:
		return fmt.Sprintf("%s, as %s, for %s in %s", e.Principal, strings.Join(e.Roles, " and "), e.Purpose, e.Case)
	case e.Read != nil:
		for _, s := range e.Read.Sources {
			parts = append(parts, fmt.Sprintf("%s %s", s.Source, s.Status))
		}
	case e.Agreement != nil:
		for _, c := range e.Agreement.Comparisons {
			parts = append(parts, fmt.Sprintf("%s %s", c.Name, c.Kinds[0]))
		}
	case e.Treatment != nil:
		counts := map[policy.Action]int{}
		for _, rule := range e.Treatment.Plan {
			counts[policy.Action(rule.Action)] += len(rule.Fields)
		}
		for _, action := range policy.Pass.Choices() {
			parts = append(parts, fmt.Sprintf("%s %d", action, counts[action]))
		}
	case e.Release != nil:
		return fmt.Sprintf("released %s; reply digest %.12s…", strings.Join(e.Release.Subjects, ", "), e.Release.Digest)
	}
	return strings.Join(parts, ", ")
}

func (t *tour) proof(ctx context.Context) error {
	t.heading("An auditor can check that the log is untouched, and derive every decision again.")
	log := t.Node.Journal
	if _, err := log.Checkpoint(ctx); err != nil {
		return err
	}
	checked, err := log.Verify(ctx, verify.Options{})
	if err != nil {
		return err
	}
	replayer, err := replay.New(log, nil)
	if err != nil {
		return err
	}
	if err := replayer.Run(ctx); err != nil {
		return err
	}
	replayed := replayer.Report()
	if !checked.OK || replayed.Differences > 0 {
		return fmt.Errorf("%w; scrim audit verify and scrim replay say where", ErrLogFails)
	}
	t.say("Verified: %d events match the signed Merkle checkpoint.", checked.Events)
	t.say("Replayed: %d decisions of %d calls, with %d differences.", replayed.Decisions, replayed.Calls, replayed.Differences)
	return nil
}
