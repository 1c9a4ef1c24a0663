package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
	"scrim/audit/bundle"
	"scrim/audit/index"
	"scrim/audit/journal"
)

func pruneCommand(a *app) *cobra.Command {
	var before, archive string
	cmd := &cobra.Command{
		Use: "prune --before TIME --archive FOLDER", Short: "Move old events to an archive, and free their space", Args: cobra.NoArgs,
		Long:    "Writes the events from before a time to a bundle, verifies it, records that in the log, and only then removes them from the broker.",
		Example: "  scrim audit prune --before 365d --archive /archive/scrim-2026",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if before == "" || archive == "" {
				return errors.New("give both --before, the time from which events stay, and --archive, a new folder for the rest")
			}
			cut, err := index.ParseTime(before, time.Now())
			if err != nil {
				return err
			}
			return a.withJournal(cmd.Context(), func(j *journal.Journal, _ *index.Index) error {
				pruned, err := j.Prune(cmd.Context(), operator.SystemUser().Principal, cut, archive)
				switch {
				case err != nil:
					return err
				case pruned.Events == 0:
					return a.printEither(pruned, "No event is that old; nothing was pruned.\n")
				}
				return a.printEither(pruned, fmt.Sprintf("Moved %s events to %s. The log now starts at event %s.\n",
					humanize.Comma(pruned.Events), archive, humanize.Comma(pruned.Checkpoint.Size)))
			})
		},
	}
	cmd.Flags().StringVar(&before, "before", "", "prune what is older than this `time`: 2027-01-31, or a span such as 365d")
	cmd.Flags().StringVar(&archive, "archive", "", "a new `folder` for the bundle of the pruned events")
	return cmd
}

func recoverCommand(a *app) *cobra.Command {
	var dir string
	var options journal.RecoverOptions
	cmd := &cobra.Command{
		Use: "recover", Short: "Rebuild a damaged log from a bundle, or record the loss", Args: cobra.NoArgs,
		Long: "Rebuilds the log from what is still authentic in the store, and from a bundle. It changes nothing if events\n" +
			"would be missing, unless --accept-loss is given. Stop other Scrim processes first.",
		Example: "  scrim audit recover --bundle /backup/scrim-log",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Principal = operator.SystemUser().Principal; dir != "" {
				if options.Bundle, err = bundle.Open(dir); err != nil {
					return err
				}
			}
			return a.withJournal(cmd.Context(), func(j *journal.Journal, _ *index.Index) error {
				r, err := j.Recover(cmd.Context(), options)
				switch {
				case err != nil:
					return err
				case !r.Rebuilt:
					return a.printEither(r, "The log is sound; nothing was changed.\n")
				case len(r.Losses) > 0:
					return a.printEither(r, fmt.Sprintf("Rebuilt the log, which now records a loss at events %v. Give your auditors a new checkpoint.\n"+
						"To any witness it is now a new log: give each the key that `scrim audit key --for-witness` prints.\n", r.Losses))
				}
				return a.printEither(r, fmt.Sprintf("Rebuilt the log with no event missing; it has %s.\n", humanize.Comma(r.Events)))
			})
		},
	}
	cmd.Flags().StringVar(&dir, "bundle", "", "take the damaged events from the bundle in this `folder` or zip file")
	cmd.Flags().BoolVar(&options.AcceptLoss, "accept-loss", false, "go on without missing events, and record that in the log for good")
	return cmd
}
