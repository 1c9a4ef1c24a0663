package detect

import (
	"unicode/utf8"
)

// spelt is the number of traits, the first ones, that come of the very letters of a word and its neighbours.
const spelt = 10

type (
	firstRows  [36]uint16
	secondRows [12]uint16
)

// both makes one trait of two.
func both(a, b uint64) uint64 { return a*0x100000001B3 + b }

func (s *scan) firstTraits(i int) (rows firstRows) {
	const inEnglish, elsewhere = englishWord | englishName | englishWeb, smallIn | capitalIn | inflects
	const cues = title | particle | personCue | personVerb | organisation | thingCue | calendar | street | streetEnding | proper | referenceCue
	t, before, after, word := &s.tokens[i], &s.tokens[i-1], &s.tokens[i+1], s.word(i)
	l, own := s.guesses[i].listing, uint64(t.class&(ordinary|function|rare|given|family|proper|calendar|particle|foreign|title|personCue))
	language, place := uint64(s.style.language), s.place(i)
	local, german := both(place, language), bit(s.style.language == langGerman)
	left, right := both(s.look(i-1), bit(s.joined(i))), both(s.look(i+1), bit(s.joined(i+1)))
	for n, trait := range [len(rows)]uint64{
		t.hash, ending(word[:min(len(word), 3)], 3), ending(word, 2), ending(word, 3), ending(word, 4+2*btoi(s.style.language == langOtherScript)),
		before.hash, after.hash, s.tokens[i-2].hash, s.tokens[i+2].hash, both(both(ending(s.word(i-1), 2), language), bit(s.spaced(i))),

		both(local, bit(s.style.social)), own, both(own, place), both(uint64(l&inEnglish), local), both(uint64(l&elsewhere), local),
		both(uint64(l&asName), place), uint64(l & (inEnglish | elsewhere)), both(uint64(l&(inGerman|capitalIn)), language),
		uint64(l & (asName | englishWord | englishName)), both(s.sketch(i), both(local, bit(s.style.social))),
		both(s.spelling(i), language), both(both(uint64(min(len(word), 14)), s.look(i)), language),

		uint64(t.gap), uint64(after.gap), both(both(uint64(t.gap), uint64(after.gap)), s.look(i)), both(both(left, right), local),
		both(s.sketch(i-1), left), both(s.sketch(i+1), right), s.sketch(i - 2), s.sketch(i + 2),
		both(uint64(s.guesses[i-1].listing&(englishWord|englishName|capitalIn)), left),
		both(uint64(s.guesses[i+1].listing&(englishWord|englishName|capitalIn)), right),
		both(uint64(before.class&cues), german), uint64(after.class & cues), uint64(s.tokens[i-2].class & cues), uint64(s.tokens[i+2].class & cues),
	} {
		rows[n] = rowOf(n, trait)
	}
	return rows
}

func (s *scan) secondTraits(i int) (rows secondRows) {
	own, place := s.grade(i), s.place(i)
	left, right := both(s.grade(i-1), s.link(i)), both(s.grade(i+1), s.link(i+1))
	elsewhere := uint64(max(s.bestOdds[s.tokens[i].hash]-max(s.guesses[i].odds, 0)+1.9, 0) / 2)
	for n, trait := range [len(rows)]uint64{
		both(own, uint64(s.style.language)), both(place, bit(s.style.social)), s.sketch(i), both(s.sketch(i-1), bit(s.joined(i))),
		both(both(left, s.look(i-1)), s.look(i)), both(both(right, s.look(i+1)), s.look(i)), both(left, own), both(right, own),
		both(both(s.grade(i-2), s.link(i-1)), s.link(i)), both(both(s.grade(i+2), s.link(i+2)), s.link(i+1)),
		both(elsewhere, own), both(min(elsewhere, 2), place),
	} {
		rows[n] = rowOf(len(firstRows{})+n, trait)
	}
	return rows
}

func bit(b bool) uint64 { return uint64(btoi(b)) }

// grade returns token i's odds in a few steps, or 0 if it has none.
func (s *scan) grade(i int) uint64 {
	if s.guesses[i].odds == 0 {
		return 0
	}
	return uint64(min(max(s.guesses[i].odds/1.5+5, 1), 8))
}

