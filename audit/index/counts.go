package index

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"scrim/audit/event"
)

// Counts are what happened in some time. A map with nothing in it is nil.
type Counts struct {
	Outcomes
	Shown    int64 // records in replies, counted once a call
	Refusals map[event.Code]int64
	Latency  Histogram // of released calls

	// The empty name stands for requests that had none, such as those without a token.
	Tools, Principals, Purposes map[string]Outcomes

	Records  map[string]int64 // released, by case
	Policies map[string]int64 // calls, by digest
	Sources  map[string]Health
	Actions  map[event.Action]int64

	Compared      map[string]int64 // by the comparison's name
	Findings      map[Finding]int64
	Disagreements map[Disagreement]int64
	Instructions  map[string]int64 // by field

	Treatments map[Treatment]int64 // calls whose plan had it
	Replaced   map[string]int64    // inside text, by the kind of thing
}

// Outcomes counts calls by how they ended.
type Outcomes struct{ Released, Refused, Abandoned int64 }

// Calls returns their sum.
func (o Outcomes) Calls() int64 { return o.Released + o.Refused + o.Abandoned }

func (o Outcomes) plus(outcome string, n int64) Outcomes {
	switch event.Outcome(outcome) {
	case event.OK:
		o.Released += n
	case event.Refused:
		o.Refused += n
	default:
		o.Abandoned += n
	}
	return o
}

// Health counts the calls that read a source, by how it answered.
type Health map[event.Status]int64

// Reads returns how many calls read the source.
func (h Health) Reads() int64 { return h[event.Answered] + h[event.NoData] + h.Down() }

// Down returns how often the source failed to say what it holds.
func (h Health) Down() (n int64) {
	for status, count := range h {
		if status.Down() {
			n += count
		}
	}
	return n
}

// A Finding is one kind of result of one comparison.
type Finding struct {
	Comparison string
	Kind       event.Kind
}

// A Disagreement is two sources, in alphabetical order, on different sides of a finding.
type Disagreement struct {
	Finding
	A, B string
}

// A Treatment is the action that scrub applied to one class of an entity's fields.
type Treatment struct{ Entity, Class, Action string }

func (c *Counts) add(k key, n int64) {
	switch k[0] {
	case byTool:
		c.Outcomes = c.plus(k[2], n)
		put(&c.Tools, k[1], c.Tools[k[1]].plus(k[2], n))
	case byPrincipal:
		put(&c.Principals, k[1], c.Principals[k[1]].plus(k[2], n))
	case byPurpose:
		put(&c.Purposes, k[1], c.Purposes[k[1]].plus(k[2], n))
	case bySource:
		health := c.Sources[k[1]]
		count(&health, event.Status(k[2]), n)
		put(&c.Sources, k[1], health)
	case byCase:
		count(&c.Records, k[1], n)
	case byPolicy:
		count(&c.Policies, k[1], n)
	case byCode:
		count(&c.Refusals, event.Code(k[1]), n)
	case byAction:
		count(&c.Actions, event.Action(k[1]), n)
	case ofComparison:
		count(&c.Compared, k[1], n)
	case byFinding:
		count(&c.Findings, Finding{k[1], event.Kind(k[2])}, n)
	case byPair:
		count(&c.Disagreements, Disagreement{Finding{k[1], event.Kind(k[2])}, k[3], k[4]}, n)
	case byField:
		count(&c.Instructions, k[1], n)
	case byTreatment:
		count(&c.Treatments, Treatment{k[1], k[2], k[3]}, n)
	case byReplaced:
		count(&c.Replaced, k[1], n)
	case byLatency:
		bucket, _ := strconv.Atoi(k[1])
		count(&c.Latency, bucket, n)
	case ofShown:
		c.Shown += n
	}
}

func put[M ~map[K]V, K comparable, V any](m *M, k K, v V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[k] = v
}

func count[M ~map[K]int64, K comparable](m *M, k K, n int64) { put(m, k, (*m)[k]+n) }

// A Histogram counts latencies in buckets that are 19% wide.
type Histogram map[int]int64

const bucketsPerOctave = 4

func bucketOf(micros int64) int { return int(bucketsPerOctave * math.Log2(float64(max(micros, 1)))) }

// Quantile returns, to within a tenth, the latency that a share q of calls did
// not exceed; 0 when there were none.
func (h Histogram) Quantile(q float64) time.Duration {
	var total, seen int64
	for _, n := range h {
		total += n
	}
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		if seen += h[bucket]; float64(seen) >= q*float64(total) {
			return time.Duration(math.Exp2((float64(bucket)+0.5)/bucketsPerOctave) * float64(time.Microsecond))
		}
	}
	return 0
}
