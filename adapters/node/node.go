// Package node assembles one Scrim process: its connection to the stored state
// and, on top of that, the stages and gateway of one configuration.
package node

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"scrim/adapters/config"
	"scrim/adapters/telemetry"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/job"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/state/taskstore"
)

// version is set when a release is built.
var version string

// Version returns the release, or else the module version that Go recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// Options say how a process takes part.
type Options struct {
	Log zerolog.Logger
	// ShareLanes is for a process that runs only some of the stages.
	ShareLanes bool
	// Reloads brings a process that listens each new configuration.
	Reloads <-chan Reload
}

// A Node is the state that outlives any one configuration.
type Node struct {
	Config   *config.Config // the one that it was opened with
	Log      zerolog.Logger
	Broker   *broker.Broker
	Journal  *journal.Journal
	Cases    *cases.Store
	Overseer *oversight.Overseer
	Tasks    *taskstore.Store
	Jobs     *job.Store

	memory    allowance.Allowance
	reloads   <-chan Reload
	metrics   *telemetry.Metrics // nil unless configured
	tracer    *telemetry.Tracer  // likewise
	observers []pipeline.Observer
}

// Connect opens only the broker, which is all that reading the audit log needs.
func Connect(ctx context.Context, cfg *config.Config, options Options) (*broker.Broker, error) {
	return broker.Open(ctx, broker.Options{State: cfg.State, Config: cfg.Broker, Log: options.Log, ShareLanes: options.ShareLanes})
}

// Open opens the state, making it on a first run. ctx bounds only the opening.
func Open(ctx context.Context, cfg *config.Config, options Options) (*Node, error) {
	b, err := Connect(ctx, cfg, options)
	if err != nil {
		return nil, err
	}
	n := &Node{Config: cfg, Log: options.Log, Broker: b, reloads: options.Reloads}
	var opening errgroup.Group
	opening.Go(func() (err error) {
		n.Journal, err = journal.Open(ctx, b, journal.Options{Config: cfg.Audit, Log: options.Log})
		return err
	})
	opening.Go(func() (err error) { n.Cases, err = cases.NewStore(ctx, b); return err })
	opening.Go(func() (err error) { n.Overseer, err = oversight.Open(ctx, b); return err })
	opening.Go(func() (err error) { n.Tasks, err = taskstore.Open(ctx, b); return err })
	opening.Go(func() (err error) { n.Jobs, err = job.Open(ctx, b); return err })
	if err = opening.Wait(); err == nil {
		err = n.observe(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// observe starts the telemetry that the configuration asks for.
func (n *Node) observe(ctx context.Context) (err error) {
	cfg := n.Config.Telemetry
	if cfg.Metrics != "" {
		n.metrics = telemetry.NewMetrics(Version(), n.Broker, n.Journal)
		n.observers = append(n.observers, n.metrics)
	}
	if cfg.Traces.URL != "" {
		if n.tracer, err = telemetry.NewTracer(ctx, cfg.Traces, Version(), n.Log); err != nil {
			return err
		}
		n.observers = append(n.observers, n.tracer)
	}
	return nil
}

// Close signs a last checkpoint and disconnects. Stop every Service first.
func (n *Node) Close() (err error) {
	if n.tracer != nil {
		n.tracer.Close()
	}
	if n.Jobs != nil {
		n.Jobs.Close()
	}
	if n.Tasks != nil {
		n.Tasks.Close()
	}
	if n.Overseer != nil {
		n.Overseer.Close()
	}
	if n.Journal != nil {
		err = n.Journal.Close()
	}
	n.Broker.Close()
	return err
}

// With opens the state for as long as use runs. Failing to close it is logged,
// and does not change what use has already done or reported.
func With(ctx context.Context, cfg *config.Config, options Options, use func(*Node) error) error {
	n, err := Open(ctx, cfg, options)
	if err != nil {
		return err
	}
	defer func() {
		if err := n.Close(); err != nil {
			n.Log.Warn().Err(err).Msg("the last events have no checkpoint yet")
		}
	}()
	return use(n)
}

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
