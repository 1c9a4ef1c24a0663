package broker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/embedded"
	"scrim/broker/mend"
)

// CopyDir is the default folder, in the state folder, of the embedded store's second copy.
const CopyDir = "copy"

// copyDir gives each store a folder of its own under the one that the operator names.
func (b *Broker) copyDir() (string, error) {
	if b.options.Config.Copy == "" {
		return filepath.Join(b.StateDir(), CopyDir), nil
	}
	state, err := filepath.Abs(b.StateDir())
	digest := sha256.Sum256([]byte(b.keys.Fingerprint() + state))
	return filepath.Join(b.options.Config.Copy, fmt.Sprintf("%x", digest[:8])), err
}

// keeping is a JetStream client whose writes return only once they are in the second copy, or noted for an anchor.
type keeping struct {
	jetstream.JetStream
	b *Broker
}

func (k keeping) Publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return k.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: data}, options...)
}

func (k keeping) PublishMsg(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := k.JetStream.PublishMsg(ctx, m, options...)
	if err != nil {
		return nil, err
	}
	switch ack.Stream {
	case callStream, privateStream, bodyStream: // in memory
	case mend.LogStream: // too busy; it is kept four times a second, and before each checkpoint
	default:
		err = k.b.keep(ctx, ack.Stream, ack.Sequence)
	}
	return ack, err
}

func (k keeping) DeleteStream(ctx context.Context, name string) error {
	if err := k.JetStream.DeleteStream(ctx, name); err != nil {
		return err
	}
	return k.b.keep(ctx, name, 0)
}

// keep belongs in the same try of Retry as the write, which is lost if the server stops before it returns.
func (b *Broker) keep(ctx context.Context, stream string, sequence uint64) error {
	if !b.Embedded() {
		b.anchors.meet(stream, sequence)
		return nil
	}
	return b.member.Keep(ctx, b.conn, stream, sequence)
}

// Purge removes messages from a stream on disk, and from its second copy.
func (b *Broker) Purge(ctx context.Context, name string, which jetstream.StreamPurgeOpt) error {
	announce := func(begins bool) error {
		return b.askKeeper(ctx, func(ctx context.Context) error { return b.member.Purging(ctx, b.conn, name, begins) })
	}
	if err := announce(true); err != nil {
		return err
	}
	err := b.Retry(ctx, func(ctx context.Context) error {
		stream, err := b.js.Stream(ctx, name)
		if err != nil {
			return err
		}
		return stream.Purge(ctx, which)
	})
	return errors.Join(err, announce(false))
}

// Keep returns once the embedded store's second copy follows all that was done to a
// stream. Writes through JetStream and Bucket do not need it, but for the audit log's.
func (b *Broker) Keep(ctx context.Context, stream string) error {
	return b.Retry(ctx, func(ctx context.Context) error { return b.keep(ctx, stream, 0) })
}

// CheckStore reads every file of the embedded store and of its copy, and returns
// once what was damaged is mended or known to Damage.
func (b *Broker) CheckStore(ctx context.Context) error { return b.checkStore(ctx, true) }

const (
	// maxRestarts is how often one check lets the server be restarted.
	maxRestarts = 3
	// longestRestart allows for reading all of a large store twice.
	longestRestart = 10 * time.Minute
)

func (b *Broker) checkStore(ctx context.Context, thorough bool) error {
	return b.askKeeper(ctx, func(ctx context.Context) error { return b.member.Check(ctx, b.conn, thorough) })
}

// askKeeper is for work on the embedded store's files. That has no time limit, which rules out Retry.
func (b *Broker) askKeeper(ctx context.Context, ask func(context.Context) error) error {
	if !b.Embedded() {
		return nil
	}
	for restarts := 0; ; restarts++ {
		state := b.link.state.Load()
		session, release := during(ctx, state.session)
		err := ask(session)
		release()
		lost := errors.Is(err, embedded.ErrRestarting) || state.session.Err() != nil || !b.conn.IsConnected()
		if err == nil || !lost || restarts == maxRestarts {
			return err
		}
		select {
		case <-state.next:
		case <-time.After(longestRestart):
			return fmt.Errorf("%w: %w", ErrDown, err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
