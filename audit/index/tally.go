package index

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
)

// A key names a counter: its kind, then the names that it is split by.
type key [5]string

// The kinds of counter. Counts.add says what each means.
const (
	byTool       = "tool"
	byPrincipal  = "principal"
	byPurpose    = "purpose"
	byCase       = "case"
	byPolicy     = "policy"
	byCode       = "code"
	byAction     = "action"
	bySource     = "source"
	byFinding    = "finding"
	byPair       = "pair"
	byField      = "instruction"
	byTreatment  = "treatment"
	byReplaced   = "replaced"
	byLatency    = "latency"
	ofShown      = "shown"
	ofComparison = "compared"
)

// resolutions are the lengths, in minutes, over which tallies are stored; coarsest first.
var resolutions = [...]int64{24 * 60, 60, 1}

const talliesPrefix = "tallies-"

func resolutionPart(minutes int64) string { return talliesPrefix + strconv.FormatInt(minutes, 10) }

// A slot is a counter in one minute since 1970: the minute in its high half.
type slot uint64

func newSlot(minute int64, counter uint32) slot { return slot(minute)<<32 | slot(counter) }
func (s slot) minute() int64                    { return int64(s >> 32) }
func (s slot) counter() uint32                  { return uint32(s) }

// tallies count a block's events by the minute.
type tallies struct {
	keys     []key
	counters map[key]uint32
	counts   map[slot]uint64
}

func (t *tallies) add(at time.Time, k key, n int) {
	if t.counts == nil {
		t.counters, t.counts = map[key]uint32{}, map[slot]uint64{}
	}
	counter, ok := t.counters[k]
	if !ok {
		counter = uint32(len(t.keys))
		t.counters[k], t.keys = counter, append(t.keys, k)
	}
	t.counts[newSlot(at.Unix()/60, counter)] += uint64(n)
}

// event counts a stage's facts. Every read of a source counts, but findings and
// treatments only when they are not a redelivery's.
func (t *tallies) event(e *event.Event, fresh bool) {
	if e.Read != nil {
		for _, s := range e.Read.Sources {
			t.add(e.Time, key{bySource, s.Source, string(s.Status)}, 1)
		}
	}
	if e.Agreement != nil && fresh && !e.Agreement.Surveyed {
		for i, c := range e.Agreement.Comparisons {
			// A comparison can have the name of its own field, whose finding then repeats it.
			if !slices.ContainsFunc(e.Agreement.Comparisons[:i], func(earlier event.Comparison) bool { return earlier.Name == c.Name }) {
				t.comparison(e.Time, &c)
			}
		}
		for field, n := range e.Agreement.Instructions {
			t.add(e.Time, key{byField, field}, n)
		}
	}
	if e.Treatment != nil && fresh {
		for _, rule := range e.Treatment.Plan {
			t.add(e.Time, key{byTreatment, rule.Entity, rule.Class, rule.Action}, 1)
		}
		for kind, n := range e.Treatment.Replaced {
			t.add(e.Time, key{byReplaced, kind}, n)
		}
	}
}

func (t *tallies) comparison(at time.Time, c *event.Comparison) {
	t.add(at, key{ofComparison, c.Name}, 1)
	for _, kind := range c.Kinds {
		t.add(at, key{byFinding, c.Name, string(kind)}, 1)
	}
	for _, d := range disagreements(c) {
		t.add(at, key{byPair, c.Name, string(d.Kind), d.A, d.B}, 1)
	}
}

func disagreements(c *event.Comparison) (all []Disagreement) {
	for second, others := range c.Groups {
		for first, group := range c.Groups[:second] {
			kind := c.Between(first, second)
			if kind == "" {
				continue
			}
			for _, a := range group {
				for _, b := range others {
					all = append(all, Disagreement{Finding{c.Name, kind}, min(a, b), max(a, b)})
				}
			}
		}
	}
	return all
}

func (t *tallies) call(c *Call, at time.Time) {
	if c.Stage == event.Operator {
		t.add(at, key{byAction, string(c.Action)}, 1)
		return
	}
	n, outcome := cmp.Or(c.Count, 1), string(c.Outcome)
	t.add(at, key{byTool, c.Tool, outcome}, n)
	t.add(at, key{byPrincipal, c.Principal, outcome}, n)
	t.add(at, key{byPurpose, c.Purpose, outcome}, n)
	if c.Policy != "" {
		t.add(at, key{byPolicy, c.Policy}, 1)
	}
	switch c.Outcome {
	case event.Refused:
		t.add(at, key{byCode, string(c.Code)}, n)
	case event.OK:
		t.add(at, key{ofShown}, c.Shown)
		t.add(at, key{byCase, c.Case}, c.Shown)
		t.add(at, key{byLatency, strconv.Itoa(bucketOf(c.Micros))}, 1)
	}
}

// encode writes, for each resolution, pairs of a slot and its count, in order of time.
func (t *tallies) encode(parts map[string][]byte) (err error) {
	for _, minutes := range resolutions {
		coarse := make(map[slot]uint64, len(t.keys))
		for s, n := range t.counts {
			coarse[newSlot(s.minute()/minutes*minutes, s.counter())] += n
		}
		part := make([]byte, 0, 16*len(coarse))
		for _, s := range slices.Sorted(maps.Keys(coarse)) {
			part = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(part, uint64(s)), coarse[s])
		}
		parts[resolutionPart(minutes)] = part
	}
	parts[keysPart], err = json.Marshal(t.keys)
	return err
}
