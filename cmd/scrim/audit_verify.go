package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"scrim/audit/bundle"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
)

// evidence is the flags that name what an auditor holds.
type evidence struct{ bundle, key, checkpoint, witness string }

func (e *evidence) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&e.bundle, "bundle", "", "check against the bundle in this `folder` or zip file, with no configuration, broker or secret")
	cmd.Flags().StringVar(&e.key, "key", "", "the `file` with the public key, from scrim audit key")
}

func (e *evidence) keys() (*tree.Keys, error) {
	if e.key == "" {
		return nil, errors.New("--key is needed too: a file with what `scrim audit key` prints")
	}
	keys, err := bundle.ReadKeys(e.key)
	if err != nil {
		return nil, fmt.Errorf("--key: %w", err)
	}
	return keys, nil
}

func (e *evidence) open() (*bundle.Bundle, *tree.Keys, error) {
	keys, err := e.keys()
	if err != nil {
		return nil, nil, err
	}
	b, err := bundle.Open(e.bundle)
	return b, keys, err
}

func (e *evidence) earlier(keys *tree.Keys) (tree.Checkpoint, error) {
	if e.checkpoint == "" {
		return tree.Checkpoint{}, nil
	}
	return bundle.ReadCheckpoint(e.checkpoint, keys)
}

func (e *evidence) policy() (witness.Policy, error) {
	if e.witness == "" {
		return witness.Policy{}, nil
	}
	policy, err := bundle.ReadPolicy(e.witness)
	if err != nil {
		return policy, fmt.Errorf("--witness: %w", err)
	}
	return policy, nil
}

// vouches checks that the key which the auditor gave, if any, signed the live log's checkpoint.
func (e *evidence) vouches(c tree.Checkpoint) error {
	if e.key == "" {
		return nil
	}
	keys, err := e.keys()
	if err != nil {
		return err
	}
	if _, err := keys.Open(c.Note); err != nil {
		return verify.Problemf(verify.Forged, verify.Nowhere, "the log's last checkpoint: %v", err)
	}
	return nil
}

func verifyCommand(a *app) *cobra.Command {
	var held evidence
	var proof string
	var incremental bool
	cmd := &cobra.Command{
		Use: "verify", Short: "Check that no event was edited, dropped, reordered or cut off", Args: cobra.NoArgs,
		Long: "Checks the live log, or a bundle, against its signed checkpoints; each writer's numbering; and the order of each call's stages.\n" +
			"Only a witness, or an earlier checkpoint that you kept, can expose a log that the key's holder rewrote.",
		Example: "  scrim audit verify\n  scrim audit verify --bundle export --key scrim.pub --checkpoint january.checkpoint\n" +
			"  scrim audit verify --bundle export.zip --key scrim.pub --witness witness.pub",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case incremental && held.checkpoint == "":
				return errors.New("--incremental needs the --checkpoint to start from")
			case proof != "":
				return a.checking(a.verifyProof(proof, &held))
			case held.bundle != "":
				return a.checking(a.verifyBundle(cmd.Context(), &held, incremental))
			}
			if err := a.requireState(); err != nil {
				return err
			}
			return a.withLog(cmd.Context(), func(log *journal.Log, _ *index.Index) error {
				return a.verifyLog(cmd.Context(), log, &held, incremental)
			})
		},
	}
	held.addFlags(cmd)
	cmd.Flags().StringVar(&held.checkpoint, "checkpoint", "", "also check that the log extends the earlier checkpoint in this `file` (or that ends this bundle)")
	cmd.Flags().StringVar(&held.witness, "witness", "", "also require the cosignature of the key, or the quorum of the tlog-policy, in this `file`")
	cmd.Flags().BoolVar(&incremental, "incremental", false, "trust the events that --checkpoint covers, and check only the rest")
	cmd.Flags().StringVar(&proof, "proof", "", "check this `file` from scrim audit proof, with --key alone")
	cmd.MarkFlagsMutuallyExclusive("proof", "bundle")
	cmd.MarkFlagsMutuallyExclusive("proof", "checkpoint")
	return cmd
}

func (a *app) verifyLog(ctx context.Context, log *journal.Log, held *evidence, incremental bool) error {
	keys, err := log.Keys()
	if err != nil {
		return err
	}
	report, err := verifying(held, keys, incremental, func(o verify.Options) (*verify.Report, error) { return log.Verify(ctx, o) })
	if errors.Is(err, verify.ErrOutOfReach) {
		return fmt.Errorf("%w; check it against the archive, and then the log against the archive with --checkpoint ARCHIVE", err)
	}
	if err == nil && report.OK {
		err = held.vouches(report.Checkpoint)
	}
	if err != nil {
		return err
	}
	standings, err := log.Witnesses(ctx)
	if err != nil {
		return err
	}
	report.Heed(standings)
	return a.printVerdict(report, verdict(report, "log")+troubles(standings), struct {
		*verify.Report
		Witnesses []witness.Standing `json:"witnesses,omitempty"`
	}{report, standings})
}

