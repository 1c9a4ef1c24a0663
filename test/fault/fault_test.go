//go:build linux

package fault

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"scrim/audit/journal"
	"scrim/test/testbed/cluster"
)

var (
	seed     = flag.Uint64("seed", 0, "chooses the faults; 0 takes a new one each time")
	faults   = flag.Int("faults", 4, "how many faults to cause")
	only     = flag.String("only", "", "cause only the faults that have this in their name")
	calls    = flag.Int("calls", 100, "how many calls must get a reply")
	rate     = flag.Int("rate", 25, "calls to send each second")
	recovery = flag.Duration("recovery", 35*time.Second, "how soon service must be back; thrice that after a fault that takes the quorum")
)

// A fault strikes, and returns what it struck and how to mend it.
type fault struct {
	name   string
	strike func(*site, *rand.Rand) (victim string, mend func())
}

var kinds = []fault{
	{"kill a stream leader", onLeader(func(_ *site, server *cluster.Server) func() {
		server.Kill()
		return server.Start
	})},
	{"kill a process", onProcess(func(_ *site, p *process) func() {
		p.server.Load().Kill()
		return p.start
	})},
	{"cut a server's clients", onLeader(func(_ *site, server *cluster.Server) func() {
		server.Clients.Cut()
		return func() {}
	})},
	{"freeze a process", onProcess(func(s *site, p *process) func() { return s.freeze(p.server.Load().Process) })},
	{"fill a stream leader's disk", onLeader(func(s *site, server *cluster.Server) func() {
		// From here on, every write of this one process to a file fails.
		if err := unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, new(unix.Rlimit), nil); err != nil {
			s.Fatal(err)
		}
		return func() { server.Kill(); server.Start() }
	})},
	{"freeze a stream leader", onLeader(func(s *site, server *cluster.Server) func() { return s.freeze(server.Process) })},
	{"restart a stream leader", onLeader(func(_ *site, server *cluster.Server) func() {
		server.Stop()
		return server.Start
	})},
	{"restart a process", onProcess(func(s *site, p *process) func() {
		if exit := p.server.Load().Stop(); exit != 0 {
			s.Errorf("%s shut down with status %d\n%v", p.stages, exit, story{s})
		}
		return p.start
	})},
	{"cut the routes between servers", func(s *site, _ *rand.Rand) (string, func()) {
		for _, server := range s.cluster.Servers {
			server.Isolate()()
		}
		return "all", func() {}
	}},
	{"isolate a stream leader", onLeader(func(s *site, server *cluster.Server) func() {
		rejoin := server.Isolate()
		// Without the restart, NATS takes two seconds to undo each write that it took in alone.
		return func() { rejoin(); s.awaitService(); server.Stop(); server.Start() }
	})},
	{"kill two servers and restart one", func(s *site, random *rand.Rand) (string, func()) {
		order := random.Perm(len(s.cluster.Servers))
		gone, back := s.cluster.Servers[order[0]], s.cluster.Servers[order[1]]
		gone.Kill()
		back.Kill()
		back.Start()
		return gone.Name + " and " + back.Name, gone.Start
	}},
	{"kill and restart two servers", func(s *site, random *rand.Rand) (string, func()) {
		order := random.Perm(len(s.cluster.Servers))
		first, second := s.cluster.Servers[order[0]], s.cluster.Servers[order[1]]
		first.Kill()
		second.Kill()
		first.Start()
		second.Start()
		return first.Name + " and " + second.Name, func() {}
	}},
	{"kill and restart every server", func(s *site, _ *rand.Rand) (string, func()) {
		for _, server := range s.cluster.Servers {
			server.Kill()
		}
		for _, server := range s.cluster.Servers {
			server.Start()
		}
		return "all", func() {}
	}},
}

var takeQuorum = []string{"kill two servers and restart one", "kill and restart two servers", "kill and restart every server"}

func onLeader(strike func(*site, *cluster.Server) func()) func(*site, *rand.Rand) (string, func()) {
	streams := []string{journal.EventStream, "SCRIM_CALLS", "SCRIM_INDEX"}
	return func(s *site, random *rand.Rand) (string, func()) {
		stream := streams[random.IntN(len(streams))]
		server := s.cluster.Leader(stream)
		return server.Name + ", leading " + stream, strike(s, server)
	}
}

func onProcess(strike func(*site, *process) func()) func(*site, *rand.Rand) (string, func()) {
	return func(s *site, random *rand.Rand) (string, func()) {
		p := s.processes[random.IntN(len(s.processes))]
		return p.stages, strike(s, p)
	}
}

func (s *site) freeze(p *os.Process) (thaw func()) {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		s.Fatal(err)
	}
	thaw = func() { _ = p.Signal(syscall.SIGCONT) } // the process may have ended since
	s.Cleanup(thaw)
	return thaw
}

// Each fault stands until service has come back without its victim.
func TestPromisesHoldThroughFaults(t *testing.T) {
	chosen := cmp.Or(*seed, rand.Uint64())
	t.Logf("to cause the same faults again, add -seed %d", chosen)
	s, random := startSite(t), rand.New(rand.NewPCG(chosen, 0))
	stop := s.load(*rate)
	s.awaitService()
	kinds := slices.DeleteFunc(slices.Clone(kinds), func(f fault) bool { return !strings.Contains(f.name, *only) })
	slowest := map[string]time.Duration{}
	for i := range *faults {
		if i%len(kinds) == 0 { // every kind comes once before any comes again
			random.Shuffle(len(kinds), reflect.Swapper(kinds))
		}
		kind := kinds[i%len(kinds)]
		s.struck = time.Now()
		victim, mend := kind.strike(s, random)
		outage := s.awaitService()
		t.Logf("%d: %s (%s): serving again after %.1f s", i+1, kind.name, victim, outage.Seconds())
		limit := *recovery
		if slices.Contains(takeQuorum, kind.name) {
			limit *= 3 // an election, the wait for the streams in memory, and their replacement
		}
		slowest[kind.name] = max(slowest[kind.name], outage)
		if outage > limit {
			t.Errorf("that is more than %v\n%v", limit, story{s})
		}
		mend()
		s.cluster.AwaitWhole()
		s.awaitService()
		s.checkCodes()
	}
	for s.replied() < *calls {
		s.awaitService()
	}
	stop()
	t.Logf("%d calls, by their codes: %v; the slowest recoveries: %v", s.calls.Load(), s.codes, slowest)
	s.check(random)
}

func (s *site) replied() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.replies)
}
