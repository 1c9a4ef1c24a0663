package oversight

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
)

// A site is one state folder and a clock that only the test moves.
type site struct {
	testing.TB
	host  *broker.Broker
	cases *cases.Store
	c     *cases.Case
	clock atomic.Int64
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, host: brokertest.Open(t)}
	s.clock.Store(time.Date(2031, 3, 1, 12, 0, 58, 0, time.UTC).UnixNano())
	s.cases = must.Get(cases.NewStore(t.Context(), s.host))
	s.c = must.Get(s.cases.Open(t.Context(), "CASE-1"))
	return s
}

func (s *site) pass(d time.Duration) { s.clock.Add(int64(d)) }

func (s *site) open(b *broker.Broker) *Overseer {
	o := must.Get(Open(s.Context(), b))
	o.meter.now = func() time.Time { return time.Unix(0, s.clock.Load()) }
	s.Cleanup(o.Close)
	return o
}

func (s *site) process() *Overseer { return s.open(brokertest.Join(s, s.host.StateDir())) }

// crash leaves a process's leases unreported, with nobody to answer for them.
func crash(o *Overseer) {
	o.meter.stop()
	clear(o.meter.accounts)
}

func (s *site) call(principal string, limits policy.Limits) Call {
	return Call{ID: event.NewID(), Principal: principal, Case: s.c, Limits: limits}
}

func (s *site) admitted(o *Overseer, limit, tries int) (n int) {
	for range tries {
		if must.Get(o.Admit(s.Context(), s.call("alice", policy.Limits{CallsPerMinute: limit}))) {
			n++
		}
	}
	return n
}