func (a *app) verifyBundle(ctx context.Context, held *evidence, incremental bool) error {
	b, keys, err := held.open()
	if err != nil {
		return err
	}
	report, err := verifying(held, keys, incremental, func(o verify.Options) (*bundle.Report, error) { return b.Verify(ctx, keys, o) })
	if errors.Is(err, verify.ErrOutOfReach) {
		return fmt.Errorf("%w; ask for a bundle exported with this --checkpoint", err)
	}
	if err != nil {
		return err
	}
	return a.printVerdict(&report.Report, verdict(&report.Report, "bundle"), report)
}

// verifying runs a verification against the auditor's earlier checkpoint, if any, and the required witnesses.
func verifying[R any](held *evidence, keys *tree.Keys, incremental bool, run func(verify.Options) (*R, error)) (*R, error) {
	earlier, err := held.earlier(keys)
	if err != nil {
		return nil, err
	}
	policy, err := held.policy()
	if err != nil {
		return nil, err
	}
	return run(verify.Options{Earlier: earlier, Incremental: incremental, Witnesses: policy})
}

func (a *app) printVerdict(r *verify.Report, text string, asJSON any) error {
	if err := a.printEither(asJSON, text); err != nil || r.OK {
		return err
	}
	return errFailed
}

func verdict(r *verify.Report, what string) string {
	if !r.OK {
		return fmt.Sprintf("FAILED (%s) %s.\n", r.Problem.Kind, inert(r.Problem.Error())) + cosignatures(r)
	}
	var out strings.Builder
	say := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(&out, format+"\n", args...)
		}
	}
	n := humanize.Comma
	say(true, "OK: the %s verifies. Events: %s. Calls: %s. Checkpoints: %s.", what, n(r.Events), n(r.Calls), n(int64(r.Checkpoints)))
	say(r.Checkpoints > 0, "The last checkpoint of %s covers %s events.", r.Checkpoint.Origin, n(r.Checkpoint.Size))
	say(r.Extends, "It extends the earlier checkpoint.")
	out.WriteString(cosignatures(r))
	say(!r.Complete, "Its events are authentic, but others were left out, so it is not proven complete.")
	say(r.Complete && r.Events > 0 && (r.From > 0 || r.To < r.Checkpoint.Size), "Checked: events %s to %s, with none left out between them.", n(r.From), n(r.To-1))
	say(r.Uncovered > 0, "Events that no checkpoint covers yet: %s.", n(r.Uncovered))
	say(r.Unfinished > 0, "Calls that had not finished, which is no sign of tampering: %d (%s).", r.Unfinished, inert(strings.Join(r.UnfinishedCalls, " ")))
	say(r.BeganEarlier > 0, "Calls that began before the events checked: %s.", n(r.BeganEarlier))
	for _, loss := range r.Losses {
		say(true, "LOSS: the log records that events are missing at event %s (recorded %s).", n(loss.Index), moment(loss.Time))
	}
	say(len(r.Losses) == 0 && r.Checkpoint.Losses > 0, "LOSS: the log records that events are missing, outside those that were checked.")
	return out.String()
}

// cosignatures says who has cosigned how much, and when.
func cosignatures(r *verify.Report) string {
	var out strings.Builder
	for _, s := range r.Cosignatures {
		format := "Witness %s cosigned the first %s events at %s.\n"
		if !s.Checked {
			format = "Not checked, since --witness lacks its key: a cosignature in the name of %s, on the first %s events at %s.\n"
		}
		fmt.Fprintf(&out, format, inert(s.Witness), humanize.Comma(s.Size), moment(s.Time))
	}
	if r.OK && r.Witnessed > 0 {
		fmt.Fprintf(&out, "The required cosignatures cover %s events, which is all that those witnesses had seen by then.\n", humanize.Comma(r.Witnessed))
	}
	return out.String()
}

// troubles has a line for each witness that did not cosign the last checkpoint that it was sent.
func troubles(standings []witness.Standing) string {
	var out strings.Builder
	for _, w := range standings {
		if w.Refuses() {
			fmt.Fprintf(&out, "ALARM: witness %s refuses the log: %s.\n", w.Witness, inert(w.Trouble))
		} else if w.Trouble != "" {
			fmt.Fprintf(&out, "Witness %s has not cosigned the last checkpoint: %s.\n", w.Witness, inert(w.Trouble))
		}
	}
	return out.String()
}
