package detect

import (
	"slices"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// markParts marks single words of known names. A word of the owner's name is marked in any letter case, unless it is also
// grammar, like "will". A word of another record's name is marked only where it can be nothing else: otherwise a page
// with customers named Price and Long would lose every "price" and "long".
func (s *scan) markParts() {
	for i := pad; i < s.end; i++ {
		if !s.hasLetters(i) {
			continue
		}
		e, to := s.part(i)
		switch {
		case e == nil:
			if !s.is(i, ordinary|rare|proper) && s.size(i) > 4 && (s.isOwnPart(s.word(i)[1:]) || s.isOwnPart(s.word(i)[:s.size(i)-1])) {
				s.claim(i, to, named) // pmurphy, the Murphys
			}
		case e.owner != s.owner:
			if to > i+1 || s.canOnlyBeName(i) {
				s.claim(i, to, named)
			}
		case s.size(i) < 4 && (s.glued(i) || s.glued(to)):
		case to > i+1 || !s.is(i, function|calendar) || s.is(i-1, title) || s.isCapital(i) && s.tokens[i].claim&harmless == 0 && s.word(i+1) != "t":
			s.claim(i, to, ownPart)
		}
		i = max(i, to-1)
	}
}

func (s *scan) canOnlyBeName(i int) bool {
	return !s.is(i, ordinary|proper|foreign) && s.size(i) > 2 && !s.glued(i) && s.free(i) &&
		(s.isCapital(i) || !s.is(i, rare) && !s.style.foreign)
}

func (s *scan) isOwnPart(word string) bool {
	e := s.known.parts.get(hashOf(word), s.owner)
	return e != nil && e.owner == s.owner
}

// part returns the entry for the word at token i and its end; O'Brien is one word.
func (s *scan) part(i int) (*entry, int) {
	if next := &s.tokens[i+1]; next.gap == gapApostrophe || s.size(i) <= 3 && next.gap == gapSpace && (s.size(i) == 1 || s.is(i, particle)) && !s.is(i, function) {
		if e := s.known.parts.get(hashOf(s.words(i, i+2)), s.owner); e != nil && s.size(i+1) > 1 {
			return e, i + 2
		}
	}
	return s.known.parts.get(s.tokens[i].hash, s.owner), i + 1
}

// reportName records a name, as a known one if all its words fit one known person.
func (s *scan) reportName(from, to int) {
	kind, tag := KindPerson, -1
	if s.known != nil && len(s.known.parts.entries) > 0 {
		first := from
		for first < to-1 && s.is(first, title) && s.tokens[first].claim&(ownPart|named) == 0 {
			first++
		}
		if kind, tag = s.whose(first, to); kind == KindKnown {
			from = first // a pseudonym stands for the name without its title
		}
	}
	s.claim(from, to, taken)
	s.found = append(s.found, candidate{s.span(from, to, kind, tag), rankName})
}

// nameAt returns the words of a name, and the entries to compare them with: the owner's, if it has any of them.
func (s *scan) nameAt(words []string, from, to int) (_ []string, entries *entry) {
	for i := from; i < to; {
		e, end := s.part(i)
		if e != nil && (entries == nil || e.owner == s.owner || entries.owner != s.owner && !e.shared) {
			entries = e
		}
		if !normalise.NameSuffix(s.word(i)) && (e != nil || !s.is(i, particle)) {
			words = append(words, s.words(i, end))
		}
		i = end
	}
	return words, entries
}

// whose returns the kind of the name from token from up to to, and the tag of the one known person whom it fits, or -1.
func (s *scan) whose(from, to int) (Kind, int) {
	var room [maxName]string
	words, entries := s.nameAt(room[:0], from, to)
	x := s.known
	var notMeant []string
	for e := entries; e != nil; e = x.parts.following(e) {
		if s.addressesSomeoneElse(from, x.names[e.value]) {
			notMeant = x.names[e.value]
		}
	}
	var best, fullest *entry
	ambiguous := false
	for e := entries; e != nil; e = x.parts.following(e) {
		name := x.names[e.value]
		if !fits(words, name) || fits(name, notMeant) {
			continue
		}
		if best == nil || slices.Equal(name, words) && !slices.Equal(x.names[best.value], words) {
			best = e
		}
		if fullest == nil || fits(x.names[fullest.value], name) {
			fullest = e
		} else if e.tag != fullest.tag && !fits(name, x.names[fullest.value]) {
			ambiguous = true // a guarantor with the same surname
		}
	}
	switch {
	case best == nil:
		return KindPerson, -1
	case ambiguous, len(words) == 1 && s.precedesGivenName(from, to):
		return KindKnown, -1
	case best.owner != s.owner && (entries.shared || len(words) == 1 && x.severalNamed):
		return KindKnown, -1 // a lone first name need not be the one customer on the page who has it
	}
	return KindKnown, best.tag
}

// precedesGivenName recognises what may be "Murphy, Siobhan".
func (s *scan) precedesGivenName(from, to int) bool {
	return s.tokens[to].gap == gapComma|gapSpace && s.isCapital(to) && s.is(to, given) && !s.is(to, ordinary) && s.tokens[to].claim&ownPart == 0 &&
		s.is(from, family) && !s.is(from-1, title) && (!s.isCapital(to+1) || !s.spaced(to+1))
}

// addressesSomeoneElse recognises Mrs Murphy on Patrick Murphy's record.
func (s *scan) addressesSomeoneElse(from int, name []string) bool {
	if len(name) < 2 || !s.is(from-1, title) || s.word(from) == name[0] {
		return false
	}
	switch lexicon().class(hashOf(name[0])) & (given | ordinary) {
	case male:
		return normalise.Feminine(s.word(from - 1))
	case female:
		return normalise.Masculine(s.word(from - 1))
	}
	return false
}

// fits reports whether each word is a word of the name, an initial or a
// nickname of one, or a middle name between two of them.
func fits(words, name []string) bool {
	for i, word := range words {
		middle := i > 0 && i < len(words)-1 && len(words) <= 4
		if !middle && !slices.ContainsFunc(name, func(part string) bool {
			return part == word || len(word) == 1 && strings.HasPrefix(part, word) || len(words) > 1 && normalise.ShortFor(word, part)
		}) {
			return false
		}
	}
	return len(words) > 0
}
