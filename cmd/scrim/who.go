package main

import (
	"context"
	"fmt"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
)

func whoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "who ENTITY ID", Short: "List everyone who was shown a subject, when, and for what purpose", Args: cobra.ExactArgs(2),
		Long: "Lists every call that released a subject, by any tool and in any case that is not erased,\n" +
			"and everyone who saw their real values. The id is not recorded.",
		Example: "  scrim audit who CUSTOMER 123",
	}
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Sightings, error) {
		return o.Who(ctx, who, args[0], args[1])
	}, a.printSightings)
}

func (a *app) printSightings(found operator.Sightings) {
	printList(a, found.Calls, "No call that could be searched released this "+found.Entity+".",
		table.Row{"time", "principal", "purpose", "case", "tool", "call", "fields", ""}, func(s operator.Sighting) []string {
			note := ""
			switch {
			case s.Uncertain:
				note = "or another subject with the same pseudonym"
			case s.RealValues:
				note = "saw real values"
			case s.Job != "":
				note = "the result of a background job"
			}
			return []string{moment(s.Time), s.Principal, s.Purpose, s.Case, s.Tool, s.Call, s.What(), note}
		})
	fmt.Fprintf(a.out, "\nCalls: %d. Cases searched: %d. Erased cases that could not be searched: %d.\n", len(found.Calls), found.Cases, found.ErasedCases)
	if found.PrunedEvents > 0 {
		fmt.Fprintf(a.out, "The first %d events were pruned to an archive, and were not searched.\n", found.PrunedEvents)
	}
}
