package job

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"scrim/broker/brokertest"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/enginetest"
	"scrim/test/testbed/must"
)

func TestARunIsPagedForItsCallerAlone(t *testing.T) {
	t.Parallel()
	s := must.Get(Open(t.Context(), brokertest.Open(t)))
	defer s.Close()
	call, search := enginetest.Call("agent", "CUSTOMER"), []byte("a search")
	run := &engine.Run{Call: "first", Total: 2*resultsPerPart + 1, Summary: []byte("a summary")}
	for i := range run.Total {
		run.Results = append(run.Results, []byte(strconv.Itoa(i)))
	}
	must.OK(t, s.KeepRun(t.Context(), call, search, run))
	for _, offset := range []int{1, resultsPerPart - 3, resultsPerPart - 1, resultsPerPart, run.Total - 2, run.Total, run.Total + 1} {
		want := *run
		want.Results = run.Results[min(offset, run.Total):min(offset+3, run.Total)]
		got := must.Get(s.RunPage(t.Context(), call, search, engine.Paging{Offset: offset, Limit: 3}))
		if diff := cmp.Diff(&want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("from %d: %s", offset, diff)
		}
	}
	for name, change := range map[string]func(*engine.Call){
		"principal": func(c *engine.Call) { c.Caller.Principal = "other" },
		"case":      func(c *engine.Call) { c.Caller.Case = "other" },
		"role":      func(c *engine.Call) { c.Caller.Roles = []string{"other"} },
		"purpose":   func(c *engine.Call) { c.Caller.Purpose = "other" },
		"claim":     func(c *engine.Call) { c.Caller.Claims = map[string][]string{"region": {"other"}} },
		"policy":    func(c *engine.Call) { c.PolicyDigest = "other" },
	} {
		other := enginetest.Call("agent", "CUSTOMER")
		change(other)
		if must.Get(s.RunPage(t.Context(), other, search, engine.Paging{Offset: 1, Limit: 3})) != nil {
			t.Errorf("another %s gets the run", name)
		}
	}
}

func TestAJobsProgressIsInItsRecord(t *testing.T) {
	t.Parallel()
	s := must.Get(Open(t.Context(), brokertest.Open(t)))
	defer s.Close()
	must.Get(s.jobs.Create(t.Context(), s.key("job"), []byte(`{"v": 1, "id": "job", "state": "RUNNING"}`)))
	want := engine.Progress{Step: engine.Matching, Done: 1, Total: 8}
	s.Reporter(t.Context(), "job")(want)
	if got := must.Get(s.Get(t.Context(), "job")).Progress; got != want {
		t.Errorf("got %+v", got)
	}
}
