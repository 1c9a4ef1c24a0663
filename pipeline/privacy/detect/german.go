package detect

import (
	"slices"
	"strings"
)

// In German every noun has a capital, so a name is told by what a noun would have and it lacks:
// an article or an adjective before it, or a noun's ending.

var (
	germanArticles = strings.Fields(`der die das des dem den ein eine einen einem einer eines kein keine keinen keinem keiner im am zum zur vom beim ins ans
		sein mein ihr unser euer dein alle viele viel mehr etwas zwei drei vier funf sechs zehn pro per`)
	germanPlaceCues = strings.Fields("in nach aus um unter vor ab seit ohne")
	// germanVerbs and other words that end as adjectives do, but are none.
	germanVerbs = strings.Fields(`sagte hatte wurde wurden werden haben habe hatten konnte sollte wollte musste erklarte meinte fragte machte
		aber oder wie uber gegen neben zwischen wegen bitte danke heute liebe lieber geehrte geehrter ehe spater wieder immer bisher`)
	germanNounEndings = strings.Fields("ung ungen heit keit schaft tion tionen ismus nisse tum ment innen isten stelle nummer zeit stadt")
)

// isGermanName judges a word with a capital in a German text.
func (s *scan) isGermanName(i int) bool {
	listed := (s.is(i, given|family) || s.tokens[i].listing&(forename|surname) != 0) && !s.is(i, calendar|proper)
	isWord := s.tokens[i].listing&germanNoun != 0 || s.tokens[i].listing&otherWord != 0 && s.startsSentence(i)
	switch {
	case s.is(i, calendar|function) || s.is(i, proper) && !s.is(i, given):
		return false
	case s.isSurelyGermanName(i):
		return true
	case !listed && (isWord || s.endsLikeGermanNoun(i)), s.tokens[i].gap == gapHyphen, s.isBrandCased(i):
		return false
	case s.spaced(i) && s.tokens[i-1].shape == capitalised && !s.is(i-1, foreign) && !s.startsSentence(i-1): // Minister Okafor
		return s.unusual(i) || listed
	case s.followsGermanArticle(i):
		return false
	}
	return listed && !s.is(i, ordinary) || s.unusual(i) && s.tokens[i+1].gap != gapHyphen
}

// isSurelyGermanName recognises a word that is introduced as a person, a given name, and what follows one.
func (s *scan) isSurelyGermanName(i int) bool {
	return s.introduced(i) && s.unusual(i) || s.is(i, given) && (!s.is(i, ordinary) || s.isCapital(s.nextNameWord(i))) ||
		s.is(i-1, title|given) && s.spaced(i) && s.isCapital(i-1)
}

func (s *scan) endsLikeGermanNoun(i int) bool {
	const longestName = 11 // past which a word is far more often a compound
	return s.size(i) > longestName || slices.ContainsFunc(germanNounEndings, func(ending string) bool {
		return s.size(i) > len(ending)+2 && strings.HasSuffix(s.word(i), ending)
	})
}

// followsGermanArticle reports whether an article, a number, an adjective or a word that leads to a place stands before token i.
func (s *scan) followsGermanArticle(i int) bool {
	before := s.word(i - 1)
	switch {
	case !s.spaced(i):
		return false
	case s.isNumber(i - 1):
		return !s.isYear(i - 1)
	case slices.Contains(germanArticles, before), slices.Contains(germanPlaceCues, before):
		return true
	}
	inflected := slices.ContainsFunc([]string{"e", "en", "er", "es", "em"}, func(ending string) bool { return strings.HasSuffix(before, ending) })
	// A verb in the past, such as "rief" or "meldete", follows its subject or opens the clause; an adjective follows an article or a preposition.
	return inflected && !slices.Contains(germanVerbs, before) && (!strings.HasSuffix(before, "te") || slices.Contains(germanArticles, s.word(i-2)))
}
