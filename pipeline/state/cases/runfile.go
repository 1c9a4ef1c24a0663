package cases

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"scrim/broker/envelope"
	"scrim/broker/files"
)

// A run is the slots that a stretch of a case's index added, sorted by key and cut into pages. Its file
// spares later processes on this machine reading that stretch: they read the one page that a handle needs.
//
//	page... | head | length of the head(4)
//	page:  for each slot: key(8) sequence(8) identity(4)
//	head:  the tag of its last batch(16) | for each page: the number of slots up to its end(4)
//
// Pages and head are each sealed under the case's key, so damage shows, and an erasure makes the file unreadable.
// The file is named after the sequences of the batch before the stretch and of its last.
type run struct {
	from, to mark
	ends     []uint32
	pages    []atomic.Pointer[[]slot] // nil until read
}

const (
	// RunsDir is the folder, in the state folder, that has a folder of runs for each large case.
	RunsDir  = "pseudonyms"
	runName  = "%d-%d.run1" // ends in the version
	runLabel = "run1\x00"

	slotSize  = 20
	pageSlots = 128 // on average
	headPart  = -1
)

var le = binary.LittleEndian

// errBadRun reports a file that is damaged, or that another process has replaced. The index has all that it held.
var errBadRun = errors.New("a file in the folder " + RunsDir + " is unreadable")

// A mark is a batch of the index. Its tag tells it from one that had that sequence before a restore.
type mark struct {
	sequence uint64
	tag      [16]byte
}

func markOf(sequence uint64, sealed []byte) mark {
	m := mark{sequence: sequence}
	copy(m.tag[:], sealed[max(0, len(sealed)-len(m.tag)):])
	return m
}

func (r *run) size() int { return int(r.ends[len(r.ends)-1]) }

func (r *run) pageOf(key uint64) int {
	page, _ := bits.Mul64(key, uint64(len(r.pages)))
	return int(page)
}

func (r *run) start(page int) uint32 {
	if page == 0 {
		return 0
	}
	return r.ends[page-1]
}

// bound ties a part of the file to its place, and the file to the run before it.
func (r *run) bound(part int) []byte {
	bound := fmt.Appendf(nil, "%d %d %d %x", part, r.from.sequence, r.to.sequence, r.from.tag)
	if part != headPart {
		bound = append(bound, r.to.tag[:]...)
	}
	return bound
}

// newRun takes slots in the order of their keys.
func newRun(from, to mark, slots []slot) *run {
	pages := len(slots)/pageSlots + 1
	r := &run{from: from, to: to, ends: make([]uint32, pages), pages: make([]atomic.Pointer[[]slot], pages)}
	end := 0
	for page := range pages {
		start := end
		for end < len(slots) && r.pageOf(slots[end].key) == page {
			end++
		}
		r.ends[page] = uint32(end)
		r.pages[page].Store(new(slots[start:end]))
	}
	return r
}

func (s *Store) runsDir(id string) string { return filepath.Join(s.broker.StateDir(), RunsDir, id) }

func (c *Case) runPath(r *run) string {
	return filepath.Join(c.store.runsDir(c.id), fmt.Sprintf(runName, r.from.sequence, r.to.sequence))
}

// writeRun writes a new run's file. It is not synced, since it can be made again.
func (c *Case) writeRun(r *run) error {
	data, head := make([]byte, 0, r.size()*slotSize+len(r.pages)*(envelope.Overhead+4)+128), bytes.Clone(r.to.tag[:])
	var plain []byte
	for page := range r.pages {
		plain, head = plain[:0], le.AppendUint32(head, r.ends[page])
		for _, s := range *r.pages[page].Load() {
			plain = le.AppendUint32(le.AppendUint64(le.AppendUint64(plain, s.key), s.sequence), s.identity)
		}
		sealed, err := c.seal(runLabel, r.bound(page), plain)
		if err != nil {
			return err
		}
		data = append(data, sealed...)
	}
	head, err := c.seal(runLabel, r.bound(headPart), head)
	if err = cmp.Or(err, c.store.broker.CheckSpace()); err != nil {
		return err
	}
	path := c.runPath(r)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A reader that meets it half written takes it for damaged.
	return os.WriteFile(path, le.AppendUint32(append(data, head...), uint32(len(head))), 0o600)
}

