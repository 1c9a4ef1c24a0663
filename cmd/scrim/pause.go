package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
	"scrim/pipeline/state/oversight"
)

func pauseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "pause", Short: "Refuse all calls, or those of a tool, principal or case", GroupID: groupOversee, Args: cobra.NoArgs,
		Long:    "Refuses calls with PAUSED until they are resumed. With no flag it pauses everything; with several, the calls that match them all.",
		Example: "  scrim pause --principal alice --tool findRecords",
	}
	target := targetFlags(cmd)
	cmd.AddCommand(acting(a, &cobra.Command{Use: "list", Short: "List the pauses in force", Args: cobra.NoArgs},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]oversight.Pause, error) {
			return o.Pauses(ctx, who)
		}, a.printPauses))
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]oversight.Pause, error) {
		return o.Pause(ctx, who, *target)
	}, a.printPauses)
}

func resumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Lift the pause that was made with the same flags", GroupID: groupOversee, Args: cobra.NoArgs}
	target := targetFlags(cmd)
	all := cmd.Flags().Bool("all", false, "lift every pause")
	for _, flag := range targetParts {
		cmd.MarkFlagsMutuallyExclusive("all", flag)
	}
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]oversight.Pause, error) {
		if *all {
			return o.ResumeAll(ctx, who)
		}
		return o.Resume(ctx, who, *target)
	}, a.printPauses)
}

var targetParts = []string{"tool", "principal", "case"}

func targetFlags(cmd *cobra.Command) *oversight.Target {
	target := new(oversight.Target)
	cmd.Flags().StringVar(&target.Tool, "tool", "", "only calls of this `tool`")
	cmd.Flags().StringVar(&target.Principal, "principal", "", "only calls by this `principal`")
	cmd.Flags().StringVar(&target.Case, "case", "", "only calls in this `case`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range targetParts {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty; leave it out to mean every one", name)
			}
		}
		return nil
	}
	return target
}

func (a *app) printPauses(pauses []oversight.Pause) {
	printList(a, pauses, "Nothing is paused.", table.Row{"paused tool", "principal", "case", "by", "since"}, func(p oversight.Pause) []string {
		return []string{cmp.Or(p.Tool, "(all)"), cmp.Or(p.Principal, "(all)"), cmp.Or(p.Case, "(all)"), p.By, moment(p.Since)}
	})
}
