// Package backup copies all lasting state out of a broker and into another,
// embedded or outside. A backup is a folder with one snapshot for each stream and
// a manifest, which is written last. The keyring's copy is a file apart from it.
package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/broker"
	"scrim/broker/files"
	"scrim/broker/keyring"
)

const (
	version      = 1
	manifestFile = "backup.json"
	// maxTries is how often a stream is copied in the hope of a moment at which nothing leaves it.
	maxTries = 50
)

// A manifest describes a backup.
type manifest struct {
	V    int       `json:"v"`
	Time time.Time `json:"time"`
	// Keyring is the fingerprint of the keyring, and Keys are those that it had.
	Keyring string       `json:"keyring"`
	Keys    []keyring.ID `json:"keys"`
	// Checkpoint is a signed note that the restored log must extend.
	Checkpoint string   `json:"checkpoint"`
	Streams    []stream `json:"streams"`
}

type stream struct {
	Name     string          `json:"name"`
	SHA256   string          `json:"sha256"`
	Snapshot broker.Snapshot `json:"snapshot"`
}

func (s stream) path(dir string) string { return filepath.Join(dir, filepath.Base(s.Name)+".snapshot") }

// keysNeeded lists the keys without which something stored cannot be read or signed.
func keysNeeded(ring *keyring.Ring) (ids []keyring.ID) {
	for _, purpose := range keyring.Purposes() {
		for _, key := range ring.All(purpose) {
			if purpose != keyring.Tokens {
				ids = append(ids, key.ID)
			}
		}
	}
	return ids
}

// copyOrder makes streams that are copied one after another, while Scrim serves,
// fit together: the log has every event that a checkpoint covers or a task
// followed from, the index every pseudonym in the log, and the cases every key
// that the others need. Streams that it does not name come first.
var copyOrder = []string{journal.EventStream, "SCRIM_INDEX", "KV_SCRIM_CASES"}

// A Summary says what was backed up or restored.
type Summary struct {
	Time time.Time `json:"time"` // of the backup
	// Events is how many a checkpoint in the backup covers. It may hold later ones too.
	Events  int64    `json:"events"`
	Streams []string `json:"streams"`
	// Unrecorded says why the audit log has no event of it, if it has none.
	Unrecorded string `json:"unrecorded,omitzero"`
}

// Write makes a backup in the new folder dir, and a copy of the keyring in the
// new file keys. Calls go on meanwhile. If it fails, it leaves neither.
func Write(ctx context.Context, b *broker.Broker, j *journal.Journal, principal, dir, keys string) (done Summary, err error) {
	if _, err := j.Signer(); err != nil {
		return done, fmt.Errorf("a backup needs the whole keyring: %w", err)
	}
	if err := checkState(ctx, b, j); err != nil {
		return done, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return done, fmt.Errorf("%w; name a new folder for the backup", err)
	}
	made := []string{dir}
	defer func() {
		for _, path := range made {
			if err != nil {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
	}()
	ring := b.Keys()
	m := manifest{V: version, Time: time.Now().UTC(), Keyring: ring.Fingerprint(), Keys: keysNeeded(ring)}
	if err := ring.WriteCopy(keys); err != nil {
		return done, err
	}
	made = append(made, keys)

	// A log that cannot be written, as on a full disk, is all the more worth copying.
	if err := j.Append(ctx, event.NewAction(principal, event.BackedUp, nil)); err != nil {
		done.Unrecorded = err.Error()
	}
	c, err := j.Checkpoint(ctx)
	if err != nil {
		if c, _, err = j.LastCheckpoint(ctx); err != nil {
			return done, err
		}
	}
	m.Checkpoint, done.Time, done.Events = c.Note, m.Time, c.Size

	if done.Streams, err = b.LastingStreams(ctx); err != nil {
		return done, err
	}
	slices.SortFunc(done.Streams, func(a, b string) int {
		return cmp.Or(slices.Index(copyOrder, a)-slices.Index(copyOrder, b), cmp.Compare(a, b))
	})
	for _, name := range done.Streams {
		s, err := copyStream(ctx, b, name, dir)
		for tries := 1; errors.Is(err, broker.ErrMoved) && tries < maxTries; tries++ {
			s, err = copyStream(ctx, b, name, dir)
		}
		if err != nil {
			return done, fmt.Errorf("copy stream %s: %w", name, err)
		}
		m.Streams = append(m.Streams, s)
	}
	if err := ring.Reload(); err != nil {
		return done, err
	}
	if !slices.Equal(m.Keys, keysNeeded(ring)) {
		return done, errors.New("a key was rotated or a case erased during the backup; run it again")
	}
	text, err := json.Marshal(m, jsontext.WithIndent("  "), json.Deterministic(true))
	if err != nil {
		return done, err
	}
	return done, files.Replace(filepath.Join(dir, manifestFile), text)
}

// checkState refuses a store that has lost state, which a backup would hide. A loss in the log shows in any copy of it.
func checkState(ctx context.Context, b *broker.Broker, j *journal.Journal) error {
	if err := j.CheckStore(ctx); err != nil {
		return err
	}
	losses, err := b.Losses()
	for _, loss := range losses {
		if !loss.OfLog() {
			return b.Damage(loss.Stream)
		}
	}
	return err
}

func copyStream(ctx context.Context, b *broker.Broker, name, dir string) (s stream, err error) {
	s.Name = name
	file, err := os.OpenFile(s.path(dir), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return s, err
	}
	sum, step := sha256.New(), progress.Begin(ctx, "Copying "+name)
	defer step.End()
	s.Snapshot, err = b.Snapshot(ctx, name, io.MultiWriter(file, sum, step))
	s.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return s, errors.Join(err, file.Sync(), file.Close())
}
