package node

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"scrim/adapters/config"
	"scrim/adapters/gateway"
	"scrim/adapters/identity"
	"scrim/audit/event"
	"scrim/pipeline/policy"
)

// drainTime is how long calls that nobody waits for may hold up a shutdown.
const drainTime = 3 * time.Second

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
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
			defer cancel()
			if err := s.Stop(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
				n.Log.Warn().Err(err).Msg("stopping")
			}
		}()
		return use(s)
	})
}

// ServeStdio serves one MCP client until it hangs up or ctx ends.
func (s *Service) ServeStdio(ctx context.Context, caller policy.Caller, in io.Reader, out io.Writer) error {
	g := s.Gateway()
	defer g.Close()
	return s.WithJobs(ctx, func() error { return g.ServeStdio(ctx, caller, in, out) })
}

// Listen listens until ctx ends: for MCP if withGateway is set, and otherwise
// only for health checks. It calls listening with the URL of the MCP endpoint.
func (s *Service) Listen(ctx context.Context, withGateway bool, listening func(url string)) error {
	cfg := s.Config
	listener, err := gateway.Listen(cfg.Gateway)
	if err != nil {
		return err
	}
	defer listener.Close()
	serve := func(handler http.Handler) error {
		listening(cfg.Gateway.URL(listener.Addr()))
		return gateway.Serve(ctx, listener, handler, s.Log)
	}
	if !withGateway {
		return serve(gateway.Health(s.Ready))
	}
	verifier, err := identity.NewVerifier(cfg.Auth, s.Node.Broker.Keys(), cfg.Policy.Claims())
	if err != nil {
		return err
	}
	g := s.Gateway()
	defer g.Close()
	return s.WithJobs(ctx, func() error { return serve(g.Handler(cfg.Gateway, verifier, s.Ready)) })
}
