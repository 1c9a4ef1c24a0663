package keyring_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

func noStore() (bool, error) { return false, nil }

func create(t *testing.T) *keyring.Ring {
	return must.Get(keyring.OpenOrCreate(filepath.Join(t.TempDir(), "state", "keyring.json"), noStore))
}

func TestRacingFirstRunsMakeOnePrivateKeyring(t *testing.T) {
	path, digests := filepath.Join(t.TempDir(), "keyring.json"), make([][32]byte, 8)
	var runs sync.WaitGroup
	for i := range digests {
		runs.Go(func() { digests[i] = must.Get(keyring.OpenOrCreate(path, noStore)).Digest("x", nil) })
	}
	runs.Wait()
	if n := len(slices.Compact(digests)); n != 1 {
		t.Errorf("%d keyrings", n)
	}
	if mode := must.Get(os.Stat(path)).Mode(); runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
}

func TestRacingRotationsLoseNoKeyAndChangeNoDigest(t *testing.T) {
	ring := create(t)
	digest := ring.Digest("ab", []byte("c"))
	var rotations sync.WaitGroup
	for i := range 8 {
		rotations.Go(func() { must.Get(must.Get(keyring.Open(ring.Path())).Rotate(keyring.Purposes()[i%2])) })
	}
	rotations.Wait()
	ring = must.Get(keyring.Open(ring.Path()))
	secrets := map[string]bool{}
	for _, purpose := range keyring.Purposes() {
		for _, key := range ring.All(purpose) {
			secrets[string(key.Secret())] = true
		}
	}
	if len(secrets) != len(keyring.Purposes())+8 {
		t.Errorf("%d distinct keys", len(secrets))
	}
	if ring.Digest("ab", []byte("c")) != digest || ring.Digest("a", []byte("bc")) == digest || create(t).Digest("ab", []byte("c")) == digest {
		t.Error("a digest does not follow from exactly the keyring, label and data")
	}
	if _, err := ring.Rotate("digests"); err == nil {
		t.Error("the digest key rotated")
	}
}

func TestAnotherProcessesChangesShow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := create(t)
		operator, first := must.Get(keyring.Open(server.Path())), must.Get(server.Current(keyring.Tokens))
		second := must.Get(operator.Rotate(keyring.Tokens))
		if !bytes.Equal(must.Get(server.ByID(keyring.Tokens, second.ID)).Secret(), second.Secret()) {
			t.Error("an unknown id did not lead to the new key")
		}
		if _, err := server.ByID(keyring.Envelopes, second.ID); !errors.Is(err, keyring.ErrNoKey) {
			t.Errorf("a key served another purpose: %v", err)
		}
		third := must.Get(operator.Rotate(keyring.Tokens))
		if operator.Destroy(keyring.Tokens, third.ID) == nil {
			t.Error("the current key was destroyed")
		}
		if err := operator.Destroy(keyring.Tokens, first.ID); err != nil {
			t.Fatal(err)
		}
		<-time.After(300 * time.Millisecond) // of the fake clock
		if _, err := server.ByID(keyring.Tokens, first.ID); !errors.Is(err, keyring.ErrNoKey) || must.Get(server.Current(keyring.Tokens)).ID != third.ID {
			t.Errorf("the server is behind: %v", err)
		}
		stored := string(must.Get(os.ReadFile(server.Path())))
		if encode := base64.StdEncoding.EncodeToString; strings.Contains(stored, encode(first.Secret())) || !strings.Contains(stored, encode(third.Secret())) {
			t.Error("the file does not hold exactly the live keys")
		}
	})
}

func TestNodeWithoutTheSigningKey(t *testing.T) {
	ring, path := create(t), filepath.Join(t.TempDir(), "copy.json")
	newest := ed25519.NewKeyFromSeed(must.Get(ring.Rotate(keyring.Checkpoints)).Secret())
	if err := ring.WriteCopy(path, keyring.Checkpoints); err != nil {
		t.Fatal(err)
	}
	if ring.WriteCopy(path) == nil {
		t.Error("a copy replaced a keyring")
	}
	node := must.Get(keyring.Open(path))
	if _, err := node.Current(keyring.Checkpoints); !errors.Is(err, keyring.ErrNoKey) {
		t.Errorf("current: %v", err)
	}
	if _, err := node.Rotate(keyring.Checkpoints); !errors.Is(err, keyring.ErrNoKey) {
		t.Errorf("rotate: %v", err)
	}
	if public := node.Verifiers(); len(public) != 2 || !public[1].Equal(newest.Public()) {
		t.Errorf("verifiers: %x", public)
	}
}

func TestBadFilesAreRefusedAndKept(t *testing.T) {
	ring := create(t)
	good, key := string(must.Get(os.ReadFile(ring.Path()))), must.Get(ring.Current(keyring.Tokens))
	secret := base64.StdEncoding.EncodeToString(key.Secret())
	for bad, want := range map[string]string{
		"":                 "damaged",
		good[:len(good)/2]: "damaged",
		strings.Replace(good, secret, secret[4:], 1):             "damaged",
		strings.Replace(good, secret, secret+"!", 1):             "damaged",
		strings.Replace(good, `"version": 1`, `"version": 2`, 1): "upgrade",
	} {
		if err := os.WriteFile(ring.Path(), []byte(bad), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := keyring.OpenOrCreate(ring.Path(), noStore)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret[4:12]) {
			t.Errorf("got %v, want %q", err, want)
		}
		if string(must.Get(os.ReadFile(ring.Path()))) != bad || ring.Reload() == nil || must.Get(ring.Current(keyring.Tokens)).ID != key.ID {
			t.Error("the file or a running ring was changed")
		}
	}
	if printed := fmt.Sprintf("%v %+v", key, &key); strings.Contains(printed, fmt.Sprintf("%d", key.Secret())) {
		t.Error("a key prints its secret")
	}
}

func TestOneWrongBitIsCorrected(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keyring.json")
	if _, err := keyring.OpenOrCreate(path, func() (bool, error) { return false, nil }); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	for _, before := range []string{`"version": `, `"id": "`, `"purpose": "`, `"secret": "`, `"verif`, `"checksum": "`} {
		damaged := bytes.Clone(whole)
		damaged[bytes.Index(whole, []byte(before))+len(before)] ^= 2
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		ring, err := keyring.Open(path)
		if err != nil {
			t.Fatalf("after %s: %v", before, err)
		}
		flipped, err := ring.Mend()
		if mended, _ := os.ReadFile(path); !flipped || err != nil || !bytes.Equal(mended, whole) {
			t.Errorf("after %s: got %v and %v", before, flipped, err)
		}
	}
}
