package detect

import (
	"slices"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// maxName is the most tokens that one name is taken to have.
const maxName = 8

// findNames finds each word that must be a name, and extends the name over the neighbouring words that belong to it.
func (s *scan) findNames() {
	if s.known != nil && len(s.known.parts.entries) > 0 {
		s.markParts()
	}
	s.vote()
	for i := pad; i < s.end; i++ {
		t := &s.tokens[i]
		if t.claim&(taken|allowed) != 0 || t.claim&(ownPart|named) == 0 && (!s.mayBeName(i) || !s.startsName(i)) {
			continue
		}
		from, to := i, i+1
		for from > i-maxName/2 && s.extendsLeft(from) {
			from--
		}
		for to < from+maxName {
			next := s.extendsRight(from, to)
			if next == 0 {
				break
			}
			to = next
		}
		if !s.isOrganisation(from, to) {
			s.reportName(from, to)
		}
		i = to - 1
	}
	s.findRepeats()
}

// findRepeats finds "Green" once the text has called someone "Mrs Green".
func (s *scan) findRepeats() {
	for i := pad; i < s.end && len(s.named) > 0; i++ {
		if s.free(i) && slices.Contains(s.named, s.tokens[i].hash) && (s.isCapital(i) && !s.inHeading(i, i+1) && !s.style.uncased || s.unusual(i)) {
			s.reportName(i, i+1)
		}
	}
}

// startsSentence reports whether token i would have a capital whatever it is.
func (s *scan) startsSentence(i int) bool {
	g := s.tokens[i].gap
	return g.has(gapLine|gapColon|gapQuote|gapAngle|gapOther) || g.has(gapHyphen|gapSlash|gapApostrophe) && g.has(gapSpace) || s.endsSentence(i)
}

// unusual reports whether token i is no ordinary word, nor made from one.
func (s *scan) unusual(i int) bool {
	if !s.hasLetters(i) || s.size(i) < 2 || s.is(i, ordinary|proper|foreign) {
		return false
	}
	return s.is(i, given|family) || !s.inflected(i) && !s.isShorthand(i)
}

// signsOff reports whether token i is alone on the line after "Thanks," or the like.
func (s *scan) signsOff(i int) bool {
	return s.tokens[i].gap.has(gapComma|gapLine) && s.tokens[i].gap.only(gapBlank|gapComma|gapHyphen) && s.tokens[i+1].gap.has(gapLine) &&
		slices.Contains([]string{"thanks", "thx", "regards", "rgds", "best", "cheers", "sincerely", "wishes", "faithfully"}, s.word(i-1))
}

// isName reports whether token i is a name, by itself or by the words beside it.
func (s *scan) isName(i int) bool {
	t := &s.tokens[i]
	if s.glued(i) || s.glued(i+1) || s.size(i) < 2 || s.is(i, title) && !s.is(i-1, title) || t.gap == gapApostrophe && t.shape == lower && s.size(i) < 3 ||
		s.tokens[i+1].gap == gapApostrophe && s.word(i+1) == "t" {
		return false
	}
	if s.afterTitle(i) {
		return s.hasTellingCapital(i) && !s.is(i, function) || s.is(i, family|given) && (!s.is(i, function) || s.isCapital(i)) || s.unusual(i)
	}
	if s.is(i, given) && s.signsOff(i) {
		return true
	}
	if s.isThing(i) {
		return false
	}
	switch t.shape {
	case capitalised:
		return s.isCapitalisedName(i)
	case ideograph, caseless:
		return !s.style.foreign && s.afterNameLabel(i)
	}
	return s.isUncasedName(i)
}

func (s *scan) afterTitle(i int) bool {
	for n := 0; n < 2 && s.isInitial(i-1) && s.is(i-2, title); n++ {
		i--
	}
	if !s.is(i-1, title) || !s.tokens[i].gap.only(gapSpace|gapDot) || s.endsSentence(i) {
		return false
	}
	if s.word(i-1) == "ms" && (s.isNumber(i-2) && !s.isCapital(i-1) || s.tokens[i-1].shape == upper && s.tokens[i].shape != upper) {
		return false // 20 ms, MS Teams
	}
	// After a title that is also a word, such as "miss", an ordinary word counts only if it is a listed name with a capital.
	return !s.is(i-1, ordinary) || !s.is(i, ordinary) || s.hasTellingCapital(i) && s.is(i, given|family)
}

// afterNameLabel recognises "name is", "Name:" and "signed by".
func (s *scan) afterNameLabel(i int) bool {
	if word := s.word(i - 1); word == "is" || word == "was" || word == "s" || word == "ist" || word == "es" {
		i--
	} else if word == "by" || !s.tokens[i].gap.only(gapBlank|gapColon|gapQuote) {
		return word == "by" && s.word(i-2) == "signed"
	}
	return slices.Contains(nameLabels, s.word(i-1)) && !s.is(i-2, organisation|referenceCue)
}

var nameLabels = strings.Fields("name surname firstname lastname nombre nom naam nome")

// introduced reports whether the words before token i lead to a person: "spoke to", "her son".
func (s *scan) introduced(i int) bool {
	if !s.tokens[i].gap.only(gapSpace|gapColon|gapComma|gapOpen|gapSlash) || s.tokens[i].gap == 0 {
		return false
	}
	if s.is(i-1, personCue) || s.word(i-2) == "i" && (s.word(i-1) == "m" || s.word(i-1) == "am") {
		return true
	}
	return s.is(i-2, personCue|personVerb) && slices.Contains([]string{"to", "with", "w", "by", "for", "is", "from", "me"}, s.word(i-1))
}

// acts reports whether what follows token i is said of people: "called", "'s wife".
func (s *scan) acts(i int) bool {
	g := s.tokens[i+1].gap
	return g == gapSpace && s.is(i+1, personVerb) || g == gapApostrophe && s.word(i+1) == "s" && s.is(i+2, personCue|addressCue|phoneCue)
}

// isCapitalisedName reports whether token i, a capital followed by small letters, is a name.
func (s *scan) isCapitalisedName(i int) bool {
	next := s.nextNameWord(i)
	paired := s.isCapital(next) && (s.unusual(next) || s.isListedSurname(next)) // a likely surname follows
	switch {
	case s.afterNameLabel(i):
		return !s.is(i, function) && (!s.is(i, ordinary) || s.is(i, given|family) || !s.spaced(i+1))
	case s.startsHyphenatedName(i):
		return true
	case s.is(i, foreign) && (s.style.foreign || !s.is(i, given|family)):
		return false
	case s.style.german:
		return s.isGermanName(i)
	case s.is(i, function|calendar):
		return s.isGrammarUsedAsName(i, next, paired)
	case s.is(i, ordinary|proper):
		return s.isWordUsedAsName(i, next, paired)
	case !s.unusual(i):
		return !s.startsSentence(i) && s.introduced(i) && !s.is(i, rare)
	}
	return s.isUnusualCapitalisedName(i, next, paired)
}

func (s *scan) isListedSurname(i int) bool { return s.is(i, family) && !s.is(i, function) }

// startsHyphenatedName recognises Seo-yeon Park.
func (s *scan) startsHyphenatedName(i int) bool {
	rest := &s.tokens[i+1]
	return rest.gap == gapHyphen && rest.shape == lower && s.unusual(i+1) && s.joined(i+2) && s.isCapital(i+2) && s.is(i+2, family)
}

// isGrammarUsedAsName tells the names Will and May from the verbs and the month.
func (s *scan) isGrammarUsedAsName(i, next int, paired bool) bool {
	first := s.startsSentence(i)
	return s.is(i, given) && !s.isNumber(i-1) && !s.isNumber(i+1) &&
		(paired && (!s.is(next, ordinary) || !first) || !first && (s.acts(i) || s.introduced(i) && s.word(i-1) != "for"))
}

// isUnusualCapitalisedName takes a word that is no ordinary one for a name, unless its neighbours make it a brand, a place or a unit.
func (s *scan) isUnusualCapitalisedName(i, next int, paired bool) bool {
	first, before := s.startsSentence(i), s.word(i-1)
	switch {
	case s.is(i, given), s.introduced(i), s.acts(i):
		return true
	case s.isBrandCased(i):
		return false
	case paired:
		return !s.is(i, rare) || !s.is(next, rare) || s.is(i, family) || s.is(next, given|family) || !s.inHeading(i, next+1)
	case s.is(i-1, determiner) && s.spaced(i): // the Zephyr model
		return false
	case s.is(i, family):
		return true
	case before == "in", s.isNumber(i-1) && s.spaced(i) && !s.isYear(i-1) && s.free(i-1): // in Tralee, 250 Mbps
		return false
	case s.is(i, rare):
		possessive := s.tokens[i+1].gap == gapApostrophe
		return possessive || !first && !s.inHeading(i, i+1) && before != "via" && before != "of" && !s.isNumber(i+1)
	}
	return s.size(i) > 2+btoi(first) && (!first || !s.style.foreign)
}

// isWordUsedAsName tells the names Mark and Brown from the ordinary words.
func (s *scan) isWordUsedAsName(i, next int, paired bool) bool {
	first := s.startsSentence(i)
	switch {
	case !s.is(i, given|family) || s.is(i-1, determiner) && s.spaced(i):
		return false
	case s.is(i, given) && (paired || next > i+1 && s.isCapital(next)):
		return true
	case s.acts(i):
		return s.is(i, given) || !first
	case first || s.inHeading(i, i+1) || s.isNumber(i+1):
		return false
	}
	return s.introduced(i) || s.is(i, given) && !s.is(i, proper)
}

// inHeading reports whether the words from i up to j have a neighbour with a capital, as in a product's title.
func (s *scan) inHeading(i, j int) bool {
	return s.isCapital(i-1) && s.spaced(i) && !s.startsSentence(i-1) ||
		s.isCapital(j) && s.spaced(j) && s.size(j) > 1
}

// isBrandCased recognises SharePoint, but not McCarthy nor JohnSmith.
func (s *scan) isBrandCased(i int) bool {
	word := s.source(i, i+1)
	at := 1 + strings.IndexFunc(word[1:], func(r rune) bool { return 'A' <= r && r <= 'Z' })
	return at > 0 && !s.is(i, family) && lexicon().class(hashOf(normalise.Fold(word[:at])))&(particle|given) == 0
}

// isUncasedName reports whether token i, which is all small letters or all capitals, is a name.
func (s *scan) isUncasedName(i int) bool {
	next := s.nextNameWord(i)
	if s.tokens[next].shape != s.tokens[i].shape && s.tokens[next].shape != capitalised {
		next = 0
	}
	paired := s.unusual(next) && (s.is(next, given|family) || !s.is(next, rare) && !s.style.foreign) // a likely surname follows
	switch {
	case s.is(i, function|foreign|calendar):
		return false
	case s.afterNameLabel(i) && (!s.spaced(i) || s.is(i-1, function)):
		return s.is(i, given|family) || s.unusual(i) && (!s.is(i, rare) || s.style.uncased)
	case s.is(i, given):
		return s.isUncasedGivenName(i, next, paired)
	case !s.unusual(i), s.style.foreign, s.is(i-1, determiner):
		return false
	case s.size(i) < 3, s.tokens[i].shape == upper && s.size(i) < 5 && !s.is(i, family): // an abbreviation
		return false
	}
	return s.isUnusualUncasedName(i, next, paired)
}

// isUncasedGivenName judges a word on the lists of given names. One that is also an ordinary word, such as "mark", needs a listed surname.
func (s *scan) isUncasedGivenName(i, next int, paired bool) bool {
	switch introduced := s.introduced(i); {
	case !s.unusual(i):
		linked := next > i+1 && !s.is(i+1, function) // by an initial or a particle
		return !s.is(i-1, determiner) && s.is(next, family) &&
			(s.unusual(next) && (introduced || s.word(i-1) != "to") || introduced && !s.is(next, function) || linked)
	case s.style.foreign:
		return paired
	case paired, introduced, s.isListedSurname(next), s.acts(i):
		return true
	}
	return s.size(i) > 3 && !s.is(i-1, determiner) || s.is(i-1, given|family) && s.unusual(i-1) && s.joined(i)
}

// isUnusualUncasedName judges a word that is neither ordinary nor a listed given name.
func (s *scan) isUnusualUncasedName(i, next int, paired bool) bool {
	usedAsName := paired || s.introduced(i) || s.acts(i)
	switch {
	case s.is(i, family) && (usedAsName || (s.style.uncased || s.isCapital(i)) && s.size(i) > 4):
		return true
	case s.is(i, rare):
		setOff := paired || s.is(i-1, function) || s.word(i-1) == "w" || s.tokens[i+1].gap.has(gapComma)
		return s.style.uncased && (paired && (s.is(next, family) || next > i+1) || s.introduced(i) && setOff)
	case s.tokens[i].shape == upper && !s.style.uncased:
		return paired && s.is(next, given|family)
	}
	return s.style.uncased && (usedAsName || s.size(i) > 4 && s.inPersonsPlace(i)) || hasEnding(s.word(i), 4, surnameEndings)
}

// inPersonsPlace reports whether token i stands where a person often does, though a thing can too: "with siddharth", "nkechi not in".
func (s *scan) inPersonsPlace(i int) bool {
	return slices.Contains([]string{"with", "by", "per", "from", "frm"}, s.word(i-1)) ||
		s.spaced(i+1) && slices.Contains([]string{"will", "not", "who", "herself", "himself"}, s.word(i+1))
}

var surnameEndings = strings.Fields("ova eva ov ev ski sky ska cki wicz vich vic czyk enko escu sson dottir sen nen poulos oglu shvili dze yan")
