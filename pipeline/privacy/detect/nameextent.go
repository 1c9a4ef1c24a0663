package detect

import (
	"unicode/utf8"

	"scrim/pipeline/privacy/normalise"
)

func (s *scan) isInitial(i int) bool {
	t := &s.tokens[i]
	if !s.hasLetters(i) || t.shape > upper || s.size(i) > 2 || utf8.RuneCountInString(s.word(i)) != 1 || t.gap == gapApostrophe || s.glued(i) || s.glued(i+1) {
		return false
	}
	// "I" and "a" are words unless a dot follows.
	return !s.is(i, function) || s.tokens[i+1].gap.has(gapDot) || s.isCapital(i) && s.isCapital(i+1) && s.isCapital(i-1) && t.gap == gapSpace
}

// joined reports whether what stands before token i can stand inside a name.
func (s *scan) joined(i int) bool {
	g := s.tokens[i].gap
	return g == gapSpace || g == gapHyphen || g == gapApostrophe && (s.size(i-1) == 1 || s.size(i) > 2) || g.only(gapDot|gapSpace) && g != 0 && s.isInitial(i-1)
}

// nextNameWord returns the word after token i, past initials and particles, or 0.
func (s *scan) nextNameWord(i int) int {
	for j := i + 1; j < i+5 && s.joined(j) && s.free(j) && s.hasLetters(j); j++ {
		if linking := s.isInitial(j) || s.is(j, particle); !linking || s.size(j) > 1 && (!s.joined(j+1) || s.isCapital(j) && !s.isCapital(j+1)) {
			return j
		}
	}
	return 0
}

// extendsRight returns the new end of the name from token from up to to, or 0.
func (s *scan) extendsRight(from, to int) int {
	if t := &s.tokens[to]; t.claim&(ownPart|named) != 0 && t.claim&(taken|allowed) == 0 {
		matchedWhole := t.claim&s.tokens[to-1].claim&named != 0 && (to == from+1 && s.isInitial(to) || s.isInitial(to-1) || s.is(to-1, particle))
		if matchedWhole || s.joined(to) || t.gap == gapUnderscore || t.gap == gapDot {
			return to + 1
		}
	}
	last, next := to-1, s.nextNameWord(to-1)
	if next != 0 && s.continuesName(last, next) {
		return next + 1
	}
	if s.joined(to) && s.onlyTagged(to) {
		return to + 1
	}
	if s.joined(to) && s.free(to) && s.isCapital(to) &&
		(s.isInitial(to) && !s.is(to, function) && !s.tokens[to+1].gap.only(gapHyphen|gapSlash) || normalise.NameSuffix(s.word(to))) {
		return to + 1
	}
	return 0
}

// continuesName reports whether token next belongs to the name that so far ends at token last.
func (s *scan) continuesName(last, next int) bool {
	t := &s.tokens[next]
	needsSurname := s.is(last, given) || !s.is(last, family) || next > last+1 || t.gap == gapHyphen
	label := s.tokens[next+1].gap.has(gapColon) && s.is(next, ordinary)
	switch {
	case s.glued(next + 1), (label || s.is(next, title)) && !s.is(next, family):
		return false
	case t.claim&ownPart != 0:
		return true
	case t.shape >= caseless:
		return s.tokens[last].shape == t.shape
	case t.shape == capitalised:
		return s.capitalisedContinuesName(last, next, needsSurname)
	}
	return s.uncasedContinuesName(last, next, needsSurname)
}

func (s *scan) capitalisedContinuesName(last, next int, needsSurname bool) bool {
	switch {
	case s.is(next, function|calendar): // Theresa May
		return (s.is(next, family) || s.is(next-1, particle)) && needsSurname && !s.isNumber(next+1) && !s.tokens[next].gap.has(gapDot)
	case s.style.german:
		return needsSurname && !s.is(next, foreign)
	case !s.is(next, ordinary|proper), s.is(next, given|family) && (needsSurname || !s.is(next, ordinary)):
		return true
	}
	return !s.is(next, organisation|referenceCue|phoneCue|personCue) && (s.is(last, given) || next > last+1) && !s.spaced(next+1)
}

func (s *scan) uncasedContinuesName(last, next int, needsSurname bool) bool {
	switch t := &s.tokens[next]; {
	case t.gap == gapHyphen && (s.is(next, given) || s.unusual(next)): // Min-jun
		return true
	case t.shape != s.tokens[last].shape && (t.shape == lower || s.size(next) < 4):
		return s.is(next, family) && s.unusual(next) && needsSurname
	case s.is(next, function|foreign|personVerb):
		return false
	}
	return s.is(next, family) && s.is(last, given) ||
		s.unusual(next) && (!s.is(next, rare) || needsSurname) && (!s.style.foreign || s.is(next, family|given))
}

// extendsLeft reports whether the token before from belongs to the name.
func (s *scan) extendsLeft(from int) bool {
	i := from - 1
	switch {
	case !s.joined(from), !s.free(i), !s.hasLetters(i), s.is(i, title), s.glued(i):
		return false
	case s.isInitial(i):
		return s.isCapital(i) || s.tokens[from].shape == lower
	case s.is(i, particle):
		return s.isCapital(i) || !s.style.foreign || s.is(i-1, title)
	case s.is(i, function|foreign|personCue):
		return false
	case s.tokens[i].shape == capitalised:
		first := s.startsSentence(i)
		return s.is(i, given) && (!s.is(i, ordinary) || !first || s.tokens[from].claim&ownPart == 0) ||
			s.unusual(i) && !s.style.german && (!first || !s.style.foreign && (!s.is(i, rare) || !s.is(from, given)))
	case s.tokens[i].shape != s.tokens[from].shape, !s.unusual(i), s.style.foreign:
		return false
	}
	return (!s.is(i, rare) || s.style.uncased && !s.is(from, given)) && (s.size(i) > 2 || s.is(i, given|family))
}

// isOrganisation recognises Kessler Logistics and Kessler GmbH, unless a known or given name is in it.
func (s *scan) isOrganisation(from, to int) bool {
	for i := from; i < to; i++ {
		if s.tokens[i].claim&(ownPart|named) != 0 || s.is(i, given) {
			return false
		}
	}
	return !s.is(from-1, title) && s.is(to, organisation) && s.isCapital(to) && s.spaced(to) && !s.style.uncased
}
