package detect

import (
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// The digits of a phone number.
const shortestPhone, longestPhone = 7, 15

// phone finds 7 to 15 digits that are written, or introduced, as a phone number.
func (s *scan) phone(i int) int {
	if !s.isNumber(i) || s.tokens[i].claim&harmless != 0 {
		return 0
	}
	to := i + 1
	for s.isNumber(to) && s.tokens[to].gap.only(gapSpace|gapHyphen|gapDot|gapOpen|gapClose|gapSlash) && !s.endsSentence(to) &&
		len(s.words(i, to)) <= longestPhone+2 && !s.startsOtherNumber(i, to) {
		to++
	}
	if len(s.words(i, to)) < shortestPhone-1 {
		return s.restOfNumber(i)
	}
	for j := to; j > i; j-- {
		if e := s.knownPhone(i, j); e != nil {
			return s.reportKnown(i, j, e)
		}
	}
	if to = s.phoneEnd(i, to); to == 0 {
		return s.restOfNumber(i)
	}
	if word := s.word(to); (word == "x" || word == "ext" || word == "extension") && s.isNumber(to+1) && s.size(to+1) <= 6 &&
		s.tokens[to].gap.only(gapSpace|gapComma) && s.tokens[to+1].gap.only(gapSpace|gapDot) {
		to += 2
	}
	return s.report(i, to, KindPhone)
}

// phoneEnd returns the end of the phone number that starts the groups of digits from token i up to to, or 0.
func (s *scan) phoneEnd(i, to int) int {
	first, number := s.tokens[i].gap, s.words(i, to)
	international := first.has(gapPlus) || strings.HasPrefix(s.word(i), "00") && len(number) > 10 && number[2] != '0'
	areaCode := first.has(gapOpen) && s.tokens[i+1].gap.has(gapClose) && to > i+1 && !s.isYear(i)
	marked := international || areaCode || s.is(s.cue(i, phoneCue|referenceCue, 4), phoneCue)
	if len(number) > longestPhone+btoi(international)*2 {
		if to = s.firstPhoneEnd(i, marked); to == 0 {
			return 0
		}
	}
	switch size := len(s.words(i, to)); {
	case size < shortestPhone-btoi(s.is(i-1, phoneCue)), s.isMoney(i, to), s.isDecimal(i, to) && !international:
	case international && size > shortestPhone, !s.isReference(i) && (marked || s.looksDialled(i, to)):
		return to
	}
	return 0
}

// firstPhoneEnd returns the end of the first of several numbers in a row, which is at a space, or 0 if it is no phone number.
func (s *scan) firstPhoneEnd(i int, marked bool) int {
	to := i + 1
	for len(s.words(i, to)) < 10 || s.isNumber(to) && !s.tokens[to].gap.has(gapSpace) && to < i+longestPhone {
		to++
	}
	if len(s.words(i, to)) > longestPhone || !marked && s.word(i)[0] != '0' && !s.hasGap(i+1, to, gapHyphen) {
		return 0
	}
	return to
}

// endsOtherPhone reports whether tokens that spell a known phone number come after a country
// code that makes them another one, which phone then reports as a stranger's.
func (s *scan) endsOtherPhone(i, to int, e *entry) bool {
	v := s.known.values[e.value]
	if s.level != Personal || v.Form.Namespace != normalise.Phone {
		return false
	}
	for from := i - 1; from >= max(i-2, pad) && s.isNumber(from) && len(s.words(from, i)) <= len("3530"); from-- {
		if s.tokens[from].gap.has(gapPlus) {
			return normalise.Relate("+"+s.words(from, to), v.Form, v.Text, v.Form) == normalise.Different
		}
	}
	return false
}

// restOfNumber skips the groups of a number that is no phone, so that its end is not taken for one.
func (s *scan) restOfNumber(i int) int {
	for i++; s.isNumber(i) && s.size(i) < 7 && s.tokens[i].gap.only(gapHyphen|gapDot) && s.size(i-1) < 7; {
		i++
	}
	return i
}

// startsOtherNumber reports whether token j, after a space, is a date, a time or a quantity.
func (s *scan) startsOtherNumber(i, j int) bool {
	if !s.tokens[j].gap.has(gapSpace) {
		return false
	}
	return s.isNumber(j+1) && s.tokens[j+1].gap == gapColon || s.dateAt(j).to != 0 || s.size(j) == 1 && len(s.words(i, j)) >= 7 ||
		s.size(j) < 3 && s.size(j-1) >= 7
}

// looksDialled reports whether a number with no label, plus sign or brackets has the length and grouping of a phone number.
func (s *scan) looksDialled(i, to int) bool {
	number := s.words(i, to)
	inSeries := s.isNumber(i-1) && s.free(i-1) && s.spaced(i) && s.size(i-1) == s.size(i) && s.size(i+1) == s.size(i)
	switch size := len(number); {
	case inSeries, s.hasCents(i, to), s.glued(to) && s.word(to) != "x":
		return false
	case to == i+1: // ten digits from 1 are more likely seconds since 1970
		return number[0] == '0' && size >= 9 && size <= 12 && number[1] != '0' || size == 10 && number[0] != '1' || size == 11
	case number[0] == '0':
		return size >= 8 && s.size(i) > 1
	case s.isYear(i):
		return false
	case to == i+2:
		return s.twoGroupsLookDialled(i)
	}
	return s.manyGroupsLookDialled(i, to)
}

// twoGroupsLookDialled tells 555 0142 from a range (1500-2000), a ZIP+4 code, or a house number after another number.
func (s *scan) twoGroupsLookDialled(i int) bool {
	first, second := s.word(i), s.word(i+1)
	long, round := len(first)+len(second) > 9, strings.HasSuffix(first, "0") && strings.HasSuffix(second, "00")
	return len(first) >= 2 && len(second) >= 4 && !round && !s.tokens[i+1].gap.has(gapSlash) &&
		(long || (len(first) < 4 || s.spaced(i+1)) && (!s.spaced(i+2) || !s.isCapital(i+2)))
}

// manyGroupsLookDialled tells 212 555 0142 from an amount in thousands, or a list of two-digit sizes.
func (s *scan) manyGroupsLookDialled(i, to int) bool {
	size, thousands := len(s.words(i, to)), s.size(i) <= 3
	for j := i + 1; j < to; j++ {
		if s.size(j) == 1 {
			return false
		}
		thousands = thousands && s.size(j) == 3 && (s.tokens[j].gap == gapDot || s.size(i) == 1)
	}
	sizes := size == 2*(to-i) && to-i > 4 // phone numbers in five pairs start with 0
	return !thousands && !sizes && size >= 8 && size <= 13 && !s.hasGap(i+2, to, gapSlash)
}

// isReference reports whether the code at token i is introduced as an order's, an invoice's or the like.
func (s *scan) isReference(i int) bool {
	g := s.tokens[i].gap
	if s.is(i-1, phoneCue|cardCue|identityCue) {
		return false
	}
	if (s.glued(i) || g == gapHyphen || g == gapSlash || g == gapUnderscore) && s.hasLetters(i-1) {
		return true
	}
	j := i - 1
	for j > i-3 && !s.is(j, referenceCue) && (isLinkWord(s.word(j)) && s.word(j) != "to" || s.is(j, abbreviation) || s.word(j) == "id") {
		j--
	}
	return s.is(j, referenceCue) && !s.endsSentence(i) && !g.has(gapComma) || g.has(gapHash) && !s.cued(i, phoneCue|cardCue|identityCue, 2)
}

func (s *scan) isMoney(i, to int) bool {
	return s.tokens[i].gap.has(gapMoney) || s.tokens[to].gap.has(gapMoney|gapPercent) && !s.isNumber(to) ||
		s.is(i-1, currency) && s.tokens[i].gap.only(gapSpace) || s.is(to, currency) && s.tokens[to].gap.only(gapSpace)
}

func (s *scan) isDecimal(i, to int) bool {
	if s.word(i)[0] == '0' || s.hasGap(i+1, to, gapHyphen|gapClose) { // no amount is written so
		return false
	}
	return to == i+2 && s.tokens[i+1].gap == gapDot || s.isNumber(to) && s.tokens[to].gap == gapComma && s.size(to) == 2
}

// hasCents reports whether some of the groups are an amount such as 120.50, and not part of 01.23.45.
func (s *scan) hasCents(i, to int) bool {
	for j := i + 1; j < to; j++ {
		if s.size(j) == 2 && s.tokens[j].gap == gapDot && s.tokens[j-1].gap != gapDot && (j+1 == to || s.tokens[j+1].gap.has(gapSpace)) {
			return true
		}
	}
	return false
}
