package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// BucketConfig describes a bucket.
type BucketConfig struct {
	Name string        // such as SCRIM_JOBS
	TTL  time.Duration // since a key's last write; zero keeps it for ever
}

// A Bucket is a durable JetStream key-value store. Its values are sealed and
// bound to their key; its keys are in the clear, so they hold ids and keyed
// digests and never typed text. Reads come from the leader and are never stale.
type Bucket struct {
	b      *Broker
	name   string // of its stream
	prefix string // of its subjects
	stream jetstream.Stream
	kv     jetstream.KeyValue
}

// An Entry is one revision of a key. Revisions rise across the whole bucket.
type Entry struct {
	Key      string
	Value    []byte
	Revision uint64
	Deleted  bool // only in a watch
}

// Bucket opens a bucket, and creates it if it does not exist.
func (b *Broker) Bucket(ctx context.Context, config BucketConfig) (*Bucket, error) {
	k := &Bucket{b: b, name: "KV_" + config.Name, prefix: "$KV." + config.Name + "."}
	// The client's own layout, but without direct reads, which a replica that
	// lags may answer.
	var err error
	k.stream, err = b.EnsureStream(ctx, jetstream.StreamConfig{
		Name:               k.name,
		Subjects:           []string{k.prefix + ">"},
		MaxMsgsPerSubject:  1,
		MaxAge:             config.TTL,
		Discard:            jetstream.DiscardNew,
		AllowRollup:        true,
		DenyDelete:         true,
		AllowAtomicPublish: true,
	})
	if err != nil {
		return nil, err
	}
	err = b.Retry(ctx, func(ctx context.Context) (err error) {
		k.kv, err = b.js.KeyValue(ctx, config.Name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", config.Name, err)
	}
	b.ProbeUnder(k.prefix)
	return k, nil
}

// Get returns a key's entry, or ErrNotFound.
func (k *Bucket) Get(ctx context.Context, key string) (Entry, error) {
	var stored jetstream.KeyValueEntry
	err := k.b.Retry(ctx, func(ctx context.Context) (err error) {
		stored, err = k.kv.Get(ctx, key)
		return err
	})
	if err = cmp.Or(k.b.Damage(k.name), err); errors.Is(err, jetstream.ErrKeyNotFound) {
		return Entry{}, ErrNotFound
	}
	if err != nil {
		return Entry{}, err
	}
	k.b.anchors.meet(k.name, stored.Revision())
	return k.open(key, stored.Value(), stored.Revision())
}

func (k *Bucket) open(key string, sealed []byte, revision uint64) (Entry, error) {
	value, err := k.b.sealer.Open([]byte(k.prefix+key), sealed)
	if err != nil {
		k.b.drop(err)
		return Entry{}, fmt.Errorf("read revision %d of bucket %s: %w", revision, k.kv.Bucket(), err)
	}
	return Entry{Key: key, Value: value, Revision: revision}, nil
}

// Create stores a key that has no value and returns its revision, or ErrConflict.
func (k *Bucket) Create(ctx context.Context, key string, value []byte) (uint64, error) {
	return k.write(ctx, key, value, func(ctx context.Context, sealed []byte) (uint64, error) {
		return k.kv.Create(ctx, key, sealed)
	})
}

// Update replaces the given revision and returns the new one, or ErrConflict.
// When a connection is lost in mid-write and another writer follows at once,
// ErrConflict may be reported for a write that took effect; never the reverse.
func (k *Bucket) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return k.write(ctx, key, value, func(ctx context.Context, sealed []byte) (uint64, error) {
		return k.kv.Update(ctx, key, sealed, revision)
	})
}

// Put stores a value whatever was there, and returns its revision.
func (k *Bucket) Put(ctx context.Context, key string, value []byte) (uint64, error) {
	return k.write(ctx, key, value, func(ctx context.Context, sealed []byte) (uint64, error) {
		return k.kv.Put(ctx, key, sealed)
	})
}

func (k *Bucket) write(ctx context.Context, key string, value []byte, store func(context.Context, []byte) (uint64, error)) (revision uint64, err error) {
	if err := cmp.Or(k.b.Damage(k.name), k.b.CheckSpace()); err != nil {
		return 0, err
	}
	sealed, err := k.b.sealer.Seal(nil, []byte(k.prefix+key), value)
	if err != nil {
		return 0, err
	}
	if len(sealed) > k.b.MaxMessage() {
		return 0, ErrTooLarge
	}
	tries := 0
	err = k.b.Retry(ctx, func(ctx context.Context) (err error) {
		tries++
		if revision, err = store(ctx, sealed); err == nil {
			return k.b.keep(ctx, k.name, revision)
		} else if !IsConflict(err) {
			return err
		}
		if tries == 1 {
			return ErrConflict
		}
		// The other writer may be our own earlier try. No two sealings are alike.
		if IsRacing(err) {
			return nats.ErrTimeout
		}
		stored, err := k.kv.Get(ctx, key)
		if err != nil && !errors.Is(err, jetstream.ErrKeyNotFound) {
			return err
		}
		if err != nil || !bytes.Equal(stored.Value(), sealed) {
			return ErrConflict
		}
		revision = stored.Revision()
		return k.b.keep(ctx, k.name, revision)
	})
	return revision, err
}

// IsConflict reports whether JetStream refused a write because the sequence that
// it expected is no longer the last, or is about not to be.
func IsConflict(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence) || IsRacing(err)
}

