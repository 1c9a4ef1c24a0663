package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
	"scrim/adapters/subjectreport"
)

func whoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "who ENTITY ID", Short: "List everyone who was shown a subject, when, and for what purpose", Args: cobra.ExactArgs(2),
		Long: "Lists every call that released a subject, by any tool and in any case that is not erased,\n" +
			"and everyone who saw their real values. The id is not recorded.",
		Example: "  scrim audit who CUSTOMER 123\n  scrim audit who CUSTOMER 123 --report answer.html",
	}
	path := cmd.Flags().String("report", "", "also write a report for the subject (GDPR article 15) to this HTML `file`")
	named := cmd.Flags().Bool("named", false, "in the report, name each agent and person, and not only their roles")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (found operator.Sightings, err error) {
		switch {
		case *path == "" && (*named || cmd.Flags().Changed("report")):
			return found, errors.New("name the report's file, as in --report answer.html")
		case *path == "":
			return o.Who(ctx, who, args[0], args[1])
		}
		if found, err = o.WhoForReport(ctx, who, args[0], args[1]); err != nil {
			return found, err
		}
		return found, a.saveReport(*path, subjectreport.Report{Sightings: found, ID: args[1], Prepared: time.Now(), Named: *named})
	}, a.printSightings)
}

func (a *app) saveReport(path string, report subjectreport.Report) error {
	var page bytes.Buffer
	if err := report.Write(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		return err
	}
	fmt.Fprintf(a.err, "Wrote the report to %s. It has the subject's id.\n", path)
	return nil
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
	if found.Losses > 0 {
		fmt.Fprintln(a.out, "The log records that events were lost, so this list may be incomplete.")
	}
}
