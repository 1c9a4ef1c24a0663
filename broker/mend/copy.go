package mend

import (
	"bytes"
	"errors"
	"hash/crc32"
	"os"

	"github.com/klauspost/compress/zstd"
)

// The copy of a block is copyHeader and then pieces, each of which adds to the block:
//
//	stored length(4) added length(4) CRC of the block so far(4) stored bytes
//
// A piece whose two lengths differ is a Zstandard frame. Its dictionary is the
// last historySize bytes before it, so that small pieces compress too.
const (
	copyHeader    = "scrim block copy 1\n"
	pieceHeadSize = 12
	historySize   = 32 << 10
	// maxBlock is above any block that NATS writes, and bounds what a damaged length can ask for.
	maxBlock = 64 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func extendCRC(crc uint32, data []byte) uint32 { return crc32.Update(crc, castagnoli, data) }

func history(block []byte) []byte { return block[max(0, len(block)-historySize):] }

// A compressor belongs to one goroutine at a time.
type compressor struct{ encoder *zstd.Encoder }

// compress returns added as it is if that is no longer.
func (c *compressor) compress(before, added []byte) ([]byte, error) {
	var err error
	dictionary := zstd.WithEncoderDictRaw(0, history(before))
	if c.encoder == nil {
		c.encoder, err = zstd.NewWriter(nil, dictionary, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(256<<10), zstd.WithLowerEncoderMem(true))
	} else {
		err = c.encoder.ResetWithOptions(nil, dictionary)
	}
	if err != nil {
		return nil, err
	}
	if frame := c.encoder.EncodeAll(added, make([]byte, 0, len(added)/4)); len(frame) < len(added) {
		return frame, nil
	}
	return added, nil
}

// appendPiece writes a piece at the end of a copy that is so long, and returns the new length.
func appendPiece(path string, length int64, stored []byte, added int, crc uint32) (int64, error) {
	piece, flags := make([]byte, 0, len(copyHeader)+pieceHeadSize+len(stored)), os.O_WRONLY
	if length == 0 {
		piece, flags = append(piece, copyHeader...), flags|os.O_CREATE|os.O_TRUNC
	}
	piece = le.AppendUint32(le.AppendUint32(le.AppendUint32(piece, uint32(len(stored))), uint32(added)), crc)
	piece = append(piece, stored...)
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return 0, err
	}
	_, err = file.WriteAt(piece, length)
	return length + int64(len(piece)), errors.Join(err, file.Close())
}

// decodeCopy returns as much of a block as its copy proves, and whether that took all of the copy.
func decodeCopy(data []byte) (block []byte, whole bool) {
	data, whole = bytes.CutPrefix(data, []byte(copyHeader))
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlock))
	if !whole || err != nil {
		return nil, false
	}
	defer decoder.Close()
	for crc := uint32(0); len(data) >= pieceHeadSize; {
		end := pieceHeadSize + int(le.Uint32(data))
		if end > len(data) {
			break
		}
		added := data[pieceHeadSize:end]
		if len(added) != int(le.Uint32(data[4:])) {
			if err = decoder.ResetWithOptions(nil, zstd.WithDecoderDictRaw(0, history(block))); err == nil {
				added, err = decoder.DecodeAll(added, nil)
			}
		}
		if crc = extendCRC(crc, added); err != nil || crc != le.Uint32(data[8:]) {
			break
		}
		block, data = append(block, added...), data[end:]
	}
	return block, len(data) == 0
}
