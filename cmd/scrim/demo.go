package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"scrim/adapters/config"
	"scrim/adapters/console"
	"scrim/adapters/demo"
	"scrim/adapters/gateway"
	"scrim/adapters/identity"
	"scrim/adapters/node"
	"scrim/audit/event"
	"scrim/broker"
)

func demoCommand(a *app) *cobra.Command {
	var dir string
	var serve bool
	cmd := &cobra.Command{
		Use: "demo", Short: "See the whole story on built-in data", GroupID: groupStart, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			path, err := demo.Write(ctx, dir)
			if err != nil {
				return err
			}
			cfg, err := config.Load(path)
			if err != nil {
				return err
			}
			options := node.Options{Log: a.log}
			if serve {
				if err := demo.Prelude(ctx, path, options); err != nil {
					return err
				}
			}
			return node.Run(ctx, cfg, options, systemUser(), event.Stages[:], func(s *node.Service) error {
				if err := demo.Tour(ctx, s, a.out); err != nil {
					return err
				}
				a.printNextSteps(path, serve)
				if serve {
					return a.serveDemo(ctx, s)
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "scrim-demo", "the `folder` for the demo's configuration, data and state")
	cmd.Flags().BoolVar(&serve, "serve", false, "then serve MCP and the web console, and print how to reach them")
	return cmd
}

// invocation is what the user types to run this program.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/scrim"
	}
	return os.Args[0]
}

func (a *app) printNextSteps(path string, serving bool) {
	self := invocation()
	fmt.Fprintf(a.out, "\nThe configuration, data and log are in %s. Try:\n\n", filepath.Dir(path))
	fmt.Fprintf(a.out, "   %s --config %s call findRecords '{\"entity\": {\"name\": \"CUSTOMER\"}, \"pagination\": {\"limit\": 2}}'\n", self, path)
	fmt.Fprintf(a.out, "   %s --config %s audit log\n", self, path)
	if !serving {
		fmt.Fprintf(a.out, "   %s demo --dir %s --serve\n", self, filepath.Dir(path))
	}
}

func (a *app) serveDemo(ctx context.Context, s *node.Service) error {
	if probe, err := gateway.Listen(s.Config.Gateway); err != nil {
		s.Config.Gateway.Listen = "127.0.0.1:0" // the usual port is taken
	} else if err := probe.Close(); err != nil {
		return err
	}
	caller, err := s.Config.Caller()
	if err != nil {
		return err
	}
	caller.Principal = "demo-agent"
	token, err := identity.Issue(s.Config.Auth, s.Node.Broker.Keys(), caller, 24*time.Hour)
	if err != nil {
		return err
	}
	if err := demo.Populate(ctx, s); err != nil {
		a.log.Warn().Err(err).Msg("the console has less to show than usual")
	}
	defer broker.Start(ctx, func(ctx context.Context) { demo.Bustle(ctx, s) })()

	return s.Listen(ctx, true, func(url string) {
		fmt.Fprintf(a.out, `
Serving MCP at %[1]s until you press Ctrl-C. Paste this into your MCP client's settings:

{"mcpServers": {"scrim": {"type": "http", "url": "%[1]s", "headers": {"Authorization": "Bearer %[2]s"}}}}

Then ask your agent: "What do we know about customer %[3]s, and do our systems agree?"
`, url, token, demo.Featured)
		if err := a.printDemoLink(ctx, s, url); err != nil {
			a.log.Error().Err(err).Msg("there is no sign-in link; scrim console prints one")
		}
	})
}

func (a *app) printDemoLink(ctx context.Context, s *node.Service, url string) error {
	link, err := signInLink(ctx, s.Config, s.Node.Broker, url, demo.Visitor, console.MaxSession)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.out, `
The shop's own agents are at work too. Open the console as %s, who audits, stewards and operates:

   %s

The link works once. For another, or to be %[3]s, who is waiting for an approval:

   %[4]s --config %[5]s console --url %[6]s --principal %[3]s
`, demo.Visitor.Principal, link, demo.Colleague.Principal, invocation(), s.Config.Path, gateway.Root(url))
	return err
}
