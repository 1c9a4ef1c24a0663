package cases

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync/atomic"

	"scrim/broker/envelope"
)

const keySize = 32

// The labels that keep the uses of one case key apart.
const (
	stateLabel   = "state\x00"
	indexLabel   = "index\x00"
	hashingLabel = "hashing\x00"
)

// A Case is one scope of pseudonyms. It is safe for concurrent use. Ask the
// store for it in each call, and do not keep it: only a cached one is kept fresh.
type Case struct {
	store *Store
	id    string // the keyed digest of the name

	record atomic.Pointer[record]
	secret atomic.Pointer[secret] // set before the store hands the case out
}

type secret struct {
	key     []byte
	sealer  *envelope.Sealer
	hashing [32]byte
}

func newSecret(key []byte) *secret {
	return &secret{key: key, sealer: envelope.Under(key), hashing: sha256.Sum256(append([]byte(hashingLabel), key...))}
}

func randomKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

// ID returns the keyed digest of the case's name, in hexadecimal: the form to
// use in subjects and keys.
func (c *Case) ID() string { return c.id }

// Info returns the case as it stands now.
func (c *Case) Info() Info { return c.record.Load().info() }

// Key returns the key of the case's pseudonyms, which no rotation changes and
// the caller must not. For an erased case it is random, so that a call overtaken
// by the erasure derives nothing linkable; Claim then refuses that call.
func (c *Case) Key() []byte { return c.secret.Load().key }

// Seal encrypts state that must die with the case. Only the same bound opens it.
func (c *Case) Seal(bound, plain []byte) ([]byte, error) { return c.seal(stateLabel, bound, plain) }

// Unseal returns what Seal was given, ErrErased, or envelope.ErrBroken.
func (c *Case) Unseal(bound, sealed []byte) ([]byte, error) {
	return c.unseal(stateLabel, bound, sealed)
}

func (c *Case) seal(label string, bound, plain []byte) ([]byte, error) {
	secret := c.secret.Load()
	if c.erased() {
		return nil, ErrErased
	}
	return secret.sealer.Seal(nil, slices.Concat([]byte(label), bound), plain)
}

func (c *Case) unseal(label string, bound, sealed []byte) ([]byte, error) {
	secret := c.secret.Load()
	if c.erased() {
		return nil, ErrErased
	}
	return secret.sealer.Open(slices.Concat([]byte(label), bound), sealed)
}

func (c *Case) erased() bool { return c.record.Load().Case.Erased() }

// advance takes a record unless a later one has come, and forgets the key when
// that says so.
func (c *Case) advance(r *record) {
	for {
		last := c.record.Load()
		if last != nil && last.revision >= r.revision {
			return
		}
		if c.record.CompareAndSwap(last, r) {
			break
		}
	}
	if r.Case.Erased() {
		c.secret.Store(newSecret(randomKey()))
	}
}
