package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"scrim/audit/event"
	"scrim/broker/batch"
)

const (
	// segmentBytes caps a group; only a lone event can be longer.
	segmentBytes = 256 << 10
	// stampBytes is room for what the appender puts before an event's body.
	stampBytes = 96
	// headerBytes is room for a segment's subject and headers.
	headerBytes = 512
)

// ErrTooLarge reports an event that no message of the broker can hold. The log stays writable.
var ErrTooLarge = errors.New("the audit event is longer than the broker's message limit; raise max_payload")

var (
	errClosed   = errors.New("it is closed")
	errVanished = errors.New("events that the broker had acknowledged are gone")
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A group is the events that go out as one segment.
type group struct {
	bodies *[]byte // each ends in a newline
	count  uint64

	// Set by the appender.
	from writer
	time time.Time
}

// A writer numbers events. Its segments form a chain on a subject of its own,
// which is what lets the broker refuse one that it has stored before.
type writer struct {
	id   string
	n    uint64 // events so far
	last uint64 // the sequence number of its last segment
}

func newWriter() writer { return writer{id: event.NewID()[:12]} }

// Append stores an event, and fills in its V, Writer, N and Time. The event is
// durable when it returns nil. After an error it may or may not be stored, but
// never twice. When the log cannot be written, the error is ErrUnavailable.
func (j *Journal) Append(ctx context.Context, e *event.Event) error { return j.Submit(e)(ctx) }

// Submit starts what Append does, and returns the wait for its end.
func (j *Journal) Submit(e *event.Event) (wait func(context.Context) error) {
	joined, place, err := j.enqueue(e)
	return func(ctx context.Context) error {
		if err != nil {
			return err
		}
		if err := joined.Wait(ctx); err != nil {
			return err
		}
		g := &joined.Work
		e.V, e.Writer, e.N, e.Time = event.Version, g.from.id, g.from.n+place, g.time
		return nil
	}
}

func (l *Log) fits(size int) bool {
	return size+headerBytes <= min(int(l.broker.Conn().MaxPayload()), event.MaxLine)
}

// enqueue adds an event to the last group, and returns its place there, from 1.
func (j *Journal) enqueue(e *event.Event) (joined *batch.Batch[group], place uint64, err error) {
	if fault := j.fault.Load(); fault != nil {
		return nil, 0, *fault
	}
	if err := j.broker.WriteFailure(); err != nil { // or it would queue behind the write that failed
		return nil, 0, unavailable(err)
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	body, err := e.AppendBody((*buffer)[:0])
	if *buffer = body; err != nil {
		return nil, 0, err
	}
	if len(body) > segmentBytes && !j.fits(len(body)+stampBytes) {
		return nil, 0, ErrTooLarge
	}
	joined = j.queue.Join(func(g *group) bool {
		if g.bodies == nil {
			g.bodies = buffers.Get().(*[]byte)
			*g.bodies = (*g.bodies)[:0]
		} else if len(*g.bodies)+len(body)+int(g.count)*stampBytes > segmentBytes {
			return false
		}
		*g.bodies = append(append(*g.bodies, body...), '\n')
		g.count++
		place = g.count
		return true
	})
	if joined == nil {
		return nil, 0, unavailable(errClosed)
	}
	return joined, place, nil
}

// An appender writes one segment at a time; whatever arrives meanwhile is the next.
type appender struct {
	*Journal
	writer  writer
	created time.Time // of the stream that writer.last is in
}

func (a *appender) store(ctx context.Context, g *group) error {
	defer buffers.Put(g.bodies)
	if err := a.Healthy(); err != nil {
		return err
	}
	a.writing.Lock()
	err := a.commit(ctx, g)
	a.writing.Unlock()
	if err != nil {
		a.writer = newWriter() // the segment may still land, and a new writer leaves no gap either way
		return a.fail(err)
	}
	return nil
}

func (a *appender) commit(ctx context.Context, g *group) error {
	if created := *a.Journal.created.Load(); !created.Equal(a.created) {
		a.writer, a.created = newWriter(), created
	}
	g.from, g.time = a.writer, a.clock().UTC()
	stamp, n := event.Stamp(g.time), a.writer.n
	buffer := buffers.Get().(*[]byte)
	lines := (*buffer)[:0]
	for body := range bytes.Lines(*g.bodies) {
		n++
		lines = append(event.AppendStamp(lines, a.writer.id, n, stamp), body...)
	}
	*buffer = lines
	subject := writerSubject + a.writer.id
	// The commit point. A crash before it leaves nothing; after it, whole events that no caller acted on.
	seq, err := a.publishSegment(ctx, subject, a.writer.last, lines)
	if errors.Is(err, errOvertaken) && a.broker.OutwaitStaleLeader(ctx) {
		seq, err = a.publishSegment(ctx, subject, a.writer.last, lines)
	}
	if errors.Is(err, errOvertaken) {
		v, err := a.view(ctx)
		if err != nil {
			return err
		}
		if a.writer.last == 0 || a.writer.last >= v.base.Seq {
			return errVanished
		}
		a.writer = newWriter() // its last segment was pruned
		return a.commit(ctx, g)
	}
	if err == nil {
		a.writer.n, a.writer.last = n, seq
		r := &receipt{subject, seq, a.created}
		a.acknowledged.Store(r)
		select {
		case a.written <- written{r, buffer}:
		default: // the follower reads it from the stream instead
		}
		select {
		case a.wrote <- struct{}{}:
		default:
		}
	}
	return err
}

// appendAlone stores events as one segment of a new writer, if the last segment
// on the subject is still after. So of several processes that try, one succeeds.
func (j *Journal) appendAlone(ctx context.Context, subject string, after uint64, events ...*event.Event) error {
	w, now := newWriter(), j.clock()
	var lines []byte
	for i, e := range events {
		e.V, e.Writer, e.N, e.Time = event.Version, w.id, uint64(i+1), now
		line, err := e.Line()
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	if !j.fits(len(lines)) {
		return ErrTooLarge
	}
	_, err := j.publishSegment(ctx, subject, after, lines)
	return err
}

// EnsurePolicy stores a policy document, which must be compact JSON, unless the
// log holds it already. That takes one lookup.
func (j *Journal) EnsurePolicy(ctx context.Context, principal string, document []byte) error {
	digest := event.PolicyDigest(document)
	if _, err := j.Policy(ctx, digest); err == nil {
		return nil
	} else if !errors.Is(err, event.ErrNoPolicy) {
		return unavailable(err)
	}
	e := policyEvent(principal, document, nil)
	if body, err := e.AppendBody(nil); err != nil || !bytes.Contains(body, document) {
		return fmt.Errorf("policy %s is not compact JSON, so it would not be stored as it is", digest)
	}
	if err := j.Healthy(); err != nil {
		return err
	}
	err := j.appendAlone(ctx, policySubject+digest, 0, e)
	switch {
	case err == nil || errors.Is(err, errOvertaken):
		return nil
	case errors.Is(err, ErrTooLarge):
		return err
	}
	return unavailable(err)
}

func policyEvent(principal string, document []byte, details map[string]string) *event.Event {
	e := event.NewAction(principal, event.PolicyLoaded, details)
	e.Policy, e.Action.Policy = event.PolicyDigest(document), document
	return e
}
