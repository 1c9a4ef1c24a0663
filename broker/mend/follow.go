package mend

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"scrim/broker/files"
)

// A depth says how closely a block is looked at.
type depth int

const (
	// glance reads what a block has gained, and all of one that changed otherwise.
	glance depth = iota
	// readBlock holds all of the block against its position.
	readBlock
	// readBoth reads its copy or parity too.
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
	if b := s.Blocks[n]; b != nil && (how < readBoth || s.inParity(n)) && s.extend(n, b, how) {
		return nil
	}
	return s.examine(ctx, n)
}

// extend is the short way, for a block that has at most gained records. It reports whether that is so.
func (s *stream) extend(n uint32, b *block, how depth) bool {
	info, err := os.Stat(s.blockPath(n))
	if err != nil {
		return false // the long way finds out why
	}
	size, modified := int(info.Size()), info.ModTime().UnixNano()
	switch {
	case size == b.stored().Size && modified == b.Modified && how == glance:
	case b.Packed.Size > 0 || size < b.Size:
		if !s.takePacked(n, b) {
			return false
		}
	case !s.takeAdded(n, b, size, how):
		return false
	}
	b.Modified, b.file, s.changed = modified, info, s.changed || b.Modified != modified
	return true
}

// takePacked reports whether a file is packed as it is known, or was packed just now with all that is known.
func (s *stream) takePacked(n uint32, b *block) bool {
	file, _ := os.ReadFile(s.blockPath(n))
	if b.Packed.Size > 0 {
		return sumOf(file) == b.Packed
	}
	data, sound := unpack(file)
	if !sound || !isPacked(file) || !b.starts(data) {
		return false
	}
	records, rest := newParser(s.name, n).split(data[b.Size:])
	if len(rest) > 0 {
		return false
	}
	if len(records) > 0 {
		s.add(n, b, records, data[:b.Size], data[b.Size:], false)
	}
	b.Packed, s.changed = sumOf(file), true
	return true
}

// takeAdded reads a file that is not packed up to a size, and reports whether it has only gained records.
func (s *stream) takeAdded(n uint32, b *block, size int, how depth) bool {
	from, plain := 0, size-b.Size < smallPiece && time.Since(s.copiedAt) < busyGap
	switch {
	case how != glance || size == b.Size:
	case plain:
		from = max(0, b.Size-checksumSize)
	default:
		from = max(0, b.Size-historySize)
	}
	data, err := files.ReadPart(s.blockPath(n), from, size-from)
	if err != nil || from == 0 && isPacked(data) {
		return false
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
	if len(records) > 0 {
		s.add(n, b, records, before, data[len(before):len(data)-len(rest)], plain)
	}
	return true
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
func (s *stream) adopt(n uint32, records []record, file blockFile) {
	b := file.newBlock()
	s.Blocks[n], s.changed, b.extent = b, true, extent{}.with(records)
	if len(records) > 0 && !s.inParity(n) && (s.server != nil || s.copiesAtStart.Add(1) <= maxCopiesAtStart) {
		b.extent = extent{}
		s.add(n, b, records, nil, join(records), false)
	}
}