// readHead fills in a run of which only from and the sequence of to are known.
func (c *Case) readHead(r *run) error {
	data, err := files.ReadPart(c.runPath(r), -4, 4)
	if err == nil {
		length := int(le.Uint32(data))
		data, err = files.ReadPart(c.runPath(r), -4-length, length)
	}
	if err == nil {
		data, err = c.unseal(runLabel, r.bound(headPart), data)
	}
	if err != nil {
		return err
	}
	for end := range slices.Chunk(data[copy(r.to.tag[:], data):], 4) {
		r.ends = append(r.ends, le.Uint32(end))
	}
	r.pages = make([]atomic.Pointer[[]slot], len(r.ends))
	return nil
}

// page returns the slots of a page, or errBadRun, after which the file is gone.
func (c *Case) page(r *run, page int) ([]slot, error) {
	if slots := r.pages[page].Load(); slots != nil {
		return *slots, nil
	}
	start := int(r.start(page))
	data, err := files.ReadPart(c.runPath(r), start*slotSize+page*envelope.Overhead, (int(r.ends[page])-start)*slotSize+envelope.Overhead)
	if err == nil {
		data, err = c.unseal(runLabel, r.bound(page), data)
	}
	if err != nil {
		return nil, errors.Join(errBadRun, err, os.Remove(c.runPath(r)))
	}
	slots := make([]slot, 0, len(data)/slotSize)
	for s := range slices.Chunk(data, slotSize) {
		slots = append(slots, slot{key: le.Uint64(s), sequence: le.Uint64(s[8:]), identity: le.Uint32(s[16:])})
	}
	r.pages[page].Store(&slots)
	return slots, nil
}

// findIn returns a key's slot in a run, or the zero slot.
func (c *Case) findIn(r *run, key uint64) (slot, error) {
	slots, err := c.page(r, r.pageOf(key))
	// Keys are spread evenly, so the key itself says about where it is.
	_, within := bits.Mul64(key, uint64(len(r.pages)))
	guess, _ := bits.Mul64(within, uint64(len(slots)))
	i := int(guess)
	for i > 0 && slots[i-1].key >= key {
		i--
	}
	for ; i < len(slots) && slots[i].key <= key; i++ {
		if slots[i].key == key {
			return slots[i], nil
		}
	}
	return slot{}, err
}

// merge returns the slots of a run and some later ones, in order. Of two with one key, the run's stays.
func (c *Case) merge(r *run, later []slot) ([]slot, error) {
	merged := make([]slot, 0, r.size()+len(later))
	for page := range r.pages {
		slots, err := c.page(r, page)
		if err != nil {
			return nil, err
		}
		for _, s := range slots {
			for ; len(later) > 0 && later[0].key <= s.key; later = later[1:] {
				if later[0].key < s.key {
					merged = append(merged, later[0])
				}
			}
			merged = append(merged, s)
		}
	}
	return append(merged, later...), nil
}

// listRuns returns the runs that the case has files of, with nothing but their sequences: in order, and of those that begin together the longest first.
func (c *Case) listRuns() (runs []*run) {
	entries, _ := os.ReadDir(c.store.runsDir(c.id)) // most cases have none
	for _, entry := range entries {
		r := new(run)
		if _, err := fmt.Sscanf(entry.Name(), runName, &r.from.sequence, &r.to.sequence); err == nil && r.from.sequence < r.to.sequence {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b *run) int {
		return cmp.Or(cmp.Compare(a.from.sequence, b.from.sequence), cmp.Compare(b.to.sequence, a.to.sequence))
	})
	return runs
}
