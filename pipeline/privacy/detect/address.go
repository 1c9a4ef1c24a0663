package detect

import "strings"

// findAddresses looks for something that only an address has, and takes the
// numbers and proper names around it.
func (s *scan) findAddresses() {
	const anchors = street | streetEnding | streetPrefix | dwelling | addressCue
	for i := pad; i < s.end; i++ {
		t := &s.tokens[i]
		if t.class&anchors == 0 && t.shape != digits && s.tokens[i+1].shape != digits && (t.class&ordinary != 0 || t.shape == lower) ||
			t.claim&(harmless|allowed|placed) != 0 {
			continue
		}
		if from, to := s.anchor(i); to != 0 {
			from, to = s.growLeft(from), s.growRight(to)
			s.reportAddress(from, to)
			i = max(i, to-1)
		}
	}
}

// reportAddress leaves out what is already a span, so that a known value keeps its own replacement.
func (s *scan) reportAddress(from, to int) {
	for i := from; i < to; i++ {
		j := i
		for j < to && s.tokens[j].claim&(taken|allowed) == 0 {
			j++
		}
		if j > i {
			s.report(i, j, KindAddress)
			i = j
		}
	}
	s.claim(from, to, placed)
}

// anchor returns the tokens around i that are certainly an address, if any.
func (s *scan) anchor(i int) (from, to int) {
	if s.isNumber(i) {
		return s.numberAnchor(i)
	}
	if to := s.postcode(i); to != 0 {
		return i, to
	}
	if s.is(i, dwelling) && s.isDwelling(i) {
		return i, i + 2
	}
	if s.is(i, street|streetEnding) {
		if from := s.streetName(i); from != 0 {
			return from, i + 1
		}
	}
	if s.is(i, streetPrefix) {
		if to := s.afterStreetPrefix(i); to != 0 {
			return i, to
		}
	}
	if word := s.word(i); s.is(i, addressCue) && (word == "corner" || word == "junction" || word == "intersection") && s.word(i+1) == "of" {
		for j := i + 2; j < i+7 && s.isAddressWord(j); j++ {
			if s.word(j+1) == "and" && s.isAddressWord(j+2) {
				return i, j + 3
			}
		}
	}
	if !s.is(i, ordinary|proper) && isStreetCompound(s.word(i), s.isHouseNumber(i+1)) &&
		(s.isHouseNumber(i+1) || s.isHouseNumber(i-1) || s.isCapital(i) && !s.is(i, given|family|rare)) {
		return i, i + 1
	}
	return 0, 0
}

// numberAnchor returns the tokens of an address that only a number beside a proper name gives away: 12 Kildare, Kildare 12.
func (s *scan) numberAnchor(i int) (from, to int) {
	if !s.isHouseNumber(i) {
		return 0, 0
	}
	if from = s.nameBeforeNumber(i); from != 0 && !s.isYear(i) && s.style.language != langGerman &&
		(s.isHouseNumber(from-1) && s.spaced(from) || s.introducesAddress(from) || s.startsTown(i+1)) {
		return from, i + 1
	}
	if s.size(i) <= 5 && s.spaced(i+1) && !s.isYear(i) && s.introducesAddress(i) {
		name := i + 1 + btoi(s.isHouseNumber(i+1))
		if !s.isNumber(name) && s.isAddressWord(name) && s.size(name) > 2 && !s.is(name, proper) &&
			(!s.is(name, ordinary) || s.isAddressWord(name+1) && s.cued(i, addressCue, 4)) {
			return i, name + 1
		}
	}
	if s.isZIPAfterState(i) {
		return i - 2, i + 1
	}
	return 0, 0
}

// isZIPAfterState recognises the number in "Springfield, IL 62704".
func (s *scan) isZIPAfterState(i int) bool {
	state := &s.tokens[i-1]
	return s.size(i) == 5 && state.shape == upper && s.size(i-1) == 2 && state.gap.has(gapComma) && s.isCapital(i-2) && !s.isReference(i)
}

