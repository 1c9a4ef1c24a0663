// Package cases keeps each case's key, its state, and the sealed index that maps
// its pseudonyms back to what they stand for.
//
// A case key is random and stored only wrapped under a key of the keyring. The
// broker's disk can keep a value long after it was replaced, so erasing a case
// rewraps all the others and then destroys every older wrapping key.
package cases

import (
	"context"
	"encoding/hex"
	"os"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/batch"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
)

const (
	bucketName = "SCRIM_CASES"
	everyCase  = "*"
	// cachedCases is how many cases a process serves without a round trip.
	cachedCases = 8192
)

// A Store is one process's view of all cases. It is safe for concurrent use.
type Store struct {
	broker  *broker.Broker
	bucket  *broker.Bucket
	wrapper *envelope.Sealer
	unwatch func()

	ids   *lru.Cache[string, string] // by name
	cache *lru.Cache[string, *Case]  // by id

	index  jetstream.Stream
	writer writer
	tables *tables
}

// NewStore opens the cases on a broker. It loads none of them.
func NewStore(ctx context.Context, b *broker.Broker) (_ *Store, err error) {
	s := &Store{broker: b, wrapper: envelope.New(b.Keys(), keyring.Wrapping)}
	s.writer.queue.Run, s.writer.expected, s.writer.pending = s.commit, group{}, map[entryHash]*batch.Batch[group]{}
	if s.tables, err = newTables(); err != nil {
		return nil, err
	}
	if s.ids, err = lru.New[string, string](cachedCases); err != nil {
		return nil, err
	}
	if s.cache, err = lru.New[string, *Case](cachedCases); err != nil {
		return nil, err
	}
	if s.bucket, err = b.Bucket(ctx, broker.BucketConfig{Name: bucketName}); err != nil {
		return nil, err
	}
	s.index, err = b.EnsureStream(ctx, jetstream.StreamConfig{Name: indexStream, Subjects: []string{indexPrefix + "*"}, AllowAtomicPublish: true})
	if err != nil {
		return nil, err
	}
	b.ProbeUnder(indexPrefix)
	s.unwatch, err = s.bucket.WatchChanges(ctx, everyCase, func(entry broker.Entry) {
		if r, err := decodeRecord(entry.Value, entry.Revision); err == nil {
			s.note(entry.Key, r)
		} else {
			s.cache.Remove(entry.Key) // the next call meets the error
		}
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Stop ends the watch that keeps cached cases fresh. Closing the broker does too.
func (s *Store) Stop() { s.unwatch() }

// note passes a change on to what this process holds of a case.
func (s *Store) note(id string, r *record) {
	if c, ok := s.cache.Peek(id); ok {
		c.advance(r)
	}
	if r.Case.Erased() {
		_ = s.forgetIndex(id) // what stays is sealed under a key that is destroyed
	}
}

// forgetIndex drops what was derived from a case's index, in this process and on this machine.
func (s *Store) forgetIndex(id string) error {
	s.tables.drop(id)
	return os.RemoveAll(s.runsDir(id))
}

func (s *Store) id(name string) string {
	id, ok := s.ids.Get(name)
	if !ok {
		digest := s.broker.Keys().Digest("case", []byte(name))
		id = hex.EncodeToString(digest[:16])
		s.ids.Add(name, id)
	}
	return id
}

// Open returns a case in whatever state it is, and creates it on first use.
func (s *Store) Open(ctx context.Context, name string) (*Case, error) { return s.get(ctx, name, true) }

// Lookup returns a case in whatever state it is, or ErrNoCase.
func (s *Store) Lookup(ctx context.Context, name string) (*Case, error) {
	return s.get(ctx, name, false)
}

func (s *Store) get(ctx context.Context, name string, create bool) (*Case, error) {
	id := s.id(name)
	c, ok := s.cache.Get(id)
	if !ok {
		// Cached before it is read, so that the watch cannot pass it by.
		c = &Case{store: s, id: id}
		if first, raced, _ := s.cache.PeekOrAdd(id, c); raced {
			c = first
		}
	}
	if c.secret.Load() != nil {
		return c, nil
	}
	r, key, err := s.load(ctx, id, name, create)
	if err != nil {
		return nil, err
	}
	c.advance(r)
	c.secret.CompareAndSwap(nil, newSecret(key)) // an erasure has set it already
	return c, nil
}

// change edits a stored case, again if another process comes between. A case
// that does not exist is shown as a zero record.
func (s *Store) change(ctx context.Context, id string, edit func(*record) (write bool, err error)) (*record, error) {
	var r *record
	entry, err := s.bucket.Change(ctx, id, func(value []byte) (_ []byte, err error) {
		if r = new(record); value != nil {
			if r, err = decodeRecord(value, 0); err != nil {
				return nil, err
			}
		}
		if write, err := edit(r); err != nil || !write {
			return nil, err
		}
		return json.Marshal(r)
	})
	if err != nil {
		return nil, err
	}
	r.revision = entry.Revision
	s.note(id, r)
	return r, nil
}
