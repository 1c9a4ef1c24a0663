package detect

import "scrim/pipeline/normalise"

// phone finds 7 to 15 digits that are written, or introduced, as a phone number.
func (s *scan) phone(i int) int {
	const shortest, longest = 7, 15
	if !s.isNumber(i) || s.tokens[i].claim&harmless != 0 {
		return 0
	}
	to := i + 1
	for s.isNumber(to) && s.tokens[to].gap.only(gapSpace|gapHyphen|gapDot|gapOpen|gapClose|gapSlash) && !s.endsSentence(to) &&
		len(s.words(i, to)) <= longest+2 && !s.startsOtherNumber(i, to) {
		to++
	}
	if len(s.words(i, to)) < shortest-1 {
		return s.restOfNumber(i)
	}
	for j := to; j > i; j-- {
		if e := s.knownPhone(i, j); e != nil {
			return s.reportKnown(i, j, e)
		}
	}
	first := s.tokens[i].gap
	international := first.has(gapPlus) || s.size(i) >= 2 && s.word(i)[:2] == "00" && len(s.words(i, to)) > 10 && s.words(i, to)[2] != '0'
	label := s.cue(i, phoneCue|referenceCue, 4)
	marked := international || s.is(label, phoneCue) || first.has(gapOpen) && s.tokens[i+1].gap.has(gapClose) && to > i+1 && !s.isYear(i)
	if len(s.words(i, to)) > longest+btoi(international)*2 {
		// Several numbers in a row: the first ends at a space.
		for to = i + 1; len(s.words(i, to)) < 10 || s.isNumber(to) && !s.tokens[to].gap.has(gapSpace) && to < i+longest; {
			to++
		}
		if len(s.words(i, to)) > longest || !marked && s.word(i)[0] != '0' && !s.hasGap(i+1, to, gapHyphen) {
			return s.restOfNumber(i)
		}
	}
	size := len(s.words(i, to))
	switch {
	case size < shortest-btoi(s.is(i-1, phoneCue)) || s.isMoney(i, to) || s.isDecimal(i, to) && !international:
		return s.restOfNumber(i)
	case international && size > shortest, marked && !s.isReference(i):
	case s.isReference(i) || !s.looksDialled(i, to):
		return s.restOfNumber(i)
	}
	if word := s.word(to); (word == "x" || word == "ext" || word == "extension") && s.isNumber(to+1) && s.size(to+1) <= 6 &&
		s.tokens[to].gap.only(gapSpace|gapComma) && s.tokens[to+1].gap.only(gapSpace|gapDot) {
		to += 2
	}
	return s.report(i, to, KindPhone)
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

// looksDialled judges a number that nothing introduces.
func (s *scan) looksDialled(i, to int) bool {
	number := s.words(i, to)
	inSeries := s.isNumber(i-1) && s.free(i-1) && s.tokens[i].gap == gapSpace && s.size(i-1) == s.size(i) && s.size(i+1) == s.size(i)
	if inSeries || s.hasCents(i, to) || s.glued(to) && s.word(to) != "x" {
		return false
	}
	if to == i+1 { // ten digits from 1 are more likely seconds since 1970
		return number[0] == '0' && len(number) >= 9 && len(number) <= 12 && number[1] != '0' ||
			len(number) == 10 && number[0] != '1' || len(number) == 11
	}
	if number[0] == '0' {
		return len(number) >= 8 && s.size(i) > 1
	}
	thousands, years, short := s.size(i) <= 3, true, 0
	for j := i; j < to; j++ {
		thousands = thousands && (j == i || s.size(j) == 3 && (s.tokens[j].gap == gapDot || s.size(i) == 1))
		years = years && s.isYear(j)
		short += btoi(s.size(j) == 1 && j > i)
	}
	if to == i+2 { // a range, a ZIP+4, or a house number after another number
		return !years && !s.isYear(i) && s.size(i+1) >= 4 && s.size(i) >= 2 && (s.size(i) < 4 || len(number) > 9 || s.tokens[i+1].gap == gapSpace) &&
			!s.tokens[i+1].gap.has(gapSlash) && (s.word(i + 1)[s.size(i+1)-2:] != "00" || s.word(i)[s.size(i)-1] != '0') &&
			(s.tokens[to].gap != gapSpace || !s.isCapital(to) || len(number) > 9)
	}
	if len(number) == 2*(to-i) && to-i > 4 { // a list of sizes; phones in five pairs start with 0
		return false
	}
	return !thousands && !years && short == 0 && len(number) >= 8 && len(number) <= 13 && !s.isYear(i) && !s.hasGap(i+2, to, gapSlash)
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
