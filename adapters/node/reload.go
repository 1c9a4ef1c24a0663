package node

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"scrim/adapters/config"
	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline"
)

const (
	reloadPoll = 100 * time.Millisecond
	// unheldFor is longer than a gateway takes to reconnect, during which it seems to hold no lane.
	unheldFor = 5 * time.Second
)

// A Reload returns the configuration that is to replace the one in force.
type Reload func() (*config.Config, error)

// followReloads carries out each reload until ctx ends. One that still waits for
// a stage gives way to the next. Old services linger until closing ends.
func (srv *server) followReloads(ctx, closing context.Context) {
	var attempt sync.WaitGroup
	defer attempt.Wait()
	for n := srv.current.Load().Node; ; {
		select {
		case <-ctx.Done():
			return
		case load := <-n.reloads:
			srv.giveWay()
			attempt.Wait()
			var waiting context.Context
			waiting, srv.giveWay = context.WithCancel(ctx)
			srv.stale.Store(true)
			attempt.Go(func() {
				if err := srv.reload(waiting, closing, load); err != nil && waiting.Err() == nil {
					n.Log.Error().Err(err).Msg("the new configuration is rejected, and the old one stays in force")
				}
			})
		}
	}
}

func (srv *server) reload(ctx, closing context.Context, load Reload) error {
	old := srv.current.Load()
	n := old.Node
	cfg, err := load()
	if err != nil {
		return err
	}
	if fixed := needRestart(n.Config, cfg); fixed != nil {
		return fmt.Errorf("a change to %s needs a restart", strings.Join(fixed, ", "))
	}
	s, err := n.Start(ctx, cfg, old.principal, old.stages)
	if err != nil {
		return err
	}
	next, err := srv.prepare(ctx, s, old.Digest)
	if err != nil {
		// Another gateway may have moved to its lane meanwhile.
		srv.retiring.Go(func() { srv.retire(closing, s) })
		return err
	}
	srv.current.Store(next)
	srv.stale.Store(false)
	n.Log.Info().Str("policy", s.Digest).Msg("the new configuration is in force")
	srv.retiring.Go(func() {
		for waiting := true; waiting; {
			waiting = old.requests.Load() > 0 && broker.Wait(closing, reloadPoll)
		}
		old.close()
		srv.retire(closing, old.Service)
		n.Log.Info().Str("policy", old.Digest).Msg("the old configuration has drained")
	})
	return nil
}

// prepare returns an httpService for s once all five stages have a worker on its lane, and the change is recorded.
func (srv *server) prepare(ctx context.Context, s *Service, replaced string) (*httpService, error) {
	for told := false; ; told = true {
		err := s.Ready(ctx)
		if err == nil {
			break
		}
		if !told {
			s.Log.Warn().Err(err).Str("policy", s.Digest).Msg("the new configuration waits; reload the other processes too")
		}
		if !broker.Wait(ctx, reloadPoll) {
			return nil, errors.Join(err, ctx.Err())
		}
	}
	next, err := srv.open(s)
	if err != nil {
		return nil, err
	}
	change := event.NewAction(s.principal, event.Reloaded, map[string]string{"from": replaced, "to": s.Digest})
	if err := s.Node.Journal.Append(context.WithoutCancel(ctx), change); err != nil {
		next.close()
		return nil, err
	}
	return next, nil
}

// retire stops a service once no gateway anywhere needs its workers.
func (srv *server) retire(closing context.Context, s *Service) {
	for held := time.Now(); s.Lane.Shared() && time.Since(held) < unheldFor && broker.Wait(closing, reloadPoll); {
		if srv.current.Load().Digest == s.Digest {
			break // the service in force works on the same lane
		}
		if s.Lane.Held(closing) {
			held = time.Now()
		}
	}
	s.drain(pipeline.CallTimeout) // on the same lane, its workers may have taken new calls
}

// needRestart names the changed keys that are read only when a process starts.
func needRestart(running, wanted *config.Config) (keys []string) {
	compare := func(key string, a, b any) {
		if !reflect.DeepEqual(a, b) {
			keys = append(keys, key)
		}
	}
	compare("state", running.State, wanted.State)
	compare("listen", running.Gateway.Listen, wanted.Gateway.Listen)
	compare("tls", running.Gateway.TLS, wanted.Gateway.TLS)
	compare("broker", running.Broker, wanted.Broker)
	compare("audit", running.Audit, wanted.Audit)
	compare("telemetry", running.Telemetry, wanted.Telemetry)
	return keys
}
