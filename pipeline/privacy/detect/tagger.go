package detect

import _ "embed"

// The tagger is a small neural network that says how likely a word is to be part of a name. Each trait of the word and its
// neighbours picks a row of weights, and the sums of those rows are the hidden units. What the rules in name.go think is one trait.

const (
	traitRows = 1 << 15
	units     = 16
	// weightScale turns a stored weight, a signed byte, into a number.
	weightScale = 1.0 / 48
)

// taggerWeights has a row for each trait, and last the row that weighs the units.
//
//go:embed words/tagger.bin
var taggerWeights string

// The log-odds at which the tagger adds a name that the rules missed, and below which it strikes one that they found.
const (
	addAbove    = -0.6
	strikeBelow = -3.8
)

type traits [26]uint16

// mayBeName passes over numbers, everyday words in small letters, and what is known to be something else.
func (s *scan) mayBeName(i int) bool {
	t := &s.tokens[i]
	return t.claim&settled == 0 && t.shape != digits && (t.shape != lower || t.class&(ordinary|given|family) != ordinary)
}

// vote looks up the words that may be names, and marks those that the rules take for one.
func (s *scan) vote() {
	for i := pad; i < s.end; i++ {
		if t := &s.tokens[i]; s.mayBeName(i) && t.shape < caseless {
			t.listing = lookUp(t.hash)
		}
	}
	for i := pad; i < s.end; i++ {
		if s.mayBeName(i) && !s.isDictionaryWord(i) && s.isName(i) {
			s.tokens[i].claim |= voted
		}
	}
}

// isDictionaryWord recognises the plain words that the rules' short lists lack: one in small letters
// outside English, and one that opens a sentence with grammar after it, as in "Summarise the calls".
func (s *scan) isDictionaryWord(i int) bool {
	t := &s.tokens[i]
	if t.shape == lower {
		return s.style.foreign && !s.style.uncased && t.listing&otherWord != 0
	}
	return t.listing&(englishWord|englishName|forename|surname) == englishWord && !s.is(i, given|family) &&
		s.startsSentence(i) && s.spaced(i+1) && s.is(i+1, determiner)
}

// isTagged reports whether the tagger has a say on token i. It has seen only Latin letters, no German,
// where every noun has a capital, and no names in small letters outside English.
func (s *scan) isTagged(i int) bool {
	t := &s.tokens[i]
	listedName := t.claim&voted != 0 || s.is(i, given|family) || t.listing&(forename|surname) != 0
	if !listedName && t.listing&englishWord != 0 && (t.shape == lower || s.startsSentence(i) && !s.isCapital(i+1)) {
		return false // a plain word, which is not worth the time
	}
	return s.mayBeName(i) && isLetter(s.flat[t.at]) && !s.style.german && (t.shape != lower || !s.style.foreign) && !s.glued(i) && !s.glued(i+1) &&
		(!s.is(i, title) || s.is(i-1, given) && s.spaced(i)) && (!s.is(i, function) || s.is(i, given))
}

// startsName reports whether token i is surely part of a name.
func (s *scan) startsName(i int) bool {
	byRules := s.tokens[i].claim&voted != 0
	switch {
	case !s.isTagged(i), byRules && (s.afterTitle(i) || s.afterNameLabel(i)):
		return byRules
	case byRules:
		return odds(taggerWeights, s.traits(i)) >= strikeBelow
	}
	return odds(taggerWeights, s.traits(i)) > addAbove
}

// onlyTagged reports whether the tagger takes token i for part of a name, although the rules do not.
func (s *scan) onlyTagged(i int) bool {
	return s.hasLetters(i) && s.mayBeName(i) && s.tokens[i].claim&voted == 0 && s.startsName(i)
}

func odds(network string, of traits) float32 {
	var hidden [units]int32
	for _, row := range of {
		weights := network[int(row)*units:][:units]
		for u := range hidden {
			hidden[u] += int32(int8(weights[u]))
		}
	}
	var sum int32
	for u, h := range hidden {
		sum += max(h, 0) * int32(int8(network[traitRows*units+u]))
	}
	return float32(sum) * weightScale * weightScale
}

// spelt is the number of traits, the first ones, that come of a word's letters and so mean little in another language.
const spelt = 8

func (s *scan) traits(i int) (rows traits) {
	t, word := &s.tokens[i], s.word(i)
	place := uint64(t.shape)<<3 | uint64(btoi(s.startsSentence(i))<<2|btoi(s.style.uncased)<<1|btoi(s.style.headline))
	for n, trait := range [len(rows)]uint64{
		t.hash, hashOf(word[:min(len(word), 3)]), hashOf(word[max(len(word)-2, 0):]), hashOf(word[max(len(word)-4, 0):]),
		s.tokens[i-1].hash, s.tokens[i+1].hash, s.tokens[i-2].hash, s.tokens[i+2].hash,

		place, s.nameClass(i), s.listed(i), s.nameClass(i)<<8 | place, s.listed(i)<<8 | place, s.sketch(i)<<8 | place,
		uint64(min(len(word), 12))<<8 | uint64(t.shape), uint64(t.gap), uint64(s.tokens[i+1].gap),
		s.sketch(i-1)<<1 | uint64(btoi(s.joined(i))), s.sketch(i+1)<<1 | uint64(btoi(s.joined(i+1))), s.sketch(i - 2), s.sketch(i + 2),
		s.listed(i-1)<<8 | uint64(s.tokens[i-1].shape), s.listed(i+1)<<8 | uint64(s.tokens[i+1].shape),
		uint64(s.tokens[i-1].class &^ (ordinary | rare)), uint64(s.tokens[i+1].class &^ (ordinary | rare)),
		uint64(btoi(s.style.foreign))<<8 | uint64(t.claim&voted),
	} {
		rows[n] = uint16(mix(mix(trait+1)+uint64(n)) % traitRows)
	}
	return rows
}

func (s *scan) nameClass(i int) uint64 {
	return uint64(s.tokens[i].class & (ordinary | function | rare | given | family | proper | calendar | particle))
}

// listed returns token i's listing, in which a word of the text's own language counts as an English one does in English.
func (s *scan) listed(i int) uint64 {
	l := s.tokens[i].listing &^ germanNoun
	if s.style.foreign && l&otherWord != 0 {
		l |= englishWord | obscureWord
	}
	return uint64(l &^ otherWord)
}

// sketch returns the little about token i that matters most to its neighbours.
func (s *scan) sketch(i int) uint64 {
	t := &s.tokens[i]
	sketch := uint64(t.shape)
	for _, is := range [...]bool{
		t.claim&voted != 0, t.claim&settled != 0, s.size(i) == 1, s.is(i, function|foreign), s.is(i, title),
		s.is(i, ordinary) || s.listed(i)&uint64(englishWord) != 0, s.is(i, given) || t.listing&forename != 0, s.is(i, family) || t.listing&surname != 0,
	} {
		sketch = sketch<<1 | uint64(btoi(is))
	}
	return sketch
}
