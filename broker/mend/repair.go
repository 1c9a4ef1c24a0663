package mend

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// ErrDamaged means that a file of the running server is damaged. Stop the server, and open the store again.
var ErrDamaged = errors.New("a file of the broker's store is damaged")

// damaged mends a block as far as it can, which is possible only while no server runs.
func (s *stream) damaged(n uint32, e *evidence) error {
	if s.server != nil {
		return fmt.Errorf("%w: %s", ErrDamaged, s.blockPath(n))
	}
	records, lost := e.mended()
	now := extent{}.with(records)
	notice := Notice{Stream: s.name, File: filepath.Base(s.blockPath(n)), Messages: now.Messages, Lost: lost, Last: max(now.Last, e.known.Last)}
	if lost > 0 && len(e.file) > e.known.Size && !bytes.HasSuffix(e.file, le.AppendUint64(nil, now.End)) {
		notice.Last++ // the file ends in a message that was not known
	}
	if err := s.report(notice, e.raw); err != nil {
		return err
	}
	if err := unlessMissing(os.Remove(s.path(blocksDir, indexFile))); err != nil {
		return err
	}
	file := blockFile{raw: e.original}
	if e.original == nil || len(records) > len(e.records) {
		file.raw = join(records)
	}
	// The commit point. After a crash before it, the next start finds the same damage.
	if err := writeFile(s.blockPath(n), file.raw); err != nil {
		return err
	}
	s.found++
	if err := s.forget(n); err != nil {
		return err
	}
	var err error
	if file.info, err = os.Stat(s.blockPath(n)); err == nil {
		s.adopt(n, records, file)
	}
	return err
}

// mended returns the copy's records and the later ones that the file still has, and how many messages are missing at least.
func (e *evidence) mended() (records []record, lost int) {
	copied, last := map[uint64]bool{}, extent{}.with(e.records).Last
	for _, r := range e.records {
		copied[r.checksum()] = true
	}
	salvaged, _ := e.salvage(e.file)
	records = slices.Concat(e.records, slices.DeleteFunc(salvaged, func(r record) bool {
		return copied[r.checksum()] || r.sequence() != 0 && r.sequence() <= last
	}))
	if !e.known.starts(join(records)) {
		held := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.sequence() > e.known.Last })
		lost = max(1, e.known.Messages-extent{}.with(held).Messages)
	}
	if _, rest := e.split(e.file[min(e.known.Size, len(e.file)):]); len(rest) > 0 && !e.unfinished(rest) {
		_, gaps := e.salvage(rest)
		lost += gaps
	}
	return records, lost
}

// mendMeta writes a stream's settings again. Without them, NATS would take the stream for absent.
func (s *stream) mendMeta() error {
	data, err := readIfThere(s.path(metaFile))
	if err != nil {
		return err
	}
	if s.Meta == "" {
		return s.abandon(data)
	}
	if err := s.report(Notice{Stream: s.name, File: metaFile}, data); err != nil {
		return err
	}
	return errors.Join(writeFile(s.path(metaFile), []byte(s.Meta)), writeFile(s.path(metaSumFile), []byte(s.metaSum(s.Meta))))
}

// abandon sets aside a whole stream whose settings are known from nowhere.
func (s *stream) abandon(meta []byte) error {
	numbers, _, err := s.list()
	notice := Notice{Stream: s.name, File: metaFile}
	for _, n := range numbers {
		data, readErr := readIfThere(s.blockPath(n))
		data, _ = unpack(data)
		records, _ := newParser(s.name, n).salvage(data)
		notice.Lost, err = notice.Lost+extent{}.with(records).Messages, errors.Join(err, readErr)
	}
	if err != nil || notice.Lost == 0 { // a crash while the stream was being made
		return err
	}
	if err := s.report(notice, meta); err != nil {
		return err
	}
	return os.Rename(s.path(), filepath.Join(s.options.State, DamagedDir, stamp()+"-"+s.name))
}
