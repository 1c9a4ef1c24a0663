package mend

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A depth says how closely a block is looked at.
type depth int

const (
	// glance reads what a block has gained, and all of one that changed otherwise.
	glance depth = iota
	// readBlock holds all of the block against its position.
	readBlock
	// readBoth reads its copy too.
	readBoth
)

// A piece is stored as it is if it is under smallPiece bytes and follows another within busyGap.
// Those are the sealed writes that a caller waits for, which would hardly compress.
const (
	smallPiece = 64 << 10
	busyGap    = 20 * time.Millisecond
)

// inspect brings what is known of a block, and its copy, up to date, or finds it damaged.
func (s *stream) inspect(ctx context.Context, n uint32, how depth) error {
	if b := s.Blocks[n]; b != nil && how < readBoth && s.extend(n, b, how) {
		return nil
	}
	return s.examine(ctx, n)
}

// extend is the short way, for a block that has at most gained records. It reports whether that is so.
func (s *stream) extend(n uint32, b *block, how depth) bool {
	info, err := os.Stat(s.blockPath(n))
	if err != nil || info.Size() < int64(b.Size) {
		return false // the long way finds out why
	}
	size, modified := int(info.Size()), info.ModTime().UnixNano()
	if size == b.Size && modified == b.Modified && how == glance {
		b.file = info
		return true
	}
	from, plain := 0, size-b.Size < smallPiece && time.Since(s.copiedAt) < busyGap
	switch {
	case how != glance || size == b.Size:
	case plain:
		from = max(0, b.Size-checksumSize)
	default:
		from = max(0, b.Size-historySize)
	}
	data, err := readPart(s.blockPath(n), from, size)
	if err != nil {
		return false // likewise
	}
	before := data[:b.Size-from]
	if from == 0 && !b.starts(before) || from > 0 && record(before).checksum() != b.End {
		return false
	}
	p := newParser(s.name, n)
	records, rest := p.split(data[len(before):])
	if len(rest) > 0 && (s.server == nil || !p.unfinished(rest)) {
		return false
	}
	b.Modified, b.file, s.changed = modified, info, s.changed || b.Modified != modified
	if len(records) > 0 {
		s.add(n, b, records, before, data[len(before):len(data)-len(rest)], plain)
	}
	return true
}

func readPart(path string, from, to int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, to-from)
	_, err = io.ReadFull(io.NewSectionReader(file, int64(from), int64(len(data))), data)
	return data, err
}

// add notes the records that follow what is known of a block, and puts their bytes into its copy.
func (s *stream) add(n uint32, b *block, records []record, before, added []byte, plain bool) {
	fresh := b.Size == 0
	b.extent, s.changed = b.with(records), true
	if b.Copy == 0 && !fresh {
		return // the background pass makes it again
	}
	var err error
	stored, length := added, b.Copy
	if !plain {
		stored, err = s.compress(before, added)
	}
	if fresh {
		length, err = 0, errors.Join(err, os.MkdirAll(filepath.Dir(s.copyPath(n)), 0o700))
	}
	if err == nil {
		length, err = appendPiece(s.copyPath(n), length, stored, len(added), b.CRC)
	}
	s.copied(b, length, err)
	s.copiedAt = time.Now()
}

// copied notes how a write to a block's copy went. Calls go on without a copy: the position still shows damage.
func (s *stream) copied(b *block, length int64, err error) {
	if s.copyFailed(err); err != nil {
		length = 0
	}
	b.Copy, b.unsynced = length, err == nil
}

// adopt takes records as all that a block holds, and copies them afresh.
func (s *stream) adopt(n uint32, records []record, file os.FileInfo) {
	b := newBlock(file)
	s.Blocks[n], s.changed = b, true
	switch {
	case len(records) == 0:
	case s.server == nil && s.copiesAtStart.Add(1) > maxCopiesAtStart:
		b.extent = b.with(records)
	default:
		s.add(n, b, records, nil, join(records), false)
	}
}

// An evidence is all that is at hand about one block.
type evidence struct {
	parser
	file []byte
	info os.FileInfo // of file; nil if there is none

	copied  []byte   // as far as the copy is sound
	records []record // of copied
	length  int64    // of the copy's file, if all of it is sound
	known   extent   // the position, or the copy where that goes further
}

func (s *stream) gather(n uint32) (*evidence, error) {
	e := &evidence{parser: newParser(s.name, n)}
	info, err := os.Stat(s.blockPath(n))
	if err == nil {
		e.file, err = os.ReadFile(s.blockPath(n))
	}
	if unlessMissing(err) != nil && !isUnreadable(err) {
		return nil, err
	}
	if !errors.Is(err, os.ErrNotExist) {
		e.info = info
	}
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
	if e.records, _ = e.split(e.copied); e.covered() {
		e.known = extent{}.with(e.records)
	}
	return e, nil
}

// covered reports whether the copy holds all that is known.
func (e *evidence) covered() bool { return len(e.copied) >= e.known.Size }

// examine is the long way. It tells damage from what NATS does to a block, which is to append
// to it, to remove it, and to write it again without the messages that were removed.
func (s *stream) examine(ctx context.Context, n uint32) error {
	e, err := s.gather(n)
	if err != nil {
		return err
	}
	records, rest := e.split(e.file)
	if len(rest) > 0 && !e.unfinished(rest) {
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
	s.adopt(n, records, e.info)
	return nil
}

// appended deals with a block that has all that is known of it, and perhaps an unfinished write.
func (s *stream) appended(n uint32, e *evidence, records []record, unfinished int) error {
	end := len(e.file) - unfinished
	if unfinished > 0 && s.server == nil {
		if err := os.Truncate(s.blockPath(n), int64(end)); err != nil {
			return err
		}
	}
	before := s.Blocks[n]
	if !e.covered() || e.length == 0 {
		if before != nil && before.Copy > 0 && !e.covered() {
			s.options.Log.Warn().Str("file", s.copyPath(n)).Msg("the second copy of a block was damaged, and is made again")
		}
		s.adopt(n, records, e.info)
		return nil
	}
	b := newBlock(e.info)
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
		// If NATS did remove them just before a crash, it removes them again once they are back.
		return false, nil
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
