//go:build linux

package fault

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/receipt"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// outageCodes are the refusals that a fault may cause.
var outageCodes = []event.Code{"", unanswered, event.Overloaded, event.TimedOut, event.AuditUnavailable}

var (
	damageAlarm = regexp.MustCompile(`.*(scrim audit recover|acknowledged are gone).*`)
	failedCall  = regexp.MustCompile(`.*call failed.*`)
)

// checkCodes reports the refusals that no fault may cause, each once, with what the processes logged about them.
func (s *site) checkCodes() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for code, n := range s.codes {
		if !slices.Contains(outageCodes, code) {
			s.Errorf("%d calls were refused with %s", n, code)
			for _, p := range s.processes {
				s.Log(p.stages, failedCall.FindAllString(p.Log(), -1))
			}
			delete(s.codes, code)
		}
	}
}

// check holds what clients and the source saw against the log and the disks.
func (s *site) check(random *rand.Rand) {
	s.checkCodes()
	s.checkPseudonyms(random)
	for _, p := range s.processes {
		p.server.Load().Stop()
		if alarm := damageAlarm.FindString(p.Log()); alarm != "" {
			s.Errorf("%s took the log for damaged: %s", p.stages, alarm)
		}
	}
	s.operator.Write("key", s.operator.Must("audit", "key"))
	s.operator.Must("audit", "export", "--format", "bundle", "--output", "bundle")
	s.Log(s.operator.Must("audit", "verify"))
	s.operator.Must("audit", "verify", "--bundle", "bundle", "--key", "key")
	replayed := product.Answer{Text: s.operator.Must("replay", "--bundle", "bundle", "--json")}
	replayed.Want(s.T, "differences", "0", "skipped", "")
	s.Logf("replayed %s decisions", replayed.Get("decisions"))
	s.checkEvents()
	s.checkDisks()
}

// checkPseudonyms asks again for some of the customers, by the pseudonyms that they were given.
func (s *site) checkPseudonyms(random *rand.Rand) {
	for range 10 + len(s.replies)/100 {
		n := 1 + random.IntN(int(s.calls.Load()))
		first, replied := s.replies[n]
		if !replied {
			continue
		}
		var again answer
		must.Eventually(s.T, func() error {
			pseudonym := product.Answer{Text: first.text}.Get("id")
			again = s.agent.getRecord(s.Context(), s.processes[n%2].server.Load().URL, s.agent.token(caseOf(n)), pseudonym)
			if again.code != "" && slices.Contains(outageCodes, again.code) {
				return fmt.Errorf("refused with %s", again.code)
			}
			return nil
		})
		if again.text != first.text {
			s.Errorf("customer %d was %s, and is now %s%s", n, first.text, again.text, again.code)
		}
	}
}

func (s *site) checkEvents() {
	type progress struct {
		*receipt.Result
		stages  int
		matched bool
	}
	byCall := map[string]*progress{}
	for n, reply := range s.replies {
		result, err := receipt.Parse(reply.raw)
		if err != nil {
			s.Fatalf("%v: %s", err, reply.raw)
		}
		byCall[result.Call] = &progress{Result: result}
		product.Answer{Text: reply.text}.Want(s.T, "fields.serial", strconv.Itoa(n))
		product.Absent(s.T, "a reply", string(reply.raw), planted)
	}

	b, err := bundle.Open(s.operator.Path("bundle"))
	if err != nil {
		s.Fatal(err)
	}
	authorized := map[string]time.Time{} // first, by role
	for entry, err := range index.NewMatcher(index.Filter{}).All(b.Batches(s.Context())) {
		if err != nil {
			s.Fatal(err)
		}
		e := entry.Event
		if e.Outcome != event.OK {
			continue
		}
		for _, role := range e.Roles {
			if first, again := authorized[role]; e.Stage == event.Authorize && (!again || e.Time.Before(first)) {
				authorized[role] = e.Time
			}
		}
		p := byCall[e.Call]
		if p == nil {
			continue
		}
		if p.stages < len(event.Stages) && e.Stage == event.Stages[p.stages] {
			p.stages++
		}
		if e.Stage == event.Validate && !p.matched {
			entry.Origin = new(index.Origin)
			_, err := (&receipt.Evidence{Entries: []index.Entry{entry}}).Match(p.Result)
			p.matched = err == nil
		}
	}

	for call, p := range byCall {
		if p.stages != len(event.Stages) || !p.matched {
			s.Errorf("call %s got a reply; the log has %d of its stages, and its receipt holds: %t", call, p.stages, p.matched)
		}
	}
	s.checkReads(authorized)
	if len(byCall) != len(s.replies) || len(s.source.firstRead) < len(s.replies) {
		s.Errorf("%d replies name %d calls, and came from %d reads", len(s.replies), len(byCall), len(s.source.firstRead))
	}
}

// checkReads takes the time at which each role was first authorised.
func (s *site) checkReads(authorized map[string]time.Time) {
	for n, read := range s.source.firstRead {
		if at, ok := authorized[mark(n)]; !ok || at.After(read) {
			s.Errorf("customer %d was read at %v, and authorised at %v", n, read, at)
		}
	}
}

func (s *site) checkDisks() {
	for _, server := range s.cluster.Servers {
		server.Kill()
		files := product.Files(s.T, server.Store())
		if product.Find(files, []string{`"stage":"validate"`}) == nil {
			s.Errorf("the search for values cannot see into the store of %s", server.Name)
		}
		product.Absent(s.T, "the store and log of "+server.Name, files+server.Log(), planted)
	}
	for _, p := range s.processes {
		product.Absent(s.T, "the folder and log of "+p.stages, product.Files(s.T, p.Dir)+p.Log(), planted)
	}
	product.Absent(s.T, "the operator's folder", product.Files(s.T, s.operator.Dir), planted)
}
