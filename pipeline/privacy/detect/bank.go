package detect

import (
	"slices"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// The digits of a card's number.
const shortestCard, longestCard = 12, 19

// card finds 12 to 19 digits, whole or in groups, that pass the Luhn check.
func (s *scan) card(i int) int {
	switch {
	case !s.isNumber(i):
		return 0
	case s.followsListNumber(i + 1):
		return s.card(i + 1) // before the two are read as one number
	case s.size(i) < 4, s.tokens[i].gap.has(gapPlus) && s.size(i) < 14:
		return 0
	}
	to := s.cardGroupsEnd(i)
	if s.isYear(i) && to > i+3 && s.size(i+1) == 4 && s.startsCard(i+1) {
		return i + 1
	}
	// What may be decimals, the end of a code or the columns of a table must look like a card in every way.
	doubtful := s.isNumber(i-1) && s.tokens[i].gap == gapDot || s.followsListNumber(i) || to > i+1 && s.followsTab(i+1)
	if len(s.words(i, to)) > longestCard || doubtful && s.size(i) != 4 {
		return 0
	}
	for j := to; len(s.words(i, j)) >= shortestCard; j-- {
		if number := s.words(i, j); normalise.Luhn(number) && (!doubtful || issued(number)) && s.isCard(i, j, number) {
			return s.report(i, j, KindCard)
		}
	}
	if !doubtful && s.isMistypedCard(i, to) {
		return s.report(i, to, KindCard)
	}
	return 0
}

// cardGroupsEnd returns the end of the groups of digits from token i that share one separator and could be one card.
func (s *scan) cardGroupsEnd(i int) int {
	to := i + 1
	for s.size(i) <= 8 && s.isNumber(to) && (s.tokens[to].gap.only(gapSpace|gapHyphen|gapDot) || s.followsTab(to)) &&
		s.size(to-1) >= 4 && len(s.words(i, to+1)) <= longestCard && (to == i+1 || s.tokens[to].gap == s.tokens[to-1].gap) {
		to++
	}
	return to
}

// isMistypedCard reports whether digits that fail the Luhn check are labelled or grouped as a card, and so are nearly someone's.
func (s *scan) isMistypedCard(i, to int) bool {
	size := len(s.words(i, to))
	return s.level == Personal && size >= shortestCard &&
		(s.is(s.cue(i, cardCue|referenceCue, 4), cardCue) || to == i+4 && size == 16 && !s.isReference(i) && !s.isYear(i))
}

// followsListNumber reports whether token i is a group of four in 1.4111 or 1-4111.
func (s *scan) followsListNumber(i int) bool {
	return s.size(i) == 4 && s.size(i-1) < 4 && s.isNumber(i-1) && (s.tokens[i].gap == gapDot || s.tokens[i].gap == gapHyphen)
}

func (s *scan) followsTab(i int) bool {
	return s.tokens[i].gap == gapLine && s.text[s.tokens[i-1].end:s.tokens[i].start] == "\t"
}

// startsCard reports whether the groups from token i are a whole card, so that a year before them is no part of it.
func (s *scan) startsCard(i int) bool {
	to := i
	for s.isNumber(to) && to < i+5 {
		to++
	}
	number := s.words(i, to)
	return len(number) <= longestCard && normalise.Luhn(number) && (len(number) > 12 || !normalise.Luhn(s.words(i-1, to))) && (issued(number) || isMaestro(number))
}

// isCard reports whether a number that passes the Luhn check is a card. One number in ten passes by chance.
func (s *scan) isCard(i, j int, number string) bool {
	if s.level == Unmistakable {
		inCode := s.glued(j) || s.glued(i) && s.size(i-1) < 2 || s.isNumber(i-1) && s.tokens[i].gap == gapHyphen && s.tokens[i-1].claim&taken == 0
		barcode := len(number) == 13 && j == i+1 && isEAN(number)
		return issued(number) && !inCode && !barcode
	}
	timestamp := number[0] == '1' && len(number)%3 == 1 || len(number) == 14 && strings.HasPrefix(number, "20")
	return issued(number) || isMaestro(number) || !timestamp && !s.isReference(i) && (len(number) != 13 || !isEAN(number))
}

// isMaestro reports whether a number starts as a Maestro card does. Those have any length, so they are sought only in free text.
func isMaestro(number string) bool {
	start := atoi(number[:4])
	return start == 604 || start/100 == 50 || start >= 5600 && start < 5900 || start/100 == 63 || start/100 == 67
}

// issued reports whether a card network uses numbers of this start and length.
func issued(number string) bool {
	start := atoi(number[:4])
	ranges, listed := cardRanges[len(number)]
	if !listed {
		ranges = [][2]int{{3500, 3599}, {6200, 6299}, {6700, 6799}} // networks whose numbers vary in length
	}
	return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= start && start <= r[1] })
}

// cardRanges gives, for each length of number, the lowest and highest of the first four digits that the networks use.
var cardRanges = map[int][][2]int{
	12: {},
	13: {{4000, 4999}},
	14: {{3000, 3059}, {3600, 3699}, {3800, 3999}},
	15: {{1800, 1800}, {2131, 2131}, {3400, 3499}, {3700, 3799}},
	16: {{2200, 2720}, {3000, 3059}, {3500, 3699}, {3800, 6999}, {8100, 8199}},
	19: {{2200, 2204}, {3500, 3599}, {4000, 5099}, {5600, 6999}},
}

func isEAN(number string) bool {
	sum := 0
	for i := range len(number) {
		sum += int(number[i]-'0') * (1 + i%2*2)
	}
	return sum%10 == 0
}

// ibanLengths gives each country's length, from the ISO 13616 registry.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 " +
	"EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 " +
	"LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24 " +
	"RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20"

// iban finds an account of its country's length. In free text it may be mistyped.
func (s *scan) iban(i int) int {
	country := strings.TrimPrefix(s.word(i), "iban")
	if len(country) != 2 || !isLetter(country[0]) || !s.isNumber(i+1) || s.size(i+1) < 2 || !s.tokens[i+1].gap.only(gapSpace) {
		return 0
	}
	if to := s.run(i, 0, 34); s.level == Personal && len(s.words(i+1, to)) <= 32 && normalise.IBAN(country+s.words(i+1, to)) {
		return s.report(i, to, KindIBAN) // whatever the country, the checksum is enough
	}
	at := strings.Index(ibanLengths, string([]byte{country[0] &^ 0x20, country[1] &^ 0x20}))
	if at < 0 {
		return 0
	}
	size := atoi(ibanLengths[at+2:at+4]) - len(country)
	to := i + 2
	for len(s.words(i+1, to)) < size && s.tokens[to].gap.only(gapSpace|gapHyphen|gapDot) {
		to++
	}
	rest := s.words(i+1, to)
	if len(rest) < size {
		return 0
	}
	exact, touching := len(rest) == size, s.tokens[i+1].gap == 0
	mistyped := exact && touching && s.level == Personal && !s.glued(i) && s.isNumber(to-1) && !s.isReference(i)
	if mistyped || normalise.IBAN(country+rest[:size]) && (touching || exact && (!s.is(i, function) || s.isCapital(i))) {
		return s.report(i, to, KindIBAN)
	}
	return 0
}
