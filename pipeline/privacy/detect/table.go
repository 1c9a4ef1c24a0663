package detect

import (
	"slices"
	"sort"
)

// A table finds many strings at once. The first bytes at a position, its head, give the
// lengths worth trying. Each length costs one subtraction of prefix hashes, so long and
// repetitive strings cost no more than short ones. Equal hashes are taken for equal
// strings, because a collision could only replace too much.
type table struct {
	filter  [64]uint64 // one bit for each head, to spare most words a map lookup
	heads   map[uint32]int32
	lengths []length
	short   bool // some string is shorter than a head

	entries []entry
	first   map[uint64]int32
	owned   map[ownedHash]int32 // the first entry of each later owner
}

const headSize = 4

// A length is a link in the list of one head's lengths.
type length struct {
	power uint64 // base to the power of size
	size  int32
	next  int32 // one more than the index; 0 ends the list
}

// An entry says whose value a string spells.
type entry struct {
	owner    int
	value    int32 // index into the known values
	next     int32 // the same owner's next entry for this string, or 0
	use      use
	reversed bool // of a name: it does not start with its first word
	decimals int8 // of an amount
	shared   bool // on a first entry: another owner has the string under another tag
	tag      int
}

type ownedHash struct {
	hash  uint64
	owner int
}

func headOf(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24 | 0x20202020
}

func filterBit(head uint32) (word uint32, bit uint64) {
	n := head * 0x9E3779B1 >> 20
	return n / 64, 1 << (n % 64)
}

// add makes text findable at any position.
func (t *table) add(text string, e entry) {
	t.put(hashOf(text), e)
	if len(text) < headSize {
		t.short = true
		return
	}
	head := headOf(text)
	word, bit := filterBit(head)
	t.filter[word] |= bit
	list := t.heads[head]
	for at := list; at != 0; at = t.lengths[at-1].next {
		if int(t.lengths[at-1].size) == len(text) {
			return
		}
	}
	if t.heads == nil {
		t.heads = make(map[uint32]int32, cap(t.entries)/2)
	}
	t.lengths = append(t.lengths, length{power(len(text)), int32(len(text)), list})
	t.heads[head] = int32(len(t.lengths))
}

// put files an entry under a hash. Of one owner's entries it keeps the first few.
func (t *table) put(hash uint64, e entry) {
	const perOwner = 16
	if t.first == nil {
		t.first = make(map[uint64]int32, cap(t.entries))
	}
	added := int32(len(t.entries))
	at, ok := t.first[hash]
	if !ok {
		t.first[hash] = added
	} else if first := &t.entries[at]; first.owner != e.owner {
		first.shared = first.shared || first.tag != e.tag
		if t.owned == nil {
			t.owned = map[ownedHash]int32{}
		}
		if at, ok = t.owned[ownedHash{hash, e.owner}]; !ok {
			t.owned[ownedHash{hash, e.owner}] = added
		}
	}
	for n := 1; ok; n++ {
		last := &t.entries[at]
		if n == perOwner || last.value == e.value && last.use == e.use {
			return
		}
		if at, ok = last.next, last.next != 0; !ok {
			last.next = added
		}
	}
	t.entries = append(t.entries, e)
}

// get returns the owner's first entry for a hash, else anyone's, else nil.
func (t *table) get(hash uint64, owner int) *entry {
	at, ok := t.first[hash]
	if !ok {
		return nil
	}
	if t.entries[at].owner != owner {
		if own, ok := t.owned[ownedHash{hash, owner}]; ok {
			at = own
		}
	}
	return &t.entries[at]
}

// following returns the same owner's next entry for the same string, or nil.
func (t *table) following(e *entry) *entry {
	if e.next == 0 {
		return nil
	}
	return &t.entries[e.next]
}

// lengthsAt returns the list of lengths of the strings that text may start with.
func (t *table) lengthsAt(text string) int32 {
	if len(text) < headSize {
		return 0
	}
	head := headOf(text)
	if word, bit := filterBit(head); t.filter[word]&bit == 0 {
		return 0
	}
	return t.heads[head]
}

func power(n int) uint64 {
	result := uint64(1)
	for square := uint64(base); n > 0; n, square = n>>1, square*square {
		if n&1 != 0 {
			result *= square
		}
	}
	return result
}

// sums holds the hashes of the prefixes of a text, in lower case, as far as they were needed.
type sums []uint64

// of returns the hash of the given stretch of text.
func (p *sums) of(text string, start int, l length) uint64 {
	end := start + int(l.size)
	if len(*p) <= end {
		all := slices.Grow(*p, end+1-len(*p))
		if len(all) == 0 {
			all = append(all, 0)
		}
		h := all[len(all)-1]
		for i := len(all) - 1; i < end; i++ {
			h = h*base + uint64(toLower(text[i]))
			all = append(all, h)
		}
		*p = all
	}
	return (*p)[end] - (*p)[start]*l.power
}

func toLower(b byte) byte {
	if b-'A' < 26 {
		return b | 0x20
	}
	return b
}

// matches calls found for each string of t that the tokens from i up to some later one spell.
func (s *scan) matches(t *table, i int, found func(to int, hash uint64)) {
	start := int(s.tokens[i].at)
	for to := i + 1; t.short && to <= s.end && int(s.tokens[to].at)-start < headSize; to++ {
		if hash := hashOf(s.words(i, to)); t.get(hash, 0) != nil {
			found(to, hash)
		}
	}
	for at := t.lengthsAt(s.flat[start:]); at != 0; at = t.lengths[at-1].next {
		l := t.lengths[at-1]
		end := int32(start) + l.size
		window := s.tokens[i : min(i+int(l.size), s.end)+1] // a token has at least one byte
		n := sort.Search(len(window), func(n int) bool { return window[n].at >= end })
		if n == len(window) || window[n].at != end {
			continue
		}
		if hash := s.sums.of(s.flat, start, l); t.get(hash, 0) != nil {
			found(i+n, hash)
		}
	}
}
