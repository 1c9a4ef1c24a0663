package detect

import "strings"

// Streets returns the parts of an address that are a street with a house number,
// and 8 bytes or longer. A town, a postcode or a flat alone is none. It expects
// a value that is known to be an address, or a part of one.
func Streets(address string) (streets []string) {
	const mostTokens = 64
	if len(address) < minLiteral || !strings.ContainsAny(address, "0123456789") {
		return nil
	}
	s := newScan(address)
	defer s.release()
	s.flat = string(s.folded)
	s.classify()
	for i := pad; i < min(s.end, pad+mostTokens); i++ {
		end := s.houseNumberEnd(i)
		if end == 0 {
			continue
		}
		from, to := i, s.streetAfter(i, end)
		if to == 0 {
			from, to = s.streetBefore(i, end), end
		}
		if from != 0 && len(s.source(from, to)) >= minLiteral {
			streets = append(streets, s.source(from, to))
		}
		i = end - 1
	}
	return streets
}

// shortNumber is the most digits of a number that is taken for a house's with no word such as Road beside it.
const shortNumber = 3

func (s *scan) startsLine(i int) bool { return s.tokens[i].gap.has(gapComma | gapLine | gapStop) }

// houseNumberEnd returns the end of 12, 221B or 12-14 at token i, or 0.
func (s *scan) houseNumberEnd(i int) int {
	if !s.isNumber(i) || s.size(i) > 5 || s.glued(i) || s.is(i-1, dwelling) && !s.startsLine(i) {
		return 0
	}
	end := i + 1
	if s.isNumber(end) && s.tokens[end].gap.only(gapHyphen|gapSlash) {
		end++
	}
	if s.glued(end) && s.size(end) == 1 {
		end++
	}
	if s.glued(end) { // SW1A 1AA, 5th
		return 0
	}
	return end
}

// streetAfter returns the end of the street that follows the number from i up to end, or 0.
func (s *scan) streetAfter(i, end int) int {
	if s.startsLine(end) && !s.startsLine(i) { // only a number that stands alone reaches over a comma: 12, rue de la Paix
		return 0
	}
	to := end
	for ; to < min(s.end, end+8) && (to == end || !s.startsLine(to)) && (s.hasLetters(to) || s.glued(to+1) && s.size(to+1) == 2); to++ {
		if s.endsStreet(to) && (to > end || !s.is(to, street|streetEnding)) && (s.startsLine(to+1) || !s.endsStreet(to+1)) {
			return to + 1
		}
	}
	switch {
	case len(s.words(end, to)) < 4 || !s.startsLine(i) && !s.is(end, streetPrefix):
		return 0
	case s.is(end, streetPrefix):
	case s.startsLine(end) || s.is(to-1, proper) && to == end+1:
		return 0
	case len(s.words(i, end)) <= shortNumber+btoi(!s.isNumber(end-1)): // 4 The Willows, but not 8001 Zürich
	case i != pad || !strings.ContainsAny(s.words(to, s.end), "0123456789"): // unless the postcode comes later
		return 0
	}
	return to
}

// streetBefore returns the start of the street that precedes the number from i up to end, or 0.
func (s *scan) streetBefore(i, end int) int {
	if s.startsLine(i) && !s.startsLine(end) || !s.hasLetters(i-1) || s.size(i) > shortNumber+1 {
		return 0
	}
	from := i - 1
	for from > i-8 && !s.startsLine(from) && s.hasLetters(from-1) {
		from--
	}
	named := s.is(from, streetPrefix) || s.is(i-1, street) || isStreetCompound(s.word(i-1), true)
	plain := s.size(i) <= shortNumber && !s.startsLine(i) && s.startsLine(end) && !s.is(i-1, proper) && s.word(i-1) != "cedex"
	if named || plain { // Damrak 12, but not Dublin 12
		return from
	}
	return 0
}

func (s *scan) endsStreet(i int) bool {
	return s.is(i, street|streetEnding) || isStreetCompound(s.word(i), false)
}
