package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/audit/event"
)

// signer is the part of a process that is there to sign checkpoints, which any
// process with the key does.
const signer = "signer"

func serveCommand(a *app) *cobra.Command {
	var names []string
	var listen, metrics string
	load := func() (*config.Config, error) {
		cfg, err := a.config()
		if err == nil {
			cfg.Gateway.Listen, cfg.Telemetry.Metrics = cmp.Or(listen, cfg.Gateway.Listen), cmp.Or(metrics, cfg.Telemetry.Metrics)
		}
		return cfg, err
	}
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve MCP over HTTP", GroupID: groupServe, Args: cobra.NoArgs,
		Long: "Serves MCP at /mcp, with /healthz and /readyz. Every request to /mcp needs a bearer token; see scrim token.\n" +
			"SIGHUP reloads the configuration. SIGTERM or Ctrl-C lets the calls in progress finish; a second one does not.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, all := cmd.Context(), append([]event.Stage{event.Gateway}, event.Stages[:]...)
			stages := slices.DeleteFunc(slices.Clone(all), func(s event.Stage) bool { return names != nil && !slices.Contains(names, string(s)) })
			if names != nil && len(names) == 0 ||
				slices.ContainsFunc(names, func(name string) bool { return name != signer && !slices.Contains(all, event.Stage(name)) }) {
				return fmt.Errorf("--stages takes some of %s, or %s", commas(all), signer)
			}
			options := node.Options{Log: a.log, ShareLanes: len(stages) < len(all), Reloads: onHangUp(ctx, load)}
			cfg, err := load()
			if err != nil {
				return err
			}
			return node.Run(ctx, cfg, options, systemUser(), stages, func(s *node.Service) error {
				_, cannotSign := s.Node.Journal.Signer()
				if cannotSign != nil && slices.Contains(names, signer) {
					return cannotSign
				}
				return s.Listen(ctx, slices.Contains(stages, event.Gateway), func(url string) {
					a.log.Info().Str("url", url).Interface("stages", stages).Bool("signs", cannotSign == nil).Str("policy", s.Digest).Msg("serving")
				})
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&names, "stages", nil, "run only these of gateway, authorize, fetch, correlate, scrub and validate; signer only signs checkpoints")
	flags.StringVar(&listen, "listen", "", "listen at this `address`, whatever the configuration says")
	flags.StringVar(&metrics, "metrics", "", "serve /metrics at this `address`, whatever the configuration says")
	return cmd
}

// onHangUp sends load for each SIGHUP, until ctx ends.
func onHangUp(ctx context.Context, load node.Reload) <-chan node.Reload {
	signals, reloads := make(chan os.Signal, 1), make(chan node.Reload)
	signal.Notify(signals, syscall.SIGHUP)
	go func() {
		for range signals {
			select {
			case reloads <- load:
			case <-ctx.Done():
				return
			}
		}
	}()
	return reloads
}
