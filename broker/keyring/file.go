package keyring

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"scrim/broker/files"
)

const version = 1

// file is the stored form. Keys are in order of age, so the last of a purpose
// is the current one.
type file struct {
	Version int         `json:"version"`
	Keys    []storedKey `json:"keys"`
	// Verifiers are the public halves of all checkpoint keys, which stay when
	// the secret halves are left out.
	Verifiers []ed25519.PublicKey `json:"verifiers"`
	// Checksum is of the other members. A file from before it was written has none.
	Checksum string `json:"checksum,omitzero"`

	raw     []byte // as read
	flipped bool   // raw has one wrong bit, which the rest has not
}

func (f file) checksum() string {
	f.Checksum = ""
	data, _ := json.Marshal(f) // it holds nothing that could fail
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

func (f *file) add(key storedKey) {
	f.Keys = append(f.Keys, key)
	if key.Purpose == Checkpoints {
		private := ed25519.NewKeyFromSeed(key.Secret)
		f.Verifiers = append(f.Verifiers, private.Public().(ed25519.PublicKey))
	}
}

func read(path string) (*file, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: restore %s from a backup or copy it from another node; a new one could not read what is stored", ErrMissing, path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the keyring: %w", err)
	}
	f, sound := parse(data)
	if sound {
		return f, nil
	}
	if mended := unflip(data); mended != nil {
		return mended, nil
	}
	if f.Version > version {
		return nil, fmt.Errorf("the keyring %s has version %d and this Scrim reads %d: upgrade Scrim", path, f.Version, version)
	}
	return nil, fmt.Errorf("the keyring %s is damaged: restore it from a backup", path)
}

func parse(data []byte) (f *file, sound bool) {
	f = &file{raw: data}
	err := json.Unmarshal(data, f) // not passed on: it may quote a secret
	return f, err == nil && f.whole() && (f.Checksum == "" || f.Checksum == f.checksum())
}

// maxUnflipped is the longest file, of some 100 keys, whose every bit is tried.
const maxUnflipped = 16 << 10

// unflip finds the one wrong bit of a file by its checksum. A second copy would do more, but would have to be as secret.
func unflip(data []byte) *file {
	for bit := 0; bit < 8*len(data) && len(data) <= maxUnflipped; bit++ {
		data[bit/8] ^= 1 << (bit % 8)
		f, sound := parse(data)
		if data[bit/8] ^= 1 << (bit % 8); sound && f.Checksum != "" {
			f.flipped = true
			return f
		}
	}
	return nil
}

func (f *file) whole() bool {
	digestKeys := 0
	for _, k := range f.Keys {
		if len(k.Secret) != SecretSize {
			return false
		}
		if k.Purpose == digests {
			digestKeys++
		}
	}
	for _, public := range f.Verifiers {
		if len(public) != ed25519.PublicKeySize {
			return false
		}
	}
	return f.Version == version && digestKeys == 1
}

func (f *file) write(path string) error {
	f.Checksum = f.checksum()
	data, err := json.Marshal(f, jsontext.WithIndent("  "))
	if err == nil {
		err = files.Replace(path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("write the keyring: %w", err)
	}
	return nil
}

// locked runs change while no other process writes the keyring. It passes the
// real file, so that a rewrite does not replace a link and leave old keys behind it.
func locked(path string, change func(path string) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the keyring: %w", err)
	}
	defer lock.Close()
	return change(path)
}

// create writes a new keyring unless there is one, or a store that needs an older one.
func create(path string, storeExists func() (bool, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("make the keyring's folder: %w", err)
	}
	return locked(path, func(path string) error {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if exists, err := storeExists(); exists || err != nil {
			return err
		}
		f := file{Version: version, Keys: []storedKey{generate(digests)}}
		for _, purpose := range Purposes() {
			f.add(generate(purpose))
		}
		return f.write(path)
	})
}
