package bundle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"

	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
)

const chunkSize = 256 << 10

// A Bundle is a folder or an archive opened for reading. It is an event.Log. Nothing read from
// it can be trusted until Verify says so.
type Bundle struct {
	files  fs.FS
	signed []byte
}

// Open opens the bundle in a folder or a zip archive.
func Open(path string) (b *Bundle, err error) {
	files := os.DirFS(path)
	if info, missing := os.Stat(path); missing == nil && info.Mode().IsRegular() {
		files, err = openZip(path)
	}
	if err == nil {
		b, err = OpenFS(files)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a bundle (`scrim audit export --format bundle` writes one): %w", path, err)
	}
	return b, nil
}

// OpenFS opens the bundle at the root of files.
func OpenFS(files fs.FS) (*Bundle, error) {
	signed, err := fs.ReadFile(files, manifestFile)
	if err != nil {
		// Events without a manifest are a bundle that fails verification.
		if _, missing := fs.Stat(files, EventsFile); missing != nil {
			return nil, err
		}
	}
	return &Bundle{files, signed}, nil
}

// Manifest checks the signature on the manifest, and returns it with its checkpoint.
func (b *Bundle) Manifest(keys *tree.Keys) (Manifest, tree.Checkpoint, error) {
	text, err := keys.OpenNote(b.signed)
	if err != nil {
		return Manifest{}, tree.Checkpoint{}, verify.Problemf(verify.Forged, verify.Nowhere, "%s: %v", manifestFile, err)
	}
	m, err := parseManifest([]byte(text))
	if err != nil {
		return m, tree.Checkpoint{}, verify.Problemf(verify.Damaged, verify.Nowhere, "%v", err)
	}
	c, err := keys.Open(m.Checkpoint)
	if err != nil {
		return m, c, verify.Problemf(verify.Forged, verify.Nowhere, "the checkpoint in %s: %v", manifestFile, err)
	}
	return m, c, nil
}

// cosigned returns the manifest's cosigned checkpoints, smallest first.
func (m *Manifest) cosigned(keys *tree.Keys) (all []tree.Checkpoint, err error) {
	for _, signed := range m.Cosigned {
		c, err := keys.Open(signed)
		if errors.Is(err, tree.ErrUnknownKey) {
			continue
		}
		if err != nil {
			return nil, verify.Problemf(verify.Forged, verify.Nowhere, "a cosigned checkpoint in %s: %v", manifestFile, err)
		}
		all = append(all, c)
	}
	return witness.Merge(all), nil
}

// Policy returns the document with that digest, or event.ErrNoPolicy.
func (b *Bundle) Policy(_ context.Context, digest string) ([]byte, error) {
	if !event.PlainID(digest) {
		return nil, event.ErrNoPolicy
	}
	document, err := fs.ReadFile(b.files, policyFile(digest))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, event.ErrNoPolicy
	case err != nil:
		return nil, err
	case event.PolicyDigest(document) != digest:
		return nil, verify.Problemf(verify.Altered, verify.Nowhere, "%s does not have the digest that names it", policyFile(digest))
	}
	return document, nil
}

// Batches yields the lines of events.jsonl as they are, with their indexes in the
// log. It ends with an error if they are not as many as the manifest says.
func (b *Bundle) Batches(ctx context.Context) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) {
		hashes, err := b.open(hashesFile)
		if err != nil {
			yield(event.Batch{}, err)
			return
		}
		defer hashes.Close()
		records := bufio.NewReaderSize(hashes, chunkSize)
		var batch event.Batch
		var count int64
		m, unreadable := parseManifest(b.signed)
		step := progress.Begin(ctx, "Reading the bundle")
		defer step.End()
		for lines, err := range b.chunks(ctx) {
			if err != nil {
				yield(event.Batch{}, err)
				return
			}
			count += int64(len(lines))
			step.Set(count, m.Events)
			for _, line := range lines {
				next := batch.End()
				for r, ok := readRecord(records); ok && r.level != disclosed; r, ok = readRecord(records) {
					next += 1 << r.level
				}
				if next != batch.End() {
					if len(batch.Lines) > 0 && !yield(batch, nil) {
						return
					}
					batch = event.Batch{First: next}
				}
				batch.Lines = append(batch.Lines, line)
			}
			if !yield(batch, nil) {
				return
			}
			batch = event.Batch{First: batch.End(), Lines: make([][]byte, 0, len(lines))}
		}
		if unreadable != nil {
			yield(event.Batch{}, verify.Problemf(verify.Damaged, verify.Nowhere, "%v", unreadable))
		} else if count < m.Events || count > m.Events && !m.Scope.Following {
			yield(event.Batch{}, verify.Problemf(verify.Altered, verify.Nowhere, "%s has %d events, but the manifest says %d", EventsFile, count, m.Events))
		}
	}
}

