//go:build unix

// Package cluster runs three nats-server processes from the files in
// docs/deploy/cluster. Every connection to one, from Scrim or from another
// server, passes through a relay that a test can cut.
package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/test/testbed/product"
)

// A Cluster runs until its test ends.
type Cluster struct {
	Dir     string // holds the configuration, the secrets and the servers' stores
	Servers [3]*Server

	t        testing.TB
	operator jetstream.JetStream
}

// A Server is one nats-server, whose addresses outlive its process.
type Server struct {
	Name            string
	Clients, Routes *Relay
	Process         *os.Process

	cluster *Cluster
	log     product.Buffer
	ended   chan struct{}
}

var binary = sync.OnceValues(func() (string, error) {
	path, err := exec.Command("go", "tool", "-n", "github.com/nats-io/nats-server/v2").Output()
	return strings.TrimSpace(string(path)), err
})

// Start returns a cluster that has a leader.
func Start(t testing.TB) *Cluster {
	t.Helper()
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip("the cluster's certificates need openssl")
	}
	c := &Cluster{Dir: t.TempDir(), t: t}
	_, self, _, _ := runtime.Caller(0)
	c.check(os.CopyFS(c.Dir, os.DirFS(filepath.Join(self, "../../../../docs/deploy/cluster"))))
	secrets := exec.Command("sh", "make-secrets", "127.0.0.1")
	secrets.Dir = c.Dir
	if output, err := secrets.CombinedOutput(); err != nil {
		t.Fatalf("make-secrets: %v\n%s", err, output)
	}
	for i := range c.Servers {
		c.Servers[i] = &Server{Name: fmt.Sprint("n", i+1), Clients: newRelay(t), Routes: newRelay(t), cluster: c}
	}
	t.Cleanup(func() {
		for _, s := range c.Servers {
			s.Kill()
			if lines := notable.FindAllString(s.Log(), -1); t.Failed() {
				t.Logf("%s logged last:\n%s", s.Name, strings.Join(lines[max(0, len(lines)-8):], "\n"))
			}
		}
	})
	for _, s := range c.Servers {
		s.configure()
		s.Start()
	}
	var err error
	c.operator, err = jetstream.New(c.Connect("operator"))
	c.check(err)
	c.AwaitWhole()
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) read(name string) string {
	content, err := os.ReadFile(filepath.Join(c.Dir, name))
	c.check(err)
	return string(content)
}

func (c *Cluster) url() string {
	var urls []string
	for _, s := range c.Servers {
		urls = append(urls, "tls://"+s.Clients.Address())
	}
	return strings.Join(urls, ",")
}

// Section returns the broker section of scrim.yaml for a user of accounts.conf.
func (c *Cluster) Section(user string) string {
	return fmt.Sprintf("broker: {url: %q, replicas: 3, user: %s, password: \"${file:%s/secrets/%[2]s.password}\", tls: {ca: %[3]s/secrets/ca.pem}}\n", c.url(), user, c.Dir)
}

// Config is Section, for a test that opens the broker itself.
func (c *Cluster) Config(user string) broker.Config {
	return broker.Config{URL: c.url(), Replicas: 3, User: user, Password: c.password(user), TLS: broker.TLS{CA: c.authority()}}
}

func (c *Cluster) password(user string) string {
	return strings.TrimSpace(c.read("secrets/" + user + ".password"))
}

func (c *Cluster) authority() string { return filepath.Join(c.Dir, "secrets/ca.pem") }

