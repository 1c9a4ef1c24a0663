package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/survey/check"
	"scrim/adapters/survey/draft"
	"scrim/pipeline/model/policy"
)

func checkCommand(a *app) *cobra.Command {
	options := check.Options{IDs: map[string][]string{}}
	var ids []string
	var add, review bool
	cmd := &cobra.Command{
		Use: "check", Short: "Test the configuration against its sources, and show who can see what", GroupID: groupStart, Args: cobra.NoArgs,
		Long: "Reaches each source, and lists declared fields that are gone, fields with no class, PUBLIC fields whose samples look\n" +
			"personal, and searchable fields with no index. It ranks the fields that are redacted until you decide.\n" +
			"It prints no value. It exits with 1 on a fault, and 0 with only advice.",
		Example: "  scrim check --id CUSTOMER=123",
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, given := range ids {
				entity, id, ok := strings.Cut(given, "=")
				if !ok {
					return errors.New("--id takes ENTITY=ID, such as CUSTOMER=123")
				}
				options.IDs[entity] = append(options.IDs[entity], id)
			}
			if add {
				return a.addColumns(cmd.Context())
			}
			cfg, err := a.config()
			if err != nil {
				return err
			}
			report, err := check.Run(cmd.Context(), cfg, options)
			if err != nil {
				return err
			}
			switch {
			case a.json:
				err = a.printJSON(report)
			case review:
				a.printReview(report.Review, len(report.Review))
				a.printFaults(report)
			default:
				a.printAccess(report.Access)
				a.printReview(report.Review, shortReview)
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
	cmd.Flags().BoolVar(&review, "review", false, "list all the fields that await a decision, and of the rest only faults")
	cmd.Flags().BoolVar(&add, "add", false, "in place of checking, add the tables' undeclared columns to the file, none of them readable")
	cmd.MarkFlagsMutuallyExclusive("add", "review")
	return cmd
}

func (a *app) addColumns(ctx context.Context) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	added, err := draft.AddColumns(ctx, cfg)
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(added)
	}
	for _, column := range added {
		fmt.Fprintf(a.out, "%s in %s: %s\n", column.Entity, column.Source, column.Line)
	}
	fmt.Fprintf(a.out, "Columns added to %s: %d.\n", cfg.Path, len(added))
	return nil
}

// shortReview is how many undecided fields are listed without --review.
const shortReview = 10

func (a *app) printReview(doubts []check.Doubt, most int) {
	if len(doubts) == 0 {
		return
	}
	fmt.Fprintf(a.out, "Redacted until you decide (%d), the most useful first. To keep one closed and off this list, add action: redact.\n\n", len(doubts))
	var rows []table.Row
	for _, d := range doubts[:min(most, len(doubts))] {
		class := cmp.Or(string(d.Class), "(keep it closed)")
		if d.OfSomeone && d.Class == policy.Public {
			class += ", unless it is personal"
		}
		rows = append(rows, table.Row{d.Entity + "." + d.Field, d.Source, d.Holds, fmt.Sprint(d.Filled, "%"), class})
	}
	a.printTable(table.Row{"field", "source", "holds", "filled", "to release it"}, rows)
	if len(doubts) > most {
		fmt.Fprintln(a.out, "scrim check --review lists them all.")
	}
	fmt.Fprintln(a.out)
}

func (a *app) printFaults(report *check.Report) {
	for _, f := range report.Findings[:report.Faults] {
		a.printFinding("FAULT", f)
	}
	fmt.Fprintf(a.out, "\nFaults: %d. Advice: %d.\n", report.Faults, len(report.Findings)-report.Faults)
}

func (a *app) printFinding(level string, f check.Finding) {
	where := f.Source
	if f.Entity != "" {
		where = strings.TrimSuffix(f.Entity+"."+f.Field, ".") + " in " + f.Source
	}
	fmt.Fprintf(a.out, "%-7s %s: %s\n", level, where, f.Message)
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
	for _, f := range report.Findings[report.Faults:] {
		a.printFinding("advice", f)
	}
	a.printFaults(report) // last, where they stay on the screen
}
