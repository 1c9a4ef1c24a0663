package mend

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"scrim/broker/files"
)

const (
	// groupSize is how many blocks with consecutive numbers share a parity.
	groupSize    = 8
	paritySuffix = ".parity"
	// parityRest is how long a disk that has refused a parity is left alone.
	parityRest = time.Minute
)

// A parity's file is the XOR of the files of a group's finished blocks, which gives back any one of them.
// It is named after its contents, so the position that names it never meets a later one.
type parity struct {
	sum
	Members [groupSize]sum `json:"members"` // zero for a block that is left out
}

func groupOf(n uint32) (group, place uint32) { return (n - 1) / groupSize, (n - 1) % groupSize }

func firstOf(group uint32) uint32 { return group*groupSize + 1 }

func (s *stream) parityPath(group uint32) string {
	return filepath.Join(s.options.Copy, s.name, fmt.Sprintf("%d-%08x%s", firstOf(group), s.Parities[group].CRC, paritySuffix))
}

// inParity reports whether a parity holds a block as it is known.
func (s *stream) inParity(n uint32) bool {
	group, place := groupOf(n)
	b := s.Blocks[n]
	return b != nil && b.Size > 0 && s.Parities[group].Members[place] == b.stored()
}

// xorMembers adds the files of a group's members to data, or returns the first that is not as they say.
func (s *stream) xorMembers(data []byte, group uint32, members [groupSize]sum) (_ []byte, changed uint32) {
	for place, want := range members {
		if want.Size == 0 {
			continue
		}
		n := firstOf(group) + uint32(place)
		file, err := files.ReadPart(s.blockPath(n), 0, want.Size)
		if err != nil || sumOf(file) != want {
			return nil, n
		}
		data = append(data, make([]byte, max(0, len(file)-len(data)))...)
		subtle.XORBytes(data, data[:len(file)], file)
	}
	return data, 0
}

// fromParity returns the file that a block had, or nil if the parity or another member has changed too.
func (s *stream) fromParity(n uint32) []byte {
	group, place := groupOf(n)
	others := s.Parities[group].Members
	want := others[place]
	others[place] = sum{}
	data, _ := os.ReadFile(s.parityPath(group)) // what comes of it is checked
	if data, _ = s.xorMembers(data, group, others); !want.starts(data) {
		return nil
	}
	return data[:want.Size]
}

// checkParity forgets a parity whose file is damaged, so that it is made again.
func (s *stream) checkParity(group uint32, how depth) {
	p, known := s.Parities[group]
	if !known {
		return
	}
	info, err := os.Stat(s.parityPath(group))
	sound := err == nil && info.Size() == int64(p.Size)
	if sound && how == readBoth {
		data, _ := os.ReadFile(s.parityPath(group))
		sound = p.starts(data)
	}
	if !sound {
		s.options.Log.Warn().Str("file", s.parityPath(group)).Msg("the parity of some blocks was damaged, and is made again")
		delete(s.Parities, group)
		s.changed = true
	}
}

// finished returns, by group, the blocks that the server will change only in a purge.
// A stream that replaces or expires its messages has none, and so keeps its copies.
func (s *stream) finished() map[uint32][groupSize]sum {
	groups, config, newest := map[uint32][groupSize]sum{}, parseMeta(s.Meta), s.newest()
	if s.options.Whole || config.MaxAge > 0 || config.MaxMsgsPerSubject > 0 {
		return groups
	}
	for n, b := range s.Blocks {
		toBePacked := config.Compression == "s2" && n == newest-1 && b.Packed.Size == 0
		if n != newest && b.Size > 0 && !toBePacked {
			group, place := groupOf(n)
			members := groups[group]
			members[place] = b.stored()
			groups[group] = members
		}
	}
	return groups
}

// cover puts finished blocks into parities, of which it writes at most so many, and lets go of their copies.
func (s *stream) cover(ctx context.Context, most int) error {
	finished, obsolete := s.finished(), false
	maps.DeleteFunc(s.Parities, func(group uint32, _ parity) bool {
		_, needed := finished[group]
		obsolete = obsolete || !needed
		return !needed
	})
	for group, members := range finished {
		if most == 0 || s.Parities[group].Members == members || time.Since(s.refusedAt) < parityRest {
			continue
		}
		data, changed := s.xorMembers(nil, group, members)
		if changed != 0 {
			return s.examine(ctx, changed) // while the last parity can still mend it
		}
		s.writeParity(group, parity{sumOf(data), members}, data)
		most, obsolete = most-1, true
	}
	for n, b := range s.Blocks {
		if b.Copy > 0 && s.inParity(n) {
			b.Copy, b.unsynced, obsolete = 0, false, true
		}
	}
	if obsolete {
		s.copyFailed(s.sweep())
	}
	return nil
}

func (s *stream) writeParity(group uint32, next parity, data []byte) {
	last := maps.Clone(s.Parities)
	s.Parities[group] = next
	if err := writeFile(s.parityPath(group), data); err != nil {
		s.copyFailed(err)
		s.Parities, s.refusedAt = last, time.Now()
	}
}

// sweep saves the position, and then removes the copies and parities that it no longer counts on.
func (s *stream) sweep() error {
	s.changed = true
	if err := s.save(); err != nil {
		return err
	}
	dir, needed := filepath.Join(s.options.Copy, s.name), map[string]bool{}
	for group := range s.Parities {
		needed[s.parityPath(group)] = true
	}
	copies, err := numbered(dir, copySuffix)
	for _, n := range slices.DeleteFunc(copies, func(n uint32) bool { return !s.inParity(n) }) {
		err = errors.Join(err, os.Remove(s.copyPath(n)))
	}
	entries, _ := os.ReadDir(dir) // numbered has reported a failure
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == paritySuffix && !needed[path] {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// Purging tells the guard that a purge of a stream begins, or has ended. A purge can change several members of a group,
// after which their parity mends none. So the blocks are read first, and the parities are made again afterwards.
func (g *Guard) Purging(ctx context.Context, name string, begins bool) error {
	s := g.stream(name)
	if begins {
		if err := s.pass(ctx, func(*stream, bool) (depth, error) { return readBlock, ctx.Err() }); err != nil {
			return err
		}
	}
	return s.locked(func() error {
		if err := s.followAll(ctx, everything); err != nil || len(s.Parities) == 0 && !s.position.Purging {
			return err
		}
		s.position.Purging, s.changed = begins, true
		s.copyFailed(s.save()) // a full disk must not stop a prune
		return nil
	})
}
