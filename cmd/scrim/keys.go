package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
	"scrim/broker/keyring"
)

func keysCommand(a *app) *cobra.Command {
	list := acting(a, &cobra.Command{Use: "list", Short: "List the keys, without their secrets", Args: cobra.NoArgs},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.Key, error) {
			return o.Keys(ctx, who)
		}, a.printKeys)

	rotate := acting(a, &cobra.Command{
		Use: "rotate [KEY...]", Short: "Replace some keys, or all, while serving",
		Long: fmt.Sprintf("Replaces the keys named, or all of them: %s.\n"+
			"No pseudonym changes, tokens stay valid, and old checkpoints still verify.\n"+
			"Back the keyring up afterwards, and copy it at once to each machine that has its own.", commas(keyring.Purposes())),
	}, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) ([]operator.Key, error) {
		var purposes []keyring.Purpose
		for _, arg := range args {
			purposes = append(purposes, keyring.Purpose(strings.ToLower(arg)))
		}
		if slices.Contains(purposes, "all") {
			purposes = nil
		}
		return o.RotateKeys(ctx, who, purposes...)
	}, a.printNewKeys)

	revoke := acting(a, &cobra.Command{Use: "revoke-tokens", Short: "Stop accepting every token that scrim token has printed so far", Args: cobra.NoArgs},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.Key, error) {
			return o.RevokeTokens(ctx, who)
		}, a.printNewKeys)

	duplicate := acting(a, &cobra.Command{
		Use: "copy HOLDER FILE", Short: "Write a keyring with only the keys that another machine needs", Args: cobra.ExactArgs(2),
		Long: "Writes a new keyring file for one of these holders:\n\n" +
			"  signer    every key\n" +
			"  gateway   all but the key that signs checkpoints\n" +
			"  stage     as for a gateway, without the key of the built-in token issuer\n" +
			"  auditor   what checks the live log; it opens no call, case or pseudonym",
		Example: "  scrim keys copy stage keyring-stage.json",
	}, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) ([]operator.Key, error) {
		return o.CopyKeys(ctx, who, args[0], args[1])
	}, a.printKeys)
	return family("keys", "List, rotate and copy the keyring's keys", list, rotate, revoke, duplicate)
}

func (a *app) printKeys(keys []operator.Key) {
	printList(a, keys, "This copy of the keyring has no keys.", table.Row{"key", "id", "created", "use"}, func(k operator.Key) []string {
		use := "kept for what it wrote"
		if k.Current {
			use = "current"
		}
		return []string{string(k.Purpose), k.ID.String(), moment(k.Created), use}
	})
}

func (a *app) printNewKeys(keys []operator.Key) {
	a.printKeys(keys)
	fmt.Fprintln(a.err, "The keyring has changed: replace its backups, and any copies on other machines.")
}
