package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
	"scrim/audit/export"
	"scrim/audit/index"
	"scrim/audit/journal"
)

func exportCommand(a *app) *cobra.Command {
	var r export.Spec
	var held evidence
	var format, output string
	cmd := &cobra.Command{
		Use: "export", Short: "Export events as JSON lines, CSV, OCSF, an HTML report or a verifiable bundle", Args: cobra.NoArgs,
		Long: "Exports the whole log, a period or one case. Only a bundle can be verified. The export is itself recorded.",
		Example: "  scrim audit export --format bundle --output export\n" +
			"  scrim audit export --format html --since 2027-01-01 --until 2027-01-31 --output january.html\n" +
			"  scrim audit export --format ocsf --follow --output siem.jsonl",
	}
	period := periodFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&format, "format", string(export.JSONL), "jsonl, csv, ocsf, html or bundle")
	flags.StringVarP(&output, "output", "o", "", "write to this `path`, a new folder for a bundle, and not to standard output")
	flags.StringVar(&r.Case, "case", "", "only this `case`")
	flags.BoolVarP(&r.Follow, "follow", "f", false, "go on adding events; run again, it resumes where it stopped")
	flags.StringVar(&r.Cursor, "cursor", "", "start after, and remember, the position in this `file` (when following into a file: OUTPUT.cursor)")
	flags.StringVar(&held.checkpoint, "checkpoint", "", "make a bundle of a period or case checkable against the auditor's checkpoint in this `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if r.Format, err = export.ParseFormat(format); err != nil {
			return err
		}
		if r.Since, r.Until, err = period(); err != nil {
			return err
		}
		if output == "-" {
			output = ""
		}
		if r.Format == export.Bundle && output == "" {
			return errors.New("a bundle is a folder; name a new one with --output")
		}
		r.Principal = operator.SystemUser().Principal
		return a.withJournal(cmd.Context(), func(j *journal.Journal, x *index.Index) error {
			keys, err := j.Keys()
			if err == nil {
				r.Earlier, err = held.earlier(keys)
			}
			if err != nil {
				return err
			}
			return a.export(cmd.Context(), operator.Exporter(j, x), r, output)
		})
	}
	return cmd
}

func (a *app) export(ctx context.Context, x export.Exporter, r export.Spec, output string) (err error) {
	var result export.Result
	if output == "" {
		result, err = x.Write(ctx, a.out, r)
	} else {
		result, err = x.Save(ctx, output, r)
	}
	if result.Unrecorded != "" {
		fmt.Fprintln(a.err, "scrim: this export is not recorded, because", result.Unrecorded)
	}
	if result.Archived > 0 && r.Format == export.CSV && err == nil {
		fmt.Fprintf(a.err, "scrim: archived calls are left out: a prune moved the first %s events to an archive\n", humanize.Comma(result.Archived))
	}
	fmt.Fprint(a.err, troubles(result.Witnesses))
	if result.Gaps != nil && err == nil {
		fmt.Fprintf(a.err, "scrim: this export is not whole, because %s\n", result.Gaps)
	}
	switch {
	case err != nil || output == "":
		return err
	case r.Format == export.HTML:
		return a.printEither(result, fmt.Sprintf("Wrote the report to %s.\n", output))
	}
	return a.printEither(result, fmt.Sprintf("Wrote %s events to %s.\n", humanize.Comma(result.Events), output))
}
