package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"scrim/adapters/config"
	"scrim/adapters/identity"
	"scrim/adapters/node"
	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
)

func tokenCommand(a *app) *cobra.Command {
	var (
		caller   policy.Caller
		claims   []string
		scope    string
		lifetime = 24 * time.Hour
	)
	cmd := &cobra.Command{
		Use: "token", Short: "Print a bearer token from the built-in issuer", GroupID: groupServe,
		Example: "  scrim token --principal alice --role investigator --purpose investigation --case CASE-1",
		RunE: func(cmd *cobra.Command, more []string) error {
			caller.Roles = append(caller.Roles, more...) // as in --role a b
			caller.Claims = map[string][]string{}
			for _, claim := range claims {
				name, value, ok := strings.Cut(claim, "=")
				if !ok || name == "" {
					return errors.New("--claim takes NAME=VALUE, such as region=EU")
				}
				caller.Claims[name] = append(caller.Claims[name], value)
			}
			cfg, err := a.config()
			if err != nil {
				return err
			}
			keys, err := a.keyring(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			auth := cfg.Auth
			auth.Scope = cmp.Or(scope, auth.Scope)
			token, err := identity.Issue(auth, keys, caller, lifetime)
			if err != nil {
				return err
			}
			a.warnOfUselessToken(cfg.Policy, caller)
			if a.json {
				return a.printJSON(map[string]any{"token": token, "expires": time.Now().Add(lifetime).Round(time.Second).UTC()})
			}
			_, err = fmt.Fprintln(a.out, token)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&caller.Principal, "principal", "", "the `name` under which the token's calls are recorded (required)")
	flags.StringSliceVar(&caller.Roles, "role", nil, "a `role` of security-policy.roles; repeat for several")
	flags.StringVar(&caller.Purpose, "purpose", "", "a `purpose` of security-policy.purposes; by default, a role's own")
	flags.StringVar(&caller.Case, "case", "", "the `case`; by default, the principal's own")
	flags.StringArrayVar(&claims, "claim", nil, "`name=value` of a claim for row rules; repeat for several")
	flags.StringVar(&scope, "scope", "", "`reveal` for /reveal and /conceal; by default, the scope of /mcp")
	flags.Var((*span)(&lifetime), "expires", "how long the token lasts, such as 30m or 30d")
	cobra.CheckErr(cmd.MarkFlagRequired("principal"))
	return cmd
}

// keyring opens the keyring without the broker. Only when there is none is the
// broker needed, to tell a first run from a lost file.
func (a *app) keyring(ctx context.Context, cfg *config.Config) (*keyring.Ring, error) {
	keys, err := keyring.Open(cfg.Broker.KeyringPath(cfg.State))
	if !errors.Is(err, keyring.ErrMissing) {
		return keys, err
	}
	b, err := node.Connect(ctx, cfg, node.Options{Log: a.log})
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return b.Keys(), nil
}

// callsTools reports whether some of the roles are an agent's. Only those need a purpose; a person's actions do not.
func callsTools(p *policy.Policy, roles []string) bool {
	ofPeople := []policy.Capability{
		policy.ViewAudit, policy.ExportAudit, policy.StewardTasks, policy.RequestReidentification, policy.ApproveReidentification, policy.Operate,
		policy.Reveal,
	}
	return slices.ContainsFunc(policy.Capability("").Choices(), func(c policy.Capability) bool {
		return !slices.Contains(ofPeople, c) && p.Can(roles, c)
	})
}

// warnOfUselessToken warns if the policy would refuse the token's calls. The token is still issued, since the policy may be
// about to change.
func (a *app) warnOfUselessToken(p *policy.Policy, caller policy.Caller) {
	var defined []string
	for _, role := range p.Spec.Security.Roles {
		defined = append(defined, role.Name)
	}
	if len(caller.Roles) == 0 || slices.ContainsFunc(caller.Roles, func(role string) bool { return !slices.Contains(defined, role) }) {
		fmt.Fprintf(a.err, "scrim: only these values of --role grant anything: %s\n", strings.Join(defined, ", "))
	} else if callsTools(p, caller.Roles) && p.Purpose(caller.Roles, caller.Purpose) == "" {
		fmt.Fprintf(a.err, "scrim: calls with this token will be refused; --purpose must be one of: %s\n", strings.Join(p.Spec.Security.Purposes, ", "))
	}
}
