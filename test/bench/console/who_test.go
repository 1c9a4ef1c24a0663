package console

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var caseCount = flag.Int("cases", 500, "how many cases BenchmarkWho has")

// timesShown says how many calls showed each of some customers. The frequent one is in every case.
func timesShown() map[string]int {
	return map[string]int{"nobody": 0, "rare": 20, "frequent": max(1000, *caseCount)}
}

// fillWithSubjects opens the cases, and spreads the calls that showed each customer evenly over them and over the log.
func fillWithSubjects(b *testing.B, cfg *config.Config) {
	broker := must.Get(node.Connect(b.Context(), cfg, node.Options{}))
	defer broker.Close()
	store := must.Get(cases.NewStore(b.Context(), broker))
	defer store.Stop()
	var opening errgroup.Group
	opening.SetLimit(64)
	for i := range *caseCount {
		opening.Go(func() error { _, err := store.Open(b.Context(), fmt.Sprint("CASE-", i)); return err })
	}
	must.OK(b, opening.Wait())

	shown, calls := map[string]int{}, 0
	call := func(random *rand.Rand) []*event.Event {
		calls++
		for id, times := range timesShown() {
			if shown[id] < times && calls*6 > *events*shown[id]/times { // a call has under six events
				shown[id]++
				return showing(b, store, fmt.Sprint("CASE-", shown[id]%*caseCount), id, audittest.Released(random))
			}
		}
		return audittest.Call(random)
	}
	document := must.Get(cfg.Document(broker.Keys().Digest))
	must.OK(b, audittest.Fill(b.Context(), broker, audittest.Options{Events: *events, Span: span, Policy: document, Call: call}))
}

// showing makes a call's events those of one that showed a customer in a case.
func showing(b *testing.B, store *cases.Store, name, id string, call []*event.Event) []*event.Event {
	c, person := must.Get(store.Open(b.Context(), name)), pseudonym.Person{Entity: "CUSTOMER", ID: id}
	identity := pseudonym.New(c.Key()).Identity(person)
	must.Get(c.Claim(b.Context(), []pseudonym.Entry{identity.Entry(person)}))
	release := call[len(call)-1].Release
	call[0].Case, release.Subjects, release.Fields = name, []string{identity.ID()}, map[string][]string{"CUSTOMER": {"email", "status"}}
	return call
}

// BenchmarkWho times whole processes of audit who, alone and beside a server:
//
//	go test ./test/bench/console -run '^$' -bench Who -benchtime 1x -events 5000000
//	go test ./test/bench/console -run '^$' -bench Who -benchtime 1x -events 100000 -cases 10000
func BenchmarkWho(b *testing.B) {
	h := home(b, fillWithSubjects)
	product.Binary(b) // so that building it is not timed
	who := func(id string) float64 {
		began := time.Now()
		out := h.Must("audit", "who", "CUSTOMER", id)
		took := time.Since(began)
		if want := fmt.Sprintf("Calls: %d. Cases searched: %d.", timesShown()[id], *caseCount); !strings.Contains(out, want) {
			b.Fatalf("got ...%s, want %s", out[max(0, len(out)-200):], want)
		}
		return took.Seconds() * 1000
	}
	b.ReportMetric(who("nobody"), "ms/first")
	for _, setting := range []string{"alone", "served"} {
		if setting == "served" {
			h.Serve()
		}
		for id := range timesShown() {
			times := []float64{who(id), who(id), who(id), who(id), who(id)}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2], "ms/"+setting+"-"+id)
		}
	}
}
