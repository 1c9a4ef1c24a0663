package detect

// isAddressWord reports whether token i could be inside an address.
func (s *scan) isAddressWord(i int) bool {
	t := &s.tokens[i]
	switch {
	case t.shape == blank || t.claim&harmless != 0:
		return false
	case t.shape == digits:
		return t.claim&taken == 0 && s.size(i) <= 6 && !s.isMoney(i, i+1) || t.claim&taken != 0 && s.size(i) <= 6 && !s.isNumber(i+1)
	case s.tokens[i+1].gap.has(gapColon | gapAt): // the label of the next field
		return false
	case t.class&function != 0:
		return false
	case s.isCapital(i) && !s.style.uncased:
		return t.class&(phoneCue|title) == 0 || t.class&street != 0
	case s.style.foreign && !s.style.uncased:
		return t.class&(street|streetPrefix|dwelling) != 0
	}
	return t.class&ordinary == 0 && (t.class&rare == 0 || s.style.uncased) ||
		t.class&(street|dwelling) != 0 && (s.isNumber(i+1) || t.class&street != 0) || s.style.uncased && t.class&(proper|streetEnding) != 0
}

// isLink reports whether token i is a small word inside a place's name: Rue de la Paix, Newcastle upon Tyne.
func (s *scan) isLink(i int) bool {
	return s.hasLetters(i) && (s.is(i, particle|foreign) && (!s.is(i, function) || s.is(i, particle)) || s.size(i) <= 2 && !s.is(i, function) || s.word(i) == "upon")
}

func (s *scan) growLeft(from int) int {
	numbered := false
	for limit := from - 8; from > limit; {
		g, before := s.tokens[from].gap, from-1
		if s.endsSentence(from) || !s.free(before) {
			break
		}
		if !g.only(gapSpace | gapHyphen | gapDot | gapApostrophe | gapSlash | gapComma | gapHash) {
			return s.lineBefore(from)
		}
		numbered = numbered || s.isNumber(from) && !s.is(before, dwelling) && !s.is(from+1, dwelling) && !s.isNumber(from+1)
		switch {
		case s.isNumber(before) && s.isAddressWord(before) && !s.isReference(before) && (!g.has(gapComma) || !s.isNumber(from) || s.is(before-1, dwelling)):
		case s.is(before, dwelling) && s.isNumber(from), s.glued(before) && s.isNumber(before-1):
		case g.has(gapComma) && !s.is(from, dwelling):
			return s.lineBefore(from)
		case s.isAddressWord(before) && !s.isNumber(before) && (!s.is(before, ordinary) || !s.startsSentence(before) && !numbered || s.is(before, street|streetPrefix)):
		case s.isLink(before) && (s.isAddressWord(before-1) || s.isLink(before-1) && s.isAddressWord(before-2)):
		default:
			return from
		}
		from--
	}
	return from
}

// lineBefore returns the start of a line such as "3 The Willows," or "Rose Cottage,"
// that ends before token from, or from itself.
func (s *scan) lineBefore(from int) int {
	if !s.tokens[from].gap.only(gapBlank | gapComma) {
		return from
	}
	i := from - 1
	for i > from-5 && s.isCapital(i) && s.free(i) && s.tokens[i].gap == gapSpace && (s.isCapital(i-1) || s.isNumber(i-1)) {
		i--
	}
	if i < from-1 && s.free(i) && (s.isHouseNumber(i) && !s.isYear(i) && !s.isReference(i) || s.is(from-1, streetEnding) && i == from-2) {
		return i
	}
	return from
}

// growRight takes the rest of the street, the flat, the town, the region and the postcode.
func (s *scan) growRight(to int) int {
	const joins = gapBlank | gapComma | gapHyphen | gapDot | gapApostrophe | gapSlash | gapOpen | gapClose | gapHash
	for j, limit := to, to+20; j < limit; j++ {
		t := &s.tokens[j]
		if t.shape != blank && gaps[s.text[s.tokens[j-1].end]] == gapLine {
			t.gap &= joins // the marks that start each line of a quoted message
		}
		fullStop := s.endsSentence(j) && (!s.isNumber(j-1) || !s.is(j, dwelling) && !t.gap.has(gapComma))
		if !t.gap.only(joins) || t.shape == blank || fullStop || t.claim&harmless != 0 {
			break
		}
		opens := t.gap.has(gapLine) || t.gap.has(gapDot) && t.gap.has(gapSpace)
		switch {
		case t.gap == 0 || t.gap == gapApostrophe && s.size(j) == 1:
		case s.is(j, function) && s.size(j) == 2 && t.shape == upper && !s.style.uncased: // IN, OR, ON
		case !s.isAddressWord(j):
			region := j == to && t.gap.has(gapComma) && !s.is(j, function|referenceCue|phoneCue) && s.isHouseNumber(j+1) && s.size(j+1) == 5
			if !region && !s.isLink(j) || j > to+1 {
				return to
			}
			continue
		case t.shape == digits:
			// ", 3 parcels" is the sentence going on.
			if t.gap.has(gapComma|gapLine) && s.size(j) < 4 && s.tokens[j+1].gap == gapSpace && s.is(j+1, ordinary) && !s.isCapital(j+1) ||
				s.isNumber(j+1) && s.tokens[j+1].gap == gapColon {
				return to
			}
		case opens && s.is(j, ordinary) && !s.is(j, dwelling|proper|streetPrefix) && s.tokens[j+1].gap == gapSpace && !s.isAddressWord(j+1):
			return to
		}
		to = j + 1
	}
	return to
}
