package mend

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Names in a stream's folder, which NATS chose.
const (
	metaFile    = "meta.inf"
	metaSumFile = "meta.sum"
	blocksDir   = "msgs"
	blockSuffix = ".blk"
	indexFile   = "index.db" // in blocksDir; NATS builds it again from the blocks
)

const (
	copySuffix   = ".copy"
	positionFile = "position.txt" // beside the copies
)

// A stream is one of the store's folders, with its position and its copies.
type stream struct {
	*Guard
	name string

	mu sync.Mutex
	position
	compressor
	changed   bool // since the position was saved
	savedAt   time.Time
	copiedAt  time.Time
	refusedAt time.Time // when a parity could not be written
}

func (s *stream) path(names ...string) string {
	return filepath.Join(s.streamsDir, s.name, filepath.Join(names...))
}

func (s *stream) blockPath(n uint32) string { return s.path(blocksDir, fmt.Sprint(n, blockSuffix)) }

func (s *stream) copyPath(n uint32) string {
	return filepath.Join(s.options.Copy, s.name, fmt.Sprint(n, copySuffix))
}

// positionPaths returns the position's two files. The second is read only when the first is lost.
func (s *stream) positionPaths() (own, beside string) {
	return filepath.Join(s.options.State, PositionsDir, s.name), filepath.Join(s.options.Copy, s.name, positionFile)
}

func (s *stream) load() error {
	own, beside := s.positionPaths()
	p, err := readPosition(own)
	if p == nil && err == nil {
		s.changed = true
		p, err = readPosition(beside)
	}
	if p != nil {
		s.position = *p
	}
	return err
}

// save puts the copies on the disk, and then the position that counts on them.
func (s *stream) save() error {
	if !s.changed || s.Meta == "" {
		return nil
	}
	for n, b := range s.Blocks {
		if b.unsynced {
			s.copied(b, b.Copy, syncFile(s.copyPath(n)))
			b.unsynced = false
		}
	}
	own, beside := s.positionPaths()
	s.copyFailed(s.write(beside))
	err := s.write(own)
	s.changed, s.savedAt = err != nil, time.Now()
	return err
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// forget lets go of blocks that NATS has removed or rewritten. The position goes first,
// so that a crash never leaves it naming a block that has neither a file nor a copy.
func (s *stream) forget(numbers ...uint32) error {
	for _, n := range numbers {
		delete(s.Blocks, n)
	}
	s.changed = true
	if err := s.save(); err != nil {
		return err
	}
	for _, n := range numbers {
		s.copyFailed(unlessMissing(os.Remove(s.copyPath(n))))
	}
	return nil
}

// reset lets go of a stream that NATS has deleted.
func (s *stream) reset() error {
	s.position = newPosition()
	own, beside := s.positionPaths()
	if err := unlessMissing(os.Remove(own)); err != nil {
		return err
	}
	s.copyFailed(os.RemoveAll(filepath.Dir(beside)))
	return nil
}

// newest returns the number of the last block that is known, or 0.
func (s *stream) newest() (last uint32) {
	for n := range s.Blocks {
		last = max(last, n)
	}
	return last
}

// list returns the numbers of the blocks that are there or should be, in order, and which are there.
func (s *stream) list() (all []uint32, there map[uint32]bool, err error) {
	numbers, err := numbered(s.path(blocksDir), blockSuffix)
	there = map[uint32]bool{}
	for _, n := range numbers {
		there[n] = true
	}
	all = slices.AppendSeq(numbers, maps.Keys(s.Blocks))
	slices.Sort(all)
	return slices.Compact(all), there, err
}

func numbered(dir, suffix string) (numbers []uint32, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		digits, found := strings.CutSuffix(entry.Name(), suffix)
		if n, err := strconv.ParseUint(digits, 10, 32); found && err == nil {
			numbers = append(numbers, uint32(n))
		}
	}
	return numbers, unlessMissing(err)
}

// indexed reports whether the server will find its index sound, and so not read every block.
func (s *stream) indexed() bool {
	data, _ := os.ReadFile(s.path(blocksDir, indexFile)) // one that cannot be read is not sound
	end, h := max(0, len(data)-checksumSize), newHash(s.name)
	h.Write(data[:end])
	return bytes.Equal(h.Sum(nil), data[end:])
}

func (s *stream) metaSum(meta string) string {
	h := newHash(s.name)
	h.Write([]byte(meta))
	return hex.EncodeToString(h.Sum(nil))
}

// followMeta takes over the stream's settings if they match their checksum, and reports whether they do.
func (s *stream) followMeta() (sound bool, err error) {
	data, err := readIfThere(s.path(metaFile))
	sum, sumErr := readIfThere(s.path(metaSumFile))
	meta := string(data)
	if err = errors.Join(err, sumErr); err != nil || string(sum) != s.metaSum(meta) {
		return false, err
	}
	if meta == s.Meta {
		return true, nil
	}
	if s.Meta != "" && !parseMeta(meta).Created.Equal(parseMeta(s.Meta).Created) { // another stream of the same name
		if err := s.reset(); err != nil {
			return false, err
		}
	}
	s.Meta, s.changed = meta, true
	return true, s.save()
}

// settings are those of a stream that bear on its files.
type settings struct {
	Created           time.Time
	MaxAge            int64  `json:"max_age"`
	MaxMsgsPerSubject int64  `json:"max_msgs_per_subject"`
	Compression       string `json:"compression"`
}

func parseMeta(meta string) (s settings) {
	_ = json.Unmarshal([]byte(meta), &s) // it has matched its checksum
	return s
}
