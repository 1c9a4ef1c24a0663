package detect

import (
	"strings"

	"scrim/pipeline/normalise"
)

// card finds 12 to 19 digits, whole or in groups, that pass the Luhn check.
func (s *scan) card(i int) int {
	const shortest, longest = 12, 19
	if s.isNumber(i) && s.followsListNumber(i+1) {
		return s.card(i + 1) // before the two are read as one number
	}
	if !s.isNumber(i) || s.size(i) < 4 || s.tokens[i].gap.has(gapPlus) && s.size(i) < 14 {
		return 0
	}
	to := i + 1
	for s.size(i) <= 8 && s.isNumber(to) && (s.tokens[to].gap.only(gapSpace|gapHyphen|gapDot) || s.followsTab(to)) &&
		s.size(to-1) >= 4 && len(s.words(i, to+1)) <= longest && (to == i+1 || s.tokens[to].gap == s.tokens[to-1].gap) {
		to++
	}
	if s.isYear(i) && to > i+3 && s.size(i+1) == 4 && s.startsCard(i+1) {
		return i + 1
	}
	if len(s.words(i, to)) < shortest || len(s.words(i, to)) > longest {
		return 0
	}
	// What may be decimals, the end of a code or the columns of a table must look like a card in every way.
	doubtful := s.isNumber(i-1) && s.tokens[i].gap == gapDot || s.followsListNumber(i) || to > i+1 && s.followsTab(i+1)
	if doubtful && s.size(i) != 4 {
		return 0
	}
	for j := to; j > i && len(s.words(i, j)) >= shortest; j-- {
		if number := s.words(i, j); normalise.Luhn(number) && (!doubtful || issued(number)) && s.isCard(i, j, number) {
			return s.report(i, j, KindCard)
		}
	}
	if s.level == Personal && !doubtful && (s.is(s.cue(i, cardCue|referenceCue, 4), cardCue) || to == i+4 && len(s.words(i, to)) == 16 && !s.isReference(i) && !s.isYear(i)) {
		return s.report(i, to, KindCard) // mistyped, but nearly someone's
	}
	return 0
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
	return len(number) <= 19 && normalise.Luhn(number) && (len(number) > 12 || !normalise.Luhn(s.words(i-1, to))) && (issued(number) || isMaestro(number))
}

// isCard judges a number that passes the Luhn check, as one in ten does.
func (s *scan) isCard(i, j int, number string) bool {
	if s.level == Unmistakable {
		inCode := s.glued(j) || s.glued(i) && s.size(i-1) < 2 || s.isNumber(i-1) && s.tokens[i].gap == gapHyphen && s.tokens[i-1].claim&taken == 0
		barcode := len(number) == 13 && j == i+1 && isEAN(number)
		return issued(number) && !inCode && !barcode
	}
	timestamp := number[0] == '1' && len(number)%3 == 1 || len(number) == 14 && strings.HasPrefix(number, "20")
	return issued(number) || isMaestro(number) || !timestamp && !s.isReference(i) && (len(number) != 13 || !isEAN(number))
}

// isMaestro covers the network whose numbers may have any length, and so are not unmistakable.
func isMaestro(number string) bool {
	start := atoi(number[:4])
	return start == 604 || start/100 == 50 || start >= 5600 && start < 5900 || start/100 == 63 || start/100 == 67
}

// issued reports whether a card network uses numbers of this start and length.
func issued(number string) bool {
	start := atoi(number[:4])
	diners := start >= 3000 && start < 3060 || start/100 == 36 || start/100 == 38 || start/100 == 39
	switch len(number) {
	case 12:
		return false
	case 13:
		return start/1000 == 4
	case 14:
		return diners
	case 15:
		return start/100 == 34 || start/100 == 37 || start == 1800 || start == 2131
	case 16:
		return diners || start >= 2200 && start <= 2720 || start/100 == 35 || start >= 4000 && start < 7000 || start/100 == 81
	case 19:
		return start/1000 == 4 || start/100 == 35 || start/100 == 50 || start >= 5600 && start < 7000 || start >= 2200 && start < 2205
	}
	return start/100 == 62 || start/100 == 67 || start/100 == 35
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
	if !s.isNumber(i+1) || s.size(i+1) < 2 || !s.tokens[i+1].gap.only(gapSpace) || s.isNumber(i) {
		return 0
	}
	country := strings.TrimPrefix(s.word(i), "iban")
	if len(country) != 2 || !isLetter(country[0]) {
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
	exact := len(rest) == size
	if normalise.IBAN(country+rest[:size]) && (exact || s.tokens[i+1].gap == 0) && (s.tokens[i+1].gap == 0 || !s.is(i, function) || s.isCapital(i)) ||
		exact && s.level == Personal && s.tokens[i+1].gap == 0 && !s.glued(i) && s.isNumber(to-1) && !s.isReference(i) {
		return s.report(i, to, KindIBAN)
	}
	return 0
}