func (s *site) charged(o *Overseer, limit, records, tries int) (n int) {
	for range tries {
		if must.Get(o.Charge(s.Context(), s.call("alice", policy.Limits{RecordsPerCase: limit}), records)) {
			n += records
		}
	}
	return n
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestOneProcessGetsExactlyTheLimit(t *testing.T) {
	for _, limit := range []int{1, 2, 9, 100, 1200} {
		s := newSite(t)
		o := s.open(s.host)
		expect(t, "calls", s.admitted(o, limit, limit+5), limit)
		expect(t, "another principal", must.Get(o.Admit(t.Context(), s.call("bob", policy.Limits{CallsPerMinute: limit}))), true)
		expect(t, "records", s.charged(o, limit, 1, limit-1), limit-1)
		expect(t, "spent with one left", must.Get(o.Spent(t.Context(), s.c, limit)), false)
		expect(t, "more than is left", s.charged(o, limit, 2, 1), 0)
		expect(t, "the last record", s.charged(o, limit, 1, 5), 1)
		expect(t, "spent", must.Get(o.Spent(t.Context(), s.c, limit)), true)
	}
}

func TestTheRateHoldsInAnySixtySeconds(t *testing.T) {
	s := newSite(t)
	o := s.open(s.host)
	expect(t, "before the minute turns", s.admitted(o, 100, 40), 40)
	s.pass(30 * time.Second)
	expect(t, "after it", s.admitted(o, 100, 100), 60)
	s.pass(30*time.Second - time.Millisecond)
	expect(t, "just within a minute of the first", s.admitted(o, 100, 100), 0)
	s.pass(time.Second)
	expect(t, "once the first have lapsed", s.admitted(o, 100, 100), 40)
}

func TestShortProcessesGetExactlyTheLimit(t *testing.T) {
	s := newSite(t)
	calls, records := 0, 0
	for size := range 20 {
		o := s.open(s.host)
		calls, records = calls+s.admitted(o, 150, size), records+s.charged(o, 150, 1, size)
		o.Close()
	}
	expect(t, "calls", calls, 150)
	expect(t, "records", records, 150)
}

func TestAnIdleLeaseIsRecalled(t *testing.T) {
	s := newSite(t)
	idle, busy := s.process(), s.process()
	expect(t, "first", s.charged(idle, 1000, 10, 10), 100)
	if idle.meter.accounts[name{budget, s.c.ID()}].left == 0 {
		t.Fatal("the first process holds no lease")
	}
	expect(t, "all the rest at once", s.charged(busy, 1000, 900, 1), 900)
	expect(t, "after that", s.charged(idle, 1000, 1, 1), 0)
	expect(t, "used", must.Get(busy.Used(t.Context(), s.c)), 1000)
}

func TestLiveProcessesShareOneLimit(t *testing.T) {
	s := newSite(t)
	var calls, records atomic.Int64
	var running sync.WaitGroup
	for range 3 {
		o := s.process()
		for range 4 {
			running.Go(func() {
				calls.Add(int64(s.admitted(o, 700, 100)))
				records.Add(int64(s.charged(o, 2100, 3, 100)))
			})
		}
	}
	running.Wait()
	expect(t, "calls", calls.Load(), 700)
	expect(t, "records", records.Load(), 2100)
}

func TestACrashLosesOnlyItsLease(t *testing.T) {
	s := newSite(t)
	crashed, next := s.process(), s.process()
	before := s.charged(crashed, 800, 1, 100)
	s.admitted(crashed, 800, 100)
	crash(crashed)
	if total := before + s.charged(next, 800, 1, 800); total > 800 || total < 800-800/leaseShare {
		t.Errorf("%d records were released of 800", total)
	}
	s.pass(leaseTerm + leaseGrace + time.Second)
	expect(t, "records later", s.charged(next, 800, 1, 1), 0)
	expect(t, "calls later", s.admitted(next, 800, 801), 800)
}

func TestALeaseThatWasWrittenOffIsNotCountedTwice(t *testing.T) {
	s := newSite(t)
	asleep, other := s.process(), s.process()
	s.charged(asleep, 1000, 1, 50)
	asleep.meter.stop()
	s.pass(leaseTerm + leaseGrace + time.Second)
	s.charged(other, 1000, 1, 1)
	before := must.Get(other.Used(t.Context(), s.c))
	asleep.Close()
	expect(t, "used", must.Get(other.Used(t.Context(), s.c)), before)
}

func TestAChangedBudgetHoldsAtOnce(t *testing.T) {
	s := newSite(t)
	o := s.open(s.host)
	set := func(budget int64) {
		must.Get(s.cases.Amend(t.Context(), "CASE-1", cases.Terms{Budget: &budget}))
	}
	expect(t, "by default", s.charged(o, 10, 1, 11), 10)
	set(1000)
	expect(t, "raised", s.charged(o, 10, 1, 90), 90)
	set(101)
	expect(t, "lowered under a lease", s.charged(o, 10, 1, 10), 1)
}

func TestMostCallsCostNoRoundTrip(t *testing.T) {
	s := newSite(t)
	b := brokertest.Join(t, s.host.StateDir())
	o := s.open(b)
	before := b.Conn().Stats().OutMsgs
	for range 20_000 {
		s.admitted(o, 100_000, 1)
		must.Get(o.Spent(t.Context(), s.c, 100_000))
		s.charged(o, 100_000, 1, 1)
		o.Paused("getRecord", "alice", "CASE-1")
	}
	if sent := b.Conn().Stats().OutMsgs - before; sent > 200 {
		t.Errorf("20,000 calls sent %d messages", sent)
	}
}

func TestPauses(t *testing.T) {
	s := newSite(t)
	b := brokertest.Join(t, s.host.StateDir())
	admin, server := s.open(s.host), s.open(b)
	paused := func(tool, principal, caseName string) bool {
		must.OK(t, b.Conn().Flush()) // as the delivery of a call would
		return server.Paused(tool, principal, caseName)
	}
	for _, target := range []Target{{}, {Tool: "getRecord"}, {Principal: "Alice"}, {Case: "CASE-1"}, {Tool: "getRecord", Case: "CASE-1"}} {
		must.OK(t, admin.Pause(t.Context(), target, "root"))
		must.OK(t, admin.Pause(t.Context(), target, "root"))
		expect(t, "pauses", len(must.Get(server.Pauses(t.Context()))), 1)
		expect(t, "after a restart", s.open(s.host).Paused("getRecord", "alice", "CASE-1"), true)
		expect(t, "another call", paused("findRecords", "bob", "CASE-2"), target == Target{})
		expect(t, "the same tool elsewhere", paused("getRecord", "bob", "CASE-2"), target.Principal == "" && target.Case == "")
		must.OK(t, admin.Resume(t.Context(), target))
		expect(t, "resumed", paused("getRecord", "alice", "CASE-1"), false)
	}
}

func BenchmarkCall(b *testing.B) {
	for name, limit := range map[string]int{"limited": 1 << 40, "unlimited": 0} {
		b.Run(name, func(b *testing.B) {
			s := newSite(b)
			o, ctx := s.open(s.host), b.Context()
			o.meter.now = time.Now
			b.ReportAllocs()
			for b.Loop() {
				call := s.call("alice", policy.Limits{CallsPerMinute: limit, RecordsPerCase: limit})
				admitted, _ := o.Admit(ctx, call)
				spent, _ := o.Spent(ctx, s.c, limit)
				charged, _ := o.Charge(ctx, call, 1)
				if !admitted || spent || !charged || o.Paused("getRecord", "alice", "CASE-1") {
					b.Fatal("refused")
				}
			}
		})
	}
}