// Connect signs in as a user of accounts.conf, until the test ends.
func (c *Cluster) Connect(user string) *nats.Conn {
	c.t.Helper()
	conn, err := nats.Connect(c.url(),
		nats.UserInfo(user, c.password(user)), nats.RootCAs(c.authority()),
		nats.Timeout(10*time.Second), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.ReconnectJitter(0, 0),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // the default one prints each lost connection
	c.check(err)
	c.t.Cleanup(conn.Close)
	return conn
}

// AwaitWhole waits until every stream has a leader and two replicas that are up to date.
func (c *Cluster) AwaitWhole() {
	c.t.Helper()
	product.Eventually(c.t, func() error {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		// Placing three replicas needs all three servers.
		if _, err := c.operator.CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: 3}); err != nil {
			return err
		}
		streams := c.operator.ListStreams(ctx)
		var fault error
		for info := range streams.Info() {
			if info.Cluster == nil || info.Cluster.Leader == "" || len(info.Cluster.Replicas) != 2 {
				fault = fmt.Errorf("stream %s lacks a leader or a replica", info.Config.Name)
				continue
			}
			for _, replica := range info.Cluster.Replicas {
				// A replica of a busy stream is nearly always a few messages behind.
				if replica.Offline || replica.Lag > 50 || replica.Active == 0 || replica.Active > 2*time.Second {
					fault = fmt.Errorf("stream %s is behind on %s: %+v", info.Config.Name, replica.Name, *replica)
				}
			}
		}
		if fault != nil {
			return fault
		}
		return streams.Err()
	})
}

// Leader returns the server that leads a stream.
func (c *Cluster) Leader(stream string) (leader *Server) {
	c.t.Helper()
	product.Eventually(c.t, func() error {
		found, err := c.operator.Stream(c.t.Context(), stream)
		if err != nil {
			return err
		}
		for _, leader = range c.Servers {
			if leader.Name == found.CachedInfo().Cluster.Leader {
				return nil
			}
		}
		return fmt.Errorf("stream %s has no leader", stream)
	})
	return leader
}

// configure changes only the addresses and the store's folder in the shipped file.
func (s *Server) configure() {
	c := s.cluster
	changes := []string{
		`"0.0.0.0:4222"`, `"127.0.0.1:-1"`,
		`"0.0.0.0:6222"`, fmt.Sprintf("\"127.0.0.1:-1\"\nadvertise: %q", s.Routes.Address()),
		"/var/lib/nats", s.Store(),
	}
	for _, peer := range c.Servers {
		changes = append(changes, peer.Name+":6222", peer.Routes.Address())
	}
	c.check(os.WriteFile(filepath.Join(c.Dir, s.Name+".conf"), []byte(strings.NewReplacer(changes...).Replace(c.read("nats.conf"))), 0o600))
}

// Store returns the folder of the server's streams.
func (s *Server) Store() string { return filepath.Join(s.cluster.Dir, s.Name) }

// Log returns all that the server's processes have logged.
func (s *Server) Log() string { return s.log.String() }

var (
	listening = regexp.MustCompile(`Listening for (client|route) connections on (\S+)\n`)
	notable   = regexp.MustCompile(`.*\[(WRN|ERR|FTL)\] \D.*`) // not those about one connection
)

// Start starts the server's process, and returns once it listens.
func (s *Server) Start() {
	c := s.cluster
	c.t.Helper()
	path, err := binary()
	c.check(err)
	var log product.Buffer
	cmd := exec.Command(path, "-c", s.Name+".conf")
	cmd.Dir, cmd.Env, cmd.Stderr = c.Dir, append(os.Environ(), "NATS_NAME="+s.Name), io.MultiWriter(&log, &s.log)
	c.check(cmd.Start())
	ended := make(chan struct{})
	s.Process, s.ended = cmd.Process, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // it is usually killed
	}()
	product.Eventually(c.t, func() error {
		found := listening.FindAllStringSubmatch(log.String(), -1)
		if len(found) < 2 {
			return fmt.Errorf("%s does not listen:\n%s", s.Name, log.String())
		}
		for _, match := range found {
			map[string]*Relay{"client": s.Clients, "route": s.Routes}[match[1]].target.Store(&match[2])
		}
		return nil
	})
}

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.end(syscall.SIGKILL) }

// Stop shuts the server down in good order.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

func (s *Server) end(signal os.Signal) {
	if s.Process == nil {
		return
	}
	_ = s.Process.Signal(signal) // it may have ended already
	<-s.ended
	// Its ports are anybody's now.
	s.Clients.target.Store(nil)
	s.Routes.target.Store(nil)
}
