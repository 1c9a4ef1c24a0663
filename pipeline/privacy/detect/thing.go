package detect

import (
	"slices"
	"strings"
)

var (
	siteWords = strings.Fields("depot branch store warehouse hub station plant centre center airport app portal boiler router")
	illnesses = strings.Fields("disease syndrome palsy lymphoma")
	doseUnits = strings.Fields("mg mcg ml iu")
)

// isShorthand recognises chk and mgmt: three or more small letters, and no vowel.
func (s *scan) isShorthand(i int) bool {
	word := s.word(i)
	return s.tokens[i].shape == lower && len(word) > 2 && isLetter(word[0]) && !strings.ContainsAny(word, "aeiouy")
}

// isThing reports whether the words around token i make it a product, a medicine, a place or an illness.
func (s *scan) isThing(i int) bool {
	switch {
	case s.tokens[i+1].gap == gapApostrophe && s.word(i+1) == "s":
		return slices.Contains(illnesses, s.word(i+2))
	case s.is(i, given), s.is(i-1, given), s.introduced(i), s.acts(i):
		return false
	case s.spaced(i+1) && slices.Contains(siteWords, s.word(i+1)) && !s.isCapital(i+1) && !s.style.uncased, // Swindon depot
		s.spaced(i+1) && s.isNumber(i+1) && slices.Contains(doseUnits, s.word(i+2)): // Ozempic 1 mg
		return true
	case s.is(i, family), !s.spaced(i):
		return false
	case s.spaced(i+1) && s.unusual(i+1): // a Vaillant Ecotec
		return s.isArticleA(i-1) && s.isCapital(i) && !s.is(i+1, given|family) && !s.acts(i+1)
	}
	return s.is(i-1, thingCue) || s.isCapital(i) && s.isArticleA(i-2) && s.unusual(i-1)
}

func (s *scan) isArticleA(i int) bool {
	return s.word(i) == "a" && s.tokens[i].shape == lower && !s.style.foreign
}
