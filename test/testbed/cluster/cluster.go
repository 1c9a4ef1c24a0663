//go:build unix

// Package cluster runs three nats-server processes from the files in
// docs/deploy/cluster. Every connection to one, from Scrim or from another
// server, passes through a relay that a test can cut.
package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/test/testbed/must"
)

// A Cluster runs until its test ends.
type Cluster struct {
	Dir     string // holds the configuration, the secrets and the servers' stores
	Servers [3]*Server

	t        testing.TB
	operator jetstream.JetStream
	system   *nats.Conn
}

// Start returns a cluster that has a leader.
func Start(t testing.TB) *Cluster {
	t.Helper()
	must.HaveTime(t, "a cluster")
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip("the cluster's certificates need openssl")
	}
	c := &Cluster{Dir: t.TempDir(), t: t}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	c.check(err)
	c.check(os.CopyFS(c.Dir, os.DirFS(filepath.Join(filepath.Dir(string(module)), "docs/deploy/cluster"))))
	secrets := exec.Command("sh", "make-secrets", "127.0.0.1")
	secrets.Dir = c.Dir
	if output, err := secrets.CombinedOutput(); err != nil {
		t.Fatalf("make-secrets: %v\n%s", err, output)
	}
	for i := range c.Servers {
		c.Servers[i] = &Server{Name: fmt.Sprint("n", i+1), Clients: newRelay(t), cluster: c, routes: map[*Server]*Relay{}}
		for _, peer := range c.Servers[:i] {
			c.Servers[i].routes[peer], peer.routes[c.Servers[i]] = newRelay(t), newRelay(t)
		}
	}
	t.Cleanup(func() {
		for _, s := range c.Servers {
			s.Kill()
			if lines := notable.FindAllString(s.Log(), -1); t.Failed() {
				t.Logf("%s logged last:\n%s", s.Name, strings.Join(lines[max(0, len(lines)-30):], "\n"))
			}
		}
	})
	for _, s := range c.Servers {
		s.configure()
		s.Start()
	}
	c.operator, err = jetstream.New(c.Connect("operator"))
	c.check(err)
	c.system = c.Connect("system")
	c.AwaitWhole()
	return c
}

// Named returns the server of a name, or nil.
func (c *Cluster) Named(name string) *Server {
	for _, s := range c.Servers {
		if s.Name == name {
			return s
		}
	}
	return nil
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
	return fmt.Sprintf("broker: {url: %q, replicas: 3, user: %s, password: \"${file:%s/secrets/%[2]s.password}\", tls: {ca: %[3]s/secrets/ca.pem}}\n",
		c.url(), user, c.Dir)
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
