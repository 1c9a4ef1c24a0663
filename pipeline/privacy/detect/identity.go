package detect

import (
	"slices"

	"scrim/pipeline/privacy/normalise"
)

// nationalShapes are identifiers whose form is enough: 9 is a digit, A a letter.
// Where a country's last character is a checksum, check tests it.
var nationalShapes = map[string]func(id string) bool{
	"999-99-9999":        nil, // United States
	"999 99 9999":        nil,
	"999.99.9999":        nil,
	"AA999999A":          isNINO, // United Kingdom
	"AA 99 99 99 A":      isNINO,
	"AA 999999 A":        isNINO,
	"9999999A":           isPPSN, // Ireland
	"9999999AA":          isPPSN,
	"99999999A":          isDNI, // Spain
	"99999999-A":         isDNI,
	"A9999999A":          isDNI,
	"A-9999999-A":        isDNI,
	"AAAAAA99A99A999A":   nil, // Italy
	"999.999.999-99":     nil, // Brazil
	"99.99.99-999.99":    nil, // Belgium
	"999.9999.9999.99":   nil, // Switzerland
	"AAAA999999AAAAAA99": nil, // Mexico
	"AAAAA9999A":         nil, // India
	"999999-999A":        nil, // Finland

	"999999-9999":           normalise.Luhn, // Sweden
	"99999999-9999":         func(id string) bool { return normalise.Luhn(id[2:]) },
	"9 99 99 99 999 999 99": nil, // France
}

func isNINO(id string) bool { return id[8] <= 'd' }

func isPPSN(id string) bool {
	sum := 0
	for i := range 7 {
		sum += int(id[i]-'0') * (8 - i)
	}
	if len(id) == 9 && id[8] != 'w' {
		sum += 9 * int(id[8]-'a'+1)
	}
	return id[7] == "wabcdefghijklmnopqrstuv"[sum%23]
}

func isDNI(id string) bool {
	first := int(id[0] - '0')
	if !isDigit(id[0]) {
		first = int(id[0]) - 'x'
	}
	return first >= 0 && id[8] == "trwagmyfpdxbnjzsqvhlcke"[(first*10_000_000+atoi(id[1:8]))%23]
}

func (s *scan) nationalID(i int) int {
	const shortest, longest = 8, 21
	if s.continuesItem(i) || !s.isNumber(i) && (!s.isNumber(i+1) || s.size(i) > 2 && !s.glued(i+1)) {
		return 0
	}
	var room [longest]byte
	mask := room[:0]
	for j := i; len(mask)+s.size(j)+btoi(j > i && s.tokens[j].gap != 0) <= longest; j++ {
		if j > i && s.tokens[j].gap != 0 {
			separator := slices.Index([]gap{gapSpace, gapHyphen, gapDot}, s.tokens[j].gap)
			if separator < 0 {
				return 0
			}
			mask = append(mask, " -."[separator])
		}
		if !s.isNumber(j) && s.size(j) > 2 && !s.glued(j) && !s.glued(j+1) {
			return 0
		}
		for range s.size(j) {
			mask = append(mask, "A9"[btoi(s.isNumber(j))])
		}
		if len(mask) < shortest || s.continuesItem(j+1) {
			continue
		}
		// The American form counts even where it is called a reference.
		if check, ok := nationalShapes[string(mask)]; ok && (check == nil || check(s.words(i, j+1))) && (string(mask) == "999-99-9999" || !s.isReference(i)) {
			return s.report(i, j+1, KindNationalID)
		}
	}
	return 0
}

// labelledID finds a code of five or more digits soon after a word such as "passport" or "account".
func (s *scan) labelledID(i int) int {
	if !s.isNumber(i) && !s.glued(i+1) && (s.size(i) > 3 || !s.isNumber(i+1) || s.is(i, ordinary) && s.size(i) > 1 || !s.isCapital(i)) {
		return 0
	}
	label := s.cue(i, identityCue|accountCue|referenceCue|phoneCue, 5)
	if !s.is(label, identityCue|accountCue) || s.isMoney(i, i+1) {
		return 0
	}
	kind := KindNationalID
	if s.is(label, accountCue) {
		kind = KindAccount
		for j := label + 1; j < i; j++ {
			if !isLinkWord(s.word(j)) && !s.is(j, abbreviation) {
				return 0
			}
		}
	}
	to, count := i, 0
	for ; to < i+24; to++ {
		g := s.tokens[to].gap
		if to > i && !g.only(gapHyphen|gapDot|gapSlash) && (g != gapSpace || !s.isNumber(to) && (s.tokens[to].shape != upper || s.size(to) > 3)) {
			break
		}
		if s.isNumber(to) {
			count += s.size(to)
		}
	}
	if count < 5+btoi(kind == KindAccount) || s.isMoney(i, to) {
		return 0
	}
	return s.report(i, to, kind)
}
