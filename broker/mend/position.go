package mend

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/broker/files"
)

const positionVersion = 1

// A position is what one stream's files held. Its file is a line of JSON and a line with that line's CRC.
type position struct {
	V      int               `json:"v"`
	Meta   string            `json:"meta"` // the stream's settings, as NATS stores them
	Blocks map[uint32]*block `json:"blocks"`

	Parities map[uint32]parity `json:"parities"` // by group
	Purging  bool              `json:"purging"`  // NATS was asked to remove messages, and may not have finished
}

func newPosition() position {
	return position{V: positionVersion, Blocks: map[uint32]*block{}, Parities: map[uint32]parity{}}
}

// A block is what is known of one file of messages.
type block struct {
	extent
	Packed   sum   `json:"packed,omitzero"` // of the file, if NATS has compressed it
	Modified int64 `json:"modified"`        // the file's time when it was last read, in nanoseconds
	Copy     int64 `json:"copy"`            // the length of a copy that holds all of the extent, or 0

	file     os.FileInfo // as it was last read
	unsynced bool        // the copy has pieces that may not be on the disk yet
}

// stored describes the block's file.
func (b *block) stored() sum { return cmp.Or(b.Packed, b.sum) }

// A sum describes some bytes.
type sum struct {
	Size int    `json:"size"`
	CRC  uint32 `json:"crc"`
}

func sumOf(data []byte) sum { return sum{len(data), extendCRC(0, data)} }

// starts reports whether data starts with those bytes.
func (s sum) starts(data []byte) bool { return len(data) >= s.Size && sumOf(data[:s.Size]) == s }

// An extent describes the records with which a block starts.
type extent struct {
	sum
	End      uint64 `json:"end,string"` // the last record's checksum
	First    uint64 `json:"first"`      // the lowest and highest sequence numbers
	Last     uint64 `json:"last"`
	Messages int    `json:"messages"`
}

func (e extent) with(records []record) extent {
	for _, r := range records {
		e.Size, e.CRC, e.End = e.Size+len(r), extendCRC(e.CRC, r), r.checksum()
		if n := r.sequence(); n != 0 {
			if e.Messages++; e.First == 0 {
				e.First = n
			}
			e.Last = max(e.Last, n)
		}
	}
	return e
}

func crcLine(line []byte) []byte { return fmt.Appendf(nil, "%08x\n", extendCRC(0, line)) }

// readPosition returns nil for a file that is absent or damaged.
func readPosition(path string) (*position, error) {
	data, err := readIfThere(path)
	line, sum, _ := bytes.Cut(data, []byte("\n"))
	if err != nil || !bytes.Equal(sum, crcLine(line)) {
		return nil, err
	}
	p := new(newPosition())
	if json.Unmarshal(line, p) != nil || p.V != positionVersion {
		return nil, fmt.Errorf("%s has version %d and this Scrim reads %d: upgrade Scrim", path, p.V, positionVersion)
	}
	return p, nil
}

func (p *position) write(path string) error {
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return writeFile(path, slices.Concat(line, []byte("\n"), crcLine(line)))
}

// writeFile replaces a file durably, and makes its folder.
func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return files.Replace(path, data)
}

// readIfThere takes a missing file for an empty one.
func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return data, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
