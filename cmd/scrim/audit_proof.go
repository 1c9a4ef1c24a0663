package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"scrim/audit/bundle"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/receipt"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

type provenEvent struct {
	Index int64          `json:"index"`
	Event jsontext.Value `json:"event"`
	Proof string         `json:"proof"`
}

func (a *app) printProofs(proofs []*tree.Proof, text func(*tree.Proof) string) error {
	var events []provenEvent
	var all strings.Builder
	for _, p := range proofs {
		events = append(events, provenEvent{p.Index, p.Line, p.String()})
		all.WriteString(text(p))
	}
	return a.printEither(map[string]any{"ok": true, "events": events}, all.String())
}

func proofCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "proof CALL", Short: "Print proofs that one call's events are in the log", Args: cobra.ExactArgs(1),
		Long:    "Prints an inclusion proof (c2sp.org/tlog-proof) for each event of a call. They disclose no other event.",
		Example: "  scrim audit proof K3FJ2M7QW4ZC6XR5TB2A > call.tlog-proof\n  scrim audit verify --proof call.tlog-proof --key scrim.pub",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withJournal(cmd.Context(), func(j *journal.Journal, x *index.Index) error {
				found, err := receipt.FromLog(cmd.Context(), j, x, args[0])
				if err != nil {
					return err
				}
				return a.printProofs(found.Proofs, (*tree.Proof).String)
			})
		},
	}
}

func (a *app) verifyProof(path string, held *evidence) error {
	keys, err := held.keys()
	if err != nil {
		return err
	}
	text, err := bundle.ReadSaved(path)
	if err != nil {
		return err
	}
	proofs, err := keys.OpenProofs(text)
	if err != nil {
		return verify.Problemf(verify.Forged, verify.Nowhere, "%s: %v", path, err)
	}
	policy, err := held.policy()
	if err != nil {
		return err
	}
	cosigned := map[*tree.Proof]string{}
	for _, p := range proofs {
		var r verify.Report
		if err := r.CheckWitnesses(policy, p.Checkpoint, []tree.Checkpoint{p.Checkpoint}); err != nil {
			return err
		}
		cosigned[p] = cosignatures(&r)
	}
	return a.printProofs(proofs, func(p *tree.Proof) string {
		return fmt.Sprintf("OK: event %d of %d in %s is\n%s\n%s", p.Index, p.Checkpoint.Size, p.Checkpoint.Origin, inert(string(p.Line)), cosigned[p])
	})
}

func receiptCommand(a *app) *cobra.Command {
	var held evidence
	cmd := &cobra.Command{
		Use: "receipt FILE", Short: "Prove that a saved result is exactly what a call released", Args: cobra.ExactArgs(1),
		Long:    "Checks a whole MCP result, as scrim call prints it, against the digest in the log. Its layout and key order do not matter; any other change does.",
		Example: "  scrim audit receipt result.json\n  scrim audit receipt result.json --bundle export --key scrim.pub",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.checking(a.checkReceipt(cmd.Context(), args[0], &held))
		},
	}
	held.addFlags(cmd)
	return cmd
}

func (a *app) checkReceipt(ctx context.Context, path string, held *evidence) error {
	text, err := bundle.ReadSaved(path)
	if err != nil {
		return err
	}
	result, err := receipt.Parse([]byte(text))
	if err != nil {
		return err
	}
	found, err := a.findCall(ctx, result.Call, held)
	if err != nil {
		return err
	}
	r, err := found.Match(result)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(struct {
			OK bool `json:"ok"`
			*receipt.Release
		}{true, r})
	}
	fmt.Fprintln(a.out, "OK: this is exactly what the call released.")
	a.printFacts("call", r.Call, "released", moment(r.Time), "principal", r.Principal, "purpose", r.Purpose, "case", r.Case, "tool", r.Tool,
		"subjects", strconv.Itoa(len(r.Subjects)), "event", fmt.Sprintf("%d of %d in %s", r.Index, r.Checkpoint.Size, r.Checkpoint.Origin))
	return nil
}

func (a *app) findCall(ctx context.Context, call string, held *evidence) (found *receipt.Evidence, err error) {
	if held.bundle != "" {
		b, keys, err := held.open()
		if err != nil {
			return nil, err
		}
		return receipt.FromBundle(ctx, b, keys, call)
	}
	err = a.withJournal(ctx, func(j *journal.Journal, x *index.Index) (err error) {
		if found, err = receipt.FromLog(ctx, j, x, call); err != nil {
			return err
		}
		return held.vouches(found.Checkpoint)
	})
	return found, err
}
