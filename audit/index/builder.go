package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
)

// Lingering is how long the stages may go on with a call after its caller has left.
const Lingering = 10 * time.Minute

// A builder takes in the events of one block.
type builder struct {
	head
	open map[string]*Call // with those abandoned lately
	// A stage can be delivered again after its call has ended, so the calls that
	// ended in this block and the one before are remembered.
	ended, endedBefore map[string]*Call
	named              map[string]bool // ids with an event in this block

	begun []Call
	kinds map[uint64]bool // the fingerprints in events

	rows        rowWriter
	ids, events []byte
	tallies     tallies
	built       *block // nil after a change
}

func newBuilder(first int64, open []Call, endedBefore map[string]*Call) *builder {
	b := &builder{
		head: head{First: first, End: first}, endedBefore: endedBefore,
		open: map[string]*Call{}, ended: map[string]*Call{}, named: map[string]bool{}, kinds: map[uint64]bool{},
	}
	for _, c := range open {
		b.open[c.ID] = &c
	}
	return b
}

// successor returns the builder of the next block.
func (b *builder) successor() *builder { return newBuilder(b.End, b.underWay(), b.ended) }

func (b *builder) underWay() (calls []Call) {
	for _, c := range b.open {
		if c.Outcome == Running || b.Latest.Sub(c.Time) < Lingering {
			calls = append(calls, *c)
		}
	}
	return calls
}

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
	open, err := last.calls(openPart)
	return newBuilder(first, open, ended), err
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
	b.Terms.observe(e)
	c := cmp.Or(b.open[e.Call], b.ended[e.Call], b.endedBefore[e.Call])
	if !b.named[e.Call] {
		b.named[e.Call] = true
		b.ids = binary.LittleEndian.AppendUint64(b.ids, hash(e.Call))
		if c != nil {
			b.begun = append(b.begun, *c)
		}
	}
	running := c != nil && c.Outcome == Running
	b.tallies.event(e, running && c.Stage != e.Stage)
	begins := e.Stage == event.Operator || c == nil && (e.Stage == event.Authorize || e.Stage == event.Gateway)
	if begins || c == nil {
		c = &Call{ID: e.Call, Time: e.Time, Outcome: Running, Origin: originOf(e)}
	}
	if kind := c.fingerprint(e.Outcome, e.Code); !b.kinds[kind] {
		b.kinds[kind], b.events = true, binary.LittleEndian.AppendUint64(b.events, kind)
	}
	var reply *event.Release
	if delivered(c, e) {
		reply = e.Release
	}
	if !begins && !running { // its call has ended, or began before the retained log
		if reply != nil {
			b.rows.late, b.Late = append(b.rows.late, Reply{*c, e.Time, reply.Subjects, contentsOf(reply)}), b.Late+1
		}
		return
	}
	c.observe(e, index)
	if b.open[c.ID] = c; c.Outcome != Running {
		b.end(c, e, reply)
	}
}

func (b *builder) end(c *Call, last *event.Event, reply *event.Release) {
	if c.Outcome != event.Abandoned {
		delete(b.open, c.ID)
	}
	b.span(c.Time)
	b.ended[c.ID] = c
	b.rows.add(b.Rows, c, reply)
	b.Rows++
	b.tallies.call(c, last.Time)
	if last.Action != nil {
		b.rows.addAction(*last)
		b.Actions++
	}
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
	built := &block{head: b.head, parts: map[string][]byte{idsPart: b.ids, eventsPart: b.events}}
	built.Policies, built.Terms, built.Names = slices.Clone(b.Policies), slices.Clone(b.Terms), b.rows.names()
	b.rows.share(built.parts)
	err := b.tallies.encode(built.parts)
	for name, part := range map[string]any{
		headPart: built.head, begunPart: b.begun, openPart: b.underWay(), contentsPart: b.rows.contents, latePart: b.rows.late,
	} {
		if err == nil {
			built.parts[name], err = json.Marshal(part)
		}
	}
	if err != nil {
		return nil, err
	}
	b.built = built
	return built, nil
}
