package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/node"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/pipeline"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

func qualityCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "quality ENTITY", Short: "Count where an entity's sources disagree, as local-caller", Args: cobra.ExactArgs(1)}
	return asLocalCaller(a, cmd, func(ctx context.Context, s *node.Service, caller policy.Caller, args []string) error {
		var found operator.Disagreements
		arguments := map[string]any{"entity": args[0], "pagination": map[string]int{"limit": 0}}
		if err := a.ask(ctx, s, caller, "findDisagreements", arguments, &found); err != nil {
			return err
		}
		var rows []table.Row
		for _, count := range found.Summary {
			var pairs []string
			for _, pair := range count.Between {
				pairs = append(pairs, fmt.Sprintf("%s: %d", strings.Join(pair.Sources, " and "), pair.Subjects))
			}
			rows = append(rows, table.Row{commas(count.Fields), count.Kind, count.Subjects, strings.Join(pairs, "\n")})
		}
		if len(rows) > 0 {
			a.printTable(table.Row{"Fields", "Kind", "Subjects", "Between"}, rows)
		}
		_, err := fmt.Fprintf(a.out, "Subjects with a finding: %d. The tool findDisagreements lists them.\n", found.Total)
		return err
	})
}

func duplicatesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "duplicates ENTITY", Short: "List the records that are probably the same, as local-caller", Args: cobra.ExactArgs(1)}
	limit := cmd.Flags().Int("limit", 30, "print this `many` groups, the surest first")
	return asLocalCaller(a, cmd, func(ctx context.Context, s *node.Service, caller policy.Caller, args []string) error {
		var found operator.Duplicates
		arguments := map[string]any{"entity": args[0], "pagination": map[string]int{"limit": *limit}}
		if err := a.ask(ctx, s, caller, "findDuplicates", arguments, &found); err != nil {
			return err
		}
		var rows []table.Row
		for _, group := range found.Groups {
			equal, similar, different := commas(group.With("EQUAL")), commas(group.With("SIMILAR")), commas(group.With("DIFFERENT"))
			rows = append(rows, table.Row{commas(group.IDs), group.Score, equal, similar, different})
		}
		if len(rows) > 0 {
			a.printTable(table.Row{"Records", "Score", "Equal", "Similar", "Different"}, rows)
		}
		_, err := fmt.Fprintf(a.out, "Groups: %d of %d.\n", len(rows), found.Total)
		return err
	})
}

// ask has a tool run as a job, which has time for a large entity, and decodes its result or prints why there is none.
func (a *app) ask(ctx context.Context, s *node.Service, caller policy.Caller, name string, arguments map[string]any, into any) error {
	call := func(ctx context.Context, name string, arguments map[string]any) (j ticket, err error) {
		encoded, err := json.Marshal(arguments)
		if err != nil {
			return j, err
		}
		reply := s.Call(ctx, pipeline.ClientCall{Caller: caller, Method: tool.CallTool, Name: name, Arguments: encoded})
		if reply.Code != "" {
			fmt.Fprintln(a.err, reply.Code, reply.Hint)
			return j, errFailed
		}
		err = json.Unmarshal(reply.Body, &j)
		return j, err
	}
	arguments["execution"] = map[string]engine.Mode{"mode": engine.Async}
	job, err := call(ctx, name, arguments)
	if err != nil {
		return err
	}
	about := map[string]any{"jobId": job.ID}
	if err := a.await(ctx, s, job.ID); err != nil {
		_, _ = call(context.WithoutCancel(ctx), "cancelJob", about) // or the next server would take it up
		return err
	}
	if job, err = call(ctx, "getJob", about); err != nil {
		return err
	}
	if job.State != tool.JobDone {
		code := cmp.Or(job.Code, event.Cancelled)
		fmt.Fprintln(a.err, code, pipeline.Hint(code))
		return errFailed
	}
	return json.Unmarshal(job.Result, into)
}

// A ticket is the reply of getJob, or of a call that starts a job.
type ticket struct {
	ID     string         `json:"jobId"`
	State  tool.JobState  `json:"state"`
	Code   event.Code     `json:"code"`
	Result jsontext.Value `json:"result"`
}

// await waits for a job, with a bar for each of its steps.
func (a *app) await(ctx context.Context, s *node.Service, id string) error {
	var name engine.Step
	step := new(progress.Step)
	defer func() { step.End() }()
	return s.Jobs().Await(ctx, id, func(p engine.Progress) {
		if p.Step != name {
			name, step = p.Step, progress.Begin(ctx, string(p.Step))
		}
		step.Set(int64(p.Done), int64(p.Total))
	})
}
