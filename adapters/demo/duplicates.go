package demo

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jedib0t/go-pretty/v6/table"

	"scrim/adapters/operator"
	"scrim/pipeline/model/record"
)

func (t *tour) duplicates(ctx context.Context) error {
	t.heading("findDuplicates compares the real values, and tells the agent only who is there twice, and why.")
	reply, err := ask(ctx, t.Service, t.caller, "findDuplicates", map[string]any{"entity": "CUSTOMER"})
	if err != nil {
		return err
	}
	var found operator.Duplicates
	if err := json.Unmarshal(record.AppendJSON(nil, reply.Value), &found); err != nil {
		return err
	}
	if len(found.Groups) == 0 {
		t.say("None is left: a steward has decided on them all.")
		return nil
	}
	var rows []table.Row
	for _, g := range found.Groups {
		with := func(evidence string) string { return strings.Join(g.With(evidence), ", ") }
		rows = append(rows, table.Row{strings.Join(g.IDs, "\n"), g.Score, with("EQUAL"), with("SIMILAR"), with("DIFFERENT")})
	}
	t.table(22, table.Row{"Records", "Score", "Equal", "Similar", "Different"}, rows)
	t.say("The agent can proposeMerge a group. A steward then sees the real records side by side, and decides.")
	return nil
}
