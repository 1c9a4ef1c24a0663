package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
)

// A builder takes in the events of one block.
type builder struct {
	head
	open map[string]*Call
	// A stage can be delivered again after its call has ended, so the calls that
	// ended in this block and the one before are remembered.
	ended, endedBefore map[string]*Call
	named              map[string]bool // ids with an event in this block

	rows, prints, ids []byte
	tallies           tallies
	built             *block // nil after a change
}

func newBuilder(first int64, open []Call, endedBefore map[string]*Call) *builder {
	b := &builder{
		head: head{First: first, End: first}, endedBefore: endedBefore,
		open: map[string]*Call{}, ended: map[string]*Call{}, named: map[string]bool{},
	}
	for _, c := range open {
		b.open[c.ID] = &c
	}
	return b
}

// successor returns the builder of the next block. Call it after block.
func (b *builder) successor() *builder { return newBuilder(b.End, b.Open, b.ended) }

// resumeBuilder returns the builder of the block that follows those.
func resumeBuilder(first int64, sealed []*block) (*builder, error) {
	if len(sealed) == 0 {
		return newBuilder(first, nil, nil), nil
	}
	last := sealed[len(sealed)-1]
	parts, err := last.read(rowsPart)
	if err != nil {
		return nil, err
	}
	ended := map[string]*Call{}
	for row := range bytes.Lines(parts[0]) {
		c := new(Call)
		if err := json.Unmarshal(row, c); err != nil {
			return nil, &unreadable{last.path, err}
		}
		ended[c.ID] = c
	}
	return newBuilder(first, last.Open, ended), nil
}

// add takes the next event, or nil for a line that is none.
func (b *builder) add(e *event.Event) {
	index := b.End
	b.End, b.built = index+1, nil
	if e == nil {
		return
	}
	b.span(e.Time)
	b.Policies.observe(e)
	if !b.named[e.Call] {
		b.named[e.Call] = true
		b.ids = binary.LittleEndian.AppendUint64(b.ids, hash(e.Call))
		if c := b.endedBefore[e.Call]; c != nil {
			b.Late = append(b.Late, *c)
		}
	}
	c := b.open[e.Call]
	b.tallies.event(e, c != nil && c.Stage != e.Stage)
	if c == nil {
		if e.Stage != event.Operator && (b.ended[e.Call] != nil || b.endedBefore[e.Call] != nil) {
			return
		}
		c = &Call{ID: e.Call, Time: e.Time, Outcome: Running, Origin: originOf(e)}
	}
	c.observe(e, index)
	if c.Outcome == Running {
		b.open[c.ID] = c
		return
	}
	delete(b.open, c.ID)
	b.end(c, e.Time)
}

func (b *builder) end(c *Call, at time.Time) {
	row, err := json.Marshal(c)
	if err != nil {
		return // it was decoded from JSON, so it cannot fail
	}
	b.span(c.Time)
	b.ended[c.ID] = c
	b.rows = append(append(b.rows, row...), '\n')
	b.prints = binary.LittleEndian.AppendUint64(b.prints, c.fingerprint())
	b.tallies.call(c, at)
}

func (b *builder) span(t time.Time) {
	if b.Earliest.IsZero() || t.Before(b.Earliest) {
		b.Earliest = t
	}
	if t.After(b.Latest) {
		b.Latest = t
	}
}

// block returns what has been added so far. The parts only ever grow, so they can be shared.
func (b *builder) block() (*block, error) {
	if b.built != nil {
		return b.built, nil
	}
	b.Open = nil
	for _, c := range slices.SortedFunc(maps.Values(b.open), func(a, b *Call) int { return cmp.Compare(a.Index, b.Index) }) {
		b.Open = append(b.Open, *c)
	}
	built := &block{head: b.head, parts: map[string][]byte{rowsPart: b.rows, printsPart: b.prints, idsPart: b.ids}}
	built.Policies = slices.Clone(b.Policies)
	var err error
	if built.parts[headPart], err = json.Marshal(b.head); err == nil {
		err = b.tallies.encode(built.parts)
	}
	if err != nil {
		return nil, err
	}
	b.built = built
	return built, nil
}
