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

var _ = register(keysCommand)

func keysCommand(a *app) *cobra.Command {
	list := acting(a, &cobra.Command{Use: "list", Short: "List the keys, without their secrets", Args: cobra.NoArgs},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.Key, error) {
			return o.Keys(ctx, who)
		}, a.printKeys)

	rotate := acting(a, &cobra.Command{
		Use: "rotate [KEY...]", Short: "Replace some keys, or all, while serving",
		Long: fmt.Sprintf("Replaces the keys named, or all of them: %v.\n"+
			"No pseudonym changes, tokens stay valid, and old checkpoints still verify.\n"+
			"Back the keyring up afterwards, and copy it at once to each machine that has its own.", keyring.Purposes()),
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
	return family("keys", "List and rotate the keyring's keys", list, rotate, revoke)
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
