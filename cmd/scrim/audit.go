package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"scrim/adapters/config"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/receipt"
	"scrim/audit/verify"
	"scrim/broker"
)

func auditCommand(a *app) *cobra.Command {
	cmd := family("audit", "Search, verify, export and keep the audit log",
		logCommand(a), whoCommand(a), keyCommand(a), checkpointCommand(a), verifyCommand(a), proofCommand(a),
		receiptCommand(a), exportCommand(a), pruneCommand(a), recoverCommand(a))
	cmd.GroupID = groupAudit
	return cmd
}

func keyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "key", Short: "Print the log's public key", Args: cobra.NoArgs,
		Long:    "Prints the public key that checks checkpoints and bundles; after a rotation, one a line. A key taken earlier keeps working.",
		Example: "  scrim audit key > scrim.pub",
	}
	forWitness := cmd.Flags().Bool("for-witness", false, "name the key as witnesses know the log, which differs after a recorded loss")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// This may be the first run: an auditor takes the key before there is a log.
		return a.withBroker(cmd.Context(), func(cfg *config.Config, b *broker.Broker) error {
			log := journal.Read(b, cfg.Audit)
			keys, err := log.Keys()
			if *forWitness {
				keys, err = log.KeysForWitness(cmd.Context())
			}
			if err != nil {
				return err
			}
			return a.printEither(map[string]any{"origin": keys.Origin(), "keys": keys.List()}, keys.String())
		})
	}
	return cmd
}

func checkpointCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", Short: "Print a signed checkpoint that covers all events so far", Args: cobra.NoArgs,
		Long:    "Prints a signed checkpoint. Kept out of the operator's reach, it exposes any later change to the events that it covers.",
		Example: "  scrim audit checkpoint > january.checkpoint",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withJournal(cmd.Context(), func(j *journal.Journal, _ *index.Index) error {
				c, err := j.Checkpoint(cmd.Context())
				if err != nil {
					return err
				}
				return a.printEither(c, c.Note)
			})
		},
	}
}

// withLog runs a command that only reads the audit log.
func (a *app) withLog(ctx context.Context, use func(*journal.Log, *index.Index) error) error {
	return a.checking(a.withBroker(ctx, func(cfg *config.Config, b *broker.Broker) error {
		log := journal.Read(b, cfg.Audit)
		return use(log, index.Open(b, log))
	}))
}

// withJournal runs a command that signs or writes the audit log, and needs no other state.
func (a *app) withJournal(ctx context.Context, use func(*journal.Journal, *index.Index) error) error {
	return a.checking(a.withBroker(ctx, func(cfg *config.Config, b *broker.Broker) error {
		// No logger: these commands say themselves what is wrong with the log.
		j, err := journal.Open(ctx, b, journal.Options{Config: cfg.Audit, Log: a.log.Output(io.Discard)})
		if err != nil {
			return err
		}
		err = use(j, index.Open(b, j.Log))
		if unsigned := j.Close(); unsigned != nil {
			a.log.Warn().Err(unsigned).Msg("the last events have no checkpoint yet")
		}
		return err
	}))
}

// checking prints an error that means a failed check, and turns it into exit status 1. It returns other errors as they are.
func (a *app) checking(err error) error {
	problem, isProblem := errors.AsType[*verify.Problem](err)
	_, isMismatch := errors.AsType[receipt.Mismatch](err)
	if !isProblem && !isMismatch && !errors.Is(err, receipt.ErrNoCall) && !errors.Is(err, receipt.ErrNoReceipt) && !errors.Is(err, journal.ErrLoss) {
		return err
	}
	fmt.Fprintln(a.err, "scrim:", err)
	if a.json {
		failure := struct {
			OK      bool            `json:"ok"`
			Message string          `json:"message"`
			Problem *verify.Problem `json:"problem,omitzero"`
		}{false, err.Error(), problem}
		if err := a.printJSON(failure); err != nil {
			return err
		}
	}
	return errFailed
}

func (a *app) printEither(v any, text string) error {
	if a.json {
		return a.printJSON(v)
	}
	_, err := io.WriteString(a.out, text)
	return err
}

// periodFlags adds --since and --until, and returns what reads them.
func periodFlags(cmd *cobra.Command) func() (since, until time.Time, err error) {
	since := cmd.Flags().String("since", "", "from this `time`: 2027-01-31, 2027-01-31T09:30:00Z, or a span before now such as 24h or 90d")
	until := cmd.Flags().String("until", "", "up to this `time`; a date includes that day (UTC)")
	return func() (time.Time, time.Time, error) { return index.ParsePeriod(*since, *until, time.Now()) }
}