// IsRacing reports whether a cluster refused a conditional write because it is still storing another.
func IsRacing(err error) bool {
	return hasCode(err, jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

// Change stores what change makes of a key's value, which is nil if it has none,
// and starts again when another writer comes between. If change returns nil,
// nothing is written. It returns the entry as it then stands.
func (k *Bucket) Change(ctx context.Context, key string, change func(value []byte) ([]byte, error)) (Entry, error) {
	for {
		entry, err := k.Get(ctx, key)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return Entry{}, err
		}
		value, err := change(entry.Value)
		if err != nil || value == nil {
			return entry, err
		}
		if entry.Revision == 0 {
			entry.Revision, err = k.Create(ctx, key, value)
		} else {
			entry.Revision, err = k.Update(ctx, key, value, entry.Revision)
		}
		if !errors.Is(err, ErrConflict) {
			return Entry{Key: key, Value: value, Revision: entry.Revision}, err
		}
	}
}

// Delete removes a key if it is at the given revision, or at any when that is
// zero. Its sealed bytes may stay on the disk.
func (k *Bucket) Delete(ctx context.Context, key string, revision uint64) error {
	err := k.b.Retry(ctx, func(ctx context.Context) error {
		return k.kv.Delete(ctx, key, jetstream.LastRevision(revision))
	})
	if IsConflict(err) {
		return ErrConflict
	}
	if err != nil {
		return err
	}
	return k.b.Keep(ctx, k.name)
}

// Each visits the keys that match a subject pattern (">" for all), least
// recently written first, without holding them all in memory. It misses none; a
// key that is written meanwhile may be visited again.
func (k *Bucket) Each(ctx context.Context, pattern string, visit func(Entry) error) error {
	return k.b.Scan(ctx, k.stream, k.prefix+pattern, 0, func(m Message) error {
		if len(m.Data) == 0 { // a deletion or a probe
			return nil
		}
		entry, err := k.open(strings.TrimPrefix(m.Subject, k.prefix), m.Data, m.Sequence)
		if err != nil {
			return err
		}
		return visit(entry)
	})
}

// RewriteAll replaces the values of the keys that match a pattern with what change makes of them, unless that is nil.
// It shares its syncs. A key that another writer has changed meanwhile stays as it is, and so may others.
func (k *Bucket) RewriteAll(ctx context.Context, pattern string, change func(Entry) ([]byte, error)) error {
	var messages []*nats.Msg
	err := k.Each(ctx, pattern, func(entry Entry) error {
		value, err := change(entry)
		if err != nil || value == nil {
			return err
		}
		m := nats.NewMsg(k.prefix + entry.Key)
		m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(entry.Revision, 10))
		m.Data, err = k.b.sealer.Seal(nil, []byte(m.Subject), value)
		messages = append(messages, m)
		return err
	})
	if err = cmp.Or(err, k.b.CheckSpace()); err != nil || len(messages) == 0 {
		return err
	}
	want := k.stream.CachedInfo().Config
	want.AllowAtomicPublish = true
	if _, err = k.b.StoreAll(ctx, cmp.Or(k.b.Tune(ctx, want), k.stream), messages); IsConflict(err) {
		return nil
	}
	return err
}
