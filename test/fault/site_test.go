//go:build linux

package fault

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrim/audit/event"
	"scrim/test/testbed/cluster"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// A site is a whole installation under load: three brokers, two gateways and two
// processes for each stage. Each has only the keys and secrets that it needs.
type site struct {
	*testing.T
	cluster   *cluster.Cluster
	source    *source
	operator  *product.Home
	processes []*process // the gateways first
	agent     *agent
	struck    time.Time // when the latest fault began

	calls    atomic.Int64
	servedAt atomic.Int64 // when the latest call that got a reply was sent, in Unix nanoseconds

	mu      sync.Mutex
	replies map[int]answer // by the customer's number
	codes   map[event.Code]int
}

type process struct {
	*product.Home
	stages string
	server atomic.Pointer[product.Server]
}

func (p *process) start() { p.server.Store(p.Serve("--log-level", "info", "--stages", p.stages)) }

func startSite(t *testing.T) *site {
	s := &site{T: t, cluster: cluster.Start(t), source: startSource(t, 0), replies: map[int]answer{}, codes: map[event.Code]int{}}
	s.operator = product.NewHome(t, s.source.configuration(s.cluster.Section("operator")))
	for _, plan := range [][2]string{
		{"gateway", "gateway"}, {"gateway", "gateway"}, {"stage", "fetch"}, {"stage", "fetch"},
		{"stage", "authorize,correlate,scrub,validate"}, {"signer", "authorize,correlate,scrub,validate"},
	} {
		p := &process{Home: s.homeFor("serve", plan[0]), stages: plan[1]}
		if p.stages == "fetch" {
			p.Env = []string{sourceSecret}
		}
		p.start()
		s.processes = append(s.processes, p)
	}
	s.agent = newAgent(t, s.operator)
	return s
}

// homeFor makes the folder of a machine that signs in as a user and holds a copy of the keyring.
func (s *site) homeFor(user, holder string) *product.Home {
	home := product.NewHome(s.T, s.source.configuration(s.cluster.Section(user)))
	if err := os.Mkdir(home.Path("state"), 0o700); err != nil {
		s.Fatal(err)
	}
	s.operator.Must("keys", "copy", holder, home.Path("state/keyring.json"))
	return home
}

func caseOf(n int) string { return "CASE-" + strconv.Itoa(n%7) }

// mark is a role that grants nothing. Authorize records it, which ties a read that the source saw to its call.
func mark(n int) string { return "customer-" + strconv.Itoa(n) }

// load sends calls at a steady rate, whatever becomes of them, until stop is called.
func (s *site) load(perSecond int) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var calling sync.WaitGroup
	calling.Go(func() { steadily(ctx, float64(perSecond), func() { s.call(ctx, int(s.calls.Add(1))) }) })
	stop = func() { cancel(); calling.Wait() }
	s.Cleanup(stop)
	return stop
}

func (s *site) call(ctx context.Context, n int) {
	sent := time.Now().UnixNano()
	got := s.agent.getRecord(ctx, s.processes[n%2].server.Load().URL, s.agent.token(caseOf(n), mark(n)), subjectID(n))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.codes[got.code]++; got.code == "" {
		s.replies[n] = got
		s.servedAt.Store(max(s.servedAt.Load(), sent))
	} else if strings.Contains(string(got.raw), planted) {
		s.Errorf("a refusal holds a value: %s", got.raw)
	}
}

// awaitService waits for a reply to a call that is sent from now on, and returns how long that took.
func (s *site) awaitService() time.Duration {
	s.Helper()
	began := time.Now()
	must.Eventually(s.T, func() error {
		if s.servedAt.Load() > began.UnixNano() {
			return nil
		}
		return fmt.Errorf("no call gets a reply\n%v", story{s})
	})
	return time.Since(began)
}