// nameBeforeNumber returns the start of up to four words before token i that could name a street, or 0 if all are ordinary.
func (s *scan) nameBeforeNumber(i int) int {
	from, unusual := i, false
	for from > i-4 && s.tokens[from].gap.only(gapSpace|gapHyphen|gapDot) && !s.endsSentence(from) &&
		!s.isNumber(from-1) && s.isAddressWord(from-1) && s.free(from-1) {
		from--
		unusual = unusual || !s.is(from, ordinary|proper) && s.size(from) > 3 && (s.tokens[from].shape != upper || s.style.uncased)
	}
	return from * btoi(unusual)
}

func (s *scan) introducesAddress(i int) bool {
	if s.is(i-1, addressCue) && s.spaced(i) { // shipped 12 Widgets
		return strings.HasPrefix(s.word(i-1), "ad")
	}
	return s.cued(i, addressCue, 4) || s.word(i-1) == "at" || s.word(i-1) == "to" && s.spaced(i)
}

// startsTown reports whether a postcode and a town, or a flat, follow at token i.
func (s *scan) startsTown(i int) bool {
	return s.tokens[i].gap.has(gapComma|gapLine) && s.isNumber(i) && s.size(i) >= 4 && s.size(i) <= 6 && s.isCapital(i+1) && s.free(i) ||
		s.is(i, dwelling) && s.isNumber(i+1)
}

func (s *scan) isHouseNumber(i int) bool {
	return s.isNumber(i) && s.size(i) <= 6 && s.tokens[i].claim&harmless == 0 && !s.isMoney(i, i+1) && !s.glued(i) &&
		(!s.isNumber(i+1) || !s.tokens[i+1].gap.only(gapColon|gapDot|gapComma)) && (!s.isNumber(i-1) || !s.tokens[i].gap.only(gapColon|gapDot|gapComma))
}

// isDwelling recognises "Apt. 4" and "P.O. Box 12". Words with other meanings, such as "unit" or "box", need more than a number after them.
func (s *scan) isDwelling(i int) bool {
	switch word := s.word(i); {
	case word == "apo" || word == "fpo" || word == "dpo":
		return s.size(i+1) == 2 && s.isNumber(i+2)
	case !s.isHouseNumber(i+1) || !s.tokens[i+1].gap.only(gapSpace|gapDot|gapHash) || s.endsSentence(i+1):
		return false
	case word == "box":
		return s.word(i-1) == "po" || s.word(i-1) == "o" && s.word(i-2) == "p" || s.isNumber(i-1) && s.is(i-2, dwelling)
	case word == "unit" || word == "floor" || word == "block" || word == "room":
		return false
	case word == "flat" || word == "suite":
		return s.isCapital(i) || s.tokens[i+2].gap.has(gapComma|gapLine) || s.isNumber(i-1)
	}
	return true
}

// streetName returns the start of the name and number before a word such as Road, or 0.
func (s *scan) streetName(i int) int {
	if !s.tokens[i].gap.only(gapSpace|gapHyphen) || s.size(i) == 1 && !s.isCapital(i-1) && !s.tokens[i+1].gap.has(gapDot) { // Kossuth u. 4, but not "see u 2"
		return 0
	}
	certain := s.is(i, street)
	from, unusual, capitals := i, false, s.hasTellingCapital(i)
	for from > i-4 && s.streetNameGoesBack(from) {
		from--
		unusual = unusual || !s.is(from, ordinary) || s.is(from, family)
		capitals = capitals && (s.isCapital(from) || s.size(from) <= 2)
		number := from - 1
		if !s.isHouseNumber(number) || !s.tokens[from].gap.only(gapSpace|gapComma) {
			continue
		}
		introduced := s.introducesAddress(number)
		if certain && (capitals || unusual || introduced || from == i-1) || capitals && !s.isYear(number) || unusual && introduced {
			return number
		}
	}
	if !certain {
		return 0
	}
	return s.shortStreetName(i, from < i)
}

// streetNameGoesBack reports whether the word before token i can be part of the same street's name.
func (s *scan) streetNameGoesBack(i int) bool {
	return s.tokens[i].gap.only(gapSpace|gapHyphen|gapApostrophe|gapDot) && !s.endsSentence(i) && s.hasLetters(i-1) &&
		(!s.is(i-1, function) || s.tokens[i-1].gap == gapApostrophe || s.glued(i-1) || s.isCapital(i-1) && s.isNumber(i-2))
}

