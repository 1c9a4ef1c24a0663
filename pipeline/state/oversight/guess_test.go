package oversight

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrim/broker/brokertest"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed/must"
)

func (s *site) reserve(o *Overseer, limits policy.Limits, n int) *Guesses {
	return must.Get(o.ReserveGuesses(s.Context(), s.call("alice", limits), n))
}

// guess makes one call under the default limits, and reports whether it was allowed.
func (s *site) guess(o *Overseer, n, wrong int) bool {
	g := s.reserve(o, policy.Limits{}, n)
	g.Settle(s.Context(), wrong)
	return g.Granted()
}

func TestOnlyWrongGuessesCount(t *testing.T) {
	s := newSite(t)
	o, other := s.process(), s.process()
	for range 3 {
		expect(t, "a long list of right values", s.guess(o, 1000, 0), true)
	}
	expect(t, "more than the limit at once", s.guess(o, 1001, 0), false)
	expect(t, "mostly wrong", s.guess(o, 990, 989), true)
	expect(t, "the same again, elsewhere", s.guess(other, 990, 989), false)
	for range 11 {
		expect(t, "a right one", s.guess(o, 1, 0), true)
		expect(t, "a wrong one", s.guess(other, 1, 1), true)
	}
	expect(t, "one over", s.guess(o, 1, 0), false)
	expect(t, "a call with no guess", s.guess(o, 0, 0), true)
	s.pass(time.Hour - time.Second)
	expect(t, "within the hour", s.guess(o, 1, 0), false)
	s.pass(time.Minute)
	expect(t, "after it", s.guess(o, 1000, 1000), true)
}

func TestGuessesCountWhileTheyAreTested(t *testing.T) {
	s := newSite(t)
	o, other := s.process(), s.process()
	running := s.reserve(o, policy.Limits{}, 600)
	expect(t, "meanwhile", s.guess(other, 600, 0), false)
	s.pass(time.Minute)
	running.Settle(t.Context(), 100)
	running.Settle(t.Context(), 0)
	expect(t, "one more than is left", s.guess(other, 901, 0), false)
	expect(t, "all that is left", s.guess(other, 900, 0), true)
}

func TestParallelGuessesStopAtTheLimit(t *testing.T) {
	s := newSite(t)
	var wrong atomic.Int64
	var running sync.WaitGroup
	for range 2 {
		o := s.process()
		for range 4 {
			running.Go(func() {
				for range 40 {
					if s.guess(o, 7, 5) {
						wrong.Add(5)
					}
				}
			})
		}
	}
	running.Wait()
	o := s.process()
	for s.guess(o, 1, 1) {
		wrong.Add(1)
	}
	expect(t, "wrong guesses", wrong.Load(), 1000)
}

func TestEachGuessCostsARecord(t *testing.T) {
	s := newSite(t)
	o, limits := s.open(s.host), policy.Limits{RecordsPerCase: 10, WrongGuessesPerHour: 20}
	expect(t, "over the limit", s.reserve(o, limits, 21).OverLimit, true)
	expect(t, "over the budget", s.reserve(o, limits, 11).OverBudget, true)
	expect(t, "refusals cost nothing", s.reserve(o, limits, 10).Granted(), true)
	expect(t, "records", must.Get(o.Used(t.Context(), s.c)), 10)
}

func TestRightGuessesCostNoRoundTrip(t *testing.T) {
	s := newSite(t)
	b := brokertest.Join(t, s.host.StateDir())
	o := s.open(b)
	before := b.Conn().Stats().OutMsgs
	for range 5000 {
		expect(t, "allowed", s.guess(o, 1, 0), true)
	}
	if sent := b.Conn().Stats().OutMsgs - before; sent > 50 {
		t.Errorf("5,000 calls sent %d messages", sent)
	}
}
