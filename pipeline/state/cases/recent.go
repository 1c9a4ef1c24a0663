package cases

import (
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"

	"scrim/pipeline/privacy/pseudonym"
)

// recent is a bounded set of the entries, of all cases, that are known to be
// stored. Each has one line of the processor's cache where it can be, and pushes
// out another when that is full. One that is forgotten is only stored again.
type recent [recentLines][8]atomic.Uint64

const recentLines = 1 << 16 // half a million entries, in 4 MiB

type hashed struct {
	entry *pseudonym.Entry
	hash  uint64 // never 0, which is a free place
}

func (r *recent) lacking(caseID string, entries []pseudonym.Entry) []hashed {
	// Hashing them all first lets the processor wait for many lines at once.
	all := make([]hashed, len(entries))
	for i := range entries {
		e := &entries[i]
		all[i] = hashed{e, maphash.Comparable(seed, [6]string{caseID, e.Handle, e.Kind, e.Scope, e.Value, e.About}) | 1<<63}
	}
	missing := all[:0]
	for _, h := range all {
		if !r.holds(h.hash) {
			missing = append(missing, h)
		}
	}
	return missing
}

func (r *recent) holds(hash uint64) bool {
	line := &r[hash%recentLines]
	for i := range line {
		if line[i].Load() == hash {
			return true
		}
	}
	return false
}

func (r *recent) add(hash uint64) {
	line := &r[hash%recentLines]
	for i := range line {
		if held := line[i].Load(); held == hash || held == 0 && line[i].CompareAndSwap(0, hash) {
			return
		}
	}
	line[rand.N(len(line))].Store(hash)
}
