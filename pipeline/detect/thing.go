package detect

import (
	"slices"
	"strings"
)

var (
	siteWords = strings.Fields("depot branch store warehouse hub station plant centre center airport app portal boiler router")
	doseUnits = strings.Fields("mg mcg ml iu")
)

// isShorthand recognises chk and mgmt: three or more small letters, and no vowel.
func (s *scan) isShorthand(i int) bool {
	word := s.word(i)
	return s.tokens[i].shape == lower && len(word) > 2 && isLetter(word[0]) && !strings.ContainsAny(word, "aeiouy")
}

// isThing reports whether the words around token i make it a product, a medicine, a place or an illness.
func (s *scan) isThing(i int) bool {
	next := s.tokens[i+1].gap
	if next == gapApostrophe && s.word(i+1) == "s" {
		word := s.word(i + 2)
		return word == "disease" || word == "syndrome" || word == "palsy" || word == "lymphoma"
	}
	if s.is(i, given) || s.is(i-1, given) || s.introduced(i) || s.acts(i) {
		return false
	}
	if next == gapSpace && (slices.Contains(siteWords, s.word(i+1)) && !s.isCapital(i+1) && !s.style.uncased || s.isNumber(i+1) && slices.Contains(doseUnits, s.word(i+2))) {
		return true // Swindon depot, Ozempic 1 mg
	}
	if s.is(i, family) || s.tokens[i].gap != gapSpace {
		return false
	}
	if next == gapSpace && s.unusual(i+1) { // a Vaillant Ecotec
		return s.word(i-1) == "a" && s.tokens[i-1].shape == lower && s.isCapital(i) && !s.style.foreign && !s.is(i+1, given|family) && !s.acts(i+1)
	}
	return s.is(i-1, thingCue) || s.isCapital(i) && s.word(i-2) == "a" && s.tokens[i-2].shape == lower && s.unusual(i-1) && !s.style.foreign
}
