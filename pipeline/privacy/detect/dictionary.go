package detect

import _ "embed"

// A listing is the set of dictionaries that have a word.
type listing uint8

const (
	englishWord listing = 1 << iota // in small letters
	obscureWord                     // the same, in a far larger dictionary
	englishName                     // there with a capital: a person, a place or a brand
	otherWord                       // in small letters, in another language
	germanNoun                      // with a capital in German, which a few names are too
	forename                        // among the commonest of some country
	surname
)

// dictionary is a Bloom filter of words with their listings. All that it knows of
// one word lies in one block, so a look-up reads one line of the processor's cache.
//
//go:embed words/dictionary.bin
var dictionary string

const (
	blockBytes = 64
	listings   = 7
	bitsEach   = 6
)

func mix(h uint64) uint64 {
	h = (h ^ h>>32) * base
	return h ^ h>>29
}

// blockOf returns where in a filter a word's block starts.
func blockOf(hash uint64, filterBytes int) int {
	return int(mix(hash)>>32*uint64(filterBytes/blockBytes)>>32) * blockBytes
}

// bitsOf returns which bits of its block say that a word is in the n-th dictionary: bitsEach numbers of nine bits.
func bitsOf(hash uint64, n int) uint64 { return mix(mix(hash + uint64(n) + 1)) }

// lookUp returns the dictionaries that have a word, given its hash. Now and then it adds one wrongly.
func lookUp(hash uint64) (found listing) {
	block := dictionary[blockOf(hash, len(dictionary)):][:blockBytes]
	for n := range listings {
		all, bits := byte(1), bitsOf(hash, n)
		for range bitsEach {
			all, bits = all&(block[bits>>3%blockBytes]>>(bits&7)), bits>>9
		}
		found |= listing(all) << n
	}
	return found
}
