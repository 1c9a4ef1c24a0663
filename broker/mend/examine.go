package mend

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
)

// A blockFile is a block's file, as it was read.
type blockFile struct {
	raw  []byte
	info os.FileInfo // nil if there is no file
}

// readBlockFile takes a file that is missing, or that the disk fails to read, for an empty one.
func readBlockFile(path string) (f blockFile, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		f.info, err = file.Stat()
	}
	if err == nil {
		f.raw = make([]byte, f.info.Size())
		n, readErr := io.ReadFull(file, f.raw)
		f.raw, err = f.raw[:n], readErr
	}
	if errors.Is(err, syscall.EIO) {
		return f, nil
	}
	return f, unlessMissing(err)
}

func (f blockFile) newBlock() *block {
	b := &block{Modified: f.info.ModTime().UnixNano(), file: f.info}
	if isPacked(f.raw) {
		b.Packed = sumOf(f.raw)
	}
	return b
}

// An evidence is all that is at hand about one block.
type evidence struct {
	parser
	blockFile
	file  []byte // unpacked
	sound bool   // it was unpacked without a fault

	original []byte   // the file that the parity gave back, if it was asked
	copied   []byte   // that unpacked, or the copy as far as it is sound
	records  []record // of copied
	length   int64    // of the copy's file, if all of it is sound
	known    extent   // the position, or the copy where that goes further
}

func (s *stream) gather(n uint32) (e *evidence, err error) {
	e = &evidence{parser: newParser(s.name, n)}
	if e.blockFile, err = readBlockFile(s.blockPath(n)); err != nil {
		return nil, err
	}
	e.file, e.sound = unpack(e.raw)
	stored, err := readIfThere(s.copyPath(n))
	s.copyFailed(err)
	var whole bool
	if e.copied, whole = decodeCopy(stored); whole {
		e.length = int64(len(stored))
	}
	if b := s.Blocks[n]; b != nil {
		e.known = b.extent
	}
	if len(e.copied) >= e.known.Size && !e.known.starts(e.copied) {
		e.copied, e.length = nil, 0 // it is of an earlier form of the block
	}
	if !e.covered() && s.inParity(n) {
		e.original = s.fromParity(n)
		e.copied, _ = unpack(e.original)
		e.length = 0
	}
	if e.records, _ = e.split(e.copied); e.covered() {
		e.known = extent{}.with(e.records)
	}
	return e, nil
}

// covered reports whether the copy holds all that is known.
func (e *evidence) covered() bool { return len(e.copied) >= e.known.Size }

// examine is the long way. It tells damage from what NATS does to a block, which is to append
// to it, to pack it, to remove it, and to write it again without the messages that were removed.
func (s *stream) examine(ctx context.Context, n uint32) error {
	e, err := s.gather(n)
	if err != nil {
		return err
	}
	records, rest := e.split(e.file)
	if !e.sound || len(rest) > 0 && (isPacked(e.raw) || !e.unfinished(rest)) {
		return s.damaged(n, e)
	}
	if e.known.starts(e.file) && len(e.file)-len(rest) >= e.known.Size && e.info != nil {
		return s.appended(n, e, records, len(rest))
	}
	if len(rest) > 0 {
		return s.damaged(n, e)
	}
	if legitimate, err := s.rewritten(ctx, n, e, records); err != nil {
		return err
	} else if !legitimate {
		return s.damaged(n, e)
	}
	if err := s.forget(n); err != nil || e.info == nil {
		return err
	}
	s.adopt(n, records, e.blockFile)
	return nil
}

// appended deals with a block that has all that is known of it, and perhaps an unfinished write.
func (s *stream) appended(n uint32, e *evidence, records []record, unfinished int) error {
	before, end := s.Blocks[n], len(e.file)-unfinished
	if before != nil && before.Packed.Size == len(e.raw) && !before.Packed.starts(e.raw) {
		return s.damaged(n, e) // in a byte that unpacking does not need
	}
	if unfinished > 0 && s.server == nil {
		if err := os.Truncate(s.blockPath(n), int64(end)); err != nil {
			return err
		}
	}
	if !e.covered() || e.length == 0 {
		if before != nil && before.Copy > 0 && !e.covered() {
			s.options.Log.Warn().Str("file", s.copyPath(n)).Msg("the second copy of a block was damaged, and is made again")
		}
		s.adopt(n, records, e.blockFile)
		return nil
	}
	b := e.newBlock()
	b.extent, b.Copy = e.known, e.length
	same := before != nil && before.Copy == b.Copy && before.Modified == b.Modified
	b.unsynced = !same || before.unsynced
	s.Blocks[n], s.changed = b, s.changed || !same
	if end > b.Size {
		s.add(n, b, records[len(e.records):], e.file[:b.Size], e.file[b.Size:end], false)
	}
	return nil
}

// rewritten reports whether NATS made a block into these records, which lack some that it had.
func (s *stream) rewritten(ctx context.Context, n uint32, e *evidence, records []record) (bool, error) {
	last := extent{}.with(records).Last
	cut := last < e.known.Last || len(records) == 0
	if e.covered() {
		cut = bytes.HasPrefix(e.copied, e.file)
		if e.altered(records) {
			return false, nil
		}
	} else if len(e.file) == e.known.Size && e.info != nil {
		return false, nil
	}
	switch {
	case !cut || e.known.Size == 0:
		return true, nil
	case s.server == nil:
		// If NATS did remove them just before a crash, it removes them again once they are back. A purge may have left no way back.
		return s.position.Purging && !e.covered(), nil
	case s.Blocks[n] != nil && os.SameFile(s.Blocks[n].file, e.info):
		return false, nil // NATS shortens a block only by putting another file in its place
	}
	held, err := s.server.Holds(ctx, s.name, max(last+1, e.known.First), e.known.Last)
	return !held, err
}

// altered reports whether any of the records stands where the copy has another.
func (e *evidence) altered(records []record) bool {
	copied := map[uint64]record{}
	for _, r := range e.records {
		copied[r.checksum()] = r
	}
	return slices.ContainsFunc(records, func(r record) bool {
		return r.sequence() != 0 && r.sequence() <= e.known.Last && !bytes.Equal(r, copied[r.checksum()])
	})
}
