package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker/files"
)

// A storedCheckpoint is a message on checkpointSubject.
type storedCheckpoint struct {
	V      int       `json:"v"`
	Note   string    `json:"checkpoint"`
	Signed time.Time `json:"signed"`
	// Open has the deadline of each call that was under way, so that the next
	// process can close those that die without reading further back.
	Open map[string]time.Time `json:"open,omitempty"`

	seq        uint64
	checkpoint tree.Checkpoint
}

func openCheckpoint(keys *tree.Keys, m message) (storedCheckpoint, error) {
	s := storedCheckpoint{seq: m.seq}
	if m.seq == 0 {
		return s, nil
	}
	err := tree.ErrMalformed
	if json.Unmarshal(m.body, &s) == nil && s.V == 1 {
		s.checkpoint, err = keys.Open(s.Note)
	}
	if err != nil {
		return s, verify.Problemf(verify.Forged, verify.Nowhere, "the checkpoint in message %d of stream %s: %v", m.seq, TreeStream, err)
	}
	return s, nil
}

// known is the latest checkpoint in the broker, and the copy outside it.
type known struct {
	keys   *tree.Keys
	stored storedCheckpoint
	anchor tree.Checkpoint
}

func (k *known) latest() tree.Checkpoint {
	if k.stored.seq == 0 || k.anchor.Compare(k.stored.checkpoint) > 0 {
		return k.anchor
	}
	return k.stored.checkpoint
}

// known must come before the view that it is held against, which then holds all that it covers.
func (l *Log) known(ctx context.Context) (*known, error) {
	keys, err := l.Keys()
	if err != nil {
		return nil, err
	}
	k := &known{keys: keys}
	if k.anchor, err = l.readAnchor(keys); err != nil {
		return nil, err
	}
	m, err := l.tree.last(ctx, checkpointSubject)
	if err != nil {
		return nil, fmt.Errorf("read the last checkpoint: %w", err)
	}
	k.stored, err = openCheckpoint(keys, m)
	return k, err
}

// LastCheckpoint returns the latest checkpoint and when it was signed, without
// signing one. Either is zero when it is not known.
func (l *Log) LastCheckpoint(ctx context.Context) (tree.Checkpoint, time.Time, error) {
	k, err := l.known(ctx)
	if err != nil {
		return tree.Checkpoint{}, time.Time{}, err
	}
	return k.latest(), k.stored.Signed, nil
}

// Checkpoints yields the checkpoints so far that cover at least size events, smallest first.
func (l *Log) Checkpoints(ctx context.Context, size int64) iter.Seq2[tree.Checkpoint, error] {
	k, err := l.known(ctx)
	if err != nil {
		return failed[tree.Checkpoint](err)
	}
	return l.checkpoints(ctx, k, size)
}

func (l *Log) checkpoints(ctx context.Context, k *known, size int64) iter.Seq2[tree.Checkpoint, error] {
	return func(yield func(tree.Checkpoint, error) bool) {
		first, err := l.firstCheckpoint(ctx, k, size)
		if err != nil {
			yield(tree.Checkpoint{}, err)
			return
		}
		anchor := k.anchor
		pending := anchor.Note != "" && anchor.Size >= size && anchor.Losses >= k.stored.checkpoint.Losses
		for m, err := range l.tree.scan(ctx, checkpointSubject, first, k.stored.seq) {
			if err == nil && m.seq == 0 {
				continue // a later checkpoint covers all that it did
			}
			var s storedCheckpoint
			if err == nil {
				s, err = openCheckpoint(k.keys, m)
			}
			if c := s.checkpoint; err == nil && pending && anchor.Size <= c.Size {
				pending = false
				if (anchor.Size != c.Size || anchor.Root != c.Root) && !yield(anchor, nil) {
					return
				}
			}
			if !yield(s.checkpoint, err) || err != nil {
				return
			}
		}
		if pending {
			yield(anchor, nil)
		}
	}
}

// firstCheckpoint searches for the sequence number from which checkpoints cover at least size events.
func (l *Log) firstCheckpoint(ctx context.Context, k *known, size int64) (uint64, error) {
	lo, hi := uint64(1), k.stored.seq+1
	for size > 0 && lo < hi {
		mid := lo + (hi-lo)/2
		m, err := l.tree.next(ctx, checkpointSubject, mid)
		if err != nil {
			return 0, fmt.Errorf("read the checkpoints: %w", err)
		}
		s, err := openCheckpoint(k.keys, m)
		if err != nil {
			return 0, err
		}
		if s.checkpoint.Size < size {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo, nil
}

func (l *Log) putCheckpoint(ctx context.Context, c tree.Checkpoint, open map[string]time.Time, after uint64) (uint64, error) {
	body, err := json.Marshal(storedCheckpoint{V: 1, Note: c.Note, Signed: time.Now().UTC(), Open: open})
	if err != nil {
		return 0, err
	}
	if err := l.broker.Keep(ctx, EventStream); err != nil { // so that every event under a checkpoint is stored twice
		return 0, err
	}
	return l.tree.publish(ctx, message{subject: checkpointSubject, body: body}, after)
}

func (l *Log) readAnchor(keys *tree.Keys) (tree.Checkpoint, error) {
	signed, err := os.ReadFile(l.anchorFile)
	if errors.Is(err, fs.ErrNotExist) {
		return tree.Checkpoint{}, nil
	}
	if err != nil {
		return tree.Checkpoint{}, err
	}
	c, err := keys.Open(string(signed))
	if err != nil {
		return c, verify.Problemf(verify.Forged, verify.Nowhere, "the checkpoint in %s: %v", l.anchorFile, err)
	}
	return c, nil
}

// anchorPatience is how long a process waits for another, which may be frozen, to let go of the anchor.
const anchorPatience = 5 * time.Second

var errAnchorBusy = errors.New("another process holds the lock on the checkpoint file")

// raiseAnchor replaces the copy outside the broker, unless another process has written a later one.
func (l *Log) raiseAnchor(ctx context.Context, keys *tree.Keys, c tree.Checkpoint) error {
	return l.setAnchor(ctx, keys, c, false)
}

func (l *Log) setAnchor(ctx context.Context, keys *tree.Keys, c tree.Checkpoint, evenIfEarlier bool) error {
	if err := os.MkdirAll(filepath.Dir(l.anchorFile), 0o700); err != nil {
		return err
	}
	lock := flock.New(l.anchorFile + ".lock")
	ctx, cancel := context.WithTimeout(ctx, anchorPatience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); ctx.Err() != nil && err != nil {
		return errAnchorBusy
	} else if err != nil {
		return err
	}
	defer lock.Close()
	old, err := l.readAnchor(keys)
	if err != nil || old.Note == c.Note || old.Compare(c) > 0 && !evenIfEarlier {
		return err
	}
	return files.Replace(l.anchorFile, []byte(c.Note))
}
