package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/node"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
)

// A survey is the part of findDisagreements's reply that the command prints.
type survey struct {
	Total   int `json:"total"`
	Summary []struct {
		Fields   []string `json:"fields"`
		Kind     string   `json:"kind"`
		Subjects int      `json:"subjects"`
		Between  []struct {
			Sources  []string `json:"sources"`
			Subjects int      `json:"subjects"`
		} `json:"between"`
	} `json:"summary"`
}

func qualityCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "quality ENTITY", Short: "Count where an entity's sources disagree, as local-caller", Args: cobra.ExactArgs(1)}
	return asLocalCaller(a, cmd, func(ctx context.Context, s *node.Service, caller policy.Caller, args []string) error {
		arguments, err := json.Marshal(map[string]any{"entity": args[0], "pagination": map[string]int{"limit": 0}})
		if err != nil {
			return err
		}
		reply := s.Call(ctx, pipeline.ClientCall{Caller: caller, Method: tool.CallTool, Name: "findDisagreements", Arguments: arguments})
		if reply.Code != "" {
			fmt.Fprintln(a.err, reply.Code, reply.Hint)
			return errFailed
		}
		var found survey
		if err := json.Unmarshal(reply.Body, &found); err != nil {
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
		_, err = fmt.Fprintf(a.out, "Subjects with a finding: %d. The tool findDisagreements lists them.\n", found.Total)
		return err
	})
}
