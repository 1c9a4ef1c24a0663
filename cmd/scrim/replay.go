package main

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/config"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline/model/policy"
	"scrim/replay"
)

func replayCommand(a *app) *cobra.Command {
	var bundleDir, policyFile string
	cmd := &cobra.Command{
		Use: "replay", Short: "Derive every recorded decision again, or ask what another policy would have changed",
		GroupID: groupAudit, Args: cobra.NoArgs,
		Long: "Derives each stage's decision again from its event and the policy then in force, and reports any that differ.\n" +
			"It reads no source. It trusts the log: check that with scrim audit verify.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if bundleDir == "" {
				if err := a.requireState(); err != nil {
					return err
				}
				return a.withBroker(cmd.Context(), func(cfg *config.Config, b *broker.Broker) error {
					return a.replay(cmd.Context(), journal.Read(b, cfg.Audit), policyFile, b.Keys().Digest)
				})
			}
			log, err := bundle.Open(bundleDir)
			if err != nil {
				return err
			}
			// Without the keyring no commitment can be matched, so those answers are unknown.
			return a.replay(cmd.Context(), log, policyFile, func(_ string, data []byte) [32]byte { return sha256.Sum256(data) })
		},
	}
	cmd.Flags().StringVar(&bundleDir, "bundle", "", "replay the bundle in this `folder` or zip file, not the live log")
	cmd.Flags().StringVar(&policyFile, "policy", "", "ask what would have been different under this configuration `file`")
	return cmd
}

func (a *app) replay(ctx context.Context, log event.Log, policyFile string, commit policy.Committer) error {
	var proposed []byte
	if policyFile != "" {
		cfg, err := config.Load(policyFile)
		if err != nil {
			return err
		}
		if proposed, err = cfg.Document(commit); err != nil {
			return err
		}
	}
	replayer, err := replay.New(log, proposed)
	if err != nil {
		return err
	}
	if err := replayer.Run(ctx); err != nil {
		return err
	}
	report := replayer.Report()
	if a.json {
		err = a.printJSON(report)
	} else {
		a.printReplay(report)
	}
	if err == nil && report.Differences > 0 {
		return errFailed
	}
	return err
}

func (a *app) printReplay(report replay.Report) {
	fmt.Fprintf(a.out, "Replayed %d decisions of %d calls: %d differ", report.Decisions, report.Calls, report.Differences)
	if report.Unknown > 0 {
		fmt.Fprintf(a.out, ", and for %d the log cannot tell everything", report.Unknown)
	}
	fmt.Fprintln(a.out, ".")
	if report.Skipped > 0 {
		fmt.Fprintf(a.out, "%d events were skipped, because their calls began before the first event here.\n", report.Skipped)
	}
	var rows []table.Row
	for _, g := range report.Groups {
		rows = append(rows, table.Row{g.Roles, g.Tool, g.Field, g.Change, g.Recorded, g.Derived, g.Calls, g.First})
	}
	if rows != nil {
		fmt.Fprintln(a.out)
		a.printTable(table.Row{"roles", "tool", "field", "change", "recorded", "derived", "calls", "first call"}, rows)
	}
}
