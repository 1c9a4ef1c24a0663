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
	case s.hasTellingCapital(i):
		return t.class&(phoneCue|title) == 0 || t.class&street != 0
	case s.style.foreign && !s.style.uncased:
		return t.class&(street|streetPrefix|dwelling) != 0
	}
	return t.class&ordinary == 0 && (t.class&rare == 0 || s.style.uncased) ||
		t.class&(street|dwelling) != 0 && (s.isNumber(i+1) || t.class&street != 0) || s.style.uncased && t.class&(proper|streetEnding) != 0
}

// isLink reports whether token i is a small word inside a place's name: Rue de la Paix, Newcastle upon Tyne.
func (s *scan) isLink(i int) bool {
	return s.hasLetters(i) && (s.is(i, particle|foreign) && (!s.is(i, function) || s.is(i, particle)) ||
		s.size(i) <= 2 && !s.is(i, function) || s.word(i) == "upon")
}

// growLeft returns the start of the address whose anchor starts at token from. It takes in the number, the flat and the building.
func (s *scan) growLeft(from int) int {
	numbered := false // the house number has been passed
	for limit := from - 8; from > limit && !s.endsSentence(from) && s.free(from-1); from-- {
		g := s.tokens[from].gap
		numbered = numbered || s.isNumber(from) && !s.is(from-1, dwelling) && !s.is(from+1, dwelling) && !s.isNumber(from+1)
		switch {
		case !g.only(gapSpace | gapHyphen | gapDot | gapApostrophe | gapSlash | gapComma | gapHash):
			return s.lineBefore(from)
		case s.isHouseOrFlatPart(from - 1):
		case g.has(gapComma) && !s.is(from, dwelling):
			return s.lineBefore(from)
		case !s.isPlaceNamePart(from-1, numbered):
			return from
		}
	}
	return from
}

// isHouseOrFlatPart reports whether token i, which stands just before an address, is part of "12", "Flat 4" or "221B".
func (s *scan) isHouseOrFlatPart(i int) bool {
	listed := s.tokens[i+1].gap.has(gapComma) && s.isNumber(i+1) && !s.is(i-1, dwelling) // a number of its own: "3, 12 Main Street"
	return s.isNumber(i) && s.isAddressWord(i) && !s.isReference(i) && !listed ||
		s.is(i, dwelling) && s.isNumber(i+1) || s.glued(i) && s.isNumber(i-1)
}

// isPlaceNamePart reports whether token i, which stands just before an address, is part of a street's or a building's name.
func (s *scan) isPlaceNamePart(i int, numbered bool) bool {
	return s.isAddressWord(i) && !s.isNumber(i) && (!s.is(i, ordinary) || !s.startsSentence(i) && !numbered || s.is(i, street|streetPrefix)) ||
		s.isLink(i) && (s.isAddressWord(i-1) || s.isLink(i-1) && s.isAddressWord(i-2))
}

// lineBefore returns the start of a line such as "3 The Willows," or "Rose Cottage,"
// that ends before token from, or from itself.
func (s *scan) lineBefore(from int) int {
	if !s.tokens[from].gap.only(gapBlank | gapComma) {
		return from
	}
	i := from - 1
	for i > from-5 && s.isCapital(i) && s.free(i) && s.spaced(i) && (s.isCapital(i-1) || s.isNumber(i-1)) {
		i--
	}
	if i < from-1 && s.free(i) && (s.isHouseNumber(i) && !s.isYear(i) && !s.isReference(i) || s.is(from-1, streetEnding) && i == from-2) {
		return i
	}
	return from
}

// addressGaps can stand between the words of an address.
const addressGaps = gapBlank | gapComma | gapHyphen | gapDot | gapApostrophe | gapSlash | gapOpen | gapClose | gapHash

// growRight takes the rest of the street, the flat, the town, the region and the postcode.
func (s *scan) growRight(to int) int {
	for j, limit := to, to+20; j < limit && s.tokens[j].shape != blank; j++ {
		t := &s.tokens[j]
		if gaps[s.text[s.tokens[j-1].end]] == gapLine {
			t.gap &= addressGaps // drops the marks that start each line of a quoted message
		}
		switch {
		case s.endsAddress(j):
			return to
		case t.gap == 0, t.gap == gapApostrophe && s.size(j) == 1:
		case s.is(j, function) && s.size(j) == 2 && t.shape == upper && !s.style.uncased: // the regions IN, OR and ON
		case !s.isAddressWord(j):
			region := j == to && t.gap.has(gapComma) && !s.is(j, function|referenceCue|phoneCue) && s.isHouseNumber(j+1) && s.size(j+1) == 5
			if !region && !s.isLink(j) || j > to+1 {
				return to
			}
			continue
		case s.resumesProse(j):
			return to
		}
		to = j + 1
	}
	return to
}

// endsAddress reports whether no address can reach token i, because of the punctuation before it or because it is part of a date.
func (s *scan) endsAddress(i int) bool {
	t := &s.tokens[i]
	fullStop := s.endsSentence(i) && (!s.isNumber(i-1) || !s.is(i, dwelling) && !t.gap.has(gapComma))
	return fullStop || !t.gap.only(addressGaps) || t.claim&harmless != 0
}

// resumesProse reports whether token i, though it could be in an address, starts a quantity (", 3 parcels"), a time or a new sentence.
func (s *scan) resumesProse(i int) bool {
	g := s.tokens[i].gap
	if s.isNumber(i) {
		return g.has(gapComma|gapLine) && s.size(i) < 4 && s.spaced(i+1) && s.is(i+1, ordinary) && !s.isCapital(i+1) ||
			s.isNumber(i+1) && s.tokens[i+1].gap == gapColon
	}
	opens := g.has(gapLine) || g.has(gapDot) && g.has(gapSpace)
	return opens && s.is(i, ordinary) && !s.is(i, dwelling|proper|streetPrefix) && s.spaced(i+1) && !s.isAddressWord(i+1)
}
