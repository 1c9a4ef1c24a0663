package node

import (
	"context"

	"scrim/adapters/config"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/task"
)

// Operator returns the actions that people take, under the configuration that the node was opened with.
func (n *Node) Operator() *operator.Operator { return n.operator(n.Config, new(Sources), n.callOnce) }

// callOnce runs the five stages for one call.
func (n *Node) callOnce(ctx context.Context, request pipeline.ClientCall) (pipeline.Reply, error) {
	s, err := n.Start(ctx, n.Config, operator.SystemUser().Principal, event.Stages[:])
	if err != nil {
		return pipeline.Reply{}, err
	}
	defer s.Drain()
	return s.Call(ctx, request), nil
}

// Operator returns the actions that people take, under the service's configuration.
func (s *Service) Operator() *operator.Operator {
	return s.Node.operator(s.Config, s.Sources, func(ctx context.Context, request pipeline.ClientCall) (pipeline.Reply, error) {
		return s.Call(ctx, request), nil
	})
}

// operator reads through the sources that are open. With none, it opens them for each read.
func (n *Node) operator(cfg *config.Config, open *Sources, call operator.Call) *operator.Operator {
	readings := func(ctx context.Context, e *policy.Entity, ids []string) (_ []task.Reading, err error) {
		sources := open
		if sources.Tables == nil {
			if sources, err = OpenSources(cfg, n.Broker.Keys().Digest, n.Log); err != nil {
				return nil, err
			}
			defer func() { _ = sources.Close() }() // they were only read
		}
		tables := read.Sources{Tables: sources.Tables, Log: n.Log}
		found, types := tables.Readings(ctx, cfg.Policy, e, ids), map[*policy.Record]map[string]query.Type{}
		for _, r := range e.Records {
			types[r], _ = sources.Tables[r].Types(ctx) // a reading names the sources that are down
		}
		for i := range found {
			found[i].Types = types
		}
		return found, nil
	}
	return operator.New(operator.Parts{
		Broker: n.Broker, Journal: n.Journal, Cases: n.Cases, Overseer: n.Overseer, Tasks: n.Tasks,
		Policy: func() *policy.Policy { return cfg.Policy }, Read: readings, Call: call, LocalCaller: cfg.Caller,
	})
}