// shortStreetName is streetName where no house number comes before a name. afterWord says that token i-1 can be part of the name.
func (s *scan) shortStreetName(i int, afterWord bool) int {
	switch {
	case s.isHouseNumber(i-1) && s.isHouseNumber(i-2) && s.spaced(i-1) && s.isCapital(i): // a numbered street: 120 42 Street
		return i - 2
	case s.isHouseNumber(i-1) && s.isAddressWord(i-2) && !s.isNumber(i-2) && !s.is(i-2, ordinary) && !s.glued(i):
		return i - 2
	case !afterWord || !s.isAddressWord(i-1):
	case s.isHouseNumber(i+1) && s.tokens[i+1].gap.only(gapSpace|gapDot) && !s.is(i-1, ordinary):
		return i - 1
	case !s.is(i, abbreviation) && s.size(i) > 3 && (s.hasTellingCapital(i) || !s.is(i-1, ordinary)):
		return i - 1
	}
	return 0
}

// afterStreetPrefix returns the end of the name and number after a word such as Rue, or 0.
func (s *scan) afterStreetPrefix(i int) int {
	common := s.is(i, ordinary) // "via DHL 2 days ago"
	if common && !s.isCapital(i) && !s.style.uncased && !s.style.foreign && !s.isHouseNumber(i-1) {
		return 0
	}
	switch to := s.placeNameEnd(i + 1); {
	case to == 0:
	case s.isHouseNumber(to) && s.tokens[to].gap.only(gapSpace|gapComma):
		if !common || !s.spaced(to+1) || !s.is(to+1, ordinary) || s.is(to+1, function|dwelling|street) {
			return to + 1
		}
	case s.isHouseNumber(i-1) && (!common || s.isLink(i+1) || s.isCapital(i)), !common && s.isCapital(to-1) && s.size(i) > 2:
		return to
	}
	return 0
}

// placeNameEnd returns the end of a name such as "de la Paix" that starts at token i, or 0.
func (s *scan) placeNameEnd(i int) (to int) {
	for j := i; j < i+6 && s.tokens[j].gap.only(gapSpace|gapDot|gapHyphen|gapApostrophe) && !s.endsSentence(j) && s.hasLetters(j); j++ {
		switch {
		case s.isLink(j):
		case s.isAddressWord(j), !s.is(j, ordinary):
			to = j + 1
		default:
			return to
		}
	}
	return to
}

// postcode returns the end of a British, Irish or Canadian code at token i, or 0.
func (s *scan) postcode(i int) int {
	nearStreet := (s.tokens[i-1].claim|s.tokens[i-2].claim|s.tokens[i-3].claim)&placed != 0 // beside an address, a code in small letters counts too
	if s.size(i) > 2 || !s.glued(i+1) || s.glued(i) || !s.isCapital(i) && !nearStreet || s.size(i+1) > 2 || s.isReference(i) {
		return 0
	}
	second := s.run(i, 0, 4)
	to := s.run(second, 0, 5)
	outward, inward := s.words(i, second), s.words(second, to)
	british := len(outward) <= 4 && len(inward) == 3 && isDigit(inward[0]) && isLetter(inward[1]) && (s.isCapital(second+1) || nearStreet)
	irish := len(outward) == 3 && isLetter(outward[0]) && isDigit(outward[1]) && len(inward) == 4 && to > second+1 && s.isCapital(second)
	if s.spaced(second) && (british && !strings.ContainsAny(inward[1:], "cikmov") || british && to == second+3 || irish) {
		return to
	}
	return 0
}

// streetCompounds end the one-word street names of northern and central Europe.
var (
	streetCompounds = strings.Fields("strasse straat gasse gatan gata vagen veien vegen gade katu laan gracht plein platz allee " +
		"steenweg straeti vegur braut stien vaenget torget kuja polku dreef singel chaussee")
	shortCompounds = strings.Fields("str weg vej vei veg tie ring damm ufer kade dijk hof pad markt steig plads stig grand")
)

func isStreetCompound(word string, numbered bool) bool {
	return hasEnding(word, 2, streetCompounds) || numbered && hasEnding(word, 2, shortCompounds)
}
