package mend

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/minio/highwayhash"
)

// A block of NATS is a run of records, with its numbers in little-endian order:
//
//	length(4) sequence(8) time(8) subject length(2) subject [header length(4) header] data checksum(8)
//
// The checksum covers none of the three lengths, which is why a position has a CRC of its own.
const (
	headSize     = 22
	checksumSize = 8
	hasHeader    = 1 << 31 // in the length
	tombstone    = 1 << 62 // in the sequence: the record removes that message
	erased       = 1 << 63 // likewise: the record stands where that message was
	// unusedBits of a sequence are set only by damage.
	unusedBits = tombstone - 1<<48
)

var le = binary.LittleEndian

// A record is one that matches its checksum.
type record []byte

// sequence returns the message's sequence number, or 0 if the record holds no message.
func (r record) sequence() uint64 {
	if n := le.Uint64(r[4:]); n&(tombstone|erased) == 0 {
		return n
	}
	return 0
}

func (r record) checksum() uint64 { return le.Uint64(r[len(r)-checksumSize:]) }

func join(records []record) []byte { return slices.Concat(records...) }

// newHash returns the checksum that NATS uses for the file with that name.
func newHash(name string) hash.Hash {
	key := sha256.Sum256([]byte(name))
	h, _ := highwayhash.New64(key[:]) // fails only for a key of another length
	return h
}

// A parser finds the records of one block.
type parser struct{ hash hash.Hash }

func newParser(stream string, block uint32) parser {
	return parser{newHash(fmt.Sprintf("%s-%d", stream, block))}
}

// first returns the record with which data starts, or nil.
func (p parser) first(data []byte) record {
	if len(data) < headSize || int(le.Uint32(data)&^hasHeader) > len(data) {
		return nil
	}
	if r := data[:le.Uint32(data)&^hasHeader]; p.matches(r) {
		return r
	}
	return nil
}

// matches reports whether data is one record, whatever length it states.
func (p parser) matches(data []byte) bool {
	if len(data) < headSize+checksumSize || le.Uint64(data[4:])&unusedBits != 0 {
		return false
	}
	subjectEnd, end := headSize+int(le.Uint16(data[20:])), len(data)-checksumSize
	rest := subjectEnd
	if le.Uint32(data)&hasHeader != 0 {
		rest += 4
	}
	if rest > end {
		return false
	}
	p.hash.Reset()
	p.hash.Write(data[4:20])
	p.hash.Write(data[headSize:subjectEnd])
	p.hash.Write(data[rest:end])
	return bytes.Equal(p.hash.Sum(nil), data[end:])
}

// split returns the records with which data starts, and what follows them.
func (p parser) split(data []byte) (records []record, rest []byte) {
	for r := p.first(data); r != nil; r = p.first(data) {
		records, data = append(records, r), data[len(r):]
	}
	return records, data
}

// salvage returns every record in data, and the number of damaged stretches around them.
func (p parser) salvage(data []byte) (records []record, gaps int) {
	for {
		run, rest := p.split(data)
		if records = append(records, run...); len(rest) == 0 {
			return records, gaps
		}
		gaps++
		for data = rest; len(data) > 0 && p.first(data) == nil; {
			data = data[1:]
		}
	}
}

// unfinished reports whether rest, which follows a block's last record, is what a
// write leaves that is under way or was interrupted. Nobody was told that it is stored.
func (p parser) unfinished(rest []byte) bool {
	if len(rest) < headSize || !slices.ContainsFunc(rest, func(b byte) bool { return b != 0 }) {
		return true
	}
	if int(le.Uint32(rest)&^hasHeader) <= len(rest) || p.matches(rest) {
		return false
	}
	later, _ := p.salvage(rest)
	return len(later) == 0
}
