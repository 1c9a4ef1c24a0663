package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"scrim/adapters/config"
	"scrim/adapters/gateway"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/authorize"
	"scrim/pipeline/correlate"
	"scrim/pipeline/detect"
	"scrim/pipeline/fetch"
	"scrim/pipeline/job"
	"scrim/pipeline/scrub"
	"scrim/pipeline/tool"
	"scrim/pipeline/validate"
)

// A Service is one configuration at work: its lane, and those of its stages that
// this process runs. Its Call sends a request through all five.
type Service struct {
	*pipeline.Shared
	Config  *config.Config
	Node    *Node
	Sources *Sources // none, unless it runs fetch

	policy  *policyFirst
	workers []*broker.Worker
}

// Start records a configuration's policy under the principal's name, and runs the
// given stages of it.
func (n *Node) Start(ctx context.Context, cfg *config.Config, principal string, stages []event.Stage) (*Service, error) {
	document, err := cfg.Document(n.Broker.Keys().Digest)
	if err != nil {
		return nil, err
	}
	scanner, err := detect.New(cfg.Spec.Detect)
	if err != nil {
		return nil, err
	}
	digest := event.PolicyDigest(document)
	s := &Service{Config: cfg, Node: n, policy: &policyFirst{Journal: n.Journal, principal: principal, document: document}}
	s.Shared = &pipeline.Shared{
		Policy: cfg.Policy, Digest: digest, Scanner: scanner, Cases: n.Cases,
		Lane: pipeline.OpenLane(n.Broker, digest), Journal: s.policy, Log: n.Log,
	}
	s.Sources = new(Sources)
	if slices.Contains(stages, event.Fetch) {
		if s.Sources, err = OpenSources(cfg, n.Log); err != nil {
			return nil, err
		}
	}
	all := []pipeline.Stage{
		authorize.Stage{Shared: s.Shared, Overseer: n.Overseer},
		&fetch.Stage{Shared: s.Shared, Tables: s.Sources.Tables, Budget: n.Overseer, Tasks: n.Tasks, Jobs: n.Jobs},
		correlate.Stage{Shared: s.Shared},
		scrub.Stage{Shared: s.Shared},
		validate.Stage{Shared: s.Shared, Tasks: n.Tasks, Jobs: n.Jobs},
	}
	all = slices.DeleteFunc(all, func(stage pipeline.Stage) bool { return !slices.Contains(stages, stage.Name()) })

	var starting errgroup.Group
	s.workers = make([]*broker.Worker, len(all))
	for i, stage := range all {
		starting.Go(func() (err error) { s.workers[i], err = s.Serve(stage); return err })
	}
	if err := s.policy.store(ctx); err != nil {
		n.Log.Error().Err(err).Msg("every call is refused until the audit log can be written")
	}
	if err := starting.Wait(); err != nil {
		return nil, errors.Join(err, s.Stop(ctx))
	}
	return s, nil
}

// Stop lets the calls that this process has taken finish, stage by stage, until ctx ends.
func (s *Service) Stop(ctx context.Context) (err error) {
	for _, w := range s.workers {
		if w != nil {
			err = errors.Join(err, w.Drain(ctx))
		}
	}
	return errors.Join(err, s.Sources.Close())
}

// Ready says why a call would be refused now, whoever made it.
func (s *Service) Ready(ctx context.Context) error {
	if err := errors.Join(s.Node.Journal.Healthy(), s.policy.store(ctx)); err != nil {
		return err
	}
	stages := make([]string, len(event.Stages))
	for i, stage := range event.Stages {
		stages[i] = string(stage)
	}
	return s.Lane.Ready(ctx, stages...)
}

// Gateway returns an MCP server in front of the service. Close it before the node.
func (s *Service) Gateway() *gateway.Gateway {
	return gateway.New(gateway.Options{
		Pipeline: s, Journal: s.Node.Journal, Tools: tool.Definitions(), Instructions: tool.Instructions, Version: Version(), Log: s.Log,
	})
}

// Jobs returns the runner of the service's background jobs.
func (s *Service) Jobs() job.Runner { return job.Runner{Shared: s.Shared, Store: s.Node.Jobs} }

// WithJobs runs background jobs for as long as serve does.
func (s *Service) WithJobs(ctx context.Context, serve func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.Jobs().Run(ctx)
	}()
	defer func() { cancel(); <-done }()
	return serve()
}

// policyFirst stores a policy in the log before any decision that names it.
type policyFirst struct {
	*journal.Journal
	principal string
	document  []byte
	stored    atomic.Bool
}

func (p *policyFirst) store(ctx context.Context) error {
	if p.stored.Load() {
		return nil
	}
	if err := p.EnsurePolicy(ctx, p.principal, p.document); err != nil {
		return fmt.Errorf("recording the policy: %w", err)
	}
	p.stored.Store(true)
	return nil
}

func (p *policyFirst) Append(ctx context.Context, e *event.Event) error {
	if e.Stage == event.Authorize {
		if err := p.store(ctx); err != nil {
			return err
		}
	}
	return p.Journal.Append(ctx, e)
}
