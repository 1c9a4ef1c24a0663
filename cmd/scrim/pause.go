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
	cmd.AddCommand(pausing(a, &cobra.Command{Use: "list", Short: "List the pauses in force", Args: cobra.NoArgs},
		func(context.Context, *operator.Operator, operator.Actor) error { return nil }))
	return pausing(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor) error {
		_, err := o.Pause(ctx, who, *target)
		return err
	})
}

// pausing runs a command's change to the pauses, and prints those that are then in force.
func pausing(a *app, cmd *cobra.Command, change func(context.Context, *operator.Operator, operator.Actor) error) *cobra.Command {
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.PauseReport, error) {
		if err := change(ctx, o, who); err != nil {
			return nil, err
		}
		reports, _, err := o.PauseReports(ctx, who)
		for _, p := range reports {
			if p.Warning != "" {
				fmt.Fprintf(a.err, "scrim: warning: %q: %s\n", p.Principal, p.Warning)
			}
		}
		return reports, err
	}, a.printPauses)
}

func resumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Lift the pause that was made with the same flags", GroupID: groupOversee, Args: cobra.NoArgs}
	target := targetFlags(cmd)
	all := cmd.Flags().Bool("all", false, "lift every pause")
	for _, flag := range targetParts {
		cmd.MarkFlagsMutuallyExclusive("all", flag)
	}
	return pausing(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor) (err error) {
		if *all {
			_, err = o.ResumeAll(ctx, who)
		} else {
			_, err = o.Resume(ctx, who, *target)
		}
		return err
	})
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

func (a *app) printPauses(pauses []operator.PauseReport) {
	header := table.Row{"paused tool", "principal", "case", "by", "since", "calls refused"}
	printList(a, pauses, "Nothing is paused.", header, func(p operator.PauseReport) []string {
		refused := count(p.Refused)
		if p.Refused != nil && *p.Refused == operator.MostRefusals {
			refused += " or more"
		}
		return []string{cmp.Or(p.Tool, "(all)"), cmp.Or(p.Principal, "(all)"), cmp.Or(p.Case, "(all)"), p.By, moment(p.Since), refused}
	})
}
