//go:build unix

package cluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// A Server is one nats-server, whose addresses outlive its process.
type Server struct {
	Name    string
	Clients *Relay
	Process *os.Process

	cluster *Cluster
	routes  map[*Server]*Relay // by which each other server reaches this one
	log     product.Buffer
	ended   chan struct{}
}

var binary = sync.OnceValues(func() (string, error) {
	path, err := exec.Command("go", "tool", "-n", "github.com/nats-io/nats-server/v2").Output()
	return strings.TrimSpace(string(path)), err
})

// configure changes only the addresses and the store's folder in the shipped file.
func (s *Server) configure() {
	c := s.cluster
	var routes []string
	for peer := range s.routes {
		routes = append(routes, strconv.Quote("nats://"+peer.routes[s].Address()))
	}
	changes := []string{
		`"0.0.0.0:4222"`, `"127.0.0.1:-1"`,
		// What it advertises leads nowhere, or the servers would find a way round the relays.
		`"0.0.0.0:6222"`, fmt.Sprintf("\"127.0.0.1:-1\"\nadvertise: %q", newRelay(c.t).Address()),
		`"nats://n1:6222", "nats://n2:6222", "nats://n3:6222"`, strings.Join(routes, ", "),
		"/var/lib/nats", s.Store(),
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
	must.Eventually(c.t, func() error {
		found := listening.FindAllStringSubmatch(log.String(), -1)
		if len(found) < 2 {
			return fmt.Errorf("%s does not listen:\n%s", s.Name, log.String())
		}
		for _, match := range found {
			if match[1] == "client" {
				s.Clients.target.Store(&match[2])
			} else {
				s.routeTo(&match[2])
			}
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
	s.routeTo(nil)
}

func (s *Server) routeTo(address *string) {
	for _, relay := range s.routes {
		relay.target.Store(address)
	}
}

// Isolate parts the server from the other two, but not from its clients, until rejoin.
func (s *Server) Isolate() (rejoin func()) {
	var unblocks []func()
	for peer, relay := range s.routes {
		unblocks = append(unblocks, relay.Block(), peer.routes[s].Block())
	}
	return func() {
		for _, unblock := range unblocks {
			unblock()
		}
	}
}
