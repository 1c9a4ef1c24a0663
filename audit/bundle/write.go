package bundle

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker/files"
)

// A Writer builds a bundle leaf by leaf. What it was given counts only once
// Commit returns; a crash leaves the bundle of the Commit before.
type Writer struct {
	dir      string
	manifest Manifest
	frontier tree.Frontier
	covered  int64 // the size of the last checkpoint written, or -1
	named    map[string]bool

	events, hashes, checkpoints *file
}

// Create starts a bundle in dir, which must be new or empty.
func Create(dir string, scope Scope) (*Writer, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty; name a new folder for the bundle", dir)
	}
	return open(dir, Manifest{Scope: scope}, -1)
}

// Resume continues the bundle in dir from its last Commit. Without one, it is Create:
// events that have no manifest may be someone's only copy, so they are not overwritten.
func Resume(dir string, signer *tree.Signer) (*Writer, error) {
	b, err := Open(dir)
	if err != nil || len(b.signed) == 0 {
		return Create(dir, Scope{Following: true})
	}
	m, last, err := b.Manifest(signer.Keys)
	if err != nil {
		return nil, err
	}
	if m.Scope != (Scope{Following: m.Scope.Following}) {
		return nil, fmt.Errorf("%s holds one case or period, and cannot be continued; name a new folder", dir)
	}
	m.Scope.Following = true
	if err := b.checkFiles(context.Background(), &m); err != nil {
		return nil, err
	}
	w, err := open(dir, m, last.Size)
	if err != nil {
		return nil, err
	}
	records := bufio.NewReader(io.NewSectionReader(w.hashes.os, 0, m.Hashes.Bytes))
	for r, ok := readRecord(records); ok && err == nil; r, ok = readRecord(records) {
		if r.level == disclosed {
			r.level = 0
		}
		err = w.frontier.Graft(int(r.level), r.hash)
	}
	if err == nil {
		err = w.writeManifest(signer)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func open(dir string, m Manifest, covered int64) (*Writer, error) {
	w := &Writer{dir: dir, manifest: m, covered: covered, named: map[string]bool{}}
	err := os.MkdirAll(filepath.Join(dir, policiesFolder), 0o700)
	if err == nil {
		w.events, err = openFile(filepath.Join(dir, EventsFile), m.EventBytes, nil)
	}
	if err == nil {
		w.hashes, err = openFile(filepath.Join(dir, hashesFile), m.Hashes.Bytes, sha256.New())
	}
	if err == nil {
		w.checkpoints, err = openFile(filepath.Join(dir, checkpointsFile), m.Checkpoints.Bytes, sha256.New())
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Size returns the number of leaves so far, disclosed or not.
func (w *Writer) Size() int64 { return w.frontier.Size() }

// Events returns the number of lines so far.
func (w *Writer) Events() int64 { return w.manifest.Events }

// Line adds the next event.
func (w *Writer) Line(line []byte) error {
	if h, err := event.ParseHead(line); err == nil && (h.Stage == event.Authorize || h.Stage == event.Operator) {
		if digest := h.Policy(); len(digest) > 0 && !w.named[string(digest)] {
			w.named[string(digest)] = true
		}
	}
	leaf := tree.LeafHash(line)
	w.frontier.Append(leaf, nil)
	w.manifest.Events++
	_, err := w.events.Write(line)
	return errors.Join(err, w.events.WriteByte('\n'), w.record(disclosed, leaf))
}

// Withhold leaves out the events up to index end, keeping only the fewest hashes that stand for them.
func (w *Writer) Withhold(end int64, nodes tree.Nodes) error {
	for _, node := range tree.Cover(w.Size(), end) {
		h, err := nodes(node)
		if err != nil {
			return err
		}
		if err := errors.Join(w.frontier.Graft(node.Level, h), w.record(byte(node.Level), h)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) record(level byte, h tree.Hash) error {
	_, err := w.hashes.Write(append(append(w.hashes.AvailableBuffer(), level), h[:]...))
	return err
}

// Checkpoint adds a checkpoint, which must be that of the leaves so far.
func (w *Writer) Checkpoint(c tree.Checkpoint) error {
	if c.Size != w.Size() || c.Root != w.frontier.Root() {
		return verify.Problemf(verify.Altered, max(w.covered, 0),
			"the events from here are not those that the checkpoint of size %d signed", c.Size)
	}
	if c.Size == w.covered {
		return nil
	}
	w.covered = c.Size
	_, err := w.checkpoints.WriteString(c.Note + "\n")
	return err
}

// SetCosigned gives the next Commit its cosigned checkpoints. One can be checked only if a leaf or a left-out record ends at its size.
func (w *Writer) SetCosigned(cosigned []tree.Checkpoint) {
	w.manifest.Cosigned = nil
	for _, c := range cosigned {
		w.manifest.Cosigned = append(w.manifest.Cosigned, c.Note)
	}
}

// A PolicyFunc is the Policy method of an event.Log.
type PolicyFunc func(ctx context.Context, digest string) ([]byte, error)

// Commit ends the bundle at last, adds the policies that its events name, and
// makes it durable.
func (w *Writer) Commit(ctx context.Context, last tree.Checkpoint, policy PolicyFunc, signer *tree.Signer) error {
	if err := w.Checkpoint(last); err != nil {
		return err
	}
	m := &w.manifest
	for digest := range w.named {
		if slices.Contains(m.Policies, digest) {
			continue
		}
		document, err := policy(ctx, digest)
		if errors.Is(err, event.ErrNoPolicy) {
			continue // replay reports the calls that name it
		}
		if err == nil {
			err = files.Replace(filepath.Join(w.dir, policyFile(digest)), document)
		}
		if err != nil {
			return err
		}
		m.Policies = append(m.Policies, digest)
	}
	slices.Sort(m.Policies)
	events, errEvents := w.events.commit()
	hashes, errHashes := w.hashes.commit()
	checkpoints, errCheckpoints := w.checkpoints.commit()
	m.EventBytes, m.Hashes, m.Checkpoints = events.Bytes, hashes, checkpoints
	m.Checkpoint, m.Written = last.Note, time.Now().UTC()
	if err := errors.Join(errEvents, errHashes, errCheckpoints); err != nil {
		return err
	}
	return w.writeManifest(signer)
}

// Finish says that a followed bundle ends at the Commit just made, so that a
// line added later is tampering and no longer the next event.
func (w *Writer) Finish(signer *tree.Signer) error {
	w.manifest.Scope.Following = false
	return w.writeManifest(signer)
}

func (w *Writer) writeManifest(signer *tree.Signer) error {
	body, err := json.Marshal(w.manifest)
	if err != nil {
		return err
	}
	signed, err := signer.SignNote(manifestHeader + string(body) + "\n")
	if err != nil {
		return err
	}
	return files.Replace(filepath.Join(w.dir, manifestFile), signed)
}

// Close releases the files, without committing.
func (w *Writer) Close() error {
	var err error
	for _, f := range []*file{w.events, w.hashes, w.checkpoints} {
		if f != nil {
			err = errors.Join(err, f.os.Close())
		}
	}
	return err
}
