package bundle

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// A Report is the result of verifying a bundle.
type Report struct {
	verify.Report
	Scope Scope `json:"scope"`
	// Line is the line of events.jsonl, from 1, that holds the problem, if one does.
	Line int64 `json:"line,omitzero"`
}

// Verify checks the bundle against the log's public keys, and needs nothing else.
func (b *Bundle) Verify(ctx context.Context, keys *tree.Keys, opts verify.Options) (*Report, error) {
	report, err := b.verify(ctx, keys, opts)
	if err == nil {
		return report, nil
	}
	failed, err := new(verify.Report).Conclude(asDamage(err))
	if err != nil {
		return nil, err
	}
	return &Report{Report: *failed}, nil
}

func (b *Bundle) verify(ctx context.Context, keys *tree.Keys, opts verify.Options) (*Report, error) {
	m, last, err := b.Manifest(keys)
	if err != nil {
		return nil, err
	}
	cosigned, err := m.cosigned(keys)
	if err == nil {
		err = b.checkFiles(ctx, &m)
	}
	if err != nil {
		return nil, err
	}
	if opts.Earlier.Size > last.Size && !m.Scope.Until.IsZero() {
		return nil, fmt.Errorf("%w: it is later than this bundle", verify.ErrOutOfReach)
	}
	f := &feeder{bundle: b, manifest: &m, opts: opts}
	r, err := verify.Run(ctx, verify.Source{
		Feed:        func(v *verify.Verifier) error { return f.feed(ctx, v) },
		Checkpoints: b.checkpoints(keys, m.Checkpoints.Bytes),
		Again:       b.Batches(ctx),
		Cosigned:    cosigned,
		Last:        last,
	}, opts)
	if err != nil {
		return nil, err
	}
	if r.OK && (r.Checkpoint.Size != f.size || r.Checkpoint.Root != last.Root) {
		r.OK, r.Problem = false, verify.Problemf(verify.Truncated, r.Checkpoint.Size, "no checkpoint covers the events from here")
	}
	r.Uncovered += f.extra
	r.Complete = r.Complete && m.Scope.Case == ""
	return &Report{*r, m.Scope, f.badLine}, nil
}

// checkFiles checks everything but the events against the manifest.
func (b *Bundle) checkFiles(ctx context.Context, m *Manifest) error {
	for _, digest := range m.Policies {
		if _, err := b.Policy(ctx, digest); errors.Is(err, event.ErrNoPolicy) {
			return verify.Problemf(verify.Damaged, verify.Nowhere, "%s is missing", policyFile(digest))
		} else if err != nil {
			return err
		}
	}
	if err := b.checkFile(hashesFile, m.Hashes, m.Scope.Following); err != nil {
		return err
	}
	return b.checkFile(checkpointsFile, m.Checkpoints, m.Scope.Following)
}

func (b *Bundle) checkFile(name string, want Content, growing bool) error {
	f, err := b.open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	var r io.Reader = f
	if growing {
		r = io.LimitReader(f, want.Bytes)
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, r); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != want.SHA256 {
		return verify.Problemf(verify.Altered, verify.Nowhere, "%s is not the file that the manifest signed", name)
	}
	return nil
}

// A feeder pairs the lines of events.jsonl with the records of hashes.bin.
type feeder struct {
	bundle   *Bundle
	manifest *Manifest
	opts     verify.Options
	records  *bufio.Reader

	lines, extra, badLine, size int64
}

func (f *feeder) feed(ctx context.Context, v *verify.Verifier) error {
	hashes, err := f.bundle.open(hashesFile)
	if err != nil {
		return err
	}
	defer hashes.Close()
	step := progress.Begin(ctx, "Verifying")
	defer step.End()
	f.records = bufio.NewReaderSize(io.LimitReader(hashes, f.manifest.Hashes.Bytes), chunkSize)
	for lines, err := range f.bundle.chunks(ctx) {
		if err != nil {
			return err
		}
		for _, line := range lines {
			f.lines++
			if err := f.line(v, line); err != nil {
				return err
			}
		}
		step.Set(f.lines, f.manifest.Events)
	}
	if _, more, err := f.nextLeaf(v); err != nil {
		return err
	} else if more {
		f.badLine = f.lines + 1
		return verify.Problemf(verify.Truncated, v.Size(), "%s ends after %d of its %d events", EventsFile, f.lines, f.manifest.Events)
	}
	f.size = v.Size()
	info, err := fs.Stat(f.bundle.files, EventsFile)
	if err == nil && info.Size() < f.manifest.EventBytes {
		return verify.Problemf(verify.Truncated, verify.Nowhere, "%s lacks its last newline", EventsFile)
	}
	return err
}

func (f *feeder) line(v *verify.Verifier, line []byte) error {
	signed, ok, err := f.nextLeaf(v)
	switch {
	case err != nil:
		return err
	case !ok && f.manifest.Scope.Following:
		f.extra++
		return nil
	case !ok:
		f.badLine = f.lines
		return verify.Problemf(verify.Altered, v.Size(), "line %d of %s was added after the last signed event", f.lines, EventsFile)
	case f.opts.Incremental && v.Size() < f.opts.Earlier.Size:
		return v.Skip(0, signed)
	case tree.LeafHash(line) != signed:
		f.badLine = f.lines
		return verify.Problemf(verify.Altered, v.Size(),
			"line %d of %s is not the event that was signed: it was edited, or a line was dropped, added or moved", f.lines, EventsFile)
	}
	return v.Line(line, signed, nil)
}

// nextLeaf passes over what the bundle leaves out, and returns the hash of the next line.
func (f *feeder) nextLeaf(v *verify.Verifier) (tree.Hash, bool, error) {
	for {
		r, ok := readRecord(f.records)
		if !ok || r.level == disclosed {
			return r.hash, ok, nil
		}
		if err := v.Skip(int(r.level), r.hash); err != nil {
			return tree.Hash{}, false, err
		}
	}
}
