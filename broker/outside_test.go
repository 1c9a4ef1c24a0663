package broker_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

const (
	syncAlways = "sync_interval: always"
	// exportReports lets Scrim ask the servers about themselves over its own connection.
	exportReports = `
		system_account: SYS
		no_auth_user: scrim
		accounts {
			SYS { exports: [{service: "$SYS.REQ.SERVER.PING.JSZ", response_type: stream}] }
			SCRIM {
				jetstream: enabled
				users: [{user: scrim, password: unused}]
				imports: [{service: {account: SYS, subject: "$SYS.REQ.SERVER.PING.JSZ"}}]
			}
		}`
)

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	wantErr(t, os.WriteFile(path, content, 0o600), nil)
	return path
}

// startServer runs a server from the text of its configuration file.
func startServer(t *testing.T, jetStream, rest string) *server.Server {
	t.Helper()
	text := fmt.Appendf(nil, "listen: \"127.0.0.1:-1\"\nhttp: \"127.0.0.1:-1\"\njetstream {\nstore_dir: %q\n%s\n}\n%s", t.TempDir(), jetStream, rest)
	options := must.Get(server.ProcessConfigFile(writeFile(t, text)))
	options.NoSigs = true
	s := must.Get(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

func monitor(s *server.Server) []string { return []string{"http://" + s.MonitorAddr().String()} }

func TestOutsideServerMustSyncEachWrite(t *testing.T) {
	t.Parallel()
	lazy, lazyOpen := startServer(t, "", ""), startServer(t, "", exportReports)
	for name, c := range map[string]struct {
		server  *server.Server
		monitor bool
		config  broker.Config
		want    string
	}{
		"monitored":               {server: startServer(t, syncAlways, ""), monitor: true, want: "verified"},
		"asked":                   {server: startServer(t, syncAlways, exportReports), want: "verified"},
		"asserted":                {server: startServer(t, syncAlways, ""), config: broker.Config{AssumeSyncAlways: true}, want: "asserted"},
		"unknown":                 {server: lazy, want: "broker.monitor"},
		"lazy, monitored":         {server: lazy, monitor: true, want: "before they are on disk"},
		"lazy, asked":             {server: lazyOpen, want: "before they are on disk"},
		"lazy, wrongly asserted":  {server: lazy, monitor: true, config: broker.Config{AssumeSyncAlways: true}, want: "before they are on disk"},
		"another server's report": {server: lazy, config: broker.Config{Monitor: monitor(startServer(t, syncAlways, ""))}, want: "cannot tell"},
		"replicas on one server":  {server: lazy, config: broker.Config{Replicas: 3}, want: "not in a cluster"},
	} {
		if c.config.URL = c.server.ClientURL(); c.monitor {
			c.config.Monitor = monitor(c.server)
		}
		b, err := broker.Open(t.Context(), broker.Options{State: t.TempDir(), Config: c.config})
		got := fmt.Sprint(err)
		if err == nil {
			got = string(b.Durability())
			b.Close()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCredentialsTLSAndOneKeyring(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // only for its certificate, which names 127.0.0.1
	issuer.Close()
	certificate := issuer.TLS.Certificates[0]
	cert := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	key := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))}))
	s := startServer(t, syncAlways, fmt.Sprintf("tls {cert_file: %q, key_file: %q, timeout: 20}\nauthorization {user: scrim, password: hunter2}", cert, key))
	good := broker.Config{URL: s.ClientURL(), User: "scrim", Password: "hunter2", TLS: broker.TLS{CA: cert}, Monitor: monitor(s)}
	first := brokertest.With(t, broker.Options{State: t.TempDir(), Config: good})

	for want, spoil := range map[string]func(*broker.Config){
		"Authorization":            func(c *broker.Config) { c.Password = "hunter2x" },
		"certificate":              func(c *broker.Config) { c.TLS.CA = "" },
		"not a URL":                func(c *broker.Config) { c.URL = "nats://scrim:hunter2@127.0.0.1:port" },
		"cert and key":             func(c *broker.Config) { c.TLS.Cert = cert },
		"no url":                   func(c *broker.Config) { c.URL = "" },
		keyring.ErrMissing.Error(): func(*broker.Config) {},
	} {
		config := good
		spoil(&config)
		_, err := broker.Open(t.Context(), broker.Options{State: t.TempDir(), Config: config})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	good.Keyring = first.Keys().Path()
	serve(t, brokertest.With(t, broker.Options{State: t.TempDir(), Config: good}).Lane(nil), "fetch", echo)
	wantAnswer(t, askLater(t, first.Lane(nil), "fetch", "c1", []byte("x")), []byte("x"))
}

func TestCallsFailWhileTheBrokerStaysAway(t *testing.T) {
	t.Parallel()
	s := startServer(t, syncAlways, exportReports)
	b := brokertest.With(t, broker.Options{State: t.TempDir(), Config: broker.Config{URL: s.ClientURL()}})
	waiting := askLater(t, b.Lane(nil), "fetch", "c1", nil)
	must.Happen(t, "a call in flight", func() bool { return b.InFlight() == 1 })
	s.Shutdown()
	wantErr(t, (<-waiting).err, broker.ErrDown)
	wantErr(t, (<-askLater(t, b.Lane(nil), "fetch", "c2", nil)).err, broker.ErrDown)
	wantErr(t, b.Lane(nil).Ready(t.Context(), "fetch"), broker.ErrDown)
}

func startCluster(t *testing.T) (servers []*server.Server) {
	must.HaveTime(t, "a cluster")
	reserved := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	seed := reserved.Addr().String()
	reserved.Close()
	for i, listen := range []string{seed, "127.0.0.1:-1", "127.0.0.1:-1"} {
		cluster := fmt.Sprintf("server_name: n%d\ncluster {name: c, listen: %q, routes: [%q]}", i, listen, "nats://"+seed)
		servers = append(servers, startServer(t, syncAlways, cluster+exportReports))
	}
	must.Happen(t, "a leader of three", func() bool {
		return slices.ContainsFunc(servers, func(s *server.Server) bool { return len(s.JetStreamClusterPeers()) == 3 })
	})

	return servers
}

func TestClusterServesOnWithoutItsLeader(t *testing.T) {
	t.Parallel()
	servers := startCluster(t)
	options := broker.Options{State: t.TempDir(), Config: broker.Config{URL: servers[0].ClientURL(), Replicas: 3}}
	gateway, worker := brokertest.With(t, options), brokertest.With(t, options)
	serveChain(t, worker.Lane(nil), func(context.Context, string, *broker.Delivery) {})
	k, seen := bucket(t, gateway), make(chan string, 1)
	defer must.Get(bucket(t, worker).WatchChanges(t.Context(), ">", func(e broker.Entry) { seen <- e.Key }))()

	var answered atomic.Int64
	var callers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for caller := range 4 {
		callers.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				got, err := gateway.Lane(nil).Ask(ctx, stages[0], fmt.Sprint(caller, "-", i), soon(), fmt.Append(nil, i))
				if errors.Is(err, broker.ErrTimeout) || err == nil && string(got) != fmt.Sprint(i) {
					t.Errorf("call %d got %q, %v", i, got, err)
				} else if err == nil {
					answered.Add(1)
				}
			}
		})
	}
	more := func() {
		before := answered.Load()
		must.Happen(t, "more answers", func() bool { return answered.Load() > before+20 })
	}
	more()
	for _, s := range servers {
		if s.JetStreamIsStreamLeader("SCRIM", "SCRIM_CALLS") {
			s.Shutdown()
			break
		}
	}
	began := time.Now()
	more()
	t.Logf("serving again after %v", time.Since(began))
	stop()
	callers.Wait()
	if must.Get(k.Create(t.Context(), "a", nil)); <-seen != "a" {
		t.Error("the watch shows another key")
	}
	options.Config.URL = gateway.Conn().ConnectedUrl()
	if got := brokertest.With(t, options).Durability(); got != broker.Verified {
		t.Errorf("with one server down: %s", got)
	}
}
