package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"scrim/adapters/config"
	"scrim/adapters/console"
	"scrim/adapters/gateway"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/authorize"
	"scrim/pipeline/correlate"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/fetch"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/scrub"
	"scrim/pipeline/state/job"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools/metadata"
	"scrim/pipeline/validate"
)

// drainTime is how long calls that nobody waits for may hold up a shutdown.
const drainTime = 3 * time.Second

// A Service is one configuration at work: its lane, and those of its stages that
// this process runs. Its Call sends a request through all five.
type Service struct {
	*pipeline.Shared
	Config  *config.Config
	Node    *Node
	Sources *Sources // none, unless it runs fetch

	principal string
	stages    []event.Stage
	policy    *policyFirst
	workers   []*broker.Worker
	stopping  sync.Once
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
	s := &Service{Config: cfg, Node: n, principal: principal, stages: stages}
	s.policy = &policyFirst{Journal: n.Journal, principal: principal, document: document}
	if !n.Broker.Embedded() {
		s.policy.joined = event.NewAction(principal, event.Joined, map[string]string{
			"durability": string(n.Broker.Durability()), "replicas": strconv.Itoa(n.Broker.Replicas()),
			"stages": strings.Trim(fmt.Sprint(stages), "[]"), "version": Version(),
		})
	}
	s.Shared = &pipeline.Shared{
		Policy: cfg.Policy, Digest: digest, Scanner: scanner, Cases: n.Cases,
		Stores:    tool.Stores{Tasks: n.Tasks, Jobs: n.Jobs, Index: n.Cases},
		NamesPage: console.Address(cfg.Gateway.ConfiguredURL()) + console.NamesPage,
		Lane:      pipeline.OpenLane(n.Broker, digest), Journal: s.policy, Log: n.Log, Observers: n.observers,
	}
	s.Sources = new(Sources)
	if slices.Contains(stages, event.Fetch) {
		if s.Sources, err = OpenSources(cfg, n.Broker.Keys().Digest, n.Log); err != nil {
			return nil, err
		}
	}
	all := []pipeline.Stage{
		authorize.Stage{Cases: n.Cases, Stores: s.Stores, Overseer: n.Overseer},
		fetch.New(s.Shared, read.Sources{Tables: s.Sources.Tables, Memory: &n.memory}, n.Overseer, n.Tasks, n.Jobs),
		correlate.Stage{},
		scrub.Stage{},
		validate.Stage{Jobs: n.Jobs},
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
	s.stopping.Do(func() {
		for _, w := range s.workers {
			if w != nil {
				err = errors.Join(err, w.Drain(ctx))
			}
		}
		err = errors.Join(err, s.Sources.Close())
	})
	return err
}

// Drain is Stop for when this process's own callers have their answers. It waits
// as long as a call may take only where others may have sent some.
func (s *Service) Drain() {
	if s.Lane.Shared() {
		s.drain(pipeline.CallTimeout)
	} else {
		s.drain(drainTime)
	}
}

func (s *Service) drain(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := s.Stop(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		s.Log.Warn().Err(err).Msg("stopping")
	}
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
	var refusals pipeline.Journal = s.Node.Journal
	if metrics := s.Node.metrics; metrics != nil {
		refusals = metrics.Refusals(refusals)
	}
	return gateway.New(gateway.Options{
		Pipeline: s, Journal: refusals, Canceller: s.Node.Broker,
		Tools: s.Config.Tools(), Instructions: metadata.Instructions, Version: Version(), Log: s.Log,
	})
}

// Jobs returns the runner of the service's background jobs.
func (s *Service) Jobs() job.Runner { return job.Runner{Shared: s.Shared, Store: s.Node.Jobs} }

// runJobs runs background jobs until stop, which hands back those under way.
func (s *Service) runJobs() (stop func()) { return broker.Start(context.Background(), s.Jobs().Run) }

// policyFirst stores a policy in the log before any decision that names it.
type policyFirst struct {
	*journal.Journal
	principal string
	document  []byte
	joined    *event.Event // is stored with it, unless nil

	storing singleflight.Group
	stored  atomic.Bool
}

func (p *policyFirst) store(ctx context.Context) error {
	if p.stored.Load() {
		return nil
	}
	select {
	case result := <-p.storing.DoChan("", func() (any, error) { return nil, p.storeOnce(context.WithoutCancel(ctx)) }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *policyFirst) storeOnce(ctx context.Context) error {
	err := p.EnsurePolicy(ctx, p.principal, p.document)
	if err == nil && p.joined != nil {
		err = p.Append(ctx, p.joined)
	}
	if err != nil {
		return fmt.Errorf("recording the policy: %w", err)
	}
	p.joined = nil
	p.stored.Store(true)
	return nil
}

func (p *policyFirst) Submit(e *event.Event) (wait func(context.Context) error) {
	if e.Stage == event.Authorize {
		if err := p.store(context.Background()); err != nil {
			return func(context.Context) error { return err }
		}
	}
	return p.Journal.Submit(e)
}
