package detect

import (
	"strings"
	"unicode/utf8"

	"scrim/pipeline/privacy/normalise"
)

// maxName is the most tokens that one name is taken to have.
const maxName = 8

// findNames joins into names the words that the tagger marks and those that are part of a known name.
func (s *scan) findNames() {
	if s.known != nil && len(s.known.parts.entries) > 0 {
		s.markParts()
	}
	s.tag()
	for i := pad; i < s.end; i++ {
		if !s.inName(i) {
			continue
		}
		from, to := i, i+1
		for from > i-maxName/2 && s.joined(from) && s.leadsName(from-1) {
			from--
		}
		for next := s.nameGoesOn(from, to); next != 0 && to < from+maxName; next = s.nameGoesOn(from, to) {
			to = next
		}
		s.reportName(from, to)
		i = to - 1
	}
}

func (s *scan) inName(i int) bool {
	c := s.tokens[i].claim
	return c&(ownPart|named|tagged) != 0 && c&(taken|allowed) == 0
}

// leadsName reports whether token i belongs to a name after it: an initial, a word such as "van", or
// an abbreviated title in the Romance languages, where "M." cannot be told from an initial.
func (s *scan) leadsName(i int) bool {
	switch {
	case !s.free(i):
		return false
	case s.is(i, title):
		return s.is(i, abbreviation) && (s.is(i, foreign) || s.style.language == langOtherLatin)
	case s.is(i, particle):
		return (!s.style.foreign || s.is(i-1, title)) && !s.is(i, ordinary)
	}
	return s.isInitial(i) && (s.isCapital(i) || s.tokens[i+1].shape == lower)
}

// nameGoesOn returns the new end of the name from token from up to to, or 0.
func (s *scan) nameGoesOn(from, to int) int {
	t := &s.tokens[to]
	if s.inName(to) {
		matchedWhole := t.claim&s.tokens[to-1].claim&named != 0 && (to == from+1 && s.isInitial(to) || s.isInitial(to-1) || s.is(to-1, particle))
		if matchedWhole || s.joined(to) || t.gap == gapUnderscore || t.gap == gapDot {
			return to + 1
		}
	}
	for i := to; i < to+3 && s.joined(i) && s.free(i) && (s.isInitial(i) || s.is(i, particle)); i++ {
		if s.joined(i+1) && s.inName(i+1) {
			return i + 2
		}
	}
	if s.joined(to) && s.free(to) && s.isCapital(to) &&
		(s.isInitial(to) && !s.is(to, function) && !s.tokens[to+1].gap.only(gapHyphen|gapSlash) || normalise.NameSuffix(s.word(to))) {
		return to + 1
	}
	return 0
}

func (s *scan) isInitial(i int) bool {
	t := &s.tokens[i]
	if s.size(i) > 2 || !s.hasLetters(i) || t.shape > upper || utf8.RuneCountInString(s.word(i)) != 1 || t.gap == gapApostrophe || s.glued(i) || s.glued(i+1) {
		return false
	}
	// "I" and "a" are words unless a dot follows.
	return !s.is(i, function) || s.tokens[i+1].gap.has(gapDot) || s.isCapital(i) && s.isCapital(i+1) && s.isCapital(i-1) && t.gap == gapSpace
}

// joined reports whether what stands before token i can stand inside a name.
func (s *scan) joined(i int) bool {
	g := s.tokens[i].gap
	return g == gapSpace || g == gapHyphen || g == gapApostrophe && (s.size(i-1) == 1 || s.size(i) > 2) ||
		g.only(gapDot|gapSpace) && g != 0 && (s.isInitial(i-1) || s.is(i-1, title) && s.is(i-1, abbreviation))
}

// startsSentence reports whether token i would have a capital whatever it is.
func (s *scan) startsSentence(i int) bool {
	g := s.tokens[i].gap
	return g != gapSpace &&
		(g.has(gapLine|gapColon|gapQuote|gapAngle|gapOther) || g.has(gapHyphen|gapSlash|gapApostrophe) && g.has(gapSpace) || s.endsSentence(i))
}

// afterTitle reports whether token i follows "Mr" or the like, and so is a name whatever the tagger thinks.
func (s *scan) afterTitle(i int) bool {
	if !s.is(i-1, title) || s.is(i-1, ordinary) && !s.is(i-1, abbreviation) || s.is(i, function|title|foreign) || !s.joined(i) {
		return false
	}
	if s.word(i-1) == "ms" && (s.isNumber(i-2) && !s.isCapital(i-1) || s.tokens[i-1].shape == upper && s.tokens[i].shape != upper) {
		return false // 20 ms, MS Teams
	}
	return s.hasTellingCapital(i) || s.is(i, given|family)
}

// HasListedName reports whether text has a word that is a name by the word lists or its ending alone, and no ordinary word.
func HasListedName(text string) bool {
	s := newScan(text)
	defer s.release()
	s.flat = string(s.folded)
	s.classify()
	for i := pad; i < s.end; i++ {
		listed := s.is(i, given) && s.size(i) > 3 || s.is(i, family) && s.size(i) > 4 || !s.is(i, rare) && hasEnding(s.word(i), 4, surnameEndings)
		if listed && !s.is(i, ordinary|proper|foreign) && !s.glued(i) && !s.glued(i+1) {
			return true
		}
	}
	return false
}

var surnameEndings = strings.Fields("ova eva ov ev ski sky ska cki wicz vich vic czyk enko escu sson dottir sen nen poulos oglu shvili dze yan")
