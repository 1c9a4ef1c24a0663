package detect

import (
	"slices"
	"strings"

	"scrim/pipeline/normalise"
)

// markParts marks single words of known names. The owner's count in any case,
// unless they are also grammar, like "will". Other records' count only where
// they could be nothing else, or a page of customers would erase every "price" and "long".
func (s *scan) markParts() {
	for i := pad; i < s.end; i++ {
		if !s.hasLetters(i) {
			continue
		}
		e, to := s.part(i)
		switch {
		case e == nil:
		case e.owner != s.owner:
			if !s.is(i, ordinary|proper|foreign) && s.size(i) > 2 && !s.glued(i) && s.free(i) && (s.isCapital(i) || !s.is(i, rare) && !s.style.foreign) || to > i+1 {
				s.claim(i, to, named)
			}
		case s.size(i) < 4 && (s.glued(i) || s.glued(to)):
		case to > i+1 || !s.is(i, function|calendar) || s.is(i-1, title) || s.isCapital(i) && s.tokens[i].claim&harmless == 0 && s.word(i+1) != "t":
			s.claim(i, to, ownPart)
		}
		i = max(i, to-1)
	}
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
	if s.known != nil {
		kind, tag = s.whose(from, to)
	}
	s.claim(from, to, taken)
	s.found = append(s.found, candidate{s.span(from, to, kind, tag), rankName})
}

func (s *scan) whose(from, to int) (Kind, int) {
	var room [2 * maxName]string
	words := room[:0]
	var anchor *entry
	for i := from; i < to; {
		e, end := s.part(i)
		if e != nil && (anchor == nil || e.owner == s.owner || anchor.owner != s.owner && !e.shared) {
			anchor = e
		}
		if !normalise.NameSuffix(s.word(i)) && (e != nil || !s.is(i, particle)) {
			words = append(words, s.words(i, end))
		}
		i = end
	}
	x := s.known
	var best *entry
	ambiguous := false
	for e := anchor; e != nil; e = x.parts.following(e) {
		name := x.names[e.value]
		switch {
		case !fits(words, name):
		case s.addressesSomeoneElse(from, name):
			return KindPerson, -1
		case best == nil:
			best = e
		default:
			other := x.names[best.value]
			ambiguous = ambiguous || e.tag != best.tag && !fits(name, other) && !fits(other, name)
			if slices.Equal(name, words) && !slices.Equal(other, words) {
				best = e
			}
		}
	}
	switch {
	case best == nil:
		return KindPerson, -1
	case ambiguous || s.severalFit(words, anchor):
		return KindKnown, -1
	case best.owner != s.owner && (anchor.shared || len(words) == 1 && x.severalNamed):
		return KindKnown, -1 // a lone first name need not be the one customer on the page who has it
	}
	return KindKnown, best.tag
}

// severalFit reports whether two full names that are not one person's both fit the words.
func (s *scan) severalFit(words []string, anchor *entry) bool {
	var first *entry
	x := s.known
	for e := anchor; e != nil; e = x.parts.following(e) {
		name := x.names[e.value]
		if len(name) < 2 || !fits(words, name) {
			continue
		}
		if first == nil {
			first = e
		} else if other := x.names[first.value]; e.tag != first.tag && !fits(name, other) && !fits(other, name) {
			return true
		}
	}
	return false
}

// addressesSomeoneElse recognises Mrs Murphy on Patrick Murphy's record.
func (s *scan) addressesSomeoneElse(from int, name []string) bool {
	if len(name) < 2 || !s.is(from-1, title) {
		return false
	}
	switch lexicon().class(hashOf(name[0])) & given {
	case male:
		return normalise.Feminine(s.word(from - 1))
	case female:
		return s.word(from-1) == "mr"
	}
	return false
}

// fits reports whether each word is a word of the name, an initial or a
// nickname of one, or a middle name between two of them.
func fits(words, name []string) bool {
	for i, word := range words {
		middle := i > 0 && i < len(words)-1 && len(words) <= 4
		if !middle && !slices.ContainsFunc(name, func(part string) bool {
			return part == word || len(word) == 1 && strings.HasPrefix(part, word) || len(part) == 1 && len(words) > 1 && strings.HasPrefix(word, part) && part == name[0] && i == 0 ||
				normalise.ShortFor(word, part) || normalise.ShortFor(part, word)
		}) {
			return false
		}
	}
	return len(words) > 0
}
