package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"scrim/adapters/gateway"
	"scrim/adapters/node"
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools"
)

// asLocalCaller gives a command the --case flag, and runs it with all five stages.
func asLocalCaller(a *app, cmd *cobra.Command, use func(ctx context.Context, s *node.Service, caller policy.Caller, args []string) error) *cobra.Command {
	caseName := cmd.Flags().String("case", "", "work in this `case`, in place of local-caller.case")
	cmd.GroupID = groupServe
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := a.config()
		if err != nil {
			return err
		}
		caller, err := cfg.Caller()
		if err != nil {
			return err
		}
		caller.Case = cmp.Or(*caseName, caller.Case)
		return node.Run(cmd.Context(), cfg, node.Options{Log: a.log}, systemUser(), event.Stages[:], func(s *node.Service) error {
			return use(cmd.Context(), s, caller, args)
		})
	}
	return cmd
}

func stdioCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "stdio", Short: "Serve one MCP client over standard input and output, as local-caller", Args: cobra.NoArgs}
	return asLocalCaller(a, cmd, func(ctx context.Context, s *node.Service, caller policy.Caller, _ []string) error {
		return s.ServeStdio(ctx, caller, cmd.InOrStdin(), a.out)
	})
}

func callCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "call TOOL [JSON]", Short: "Make one call as local-caller, and print the MCP result", Args: cobra.RangeArgs(1, 2),
		Long: "Makes one call as local-caller, and prints the MCP result. With - for JSON, reads the arguments from standard input.\n" +
			"If the call starts a background job, the command waits for it to end, so that getJob can collect it.",
		Example: `  scrim call get_entity_context '{"entityType": "CUSTOMER", "subjectId": "123"}'`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			for _, d := range tools.Definitions() {
				if len(args) == 0 {
					names = append(names, cobra.CompletionWithDesc(d.Name, d.Title))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
	return asLocalCaller(a, cmd, func(ctx context.Context, s *node.Service, caller policy.Caller, args []string) (err error) {
		request := pipeline.ClientCall{Caller: caller, Method: tool.CallTool, Name: args[0]}
		if len(args) > 1 {
			if request.Arguments = []byte(args[1]); args[1] == "-" {
				if request.Arguments, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), gateway.MaxRequest+1)); err != nil {
					return err
				}
			}
			if len(request.Arguments) > gateway.MaxRequest {
				return fmt.Errorf("the arguments are longer than %d bytes", gateway.MaxRequest)
			}
		}
		reply := s.Call(ctx, request)
		result := jsontext.Value(gateway.Result(reply))
		if err := result.Indent(jsontext.WithIndent("  ")); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(a.out, "%s\n", result); err != nil {
			return err
		}
		if reply.Code != "" {
			return errFailed
		}
		s.Jobs().Finish(ctx, reply.Receipt.Call)
		return nil
	})
}
