package detect

import _ "embed"

// A listing says how outside word lists know a word. Each constant is the mask of one field.
type listing uint16

const (
	englishWord listing = 3 << 0  // in small letters in SCOWL: 1 obscure, 2 less common, 3 common
	englishName listing = 3 << 2  // with a capital there: 1 obscure, 2 common, 3 only as an abbreviation
	englishWeb  listing = 1 << 4  // in small letters on the English web
	smallIn     listing = 3 << 5  // how many other languages write it in small letters: 1 one, 2 up to three, 3 more
	capitalIn   listing = 3 << 7  // how many languages write it only with a capital, in the same steps
	inflects    listing = 1 << 9  // one of them has it with several endings, as a name seldom is
	inGerman    listing = 3 << 10 // 1 only with a capital, 2 in small letters too, 3 as the end of compounds
	forename    listing = 1 << 12 // among the commonest of some country
	surname     listing = 1 << 13
	censusRank  listing = 3 << 14 // as a name in the United States: 3 is the commonest

	asName                = forename | surname | censusRank
	commonEnglish listing = 2 // the bit of englishWord that obscure words lack
)

// dictionary is an open-addressed table. A slot has two bytes of a word's hash, which are never both zero, and its listing.
//
//go:embed words/dictionary.bin
var dictionary string

const slotBytes = 4

func mix(h uint64) uint64 {
	h = (h ^ h>>32) * base
	return h ^ h>>29
}

// slotOf returns where a word's slot starts, or the empty one that it would take.
func slotOf[T string | []byte](table T, hash uint64) (at int, fingerprint uint16) {
	mixed := mix(hash)
	at, fingerprint = int(mixed>>32*uint64(len(table)/slotBytes)>>32)*slotBytes, max(uint16(mixed), 1)
	for {
		if held := uint16(table[at]) | uint16(table[at+1])<<8; held == fingerprint || held == 0 {
			return at, fingerprint
		}
		if at += slotBytes; at == len(table) {
			at = 0
		}
	}
}

// listingOf returns the listing of the word with a hash. About one unlisted word in 5,000 gets that of another.
func listingOf(hash uint64) listing {
	at, _ := slotOf(dictionary, hash)
	return listing(dictionary[at+2]) | listing(dictionary[at+3])<<8
}
