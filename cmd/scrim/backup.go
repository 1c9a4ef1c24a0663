package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"scrim/adapters/backup"
	"scrim/adapters/node"
	"scrim/audit/journal"
	"scrim/audit/verify"
)

func backupCommand(a *app) *cobra.Command {
	var keys string
	cmd := &cobra.Command{
		Use: "backup FOLDER --keyring FILE", Short: "Copy the log, cases, pseudonyms and tasks, while serving", GroupID: groupOversee, Args: cobra.ExactArgs(1),
		Long: "Copies all lasting state to a new folder, and the keyring to a new file. A restore needs both.\n" +
			"Whoever has both can re-identify every pseudonym, so keep them apart.",
		Example: "  scrim backup /backups/2027-01-31 --keyring /vault/2027-01-31.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withNode(cmd.Context(), func(n *node.Node) error {
				done, err := backup.Write(cmd.Context(), n.Broker, n.Journal, systemUser(), args[0], keys)
				if err != nil {
					return err
				}
				if done.Unrecorded != "" {
					fmt.Fprintln(a.err, "scrim: this backup is not recorded, because", done.Unrecorded)
				}
				return a.printEither(done, fmt.Sprintf("Backed up %d streams, with %s signed events, to %s. The keyring is in %s; keep the two apart.\n",
					len(done.Streams), humanize.Comma(done.Events), args[0], keys))
			})
		},
	}
	cmd.Flags().StringVar(&keys, "keyring", "", "the new `file` for the keyring's copy (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("keyring"))
	return cmd
}

func restoreCommand(a *app) *cobra.Command {
	var keys string
	cmd := &cobra.Command{
		Use: "restore FOLDER", Short: "Load a backup into a new state folder or an empty cluster", GroupID: groupOversee, Args: cobra.ExactArgs(1),
		Long: "Loads a backup into the configured broker, which must hold no state, and verifies the log.\n" +
			"It need not be the kind of broker that was backed up, so this also moves an installation to a cluster.",
		Example: "  scrim restore /backups/2027-01-31 --keyring /vault/2027-01-31.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			saved, err := backup.Open(cmd.Context(), args[0])
			if err == nil {
				err = saved.PlaceKeyring(cfg.Broker.KeyringPath(cfg.State), keys)
			}
			if err != nil {
				return err
			}
			b, err := node.Connect(cmd.Context(), cfg, node.Options{Log: a.log})
			if err != nil {
				return err
			}
			defer b.Close()
			done, err := saved.Restore(cmd.Context(), b, journal.Options{Config: cfg.Audit, Log: a.log.Output(io.Discard)}, systemUser())
			if _, short := errors.AsType[*verify.Problem](err); short {
				err = fmt.Errorf("the backup is loaded, but calls are refused until `scrim audit recover` has mended its log: %w", err)
			}
			if err != nil {
				return a.checking(err)
			}
			return a.printEither(done, fmt.Sprintf("Restored the backup of %s. The log verifies.\n", moment(done.Time)))
		},
	}
	cmd.Flags().StringVar(&keys, "keyring", "", "the `file` that was saved with the backup, unless the keyring is in its place already")
	return cmd
}
