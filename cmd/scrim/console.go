package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"scrim/adapters/config"
	"scrim/adapters/console"
	"scrim/adapters/identity"
	"scrim/adapters/operator"
	"scrim/broker"
	"scrim/pipeline/model/policy"
)

func consoleCommand(a *app) *cobra.Command {
	var (
		who      operator.Actor
		address  string
		lifetime = console.MaxSession
	)
	cmd := &cobra.Command{
		Use: "console", Short: "Print a link that signs in to the web console", GroupID: groupServe, Args: cobra.NoArgs,
		Long:    "Prints a link that signs in, once, to the console that scrim serve has at /console.",
		Example: "  scrim console\n  scrim console --principal sam --role steward",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if lifetime > console.MaxSession {
				return fmt.Errorf("--expires is at most %.0fh", console.MaxSession.Hours())
			}
			return a.withBroker(cmd.Context(), func(cfg *config.Config, b *broker.Broker) (err error) {
				if address == "" {
					address = cfg.Gateway.ConfiguredURL()
				}
				if cfg.Auth.Issuer != "" {
					return errors.New("auth.issuer is set, so people sign in through that provider; open " + console.Address(address))
				}
				if who.Roles, err = console.Roles(cfg.Policy, who.Roles); err != nil {
					return err
				}
				link, err := signInLink(cmd.Context(), cfg, b, address, who, lifetime)
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(map[string]any{"link": link, "principal": who.Principal, "roles": who.Roles})
				}
				_, err = fmt.Fprintln(a.out, link)
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&who.Principal, "principal", systemUser(), "the `name` under which the person's actions are recorded")
	flags.StringSliceVar(&who.Roles, "role", nil, "a `role` of security-policy.roles; by default, all that open the console")
	flags.StringVar(&who.Case, "case", "", "the `case` in which the person may reveal and conceal; by default, that of local-caller")
	flags.StringVar(&address, "url", "", "the `address` at which Scrim is reached; by default, from public-url or listen")
	flags.Var((*span)(&lifetime), "expires", "how long the link, and the session that it opens, last")
	return cmd
}

func signInLink(ctx context.Context, cfg *config.Config, b *broker.Broker, address string, who operator.Actor, lifetime time.Duration) (string, error) {
	auth, caller := cfg.Auth, policy.Caller{Principal: who.Principal, Roles: who.Roles, Case: who.Case}
	auth.Scope = identity.RevealScope
	if caller.Case == "" && cfg.LocalCaller != nil {
		caller.Case = cfg.LocalCaller.Case
	}
	token, err := identity.Issue(auth, b.Keys(), caller, lifetime)
	if err != nil {
		return "", err
	}
	return console.Link(ctx, b, address, token)
}
