package envelope

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

func newRing(t testing.TB) *keyring.Ring {
	return must.Get(keyring.OpenOrCreate(filepath.Join(t.TempDir(), "keyring.json"), func() (bool, error) { return false, nil }))
}

var here, plain = []byte("here"), []byte("Patrick Murphy")

func TestEveryBitAndTheBindingMatter(t *testing.T) {
	ring := newRing(t)
	sealer := New(ring, keyring.Envelopes)
	sealed := must.Get(sealer.Seal(nil, here, plain))
	if len(sealed) != len(plain)+Overhead || !bytes.Equal(must.Get(New(ring, keyring.Envelopes).Open(here, sealed)), plain) {
		t.Fatal("another process cannot open it")
	}
	for bit := range 8 * len(sealed) {
		altered := bytes.Clone(sealed)
		altered[bit/8] ^= 1 << (bit % 8)
		if _, err := sealer.Open(here, altered); err == nil {
			t.Errorf("opens with bit %d flipped", bit)
		}
		if _, err := sealer.OpenInPlace(here, bytes.Clone(sealed[:bit/8])); err == nil {
			t.Errorf("opens when cut to %d bytes", bit/8)
		}
	}
	if _, err := sealer.Open([]byte("there"), sealed); !errors.Is(err, ErrBroken) {
		t.Errorf("another binding: %v", err)
	}
	if _, err := New(ring, keyring.Wrapping).Open(here, sealed); err == nil {
		t.Error("opens for another purpose")
	}
}

func TestRotationKeepsAndDestructionEndsAccess(t *testing.T) {
	ring := newRing(t)
	sealer, old := New(ring, keyring.Wrapping), must.Get(ring.Current(keyring.Wrapping))
	sealed, fresh := must.Get(sealer.Seal(nil, here, plain)), must.Get(ring.Rotate(keyring.Wrapping))
	if id, _ := KeyID(must.Get(sealer.Seal(nil, here, plain))); id != fresh.ID {
		t.Error("still sealing under the old key")
	}
	must.Get(sealer.Open(here, sealed))
	if err := ring.Destroy(keyring.Wrapping, old.ID); err != nil {
		t.Fatal(err)
	}
	if _, err := sealer.Open(here, sealed); !errors.Is(err, keyring.ErrNoKey) {
		t.Errorf("after destruction: %v", err)
	}
}

func TestWornSubkeyIsReplaced(t *testing.T) {
	sealer := Under(make([]byte, 32))
	first, second := must.Get(sealer.Seal(nil, here, plain)), must.Get(sealer.Seal(nil, here, plain))
	sealer.sealing.Load().seals.Store(sealsPerSubkey - 1)
	third := must.Get(sealer.Seal(nil, here, plain))
	if bytes.Equal(first, second) || header(first) != header(second) || header(first) == header(third) {
		t.Error("want a new nonce for each message, and a new salt only at the limit")
	}
	for _, sealed := range [][]byte{first, third} {
		if !bytes.Equal(must.Get(sealer.OpenInPlace(here, sealed)), plain) {
			t.Error("it opens to something else")
		}
	}
}
