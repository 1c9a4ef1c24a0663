package detect

import (
	"slices"
)

// The tagger says how likely each word is to be part of a name. Its first pass judges a word by its spelling, the lists that have it
// and the words around it. The second corrects that by what the first made of its neighbours, and of the same word elsewhere in the text.

// A guess is what the tagger knows of one token.
type guess struct {
	odds    float32 // from the first pass; zero if it was not asked
	listing listing
	sketch  uint16 // zero until it is needed
}

// Log-odds.
const (
	certain  = 12 // of a name that is known, or follows a title
	unlikely = -7 // below which the second pass is not asked
)

// nameAbove gives the log-odds above which a word is replaced.
// The tagger has seen little of the other languages, so there it leans further to replacing.
var nameAbove = [...]float32{langEnglish: -1.5, langGerman: -1.25, langNordic: -3, langOtherLatin: -2.5, langOtherScript: -1.75}

// tag marks the words that are part of a name.
func (s *scan) tag() {
	s.choose()
	s.firstPass(taggerWeights)
	above := nameAbove[s.style.language]
	for _, i := range s.asked {
		odds := s.guesses[i].odds
		if odds > unlikely && odds < certain {
			rows := s.secondTraits(i)
			odds += taggerWeights.odds(rows[:])
		}
		if odds > above {
			s.tokens[i].claim |= tagged
		}
	}
	for i := pad; i < s.end && len(s.bestOdds) > 0; i++ { // "Green", once the text has called someone "Mrs Green"
		if s.hasTellingCapital(i) && !s.is(i, function|calendar|particle) && s.free(i) && s.bestOdds[s.tokens[i].hash] == certain {
			s.tokens[i].claim |= tagged
		}
	}
}

// choose fills s.asked with the words that may be names, and looks them up.
func (s *scan) choose() {
	s.guesses = slices.Grow(s.guesses[:0], len(s.tokens))[:len(s.tokens)]
	clear(s.guesses)
	for i := pad; i < s.end; i++ {
		if t := &s.tokens[i]; t.shape >= lower && t.shape <= upper && t.claim&settled == 0 && s.mayBeName(i) {
			s.asked = append(s.asked, i)
		}
	}
}

// mayBeName passes over codes, grammar, and everyday words that have no capital of their own.
func (s *scan) mayBeName(i int) bool {
	t := &s.tokens[i]
	switch {
	case s.glued(i), s.glued(i + 1), t.gap == gapApostrophe && t.shape == lower && s.size(i) < 3:
		return false
	case t.claim&(ownPart|named) != 0:
		return true
	case t.class&title != 0: // which may be a surname too
		return s.is(i-1, title|given) && s.spaced(i)
	case t.shape == lower:
		return s.mayBeSmallName(i)
	case t.class&(function|given|particle) == function:
		return t.shape == capitalised && t.gap.only(gapSpace|gapDot) && !s.endsSentence(i)
	}
	s.guesses[i].listing = listingOf(t.hash)
	plain := t.class&(ordinary|given|family|particle) == ordinary && s.guesses[i].listing&(commonEnglish|forename|surname) == commonEnglish
	return !plain || s.size(i) == 1 || s.isCapital(i+1) || !s.spaced(i+1) || s.is(i+1, personVerb) || !s.startsSentence(i)
}

// mayBeSmallName is mayBeName for a word in small letters.
func (s *scan) mayBeSmallName(i int) bool {
	t, led := &s.tokens[i], s.is(i-1, title) || s.followsForename(i)
	listed, casedForeign := t.class&(given|family|particle) != 0, s.style.foreign && !s.style.uncased
	switch {
	case t.class&(function|foreign) != 0:
		return s.style.uncased && t.class&(given|particle) != 0
	case !led && !listed && (t.class&ordinary != 0 || casedForeign):
		return false
	}
	l := listingOf(t.hash)
	s.guesses[i].listing = l
	if casedForeign {
		return l&inflects == 0 && s.size(i) > 3 || s.is(i-1, title)
	}
	return led || listed || l&(commonEnglish|forename|surname) != commonEnglish
}

func (s *scan) followsForename(i int) bool {
	return s.tokens[i-1].shape == lower && s.is(i-1, given) && !s.is(i-1, ordinary|foreign) && s.spaced(i)
}

// firstPass gives each of s.asked its odds, and keeps the best odds of each likely word.
func (s *scan) firstPass(weights network) {
	for _, i := range s.asked {
		odds := float32(certain)
		if s.tokens[i].claim&(ownPart|named) == 0 && !s.afterTitle(i) {
			rows := s.firstTraits(i)
			odds = min(weights.odds(rows[:]), certain-1)
		}
		s.guesses[i].odds = odds
		s.remember(i, odds)
	}
}

// remember keeps the best odds of a word that is likely to be a name.
func (s *scan) remember(i int, odds float32) {
	if hash := s.tokens[i].hash; odds > 0 && s.size(i) > 1 && odds > s.bestOdds[hash] {
		if s.bestOdds == nil {
			s.bestOdds = map[uint64]float32{}
		}
		s.bestOdds[hash] = odds
	}
}
