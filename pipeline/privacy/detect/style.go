package detect

import (
	"strings"
	"unicode/utf8"
)

// A style is what the text as a whole says about how to read capitals.
type style struct {
	language language
	foreign  bool // not English, so an unlisted word is nothing special
	uncased  bool // all in small letters or all in capitals
	headline bool // most words have a capital
	social   bool // it has a #topic or a @handle
}

// A language is a group of languages that use capitals alike.
type language uint8

const (
	langEnglish language = iota
	langGerman
	langNordic
	langOtherLatin
	langOtherScript
)

// A census counts the words of a text.
type census struct {
	shapes           [ideograph + 1]int
	english, other   int // words of grammar
	german, nordic   int // of the other ones
	listed, unlisted int // the remaining words without a capital
	accented         int // of the unlisted ones
	nonLatin, tags   int
}

// isForeign reports whether more speaks against English than for it.
func (c *census) isForeign(uncased bool) bool {
	strange, familiar := c.other+c.unlisted, c.english+c.listed
	return c.other+c.accented > c.english && strange > c.listed && strange > btoi(uncased || familiar > 0) ||
		!uncased && c.unlisted > 2 && c.unlisted > 2*familiar
}

func (c *census) style() style {
	capitals, uppers, lowers := c.shapes[capitalised], c.shapes[upper], c.shapes[lower]
	st := style{headline: capitals+uppers > lowers, social: c.tags > 0}
	st.uncased = capitals == 0 && (uppers == 0 || lowers == 0) || lowers == 0 && uppers > 2*capitals
	switch {
	case c.nonLatin*2 > capitals+uppers+lowers:
		st.language = langOtherScript
	case !c.isForeign(st.uncased):
		st.language = langEnglish
	case c.german*2 > c.other && c.german >= c.nordic:
		st.language = langGerman
	case c.nordic*2 > c.other:
		st.language = langNordic
	default:
		st.language = langOtherLatin
	}
	st.foreign = st.language != langEnglish
	return st
}

// classify looks each word up, and judges the style of the text.
func (s *scan) classify() {
	words := lexicon()
	var count census
	for i := pad; i < s.end; i++ {
		t := &s.tokens[i]
		if count.shapes[t.shape]++; t.shape == digits {
			continue
		}
		t.class = words.class(t.hash)
		accented := int(t.end-t.start) > s.size(i) && s.isAccented(i)
		if accented && t.shape == capitalised && t.class&(foreign|proper|calendar) == 0 {
			t.class &^= ordinary | function | rare // Bašić is not "basic"
		}
		count.nonLatin += btoi(s.folded[t.at] >= utf8.RuneSelf)
		count.tags += btoi(t.gap.has(gapHash|gapAt) && t.gap.has(gapBlank))
		count.add(t, accented)
	}
	s.style = count.style()
}

func (c *census) add(t *token, accented bool) {
	switch {
	case t.class&(function|foreign) == function:
		c.english++
	case t.class&(function|foreign) == foreign && (t.shape == lower && t.class&particle == 0 || t.class&(given|family|ordinary|particle) == 0):
		c.other++
		c.german += btoi(t.class&german != 0)
		c.nordic += btoi(t.class&nordic != 0)
	case t.class&function != 0 || t.shape == capitalised || t.shape == upper || !t.gap.has(gapBlank) && t.shape != ideograph:
	case accented || t.class == 0:
		c.unlisted++
		c.accented += btoi(accented)
	case t.class&ordinary != 0:
		c.listed++
	}
}

// isAccented reports whether token i has an accented letter, other than the final é of borrowed words such as Café.
func (s *scan) isAccented(i int) bool {
	return strings.ContainsFunc(strings.TrimSuffix(s.source(i, i+1), "é"), func(r rune) bool { return r >= 0xC0 && r < 0x370 })
}
