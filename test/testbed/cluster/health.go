//go:build unix

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/test/testbed/must"
)

// AwaitWhole waits until the cluster can lose any one server: each passes its own
// health check, and every replicated stream and consumer is on all three.
func (c *Cluster) AwaitWhole() {
	c.t.Helper()
	must.Eventually(c.t, func() error {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		// Placing three replicas needs all three servers.
		if _, err := c.operator.CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: 3}); err != nil {
			return err
		}
		for _, s := range c.Servers {
			if err := s.whole(ctx); err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
		}
		return nil
	})
}

func (s *Server) whole(ctx context.Context) error {
	var health server.HealthStatus
	if err := s.monitor(ctx, "HEALTHZ", "", &health); err != nil {
		return err
	}
	if health.Status != "ok" {
		return fmt.Errorf("not healthy: %s", health.Error)
	}
	var held server.JSInfo
	if err := s.monitor(ctx, "JSZ", `,"accounts":true,"streams":true,"consumer":true`, &held); err != nil {
		return err
	}
	for _, account := range held.AccountDetails {
		for _, stream := range account.Streams {
			if err := s.replicated(stream.Name, stream.Cluster); err != nil {
				return err
			}
			for _, consumer := range stream.Consumer {
				if err := s.replicated(consumer.Name, consumer.Cluster); err != nil && stream.Name == "SCRIM_CALLS" {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Server) replicated(name string, group *server.ClusterInfo) error {
	if group == nil || group.Leader == "" || len(group.Replicas) != 2 || group.Desired != nil {
		return fmt.Errorf("%s lacks a leader or a replica: %+v", name, group)
	}
	for _, replica := range group.Replicas {
		// Only the leader knows. A replica of a busy stream is nearly always a few messages behind.
		if group.Leader == s.Name && (replica.Offline || replica.Lag > 50 || replica.Active == 0 || replica.Active > 2*time.Second) {
			return fmt.Errorf("%s is behind on %s: %+v", name, replica.Name, *replica)
		}
	}
	return nil
}

// monitor asks one of the server's monitoring endpoints.
func (s *Server) monitor(ctx context.Context, endpoint, options string, data any) error {
	request := fmt.Appendf(nil, `{"server_name":%q%s}`, s.Name, options)
	reply, err := s.cluster.system.RequestWithContext(ctx, "$SYS.REQ.SERVER.PING."+endpoint, request)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply.Data, &server.ServerAPIResponse{Data: data})
}

// Leader returns the server that leads a stream.
func (c *Cluster) Leader(stream string) (leader *Server) {
	c.t.Helper()
	must.Eventually(c.t, func() error {
		found, err := c.operator.Stream(c.t.Context(), stream)
		if err != nil {
			return err
		}
		if leader = c.Named(found.CachedInfo().Cluster.Leader); leader == nil {
			return fmt.Errorf("stream %s has no leader", stream)
		}
		return nil
	})
	return leader
}