// link says how token i is tied to the one before it: as in a name, as in a list, or not.
func (s *scan) link(i int) uint64 {
	switch g := s.tokens[i].gap; {
	case g == gapSpace:
		return 1 + uint64(btoi(s.tokens[i-1].hash == hashAnd || s.tokens[i].hash == hashAnd))
	case s.joined(i):
		return 3
	case g.has(gapLine):
		return 4
	case g.has(gapComma | gapAmpersand | gapSlash):
		return 5
	}
	return 0
}

var hashAnd = hashOf("and")

// ending returns the last n bytes of a word as a number.
func ending(word string, n int) (bytes uint64) {
	for i := max(len(word)-n, 0); i < len(word); i++ {
		bytes = bytes<<8 | uint64(word[i])
	}
	return bytes
}

// look returns token i's shape. A capital in German, where every noun has one, is a shape of its own.
func (s *scan) look(i int) uint64 {
	if s.style.language == langGerman && s.tokens[i].shape == capitalised {
		return uint64(ideograph) + 1
	}
	return uint64(s.tokens[i].shape)
}

// place returns token i's shape, and how much a capital would tell there.
func (s *scan) place(i int) uint64 {
	return s.look(i)<<3 | uint64(btoi(s.startsSentence(i))<<2|btoi(s.style.uncased)<<1|btoi(s.style.headline))
}

// spelling says whether token i has a capital inside it, an accent or no vowel, and what it is made from.
func (s *scan) spelling(i int) uint64 {
	var inner, accent, vowel bool
	for at, b := range []byte(s.source(i, i+1)) {
		inner, accent, vowel = inner || at > 0 && b-'A' < 26, accent || b >= utf8.RuneSelf, vowel || isVowel(b|0x20)
	}
	return both(both(s.madeFrom(i), uint64(s.tokens[i].shape)), bit(inner)<<2|bit(accent)<<1|bit(vowel))
}

func isVowel(b byte) bool {
	return b == 'a' || b == 'e' || b == 'i' || b == 'o' || b == 'u' || b == 'y'
}

// madeFrom says whether an unlisted word is a listed one with one more letter, two names run together, or a German compound.
func (s *scan) madeFrom(i int) uint64 {
	const shortest, longest = 3, 12 // part
	word, joins := s.word(i), false
	listed := s.guesses[i].listing != 0 && (!s.style.foreign || s.guesses[i].listing&(smallIn|inGerman|asName) != 0)
	if listed || len(word) <= shortest+1 || len(word) > 3*longest || !isLetter(word[0]) {
		return 0
	}
	for at := max(shortest, len(word)-longest); at <= len(word)-shortest && !joins; at++ {
		switch s.style.language {
		case langEnglish:
			joins = lexicon().class(hashOf(word[:at]))&given != 0 && lexicon().class(hashOf(word[at:]))&(given|family) != 0
		case langGerman:
			joins = at < len(word)-shortest && listingOf(hashOf(word[at:]))&inGerman == inGerman
		default:
		}
	}
	return both(uint64(listingOf(hashOf(word[:len(word)-1]))&(commonEnglish|inflects|forename|surname)), bit(joins))
}

// sketch returns the little about token i that matters most to its neighbours.
func (s *scan) sketch(i int) uint64 {
	t, g := &s.tokens[i], &s.guesses[i]
	if g.sketch == 0 {
		isWord := t.class&ordinary != 0 || g.listing&(commonEnglish|inflects) != 0
		if s.style.language == langGerman {
			isWord = g.listing&inGerman == inGerman
		}
		g.sketch = uint16(s.look(i)) | uint16(1<<3|btoi(t.claim&settled != 0)<<4|btoi(s.size(i) == 1)<<5|
			btoi(t.class&(function|foreign) != 0)<<6|btoi(t.class&title != 0)<<7|btoi(t.class&proper != 0)<<8|
			btoi(isWord)<<9|
			btoi(t.class&given != 0 || g.listing&forename != 0)<<10|btoi(t.class&family != 0 || g.listing&surname != 0)<<11)
	}
	return uint64(g.sketch)
}
