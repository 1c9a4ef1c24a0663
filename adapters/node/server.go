package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"scrim/adapters/console"
	"scrim/adapters/gateway"
	"scrim/adapters/identity"
	"scrim/broker"
)

const (
	// readyFor is how long an answer of /readyz stands, so that strangers cannot keep the broker busy.
	readyFor     = 250 * time.Millisecond
	readyTimeout = 2 * time.Second
)

// A server answers HTTP under whichever configuration is in force.
type server struct {
	address     string // of the listener
	withGateway bool
	console     *console.Console // with the gateway
	current     atomic.Pointer[httpService]
	retiring    sync.WaitGroup
	stale       atomic.Bool // a reload was asked for, and is not in force
	giveWay     func()      // calls off a reload that still waits

	checking rate.Sometimes
	unready  atomic.Pointer[error]
}

// An httpService is a service with its HTTP handler.
type httpService struct {
	*Service
	handler  http.Handler
	requests atomic.Int64 // in progress
	close    func()       // for when there are none, and no more can come
}

// Listen listens until ctx ends, and then until the requests in progress are
// answered: for MCP if withGateway is set, and otherwise only for health checks.
// It calls listening with the URL of the MCP endpoint. A reload replaces the
// service with another, which Listen also stops.
func (s *Service) Listen(ctx context.Context, withGateway bool, listening func(url string)) error {
	if err := s.Node.Journal.Healthy(); errors.Is(err, broker.ErrUnsafe) {
		return err // unlike a full disk, this never passes by itself
	}
	listener, err := gateway.Listen(s.Config.Gateway)
	if err != nil {
		return err
	}
	defer listener.Close()
	srv := &server{address: listener.Addr().String(), withGateway: withGateway, giveWay: func() {}, checking: rate.Sometimes{Interval: readyFor}}
	if withGateway {
		srv.console = s.Node.Console()
		defer srv.console.Close()
	}
	first, err := srv.open(s)
	if err != nil {
		return err
	}
	srv.current.Store(first)

	closing, closed := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		closed()
		last := srv.current.Load()
		last.close()
		last.Drain()
		srv.retiring.Wait()
	}()
	stopTelemetry, err := srv.report(s.Node)
	if err != nil {
		return err
	}
	defer stopTelemetry()
	defer broker.Start(ctx, func(ctx context.Context) { srv.followReloads(ctx, closing) })()
	listening(s.Config.Gateway.URL(listener.Addr()))
	return gateway.Serve(ctx, listener, srv, s.Log)
}

// open makes an httpService, which runs background jobs from now on.
func (srv *server) open(s *Service) (*httpService, error) {
	if !srv.withGateway {
		return &httpService{Service: s, handler: gateway.Health(srv.ready), close: func() {}}, nil
	}
	resources := s.Config.Gateway.Resources(srv.address)
	verifier, err := identity.NewVerifier(s.Config.Auth, s.Node.Broker.Keys(), s.Config.Policy.Claims(), resources...)
	if err != nil {
		return nil, err
	}
	release, err := s.Lane.Hold()
	if err != nil {
		return nil, err
	}
	g, stopJobs := s.Gateway(), s.runJobs()
	mux := g.Handler(s.Config.Gateway, verifier, srv.ready)
	s.MountConsole(mux, srv.console, g, verifier)
	return &httpService{Service: s, handler: mux, close: func() { stopJobs(); g.Close(); release() }}, nil
}

func (srv *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f := srv.enter()
	defer f.requests.Add(-1)
	f.handler.ServeHTTP(w, r)
}

// enter counts a request. An httpService that has been replaced, and counts none, never gets another.
func (srv *server) enter() *httpService {
	for {
		f := srv.current.Load()
		if f.requests.Add(1); srv.current.Load() == f {
			return f
		}
		f.requests.Add(-1)
	}
}

// ready logs each new reason, since /readyz gives none.
func (srv *server) ready(ctx context.Context) error {
	s := srv.current.Load().Service
	if err := s.Node.Journal.Healthy(); err != nil {
		return cmp.Or(s.Node.Broker.Writable(), err)
	}
	srv.checking.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readyTimeout)
		defer cancel()
		err := s.Ready(ctx)
		if before := srv.unready.Swap(&err); err != nil && (before == nil || *before == nil || (*before).Error() != err.Error()) {
			s.Log.Warn().Err(err).Msg("not ready")
		}
	})
	return *srv.unready.Load()
}

// report serves /metrics, if there are any. They have an address of their own
// because they name the sources, and show what all callers are doing.
func (srv *server) report(n *Node) (stop func(), err error) {
	if n.metrics == nil {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", n.Config.Telemetry.Metrics)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is using the address, or change telemetry.metrics", err)
	}
	n.metrics.Flag("scrim_ready", "Whether /readyz says that calls are served.", func() bool { return srv.ready(context.Background()) == nil })
	n.metrics.Flag("scrim_configuration_stale", "Whether the last reload was rejected, or still waits for a stage.", srv.stale.Load)
	n.Log.Info().Stringer("address", listener.Addr()).Msg("metrics are at /metrics")
	return broker.Start(context.Background(), func(ctx context.Context) {
		if err := gateway.Serve(ctx, listener, n.metrics.Handler(), n.Log); err != nil {
			n.Log.Error().Err(err).Msg("metrics are no longer served")
		}
	}), nil
}

// Console returns the web console, which outlives any one configuration. Close
// it before the node.
func (n *Node) Console() *console.Console { return console.New(n.Broker, n.Journal, n.Log) }

// MountConsole adds the console's pages, under this configuration, to the gateway's mux.
func (s *Service) MountConsole(mux *http.ServeMux, c *console.Console, g *gateway.Gateway, verifier *identity.Verifier) {
	c.Mount(mux, console.Settings{
		Policy: s.Policy, Digest: s.Digest, Version: Version(),
		Operator: s.Operator(),
		Verifier: verifier, HostCheck: g.HostCheck(s.Config.Gateway),
	})
}
