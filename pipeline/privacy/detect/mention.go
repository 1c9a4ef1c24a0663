package detect

import (
	"slices"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// findKnown finds the known values. It leaves single words of names to findNames,
// which judges them by their neighbours. In public text it indexes only the kinds
// of value that the text could hold.
func (s *scan) findKnown(k *Known) {
	if s.level == Personal {
		s.findSpelled(k.index(everything))
		s.findLiterals()
		s.findPrices()
		return
	}
	if len(s.text) >= minLiteral {
		s.findSensitive(k)
	}
	letters := 0
	for i := pad; i < s.end && letters < 2; i++ {
		if s.hasLetters(i) && (s.size(i) > 1 || !s.glued(i)) { // not the T and Z of a timestamp
			letters += 1 + btoi(s.size(i) >= minGluedName)
		}
	}
	if letters >= 2 {
		s.findSpelled(k.index(fullNames))
	}
	if s.hasGap(pad, s.end, gapAt) {
		s.findSpelled(k.index(emails))
	}
}

func (s *scan) findSpelled(x *index) {
	s.known = x
	spelled := &x.spelled
	claimed := 0
	for i := pad; i < s.end; i++ {
		if s.isNumber(i) && s.isNumber(i-1) && s.level == Personal {
			s.paddedAmount(i)
		}
		s.matches(spelled, i, func(to int, hash uint64) {
			e := spelled.get(hash, s.owner)
			for e != nil && (!s.mentions(i, to, e) || s.endsOtherPhone(i, to, e)) {
				e = spelled.following(e)
			}
			switch {
			case e == nil:
			case s.level == Personal && (e.use == useInitials || e.use == useSurname || e.use == useFullName && s.followsGivenName(i)) && to-i <= maxName:
				s.claim(i, to, named) // perhaps a relative: Siobhan P. Murphy
			default:
				s.claim(max(i, claimed), to, taken)
				claimed = max(claimed, to)
				for j := i; s.level == Personal && e.use == useFullName && j < min(to, i+maxName); j++ {
					s.remember(j, certain)
				}
				s.found = append(s.found, candidate{s.span(i, to, KindKnown, s.tagOf(e)), rankKnown})
			}
		})
	}
}

func (s *scan) followsGivenName(i int) bool {
	return s.spaced(i) && s.isCapital(i-1) && s.is(i-1, given) && !s.is(i-1, ordinary) && s.free(i-1)
}

// tagOf returns an entry's tag, or -1 if several records share the value. In public text another record's value gets no
// tag either: if Virginia Beach stands there as a city, a customer's pseudonym in its place would reveal her name.
func (s *scan) tagOf(e *entry) int {
	if e.owner != s.owner && (e.shared || s.level == Unmistakable) {
		return -1
	}
	return e.tag
}

// mentions reports whether tokens that spell an entry are distinctive enough to mean it.
func (s *scan) mentions(i, to int, e *entry) bool {
	public, namespace := s.level == Unmistakable, s.known.values[e.value].Form.Namespace
	switch {
	case e.owner != s.owner && to-i < 64 && s.allowed(i, to):
		return false
	case public && namespace == normalise.Email:
		return s.hasGap(i+1, min(to, i+64), gapAt)
	case public && namespace == normalise.Address:
		return strings.ContainsAny(s.words(i, min(to, i+64)), "0123456789") // not the town alone
	case public && e.reversed && to-i > 1 && s.tokens[to-1].shape == lower && !s.hasGap(i+1, min(to, i+maxName), gapComma):
		return false // a white rose is not Rose White
	case s.tokens[i].shape == ideograph, e.use == useSurname:
		return to-i > 1
	case e.use == useFullName, e.use == useInitials:
		return s.mentionsName(i, to, e.use)
	case e.use == useAmount && !s.groupedAsAmount(i, to, int(e.decimals)), e.use == useKey && len(s.words(i, to)) < minStranger:
		return false
	}
	return s.mentionsValue(i, to, e)
}

// mentionsName is mentions for a full name, or one with initials: A. Long is neither "a long" nor "along".
func (s *scan) mentionsName(i, to int, spelling use) bool {
	switch {
	case s.hasGap(i+1, min(to, i+maxName), gapStop):
		return false
	case spelling == useFullName && (to-i > 1 || s.size(i) >= minGluedName):
		return true
	case to-i == 1:
		return s.level == Personal && !s.is(i, ordinary|rare)
	}
	return s.isCapital(i) && s.isCapital(to-1) || s.level == Personal && !s.is(i, function) && !s.is(to-1, function)
}

// mentionsValue is mentions for a value that is no name. The owner's may be shorter than another record's.
func (s *scan) mentionsValue(i, to int, e *entry) bool {
	own, size, several := e.owner == s.owner, len(s.words(i, to)), to-i > 1
	switch {
	case size >= minLiteral && several:
		return true
	case size < minLiteral && (s.continuesCode(i) || s.continuesCode(to)):
		return false
	case s.isNumber(i) && s.isNumber(to-1):
		return size >= minStranger || own && size >= minOwnNumber && (several || !s.isYear(i))
	case several:
		return (own || size >= minStranger) && (!s.is(i, function) || !s.is(to-1, function))
	case own && e.use != useKey && size > minOwnWord:
		return !s.is(i, function) && !slices.Contains(placeholders, s.word(i))
	}
	return !s.is(i, ordinary) && (own || size > minOwnWord && (s.isCapital(i) || !s.is(i, rare)))
}

var placeholders = strings.Fields("true false null none unknown other empty default")

func (s *scan) hasGap(i, j int, kinds gap) bool {
	for ; i < j; i++ {
		if s.tokens[i].gap.has(kinds) {
			return true
		}
	}
	return false
}

// continuesCode reports whether tokens i-1 and i belong to one code or number: A1, 10:30, 1,200.
func (s *scan) continuesCode(i int) bool {
	if s.is(i, currency) || s.is(i-1, currency) {
		return false
	}
	return s.glued(i) || s.isNumber(i) && s.isNumber(i-1) && s.tokens[i].gap.only(gapDot|gapComma|gapColon|gapHyphen|gapSlash)
}

// continuesItem is continuesCode for a form that has no comma or slash, so that either may divide a list of them.
func (s *scan) continuesItem(i int) bool {
	return s.continuesCode(i) && !s.tokens[i].gap.has(gapComma|gapSlash)
}

func (s *scan) isYear(i int) bool {
	return s.isNumber(i) && s.size(i) == 4 && (s.word(i)[:2] == "19" || s.word(i)[:2] == "20")
}

func (s *scan) groupedAsAmount(i, to, decimals int) bool {
	if decimals > 0 {
		if to--; to == i || s.size(to) != decimals || !s.tokens[to].gap.only(gapDot|gapComma) {
			return false
		}
	}
	for j := i + 1; j < to; j++ {
		lakh := s.size(j) == 2 && j < to-1
		if s.size(j) != 3 && !lakh || !s.tokens[j].gap.only(gapDot|gapComma|gapSpace|gapApostrophe) {
			return false
		}
	}
	return true
}

// paddedAmount finds a known amount whose decimals, at token last, go on in zeros: 1234.500.
func (s *scan) paddedAmount(last int) {
	const mostGroups = 6
	point, decimals := s.tokens[last].gap, strings.TrimRight(s.word(last), "0")
	if point != gapDot && point != gapComma || s.size(last) < 3 || len(decimals) == s.size(last) || s.continuesItem(last+1) {
		return
	}
	for i := last - 1; i >= last-mostGroups && s.isNumber(i) && s.groupedAsAmount(i, last, 0); i-- {
		thousands := s.size(last) == 3 && s.size(i) <= 3 && (i+1 == last || s.tokens[i+1].gap == point)
		if thousands || s.continuesCode(i) {
			continue
		}
		digits, spelled := s.words(i, last)+decimals, &s.known.spelled
		for e := spelled.get(hashOf(digits), s.owner); e != nil; e = spelled.following(e) {
			if e.use == useAmount && int(e.decimals) == len(decimals) && (e.owner == s.owner || len(digits) >= minStranger) {
				s.reportKnown(i, last+1, e)
				break
			}
		}
	}
}

// findLiterals finds every exact occurrence of the owner's values of 8 or more bytes, as Find promises.
// It works on bytes, so that it depends on none of the judgements that the other detectors make.
func (s *scan) findLiterals() {
	t, text := &s.known.literals, s.text
	for i := 0; i+minLiteral <= len(text) && len(t.entries) > 0; i++ {
		for at := t.lengthsAt(text[i:]); at != 0; at = t.lengths[at-1].next {
			l := t.lengths[at-1]
			end := i + int(l.size)
			if end > len(text) || end < len(text) && isAlnum(text[end]) && isAlnum(text[end-1]) {
				continue
			}
			if e := t.get(s.literal.of(text, i, l), s.owner); e != nil && e.owner == s.owner {
				s.found = append(s.found, candidate{Span{i, end, KindKnown, e.tag}, rankLiteral})
			}
		}
		for isAlnum(text[i]) && i+1 < len(text) && isAlnum(text[i+1]) {
			i++
		}
	}
}

// knownPhone returns the entry of the known number that the tokens are, in any form.
func (s *scan) knownPhone(i, j int) *entry {
	number := s.words(i, j)
	if s.known == nil || len(number) < phoneTail {
		return nil
	}
	facts := &s.known.facts
	for e := facts.get(hashOf(number[len(number)-phoneTail:]), s.owner); e != nil; e = facts.following(e) {
		v, at := s.known.values[e.value], s.span(i, j, KindPhone, -1)
		if normalise.Relate(s.text[at.Start:at.End], normalise.Form{Namespace: normalise.Phone}, v.Text, v.Form) != normalise.Different {
			return e
		}
	}
	return nil
}

// reportKnown records the tokens from i up to j as an entry's value, and returns j.
func (s *scan) reportKnown(i, j int, e *entry) int {
	if e.owner == s.owner || !s.allowed(i, j) {
		s.claim(i, j, taken)
		s.found = append(s.found, candidate{s.span(i, j, KindKnown, s.tagOf(e)), rankKnown})
	}
	return j
}
