package detect

import (
	"net/netip"
	"slices"
	"strings"

	"scrim/pipeline/model/record"
)

// findShapes finds what can be told by its form or checksum. Each detector
// takes the token where its shape would start, and returns the token after
// the shape, or 0.
func (s *scan) findShapes() {
	for i := pad; i < s.end; i++ {
		if s.tokens[i].gap.has(gapAt) || s.tokens[i].gap.has(gapOpen) && s.word(i) == "at" {
			s.email(i)
		}
	}
	for i := pad; i < s.end; {
		t, next := &s.tokens[i], &s.tokens[i+1]
		if t.shape != digits && next.shape != digits && next.gap.has(gapBlank) && t.class&(secretCue|calendar) == 0 && !t.gap.has(gapHyphen|gapAt) {
			i++ // a plain word
			continue
		}
		i = max(i+1, s.shapeAt(i))
	}
}

var (
	unmistakableShapes = []func(*scan, int) int{(*scan).uuid, (*scan).iban, (*scan).vendorKey, (*scan).privateKey, (*scan).card}
	personalShapes     = []func(*scan, int) int{
		(*scan).uuid, (*scan).url, (*scan).handle, (*scan).iban, (*scan).vendorKey, (*scan).privateKey, (*scan).labelledSecret, (*scan).randomKey,
		(*scan).ip, (*scan).date, (*scan).card, (*scan).nationalID, (*scan).labelledID, (*scan).phone,
	}
)

func (s *scan) shapeAt(i int) int {
	detectors := personalShapes
	if s.level == Unmistakable {
		detectors = unmistakableShapes
	}
	for _, detect := range detectors {
		if to := detect(s, i); to != 0 {
			return to
		}
	}
	return 0
}

// run returns the end of the tokens from i that only the given gaps divide, up to a limit.
func (s *scan) run(i int, kinds gap, limit int) int {
	j := i + 1
	for j < i+limit && s.tokens[j].gap.only(kinds) && s.tokens[j].shape != ideograph {
		j++
	}
	return j
}

// email reports the address around token at, which is the token after an @ or the "at" of name[at]host.
func (s *scan) email(at int) {
	host := at
	if s.tokens[at].gap.has(gapOpen) && s.tokens[at+1].gap.has(gapClose) {
		host++
	} else if g := s.tokens[at].gap; !g.only(gapAt|gapUnderscore|gapHyphen|gapDot|gapSpace|gapQuote) || g.has(gapSpace) && s.text[s.tokens[at].start-1] != ' ' {
		return
	}
	const local = gapDot | gapHyphen | gapUnderscore | gapPlus | gapApostrophe | gapPercent | gapAmpersand
	from := at - 1
	for from > pad && s.tokens[from].gap.only(local) && (s.tokens[from-1].shape == ideograph) == (s.tokens[from].shape == ideograph) {
		from--
	}
	to := s.run(host, gapDot|gapHyphen|gapUnderscore, len(s.tokens))
	for to > host+1 && (s.tokens[to-1].gap != gapDot || !s.hasLetters(to-1) || s.size(to-1) < 2) {
		to--
	}
	if to > host+2 && slices.Contains(fileTypes, s.word(to-1)) && lexicon().class(s.tokens[to-2].hash)&topLevel != 0 {
		to-- // jo@example.com.pdf
	}
	switch {
	case from < pad || to <= host+1 || slices.Contains(fileTypes, s.word(to-1)): // logo@2x.png
	case s.scanner.allowedEmail(s.source(from, to)):
		s.claim(from, to, allowed)
	default:
		s.report(from, to, KindEmail)
	}
}

var fileTypes = strings.Fields("png jpg jpeg gif svg webp pdf")

