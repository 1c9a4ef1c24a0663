// Package ledger keeps state as a stream of sealed events that each process
// folds in memory.
//
// An event is appended only on top of the one that its writer saw last, so a
// decision is taken once however many processes try. The server announces each
// event before it acknowledges it, on the connection that also carries calls: a
// call that starts after Append has returned finds the announcement waiting.
package ledger

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
)

const (
	announced = "scrim.stored."
	// A cluster reports a conflict before the other write can be read. After
	// maxStalls waits for it, the stream is not the one that was folded.
	stallPause = 20 * time.Millisecond
	maxStalls  = 250
)

// Config describes a ledger.
type Config struct {
	Stream string // such as SCRIM_TASKS
	Topic  string // events are stored under scrim.<topic>.<kind>
	// LastOnly keeps only the latest event of each kind, for events that hold the whole state.
	LastOnly bool
}

// A Ledger is one stream of events. It holds nothing that needs closing.
type Ledger struct {
	broker *broker.Broker
	topic  string
	stream jetstream.Stream
	sealer *envelope.Sealer
}

// An Event is one entry of a ledger.
type Event struct {
	Sequence uint64 // set when it is stored
	Kind     string // in the clear
	Data     []byte
}

// Open opens a ledger, and creates it if it does not exist.
func Open(ctx context.Context, b *broker.Broker, config Config) (*Ledger, error) {
	l := &Ledger{broker: b, topic: config.Topic, sealer: envelope.New(b.Keys(), keyring.Envelopes)}
	want := jetstream.StreamConfig{
		Name:       config.Stream,
		Subjects:   []string{l.subject("*")},
		DenyDelete: true,
		DenyPurge:  true,
		RePublish:  &jetstream.RePublish{Source: l.subject("*"), Destination: l.announcement("{{wildcard(1)}}"), HeadersOnly: true},
	}
	if config.LastOnly {
		want.MaxMsgsPerSubject = 1
	}
	var err error
	if l.stream, err = b.EnsureStream(ctx, want); err != nil {
		return nil, err
	}
	if b.Embedded() || b.Replicas() > 1 {
		return l, nil // its files are checked, or its replicas stand in
	}
	return l, l.checkWhole(ctx)
}

// checkWhole counts the events, because a server passes over one that it cannot read, or ends there.
func (l *Ledger) checkWhole(ctx context.Context) error {
	info, read := l.stream.CachedInfo(), uint64(0)
	err := l.broker.Scan(ctx, l.stream, l.subject("*"), 0, func(broker.Message) error { read++; return nil })
	want := info.State.LastSeq
	if info.Config.MaxMsgsPerSubject == 1 {
		want = info.State.Msgs
	}
	if err == nil && read < want {
		err = fmt.Errorf("%w: stream %s has lost %d of its %d records; restore a backup", broker.ErrDamaged, info.Config.Name, want-read, want)
	}
	return err
}

func (l *Ledger) subject(kind string) string      { return "scrim." + l.topic + "." + kind }
func (l *Ledger) announcement(kind string) string { return announced + l.topic + "." + kind }

// bound ties an event to its place, so that a copy stored again does not open.
func bound(subject string, sequence uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(subject), sequence)
}

// Read visits the events of one kind ("*" for all) that follow a sequence, up to
// the end of the ledger.
func (l *Ledger) Read(ctx context.Context, kind string, after uint64, visit func(Event) error) error {
	return l.broker.Scan(ctx, l.stream, l.subject(kind), after, func(m broker.Message) error {
		data, err := l.sealer.Open(bound(m.Subject, m.Sequence), m.Data)
		if err != nil {
			return fmt.Errorf("read message %d of stream %s: %w", m.Sequence, l.stream.CachedInfo().Config.Name, err)
		}
		return visit(Event{Sequence: m.Sequence, Kind: m.Subject[len(l.subject("")):], Data: data})
	})
}

// store appends e if the ledger ends at last, and gives broker.ErrConflict if not.
func (l *Ledger) store(ctx context.Context, e *Event, last uint64) error {
	if err := l.broker.CheckSpace(); err != nil {
		return err
	}
	subject := l.subject(e.Kind)
	sealed, err := l.sealer.Seal(nil, bound(subject, last+1), e.Data)
	if err != nil {
		return err
	}
	if len(sealed) > l.broker.MaxMessage() {
		return broker.ErrTooLarge
	}
	id := rand.Text() // so that a repeat after a lost acknowledgement is no conflict
	err = l.broker.Retry(ctx, func(ctx context.Context) error {
		_, err := l.broker.JetStream().Publish(ctx, subject, sealed, jetstream.WithMsgID(id), jetstream.WithExpectLastSequence(last))
		return err
	})
	if broker.IsConflict(err) {
		return broker.ErrConflict
	}
	return err
}
