package oversight

import (
	"testing"

	"scrim/pipeline/model/policy"
	"scrim/test/testbed/must"
)

func TestARepeatedDeliveryPaysOnce(t *testing.T) {
	for name, c := range map[string]struct {
		earlier     int64 // calls, after which the first delivery draws on a lease
		same, crash bool
	}{
		"in one process":             {earlier: 10, same: true},
		"from a live one's lease":    {earlier: 10},
		"after a process that wrote": {crash: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			first, second := s.process(), s.process()
			s.charged(first, 1000, 1, int(c.earlier))
			call := s.call("alice", policy.Limits{RecordsPerCase: 1000, CallsPerMinute: 1})
			deliver := func(o *Overseer, records int) {
				expect(t, "admitted", must.Get(o.Admit(t.Context(), call)), true)
				expect(t, "charged", must.Get(o.Charge(t.Context(), call, records)), true)
				call.Again = true
			}
			deliver(first, 2)
			switch {
			case c.same:
				second = first
			case c.crash:
				crash(first)
			}
			deliver(second, 2)
			expect(t, "used", must.Get(second.Used(t.Context(), s.c)), c.earlier+2)
			deliver(second, 5) // the source has more by now
			expect(t, "used in the end", must.Get(second.Used(t.Context(), s.c)), c.earlier+5)
		})
	}
}

func TestADeliveryThatNeverPaidIsNotFree(t *testing.T) {
	s := newSite(t)
	o, call := s.process(), s.call("alice", policy.Limits{RecordsPerCase: 10})
	call.Again = true
	expect(t, "charged", must.Get(o.Charge(t.Context(), call, 3)), true)
	expect(t, "used", must.Get(o.Used(t.Context(), s.c)), 3)
}