func (b *Bundle) open(name string) (fs.File, error) {
	f, err := b.files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, verify.Problemf(verify.Damaged, verify.Nowhere, "%s is missing", name)
	}
	return f, err
}

// chunks yields the lines of events.jsonl, some at a time and each time in new memory.
func (b *Bundle) chunks(ctx context.Context) iter.Seq2[[][]byte, error] {
	return func(yield func([][]byte, error) bool) {
		f, err := b.open(EventsFile)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()
		var rest []byte
		for done := false; !done; {
			text := make([]byte, 2*len(rest)+chunkSize)
			n, err := io.ReadFull(f, text[copy(text, rest):])
			text = text[:len(rest)+n]
			whole := bytes.LastIndexByte(text, '\n') + 1
			if done = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); done {
				whole, err = len(text), nil
			}
			if rest = text[whole:]; len(rest) > event.MaxLine {
				err = verify.Problemf(verify.Damaged, verify.Nowhere, "%s has a line of over %d bytes", EventsFile, event.MaxLine)
			}
			if err = errors.Join(err, ctx.Err()); err != nil {
				yield(nil, err)
				return
			}
			if whole > 0 && !yield(event.SplitLines(make([][]byte, 0, whole/256), text[:whole]), nil) {
				return
			}
		}
	}
}

type record struct {
	level byte
	hash  tree.Hash
}

func readRecord(r *bufio.Reader) (record, bool) {
	raw, err := r.Peek(recordSize)
	if err != nil {
		return record{}, false
	}
	rec := record{raw[0], tree.Hash(raw[1:])}
	_, err = r.Discard(recordSize)
	return rec, err == nil
}

// checkpoints yields those in the first size bytes of checkpoints.txt, leaving
// out any that was signed only by keys that the caller lacks.
func (b *Bundle) checkpoints(keys *tree.Keys, size int64) iter.Seq2[tree.Checkpoint, error] {
	return func(yield func(tree.Checkpoint, error) bool) {
		f, err := b.open(checkpointsFile)
		if err != nil {
			yield(tree.Checkpoint{}, err)
			return
		}
		defer f.Close()
		var signed strings.Builder
		blanks := 0
		lines := bufio.NewScanner(io.LimitReader(f, size))
		for lines.Scan() {
			// A note has one blank line inside it, and one follows it.
			if lines.Text() == "" {
				blanks++
			}
			if blanks < 2 {
				signed.WriteString(lines.Text() + "\n")
				continue
			}
			c, err := keys.Open(signed.String())
			signed.Reset()
			blanks = 0
			if errors.Is(err, tree.ErrUnknownKey) {
				continue
			}
			if err != nil {
				err = verify.Problemf(verify.Forged, verify.Nowhere, "a checkpoint in %s: %v", checkpointsFile, err)
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(tree.Checkpoint{}, err)
		}
	}
}

// Checkpoints yields the bundle's checkpoints, smallest first.
func (b *Bundle) Checkpoints(keys *tree.Keys) iter.Seq2[tree.Checkpoint, error] {
	m, _, err := b.Manifest(keys)
	if err != nil {
		return func(yield func(tree.Checkpoint, error) bool) { yield(tree.Checkpoint{}, err) }
	}
	return b.checkpoints(keys, m.Checkpoints.Bytes)
}

// Start returns the frontier of the events before the bundle's first.
func (b *Bundle) Start() (tree.Frontier, error) {
	var start tree.Frontier
	f, err := b.open(hashesFile)
	if err != nil {
		return start, err
	}
	defer f.Close()
	records := bufio.NewReader(f)
	for r, ok := readRecord(records); ok && r.level != disclosed && err == nil; r, ok = readRecord(records) {
		err = start.Graft(int(r.level), r.hash)
	}
	return start, err
}
