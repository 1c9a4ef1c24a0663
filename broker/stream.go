package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// noPeers is JetStream's code for too few servers to place a stream on.
const noPeers jetstream.ErrorCode = 10005

var errNoLeader = errors.New("no leader is elected")

// EnsureStream returns the stream that want describes, and creates it, with the
// configured replicas, if it does not exist. It never changes an existing
// stream: one that could lose what want would keep is refused with ErrUnsafe.
func (b *Broker) EnsureStream(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	if err := cmp.Or(b.checkAnchor(ctx, want), b.Damage(want.Name)); err != nil {
		return nil, err
	}
	if want.Replicas = b.Replicas(); !b.mayCompress() {
		want.Compression = jetstream.NoCompression
	}
	var stream jetstream.Stream
	find := func(ctx context.Context) (err error) {
		stream, err = b.js.Stream(ctx, want.Name)
		if err != nil || want.Storage == jetstream.MemoryStorage { // which may never have a leader; see replace.go
			return err
		}
		return led(stream.CachedInfo().Cluster) // until a new stream has a leader, a server may deny that it exists
	}
	err := b.Retry(ctx, find)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// A Retry of its own: the lookup may wait for one election, and the new stream for another.
		err = b.Retry(ctx, func(ctx context.Context) (err error) {
			if stream, err = b.createStream(ctx, want); err == nil {
				err = led(stream.CachedInfo().Cluster)
			}
			if err != nil && find(ctx) == nil {
				return nil // another process made it first
			}
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", want.Name, withRemedy(err))
	}
	if err := CheckStream(stream.CachedInfo().Config, want); err != nil {
		return nil, err
	}
	return stream, nil
}

// mayCompress is true only of the embedded broker. After a crash, NATS can append to a
// compressed block and so spoil it, which package mend prevents.
func (b *Broker) mayCompress() bool { return b.Embedded() }

// Tune gives an older stream of the embedded broker those settings of want that only save space or time, and returns it.
// Compression begins at the server's next start. It returns nil if it cannot; the stream then works as before.
func (b *Broker) Tune(ctx context.Context, want jetstream.StreamConfig) (stream jetstream.Stream) {
	if !b.Embedded() || cmp.Or(b.Damage(), b.CheckSpace()) != nil {
		return nil
	}
	err := b.Retry(ctx, func(ctx context.Context) (err error) {
		if stream, err = b.js.Stream(ctx, want.Name); err != nil {
			return err
		}
		found := stream.CachedInfo().Config
		config := found
		config.Compression, config.AllowAtomicPublish, config.Duplicates = want.Compression, want.AllowAtomicPublish, want.Duplicates
		if !reflect.DeepEqual(config, found) {
			stream, err = b.js.UpdateStream(ctx, config)
		}
		return err
	})
	if err != nil {
		b.log.Debug().Err(err).Str("stream", want.Name).Msg("cannot update the stream's settings")
		return nil
	}
	return stream
}

func (b *Broker) createStream(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.js.CreateStream(ctx, want)
	if hasCode(err, noPeers) && want.Storage == jetstream.MemoryStorage {
		want.Replicas = 1 // until keepStream finds the other servers back
		stream, err = b.js.CreateStream(ctx, want)
	}
	return stream, err
}

// LedStream asks once about a stream. Within Retry, it waits for the stream to have
// a leader: during an election any replica answers, and it may be behind.
func (b *Broker) LedStream(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), led(stream.CachedInfo().Cluster)
}

// led also fails for a leader that is cut off, which takes up to 20 seconds to give up.
func led(group *jetstream.ClusterInfo) error {
	if group == nil {
		return nil
	}
	heard := 0
	for _, replica := range group.Replicas {
		if replica.Active > 0 && replica.Active < attemptTimeout {
			heard++
		}
	}
	if group.Leader == "" || heard < len(group.Replicas)/2 {
		return errNoLeader
	}
	return nil
}

// CheckStream returns ErrUnsafe, with the settings to change, when a stream as
// found could lose, alter or expose what the wanted one would not.
func CheckStream(found, want jetstream.StreamConfig) error {
	var changes []string
	require := func(ok bool, setting string, value any) {
		if !ok {
			changes = append(changes, fmt.Sprintf("%s to %v", setting, value))
		}
	}
	limit := func(setting string, found, want int64) {
		if want > 0 {
			require(found == want, setting, want)
		} else {
			require(found <= 0, setting, "unlimited")
		}
	}
	require(slices.Equal(found.Subjects, want.Subjects), "subjects", want.Subjects)
	require(found.Storage == want.Storage, "storage", want.Storage)
	require(found.Retention == want.Retention, "retention", want.Retention)
	require(found.Replicas >= want.Replicas || want.Storage == jetstream.MemoryStorage, "num_replicas", want.Replicas)
	require(found.PersistMode != jetstream.AsyncPersistMode, "persist_mode", "default")
	require(found.MaxAge == want.MaxAge, "max_age", want.MaxAge)
	limit("max_msgs", found.MaxMsgs, want.MaxMsgs)
	limit("max_bytes", found.MaxBytes, want.MaxBytes)
	limit("max_msgs_per_subject", found.MaxMsgsPerSubject, want.MaxMsgsPerSubject)
	limit("max_msg_size", int64(found.MaxMsgSize), int64(want.MaxMsgSize))
	require(found.DenyDelete || !want.DenyDelete, "deny_delete", true)
	require(found.DenyPurge == want.DenyPurge, "deny_purge", want.DenyPurge)
	require(found.AllowRollup == want.AllowRollup, "allow_rollup_hdrs", want.AllowRollup)
	require(found.AllowMsgTTL == want.AllowMsgTTL, "allow_msg_ttl", want.AllowMsgTTL)
	require(found.NoAck == want.NoAck, "no_ack", want.NoAck)
	require(!found.Sealed, "sealed", false)
	require(found.SubjectTransform == nil, "subject_transform", "none")
	require(found.Mirror == nil && len(found.Sources) == 0, "mirror and sources", "none")
	if changes != nil {
		return fmt.Errorf("%w: on stream %s, set %s", ErrUnsafe, want.Name, strings.Join(changes, "; "))
	}
	return nil
}
