package node

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"scrim/adapters/config"
	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// Run runs some stages of a configuration for as long as use does.
func Run(ctx context.Context, cfg *config.Config, options Options, principal string, stages []event.Stage, use func(*Service) error) error {
	if slices.Contains(stages, event.Fetch) && cfg.SourceFault != nil {
		return cfg.SourceFault // before any state is made
	}
	return With(ctx, cfg, options, func(n *Node) error {
		s, err := n.Start(ctx, cfg, principal, stages)
		if err != nil {
			return err
		}
		defer s.Drain()
		return use(s)
	})
}

// ServeStdio serves one MCP client until it hangs up or ctx ends.
func (s *Service) ServeStdio(ctx context.Context, caller policy.Caller, in io.Reader, out io.Writer) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or a client that is gone would end the process before its reads
	g := s.Gateway()
	defer g.Close()
	defer s.runJobs()()
	return g.ServeStdio(ctx, caller, in, out)
}