// url finds an address with a scheme, with www, or under a common top-level domain.
func (s *scan) url(i int) int {
	next := s.tokens[i+1].gap
	if s.tokens[i].claim&(taken|allowed) == taken && s.tokens[i].gap.has(gapAt|gapDot) || next.has(gapBlank) {
		return 0
	}
	host := i
	if next == gapColon|gapSlash && s.hasLetters(i) {
		host++
	} else if !s.isDomain(i) {
		return 0
	}
	start := int(s.tokens[i].start)
	end := len(s.text)
	if n := strings.IndexFunc(s.text[start:], endsURL); n >= 0 {
		end = start + n
	}
	end = start + len(strings.TrimRight(s.text[start:end], ".,;:!?)]}'*"))
	if _, to := s.tokensIn(start, end); s.allowed(host+btoi(s.word(host) == "www"), to) {
		s.claim(i, to, allowed)
		return to
	}
	return s.reportBytes(start, end, KindURL)
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func endsURL(r rune) bool {
	return r <= ' ' || r == '"' || r == '<' || r == '>' || r == 0xA0 || r >= 0x2000 && r < 0x3040
}

func (s *scan) isDomain(i int) bool {
	if s.tokens[i].gap.only(gapDot|gapHyphen|gapUnderscore) || s.tokens[i].gap.has(gapAt) {
		return false
	}
	to := s.run(i, gapDot|gapHyphen, 24)
	last := to - 1
	if last == i || s.tokens[last].gap != gapDot || s.tokens[to].gap.has(gapAt) {
		return false
	}
	// "Delivered.It" and "done.no" are sentences that lack a space.
	return s.word(i) == "www" || s.is(last, topLevel) && s.tokens[last].shape != capitalised && len(s.words(i, last)) > 2 &&
		(!s.is(last, function) || last > i+1 || !s.is(i, ordinary))
}

// handle finds @jsmith_84.
func (s *scan) handle(i int) int {
	t := &s.tokens[i]
	if !t.gap.has(gapAt) || !t.gap.has(gapBlank|gapOpen) || s.text[t.start-1] != '@' || !s.hasLetters(i) || !s.free(i) {
		return 0
	}
	to := s.run(i, gapUnderscore|gapDot, maxName)
	if to == i+1 && (s.is(i, ordinary|proper|given|family) || s.size(i) < 4) { // @home; a name is left to findNames
		return 0
	}
	return s.report(i, to, KindAccount)
}

func (s *scan) uuid(i int) int {
	const size = 36
	start := int(s.tokens[i].start)
	if start+size > len(s.text) || s.text[start+8] != '-' || !record.IsUUID(s.text[start:start+size]) {
		return 0
	}
	_, to := s.tokensIn(start, start+size)
	s.claim(i, to, harmless)
	return to
}

// ip finds IPv4, IPv6 and hardware addresses.
func (s *scan) ip(i int) int {
	if s.glued(i) {
		return 0
	}
	if (s.isNumber(i) && s.tokens[i+3].gap == gapDot && !s.continuesItem(i) || s.tokens[i].gap == gapHyphen) && s.run(i, gapDot, 5) == i+4 {
		return s.ipv4(i)
	}
	if start := int(s.tokens[i].start); startsWithHardwareAddress(s.text[start:]) {
		return s.reportBytes(start, start+hardwareSize, KindIP)
	}
	if !s.hasGap(i+1, i+5, gapColon) {
		return 0
	}
	to := s.run(i, gapColon|gapDot, 40)
	address := s.source(i, to)
	// A network such as 2001:db8:: ends after its last token.
	if start := int(s.tokens[i].start); strings.IndexByte(address, ':') == len("2001") && strings.HasPrefix(s.text[start+len(address):], "::") {
		if _, err := netip.ParseAddr(address + "::"); err == nil {
			return s.reportBytes(start, start+len(address+"::"), KindIP)
		}
	}
	if strings.Count(address, ":") < 2 || !strings.ContainsAny(address, "0123456789") {
		return 0
	}
	hardware := len(address) == hardwareSize && strings.Count(address, ":") == 5
	if _, err := netip.ParseAddr(address); err != nil && !hardware {
		return 0
	}
	return s.report(i, to, KindIP)
}

// ipv4 judges the four tokens from i, which dots divide.
func (s *scan) ipv4(i int) int {
	for j := i; j < i+4; j++ {
		if !s.isNumber(j) || s.size(j) > 3 || atoi(s.word(j)) > 255 {
			return 0
		}
	}
	if before := s.word(i - 1); before == "version" || before == "v" || before == "firmware" {
		s.claim(i, i+4, harmless)
		return i + 4
	}
	return s.report(i, i+4, KindIP)
}

const hardwareSize = len("00:00:00:00:00:00")

// startsWithHardwareAddress recognises 00-1A-2B-3C-4D-5E. Without a letter, such pairs are left to the other detectors.
func startsWithHardwareAddress(text string) bool {
	if len(text) < hardwareSize || len(text) > hardwareSize && isAlnum(text[hardwareSize]) {
		return false
	}
	lettered := false
	for i := range hardwareSize {
		switch b := toLower(text[i]); {
		case i%3 == 2 && b == '-', i%3 != 2 && isDigit(b):
		case i%3 != 2 && 'a' <= b && b <= 'f':
			lettered = true
		default:
			return false
		}
	}
	return lettered
}
