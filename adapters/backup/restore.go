package backup

import (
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
	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/keyring"
)

// A Backup is a folder whose files all match their manifest.
type Backup struct {
	dir string
	manifest
}

// Open reads a backup through, and changes nothing.
func Open(ctx context.Context, dir string) (*Backup, error) {
	text, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil {
		return nil, fmt.Errorf("%s is not a finished backup: %w", dir, err)
	}
	k := &Backup{dir: dir}
	err = json.Unmarshal(text, &k.manifest)
	if k.V > version {
		return nil, fmt.Errorf("the backup has version %d and this Scrim reads %d: upgrade Scrim", k.V, version)
	}
	if err != nil || k.V != version || slices.ContainsFunc(k.Streams, func(s stream) bool { return s.Snapshot.Config == nil }) {
		return nil, fmt.Errorf("%s is damaged: use another backup", filepath.Join(dir, manifestFile))
	}
	for _, s := range k.Streams {
		sum := sha256.New()
		if err := k.read(ctx, "Checking", s, func(r io.Reader) error { _, err := io.Copy(sum, r); return err }); err != nil {
			return nil, err
		}
		if hex.EncodeToString(sum.Sum(nil)) != s.SHA256 {
			return nil, fmt.Errorf("%s is damaged: use another backup", s.path(dir))
		}
	}
	return k, nil
}

func (k *Backup) read(ctx context.Context, doing string, s stream, use func(io.Reader) error) error {
	file, err := os.Open(s.path(k.dir))
	if err != nil {
		return err
	}
	defer file.Close()
	step := progress.Begin(ctx, doing+" "+s.Name)
	defer step.End()
	if info, err := file.Stat(); err == nil {
		step.Set(0, info.Size())
	}
	return use(io.TeeReader(file, step))
}

// PlaceKeyring sees to it that the keyring at path can read the backup. If there
// is none, it puts the one in the file saved there. It never replaces one.
func (k *Backup) PlaceKeyring(path, saved string) error {
	ring, err := keyring.Open(path)
	absent := errors.Is(err, keyring.ErrMissing)
	if absent && saved == "" {
		return fmt.Errorf("there is no keyring at %s; name the one that was saved with the backup, with --keyring", path)
	} else if absent {
		ring, err = keyring.Open(saved)
	}
	if err != nil {
		return err
	}
	held := keysNeeded(ring)
	if ring.Fingerprint() != k.Keyring || slices.ContainsFunc(k.Keys, func(id keyring.ID) bool { return !slices.Contains(held, id) }) {
		return fmt.Errorf("the keyring %s lacks keys that this backup needs; "+
			"move it away, and name the one that was saved with the backup, with --keyring", ring.Path())
	}
	if !absent {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return ring.WriteCopy(path)
}

// Restore loads the backup into a broker that holds no state, verifies the log
// and records that in it. A *verify.Problem means that the streams are loaded, and
// that the log falls short of a checkpoint, usually one signed after the backup.
func (k *Backup) Restore(ctx context.Context, b *broker.Broker, options journal.Options, principal string) (Summary, error) {
	done := Summary{Time: k.Time}
	present, err := b.LastingStreams(ctx)
	if err != nil {
		return done, err
	}
	if len(present) > 0 {
		return done, fmt.Errorf("the broker already holds %v, and nothing is ever restored over a stream; use a new state folder or an empty account", present)
	}
	if done.Streams, err = k.load(ctx, b); err != nil {
		return done, errors.Join(err, remove(context.WithoutCancel(ctx), b, done.Streams))
	}

	j, err := journal.Open(ctx, b, options)
	if err != nil {
		return done, err
	}
	if done.Events, err = k.verify(ctx, j); err == nil {
		err = j.Append(ctx, event.NewAction(principal, event.Restored, map[string]string{"backup": k.Time.Format(time.RFC3339)}))
	}
	return done, errors.Join(err, j.Close())
}

// load restores the checkpoints first and the events last. In between, any
// process finds the log gone and refuses calls, also after a crash.
func (k *Backup) load(ctx context.Context, b *broker.Broker) (loaded []string, err error) {
	place := func(s stream) int { return map[string]int{journal.TreeStream: -1, journal.EventStream: 1}[s.Name] }
	for _, s := range slices.SortedStableFunc(slices.Values(k.Streams), func(a, b stream) int { return place(a) - place(b) }) {
		if err := k.read(ctx, "Restoring", s, func(r io.Reader) error { return b.Restore(ctx, s.Name, s.Snapshot, r) }); err != nil {
			return loaded, fmt.Errorf("restore stream %s: %w", s.Name, err)
		}
		loaded = append(loaded, s.Name)
	}
	return loaded, b.AwaitReplicas(ctx, loaded)
}

func remove(ctx context.Context, b *broker.Broker, streams []string) error {
	for _, name := range slices.Backward(streams) {
		err := b.Retry(ctx, func(ctx context.Context) error { return b.JetStream().DeleteStream(ctx, name) })
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("remove stream %s before trying again: %w", name, err)
		}
	}
	return nil
}

func (k *Backup) verify(ctx context.Context, j *journal.Journal) (events int64, err error) {
	keys, err := j.Keys()
	if err != nil {
		return 0, err
	}
	var options verify.Options
	if options.Earlier, err = keys.Open(k.Checkpoint); err != nil {
		return 0, fmt.Errorf("the backup's checkpoint: %w", err)
	}
	report, err := j.Verify(ctx, options)
	if err != nil {
		return 0, err
	}
	if !report.OK {
		return 0, report.Problem
	}
	return options.Earlier.Size, nil
}
