package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"scrim/adapters/survey/check"
	"scrim/pipeline/model/policy"
)

func checkCommand(a *app) *cobra.Command {
	options := check.Options{IDs: map[string][]string{}}
	var ids []string
	cmd := &cobra.Command{
		Use: "check", Short: "Test the configuration against its sources, and show who can see what", GroupID: groupStart, Args: cobra.NoArgs,
		Long: "Reaches each source, and lists declared fields that are gone, fields with no class, PUBLIC fields whose samples look\n" +
			"personal, and searchable fields with no index. It prints no value. It exits with 1 on a fault, and 0 with only advice.",
		Example: "  scrim check --id CUSTOMER=123",
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, given := range ids {
				entity, id, ok := strings.Cut(given, "=")
				if !ok {
					return errors.New("--id takes ENTITY=ID, such as CUSTOMER=123")
				}
				options.IDs[entity] = append(options.IDs[entity], id)
			}
			cfg, err := a.config()
			if err != nil {
				return err
			}
			report, err := check.Run(cmd.Context(), cfg, options)
			if err != nil {
				return err
			}
			if a.json {
				err = a.printJSON(report)
			} else {
				a.printAccess(report.Access)
				a.printFindings(report)
			}
			if err == nil && report.Faults > 0 {
				return errFailed
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&ids, "id", nil, "also read this subject, as `ENTITY=ID`; a source that cannot search has no other sample")
	cmd.Flags().IntVar(&options.Rows, "rows", check.DefaultRows, "how many rows of each table to sample; a service gives a tenth as many, and a file all")
	return cmd
}

var actionLabels = map[policy.Action]string{
	policy.Pass: "as they are", policy.Scan: "scanned", policy.Generalise: "generalised", policy.Tokenise: "as tokens",
	policy.Pseudonymise: "as pseudonyms", policy.Redact: "redacted", policy.Remove: "removed", policy.Hide: "hidden",
}

func (a *app) printAccess(all []check.Access) {
	list := func(label string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(a.out, "    %-14s %s\n", label+":", strings.Join(items, ", "))
		}
	}
	for _, access := range all {
		fmt.Fprintf(a.out, "Role %s, for %s: %s\n", access.Role, strings.Join(access.Purposes, ", "), strings.Trim(fmt.Sprint(access.Capabilities), "[]"))
		if access.Entities == nil {
			fmt.Fprintln(a.out, "  no records")
		}
		for _, view := range access.Entities {
			fmt.Fprintf(a.out, "  %s\n", view.Entity)
			list("only where", view.Rows)
			for _, action := range append(policy.Pass.Choices(), policy.Hide) {
				list(actionLabels[action], view.Fields[action])
			}
			list("can guess at", view.Searchable)
		}
		fmt.Fprintln(a.out)
	}
}

func (a *app) printFindings(report *check.Report) {
	for _, s := range report.Sources {
		if s.Reached {
			fmt.Fprintf(a.out, "ok      %s (%s): reached, %d rows sampled\n", s.Name, s.Type, s.Sampled)
		}
	}
	// Faults come last, where they stay on the screen.
	for _, f := range append(report.Findings[report.Faults:], report.Findings[:report.Faults]...) {
		level, where := "advice", f.Source
		if f.Fault {
			level = "FAULT"
		}
		if f.Entity != "" {
			where = strings.TrimSuffix(f.Entity+"."+f.Field, ".") + " in " + f.Source
		}
		fmt.Fprintf(a.out, "%-7s %s: %s\n", level, where, f.Message)
	}
	fmt.Fprintf(a.out, "\nFaults: %d. Advice: %d.\n", report.Faults, len(report.Findings)-report.Faults)
}
