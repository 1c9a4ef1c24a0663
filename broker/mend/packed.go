package mend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
)

// In a stream with compression, NATS packs each finished block into another file:
//
//	"cmp" 1 length(varint) an S2 stream of all but the last checksum, that checksum(8)
//
// An S2 stream is a run of chunks, of which the first holds s2Magic: kind(1) length(3) CRC(4) data.
const (
	packedMagic   = "cmp\x01"
	s2Magic       = "S2sTwO"
	chunkHeadSize = 8
	plainChunk    = 1
)

// isPacked knows a packed file by either of its marks, since one may be damaged.
func isPacked(file []byte) bool {
	return bytes.HasPrefix(file, []byte(packedMagic)) || bytes.Contains(file[:min(len(file), headSize)], []byte(s2Magic))
}

// unpack returns the records that a block's file holds. If it is packed and damaged, some of them may be wrong or missing.
func unpack(file []byte) (block []byte, sound bool) {
	if !isPacked(file) {
		return file, true
	}
	var head server.CompressionInfo
	end := len(file) - checksumSize
	if n, _ := head.UnmarshalMetadata(file); n > 0 && n < end {
		whole := bytes.NewBuffer(make([]byte, 0, min(head.OriginalSize, maxBlock)+bytes.MinRead))
		if _, err := whole.ReadFrom(s2.NewReader(bytes.NewReader(file[n:end]))); err == nil {
			return append(whole.Bytes(), file[end:]...), true
		}
	}
	_, rest, _ := bytes.Cut(file, []byte(s2Magic))
	for len(rest) > chunkHeadSize {
		next := min(len(rest), max(chunkHeadSize, 4+int(le.Uint32(rest)>>8)))
		chunk := rest[chunkHeadSize:next]
		if size, _ := s2.DecodedLen(chunk); rest[0] != plainChunk && size < maxBlock {
			chunk, _ = s2.Decode(nil, chunk) // nil if it does not decode
		}
		block, rest = append(block, chunk...), rest[next:]
	}
	return append(block, rest...), false
}

// unpackLast is for a stream whose last records are in a packed block, as after a crash just before the next
// block's first. The server would append to that file as if it were not packed, and could never read it again.
func (s *stream) unpackLast(ctx context.Context) error {
	var last uint32
	for n, b := range s.Blocks {
		if b.Size > 0 {
			last = max(last, n)
		}
	}
	if last == 0 || s.Blocks[last].Packed.Size == 0 {
		return nil
	}
	file, err := os.ReadFile(s.blockPath(last))
	data, sound := unpack(file)
	if err != nil || !sound {
		return cmp.Or(err, ErrDamaged)
	}
	if err := errors.Join(unlessMissing(os.Remove(s.path(blocksDir, indexFile))), writeFile(s.blockPath(last), data)); err != nil {
		return err
	}
	return s.examine(ctx, last)
}
