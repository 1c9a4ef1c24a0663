// Package keyring keeps Scrim's secrets in one file that never enters the broker.
//
// Each purpose has its own keys. The newest is current, and older ones stay
// until they are destroyed, so what they sealed or signed can still be read.
// Any number of processes may use and change one file at once.
package keyring

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var (
	// ErrMissing reports that there is no keyring where one is needed.
	ErrMissing = errors.New("the keyring is missing")
	// ErrNoKey reports a key that was destroyed, or that this node was not given.
	ErrNoKey = errors.New("the keyring lacks a key")
)

// freshFor is how long a process may miss another's change to the file.
const freshFor = 250 * time.Millisecond

// A Ring is an open keyring. It is safe for concurrent use and needs no closing.
type Ring struct {
	path      string
	digestKey Key
	opened    time.Time
	checked   atomic.Int64 // when the file was last looked at, since opened
	loading   sync.Mutex   // so that an older reading never replaces a newer one
	latest    atomic.Pointer[snapshot]
}

type snapshot struct {
	flipped   bool
	raw       []byte
	keys      map[Purpose][]Key // oldest first
	verifiers []ed25519.PublicKey
}

// Open reads the keyring at path.
func Open(path string) (*Ring, error) {
	r := &Ring{path: path, opened: time.Now()}
	if err := r.load(); err != nil {
		return nil, err
	}
	r.digestKey = r.latest.Load().keys[digests][0]
	return r, nil
}

// OpenOrCreate is Open, but makes the keyring on a first run: one with no
// keyring, for which storeExists says that nothing is stored either.
func OpenOrCreate(path string, storeExists func() (bool, error)) (*Ring, error) {
	r, err := Open(path)
	if !errors.Is(err, ErrMissing) {
		return r, err
	}
	if err := create(path, storeExists); err != nil {
		return nil, err
	}
	return Open(path)
}

// Mend writes the file again if it had a wrong bit, and reports whether it had.
func (r *Ring) Mend() (bool, error) {
	if !r.latest.Load().flipped {
		return false, nil
	}
	return true, r.rewrite(func(*file) error { return nil })
}

// Path returns the name of the file.
func (r *Ring) Path() string { return r.path }

// Reload reads the file now, which is cheap when it has not changed. Without it,
// another process's change shows within a quarter of a second.
func (r *Ring) Reload() error {
	if raw, err := os.ReadFile(r.path); err == nil && subtle.ConstantTimeCompare(raw, r.latest.Load().raw) == 1 {
		return nil
	}
	return r.load()
}

func (r *Ring) load() error {
	r.loading.Lock()
	defer r.loading.Unlock()
	f, err := read(r.path)
	if err != nil {
		return err
	}
	keys := map[Purpose][]Key{}
	for _, k := range f.Keys {
		keys[k.Purpose] = append(keys[k.Purpose], k.key())
	}
	if r.latest.Load() != nil && !hmac.Equal(keys[digests][0].Secret(), r.digestKey.Secret()) {
		return fmt.Errorf("the keyring %s was replaced by an unrelated one: put the original back", r.path)
	}
	r.latest.Store(&snapshot{raw: f.raw, flipped: f.flipped, keys: keys, verifiers: f.Verifiers})
	return nil
}

func (r *Ring) keys(purpose Purpose) []Key { return r.recent().keys[purpose] }

func (r *Ring) recent() *snapshot {
	if now := time.Since(r.opened); now-time.Duration(r.checked.Load()) > freshFor {
		_ = r.Reload() // while the file cannot be read, the last good reading stands
		r.checked.Store(int64(now))
	}
	return r.latest.Load()
}

// Current returns the key with which to seal or sign, or ErrNoKey.
func (r *Ring) Current(purpose Purpose) (Key, error) {
	keys := r.keys(purpose)
	if len(keys) == 0 {
		return Key{}, fmt.Errorf("%w for %s: run this on a node whose keyring has one", ErrNoKey, purpose)
	}
	return keys[len(keys)-1], nil
}

// ByID returns one key of a purpose, or ErrNoKey. It reads the file again
// before it gives up.
func (r *Ring) ByID(purpose Purpose, id ID) (Key, error) {
	wanted := func(k Key) bool { return k.ID == id }
	keys := r.keys(purpose)
	if !slices.ContainsFunc(keys, wanted) && r.Reload() == nil {
		keys = r.keys(purpose)
	}
	if i := slices.IndexFunc(keys, wanted); i >= 0 {
		return keys[i], nil
	}
	return Key{}, fmt.Errorf("%w for %s, id %s: if it was rotated on another machine, copy that keyring here", ErrNoKey, purpose, id)
}

// All returns the keys of a purpose, oldest first.
func (r *Ring) All(purpose Purpose) []Key { return slices.Clone(r.keys(purpose)) }

// Verifiers returns the public half of every checkpoint key that there has been,
// oldest first, also on a node that has no secret half.
func (r *Ring) Verifiers() []ed25519.PublicKey { return slices.Clone(r.recent().verifiers) }

// WriteCopy writes the keyring to another file for a node that must not hold
// the keys of the purposes left out.
func (r *Ring) WriteCopy(path string, without ...Purpose) error {
	f, err := read(r.path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists: name a new file", path)
	}
	f.Keys = slices.DeleteFunc(f.Keys, func(k storedKey) bool { return slices.Contains(without, k.Purpose) })
	return f.write(path)
}

// Digest returns a keyed commitment to data that no rotation changes. Digests
// under different labels are unrelated.
func (r *Ring) Digest(label string, data []byte) [32]byte {
	mac := hmac.New(sha256.New, r.digestKey.Secret())
	mac.Write(append(binary.AppendUvarint(nil, uint64(len(label))), label...))
	mac.Write(data)
	return [32]byte(mac.Sum(nil))
}

// Fingerprint is the same for every copy of a keyring, whatever has been rotated.
func (r *Ring) Fingerprint() string {
	digest := r.Digest("keyring", nil)
	return hex.EncodeToString(digest[:16])
}

// Rotate adds a new current key and keeps the older ones. It is durable on return.
func (r *Ring) Rotate(purpose Purpose) (Key, error) {
	if !slices.Contains(Purposes(), purpose) {
		return Key{}, fmt.Errorf("the keys that rotate are %v", Purposes())
	}
	fresh := generate(purpose)
	err := r.rewrite(func(f *file) error {
		if _, err := r.Current(purpose); err != nil {
			return err // a node that was denied a key must not mint its own
		}
		f.add(fresh)
		return nil
	})
	if err != nil {
		return Key{}, err
	}
	return fresh.key(), nil
}

// Destroy removes keys for good; those already gone are no error. The current
// key cannot be destroyed. It is durable on return.
func (r *Ring) Destroy(purpose Purpose, ids ...ID) error {
	return r.rewrite(func(f *file) error {
		if current, err := r.Current(purpose); err == nil && slices.Contains(ids, current.ID) {
			return fmt.Errorf("key %s is the current one for %s: rotate first", current.ID, purpose)
		}
		f.Keys = slices.DeleteFunc(f.Keys, func(k storedKey) bool {
			return k.Purpose == purpose && slices.Contains(ids, k.ID)
		})
		return nil
	})
}

// rewrite changes the file under its lock. The ring is up to date during change.
func (r *Ring) rewrite(change func(*file) error) error {
	return locked(r.path, func(path string) error {
		if err := r.Reload(); err != nil {
			return err
		}
		f, err := read(path)
		if err != nil {
			return err
		}
		if err := change(f); err != nil {
			return err
		}
		if err := f.write(path); err != nil {
			return err
		}
		return r.Reload()
	})
}
