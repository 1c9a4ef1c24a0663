// Package broker is Scrim's connection to NATS JetStream, embedded or outside:
// the lanes on which calls pass from stage to stage, and the streams and sealed
// buckets that hold state. Nothing that it sends or stores for a caller is
// readable without the keyring.
package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"scrim/broker/embedded"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
)

// KeyringFile is the keyring's name in the state folder.
const KeyringFile = "keyring.json"

// The marker is a stream whose metadata says which version wrote the store and
// which keyring it belongs to. Its messages are the claims of replace.go.
const (
	markerStream  = "SCRIM_STORE"
	markerSubject = "scrim.store"
	storeVersion  = "1"
	versionKey    = "scrim.version"
	keyringKey    = "scrim.keyring"
)

// A Broker is one process's connection. It is safe for concurrent use.
type Broker struct {
	options    Options
	log        zerolog.Logger
	member     *embedded.Member // nil for an outside server
	conn       *nats.Conn
	js         jetstream.JetStream
	keys       *keyring.Ring
	sealer     *envelope.Sealer
	link       *link
	exchange   *exchange
	probes     probes
	durability Durability

	cancellable cancellable

	checkedAccount func() error
	longestFrame   int // that the account's memory can pass on, or 0 for any
	limitWarning   rate.Sometimes

	dropped atomic.Uint64
	floor   atomic.Uint64
	space   atomic.Pointer[spaceReading]
	anchors *anchors // nil but on a lone outside server
	losses  atomic.Pointer[losses]
	closing sync.Once
}

// Open connects to the configured broker, or to the state folder's embedded one,
// and opens the keyring. A first run makes both. ctx bounds only the opening.
func Open(ctx context.Context, options Options) (*Broker, error) {
	if options.State == "" {
		return nil, errors.New("no state folder is configured: set state")
	}
	b := &Broker{options: options, log: options.Log, link: newLink(options.Log), limitWarning: rate.Sometimes{Interval: time.Minute}}
	b.checkedAccount = sync.OnceValue(b.checkAccount)
	if err := b.open(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Broker) open(ctx context.Context) (err error) {
	if err := b.options.Config.Validate(); err != nil {
		return err
	}
	if b.Embedded() {
		err = b.openEmbedded(ctx)
	} else {
		err = b.openOutside(ctx)
	}
	if err != nil {
		return err
	}
	b.sealer = envelope.New(b.keys, keyring.Envelopes)
	b.exchange = newExchange(b)
	return b.checkMarker(ctx)
}

func (b *Broker) openEmbedded(ctx context.Context) (err error) {
	// The keyring comes first, so that a racing first run never sees a store without it.
	err = b.openKeyring(func() (bool, error) { return embedded.HasStore(b.StateDir()) })
	if err != nil {
		return err
	}
	options := embedded.Options{State: b.StateDir(), Whole: b.options.Config.Copy != "", Log: b.log, Connecting: b.readLosses}
	if options.Copy, err = b.copyDir(); err != nil {
		return err
	}
	if b.member, b.conn, err = embedded.Join(ctx, options, b.link.options()...); err != nil {
		return err
	}
	b.durability = OwnServer
	js, err := jetstream.New(b.conn)
	b.js = keeping{js, b}
	if err != nil || b.member.Holds() {
		return err
	}
	return b.checkStore(ctx, false) // it is about to read what the holder read long ago
}

func (b *Broker) openKeyring(storeExists func() (bool, error)) (err error) {
	b.keys, err = keyring.OpenOrCreate(b.options.Config.KeyringPath(b.StateDir()), storeExists)
	if err == nil {
		b.mendKeyring()
	}
	return err
}

// checkMarker refuses a keyring other than the one that the store was written
// with: it would give every case new pseudonyms.
func (b *Broker) checkMarker(ctx context.Context) error {
	fingerprint := b.keys.Fingerprint()
	marker, err := b.EnsureStream(ctx, jetstream.StreamConfig{
		Name:       markerStream,
		Subjects:   []string{markerSubject},
		Duplicates: claimFor,
		MaxMsgs:    1,
		Metadata:   map[string]string{versionKey: storeVersion, keyringKey: fingerprint},
	})
	if err != nil {
		return err
	}
	switch found := marker.CachedInfo().Config.Metadata; {
	case found[versionKey] != storeVersion:
		return fmt.Errorf("the broker's store has version %q and this Scrim reads %q: upgrade Scrim", found[versionKey], storeVersion)
	case found[keyringKey] != fingerprint:
		return fmt.Errorf("the keyring %s is not the one that the broker's store was written with: put that one in its place", b.keys.Path())
	}
	return nil
}

// Keys returns the keyring.
func (b *Broker) Keys() *keyring.Ring { return b.keys }

// JetStream returns the JetStream client. Wrap its requests in Retry.
func (b *Broker) JetStream() jetstream.JetStream { return b.js }

// Conn returns the connection, which outlives any change of server. It has no
// reconnect buffer: while it is down, publishing fails at once. Its handlers
// belong to this package; use OnReconnect.
func (b *Broker) Conn() *nats.Conn { return b.conn }

// Replicas returns how many servers should hold each stream.
func (b *Broker) Replicas() int { return max(b.options.Config.Replicas, 1) }

// StateDir returns the state folder.
func (b *Broker) StateDir() string { return b.options.State }

// Embedded reports whether the server is the state folder's own.
func (b *Broker) Embedded() bool { return b.options.Config.URL == "" }

// Dropped counts the messages and stored values that did not open.
func (b *Broker) Dropped() uint64 { return b.dropped.Load() }

// drop counts something that did not open, and logs ever more rarely.
func (b *Broker) drop(why error) {
	if n := b.dropped.Add(1); n&(n-1) == 0 {
		b.log.Warn().Err(why).Uint64("so_far", n).Msg("dropped a message that does not open")
	}
}

// warn logs a failure of background work, unless that work was called off.
func (b *Broker) warn(ctx context.Context, err error, what string) {
	if ctx.Err() == nil {
		b.log.Warn().Err(err).Msg(what)
	}
}

// Close ends the connection and everything that runs on it. If this process
// holds the embedded server, it first lets short commands that joined finish,
// for at most two seconds.
func (b *Broker) Close() {
	b.closing.Do(func() {
		b.link.close()
		b.saveAnchors()
		if b.conn != nil {
			b.conn.Close()
		}
		if b.member != nil {
			b.member.Leave()
		}
	})
}
