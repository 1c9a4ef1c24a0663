package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"scrim/adapters/node"
	"scrim/audit/event"
)

var _ = register(serveCommand)

func serveCommand(a *app) *cobra.Command {
	var names []string
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve MCP over HTTP", GroupID: groupServe, Args: cobra.NoArgs,
		Long: "Serves MCP at /mcp, with /healthz and /readyz. Every request to /mcp needs a bearer token; see scrim token.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			all := append([]event.Stage{event.Gateway}, event.Stages[:]...)
			stages := slices.DeleteFunc(slices.Clone(all), func(s event.Stage) bool { return names != nil && !slices.Contains(names, string(s)) })
			if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(all, event.Stage(name)) }) {
				return fmt.Errorf("--stages takes some of %v", all)
			}
			cfg, err := a.config()
			if err != nil {
				return err
			}
			options := node.Options{Log: a.log, ShareLanes: len(stages) < len(all)}
			return node.Run(cmd.Context(), cfg, options, systemUser(), stages, func(s *node.Service) error {
				return s.Listen(cmd.Context(), slices.Contains(stages, event.Gateway), func(url string) {
					a.log.Info().Str("url", url).Str("policy", s.Digest).Msg("serving")
				})
			})
		},
	}
	cmd.Flags().StringSliceVar(&names, "stages", nil, "run only these of gateway, authorize, fetch, correlate, scrub and validate")
	return cmd
}
