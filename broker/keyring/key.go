package keyring

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// A Purpose is the one use of a key.
type Purpose string

// The purposes whose keys rotate.
const (
	Envelopes   Purpose = "envelopes"   // seals calls in flight and stored state
	Wrapping    Purpose = "wrapping"    // wraps case keys
	Checkpoints Purpose = "checkpoints" // an Ed25519 seed that signs the audit log
	Segments    Purpose = "segments"    // authenticates what is appended to the audit log
	Tokens      Purpose = "tokens"      // signs the built-in issuer's tokens
)

// digests is the purpose of the key behind Ring.Digest. Stored names depend on
// it, so it never rotates.
const digests Purpose = "digests"

// Purposes lists the purposes whose keys rotate.
func Purposes() []Purpose { return []Purpose{Envelopes, Wrapping, Checkpoints, Segments, Tokens} }

// SecretSize is the length of every secret in bytes.
const SecretSize = 32

// An ID names a key within its ring. It is random and not secret.
type ID uint32

// String returns eight hexadecimal digits.
func (id ID) String() string { return fmt.Sprintf("%08x", uint32(id)) }

// MarshalText returns the form of String.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads the form of String.
func (id *ID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 32)
	if err != nil {
		return errors.New("a key id is eight hexadecimal digits")
	}
	*id = ID(n)
	return nil
}

// A Key is one secret. Printing or marshalling it does not show the secret.
type Key struct {
	ID      ID
	Purpose Purpose
	Created time.Time

	secret func() []byte // a function, because fmt prints unexported data too
}

// Secret returns the key's SecretSize bytes, which the caller must not change.
func (k Key) Secret() []byte { return k.secret() }

// storedKey is a key as the file holds it.
type storedKey struct {
	ID      ID        `json:"id"`
	Purpose Purpose   `json:"purpose"`
	Created time.Time `json:"created"`
	Secret  []byte    `json:"secret"`
}

func generate(purpose Purpose) storedKey {
	random := make([]byte, 4+SecretSize)
	rand.Read(random)
	return storedKey{
		ID:      ID(binary.BigEndian.Uint32(random)),
		Purpose: purpose,
		Created: time.Now().UTC().Truncate(time.Second),
		Secret:  random[4:],
	}
}

func (s storedKey) key() Key {
	return Key{ID: s.ID, Purpose: s.Purpose, Created: s.Created, secret: func() []byte { return s.Secret }}
}
