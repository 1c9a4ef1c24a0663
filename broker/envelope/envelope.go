// Package envelope seals bytes and binds them to the place where they belong.
//
// A sealed message is
//
//	version (1) | key id (4) | salt (16) | nonce (12) | ciphertext | tag (16)
//
// It is AES-256-GCM with a random nonce, under a subkey that HKDF-SHA256 derives
// from the key and the first three fields. The additional data is the caller's
// binding. A sealer draws a new salt long before random nonces could repeat, so
// one key is good for any number of messages.
package envelope

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"scrim/broker/keyring"
)

const (
	// Version is the first byte of a sealed message.
	Version = 1
	// Overhead is how much longer a message is once sealed.
	Overhead = headerSize + 12 + 16

	headerSize     = 1 + 4 + 16
	sealsPerSubkey = 1 << 24 // a repeated nonce has odds of 2^-49 for each subkey
	maxSubkeys     = 256     // kept for opening; one for each recent writer
)

// ErrBroken reports bytes that were altered, or sealed for another place or under another key.
var ErrBroken = errors.New("a sealed message does not open")

type header [headerSize]byte

func (h *header) keyID() keyring.ID { return keyring.ID(binary.BigEndian.Uint32(h[1:])) }

type subkey struct {
	header header
	aead   cipher.AEAD
	seals  atomic.Int64
}

// A Sealer seals and opens messages. It is safe for concurrent use.
type Sealer struct {
	current func() (keyring.ID, []byte, error)
	byID    func(keyring.ID) ([]byte, error)

	sealing atomic.Pointer[subkey]
	mu      sync.RWMutex
	opening map[header]cipher.AEAD
}

// New returns a sealer that seals under the ring's current key for a purpose,
// and opens under any that the ring still has.
func New(ring *keyring.Ring, purpose keyring.Purpose) *Sealer {
	return &Sealer{
		current: func() (keyring.ID, []byte, error) {
			key, err := ring.Current(purpose)
			if err != nil {
				return 0, nil, err
			}
			return key.ID, key.Secret(), nil
		},
		byID: func(id keyring.ID) ([]byte, error) {
			key, err := ring.ByID(purpose, id)
			if err != nil {
				return nil, err
			}
			return key.Secret(), nil
		},
	}
}

// Under returns a sealer for one secret that is kept outside the ring.
func Under(secret []byte) *Sealer {
	return &Sealer{
		current: func() (keyring.ID, []byte, error) { return 0, secret, nil },
		byID:    func(keyring.ID) ([]byte, error) { return secret, nil },
	}
}

// Seal appends the sealed form of plain to dst. Only the same bound opens it.
func (s *Sealer) Seal(dst, bound, plain []byte) ([]byte, error) {
	id, secret, err := s.current()
	if err != nil {
		return nil, err
	}
	key := s.sealing.Load()
	if key == nil || key.header.keyID() != id || key.seals.Add(1) >= sealsPerSubkey {
		key = &subkey{header: header{Version}}
		binary.BigEndian.PutUint32(key.header[1:], uint32(id))
		rand.Read(key.header[5:])
		if key.aead, err = derive(secret, key.header); err != nil {
			return nil, err
		}
		s.sealing.Store(key)
	}
	dst = append(slices.Grow(dst, Overhead+len(plain)), key.header[:]...)
	return key.aead.Seal(dst, nil, plain, bound), nil
}

// Open returns what was sealed, in a new slice. It fails with ErrBroken, or with
// keyring.ErrNoKey when the message names a key that the ring lacks.
func (s *Sealer) Open(bound, sealed []byte) ([]byte, error) { return s.open(nil, bound, sealed) }

// OpenInPlace is Open without the allocation. It overwrites sealed, also when it fails.
func (s *Sealer) OpenInPlace(bound, sealed []byte) ([]byte, error) {
	return s.open(sealed[min(headerSize, len(sealed)):][:0], bound, sealed)
}

func (s *Sealer) open(dst, bound, sealed []byte) ([]byte, error) {
	id, ok := KeyID(sealed)
	if !ok {
		return nil, ErrBroken
	}
	secret, err := s.byID(id) // asked each time, so that a destroyed key stops working
	if err != nil {
		return nil, err
	}
	h := header(sealed)
	s.mu.RLock()
	aead, known := s.opening[h]
	s.mu.RUnlock()
	if !known {
		if aead, err = derive(secret, h); err != nil {
			return nil, err
		}
	}
	plain, err := aead.Open(dst, nil, sealed[headerSize:], bound)
	if err != nil {
		return nil, ErrBroken
	}
	if !known {
		s.keep(h, aead)
	}
	return plain, nil
}

func (s *Sealer) keep(h header, aead cipher.AEAD) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opening == nil || len(s.opening) == maxSubkeys {
		s.opening = map[header]cipher.AEAD{}
	}
	s.opening[h] = aead
}

// KeyID returns the key that a message claims to be sealed under.
func KeyID(sealed []byte) (keyring.ID, bool) {
	if len(sealed) < Overhead || sealed[0] != Version {
		return 0, false
	}
	return (*header)(sealed).keyID(), true
}

func derive(secret []byte, h header) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, secret, h[:], "scrim envelope", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
