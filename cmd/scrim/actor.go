package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/identity"
	"scrim/adapters/node"
	"scrim/adapters/operator"
)

// An action is the body of a command that a person takes responsibility for.
type action[T any] func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (T, error)

// acting gives a command the --token flag, runs its action, and prints the result
// as JSON or with show. A nil show is for an action that prints as it goes.
func acting[T any](a *app, cmd *cobra.Command, act action[T], show func(T)) *cobra.Command {
	token := cmd.Flags().String("token", "", "act as the principal of this bearer `token`, or of the one in @FILE, and not as the system user")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		err := a.withNode(ctx, func(n *node.Node) (err error) {
			o := n.Operator()
			who := operator.SystemUser()
			if cmd.Flags().Changed("token") { // an empty one must not pass for none
				if who, err = bearer(ctx, n, o, *token); err != nil {
					return err
				}
			}
			result, err := act(ctx, o, who, args)
			switch {
			case err != nil || show == nil:
				return err
			case a.json:
				return a.printJSON(result)
			}
			show(result)
			return nil
		})
		refusal, refused := errors.AsType[*operator.Refusal](err)
		if !refused {
			return err
		}
		fmt.Fprintln(a.err, "scrim:", refusal)
		if a.json {
			if err := a.printJSON(refusal); err != nil {
				return err
			}
		}
		return errFailed
	}
	return cmd
}

func bearer(ctx context.Context, n *node.Node, o *operator.Operator, token string) (who operator.Actor, err error) {
	if path, inFile := strings.CutPrefix(token, "@"); inFile {
		text, err := os.ReadFile(path)
		if err != nil {
			return who, err
		}
		token = string(text)
	}
	verifier, err := identity.NewVerifier(n.Config.Auth, n.Broker.Keys(), n.Config.Policy.Claims(), n.Config.Gateway.Resources("")...)
	if err != nil {
		return who, err
	}
	verified, err := verifier.Verify(ctx, strings.TrimSpace(token))
	if errors.Is(err, identity.ErrProviderDown) {
		return who, err
	} else if err != nil {
		return who, o.RefuseToken(ctx, err)
	}
	return operator.ActorOf(verified.Caller), nil
}

// family returns a command that only holds others. A slip in their names is an error.
func family(use, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, GroupID: groupOversee, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(members...)
	return cmd
}

// printFacts prints labels and values in turn, leaving out those that are empty.
func (a *app) printFacts(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			fmt.Fprintf(a.out, "%-12s %s\n", pairs[i], inert(pairs[i+1]))
		}
	}
}

// inert quotes text that could steer a terminal or disguise a line.
func inert(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

// printList prints a table with a row of cells for each item, or says that there is none.
func printList[T any](a *app, items []T, none string, header table.Row, cells func(T) []string) {
	if len(items) == 0 {
		fmt.Fprintln(a.out, none)
		return
	}
	rows := make([]table.Row, len(items))
	for i, item := range items {
		for _, cell := range cells(item) {
			rows[i] = append(rows[i], inert(cell))
		}
	}
	a.printTable(header, rows)
}
