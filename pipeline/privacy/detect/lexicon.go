package detect

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/trustelem/zxcvbn/frequency"
)

// A class is the set of lists that a word is on.
type class uint32

const (
	ordinary class = 1 << iota // an everyday word
	function                   // English grammar
	determiner
	rare // seen in English text, but perhaps as a name
	male
	female
	family
	proper // a place, a people or a brand
	calendar
	foreign // grammar and the commonest words of other languages
	german
	abbreviation // a dot after it does not end the sentence
	title
	particle
	personCue
	personVerb
	organisation
	street       // ends a street's name, and little else
	streetEnding // may end one
	streetPrefix
	dwelling
	addressCue
	phoneCue
	cardCue
	identityCue
	accountCue
	referenceCue
	birthCue
	secretCue
	currency
	topLevel
	thingCue // stands before a product, a medicine or a place

	given = male | female
)

// sections names the classes in the word files.
var sections = map[string]class{
	"ordinary": ordinary, "function": function, "determiner": determiner, "male": male, "female": female, "given": given,
	"family": family, "proper": proper, "calendar": calendar, "foreign": foreign, "german": german,
	"abbreviation": abbreviation, "title": title, "particle": particle, "person-cue": personCue, "person-verb": personVerb,
	"organisation": organisation, "street": street, "street-ending": streetEnding, "street-prefix": streetPrefix,
	"dwelling": dwelling, "address-cue": addressCue, "phone-cue": phoneCue, "card-cue": cardCue, "identity-cue": identityCue,
	"account-cue": accountCue, "reference-cue": referenceCue, "birth-cue": birthCue, "secret-cue": secretCue,
	"currency": currency, "top-level": topLevel, "thing-cue": thingCue,
}

var (
	//go:embed words/english.txt
	englishWords string
	//go:embed words/names.txt
	nameList string
	//go:embed words/cues.txt
	cueWords string
)

// readWords calls add for each word of a file, with the names in the [heading] above it.
func readWords(file string, add func(heading []string) func(word string)) {
	var addWord func(string)
	for line := range strings.Lines(file) {
		switch line[0] {
		case '#':
		case '[':
			addWord = add(strings.Fields(strings.Trim(line, "[]\r\n")))
		default:
			for word := range strings.FieldsSeq(line) {
				addWord(word)
			}
		}
	}
}

// A wordSet is an open-addressed table of a word's fingerprint and its classes.
type wordSet [1 << wordBits]struct {
	fingerprint uint32
	class       class
}

const wordBits = 17

func (w *wordSet) slot(hash uint64) (at uint64, fingerprint uint32) {
	mixed := (hash ^ hash>>29) * base
	at, fingerprint = mixed>>(64-wordBits), uint32(mixed>>8)|1
	for w[at].fingerprint != fingerprint && w[at].fingerprint != 0 {
		at = (at + 1) % uint64(len(w))
	}
	return at, fingerprint
}

func (w *wordSet) class(hash uint64) class {
	at, _ := w.slot(hash)
	return w[at].class
}

func (w *wordSet) add(word string, c class) {
	at, fingerprint := w.slot(hashOf(word))
	w[at].fingerprint = fingerprint
	w[at].class |= c
}

// lexicon joins our lists to zxcvbn's, which are ranked by frequency and put
// each word only on the list where it ranks highest.
var lexicon = sync.OnceValue(func() *wordSet {
	w := new(wordSet)
	for _, list := range [...]struct {
		name     string
		from, to int
		class    class
	}{
		{"english_wikipedia", 0, 5000, ordinary}, {"english_wikipedia", 5000, 22000, rare},
		{"us_tv_and_film", 0, 6000, ordinary}, {"us_tv_and_film", 6000, 19000, rare},
		{"passwords", 0, 12000, rare},
		{"male_names", 0, 1000, male}, {"female_names", 0, 4000, female}, {"surnames", 0, 10000, family},
	} {
		words := frequency.FrequencyLists[list.name]
		for _, word := range words[list.from:min(list.to, len(words))] {
			if isLetter(word[0]) && isLetter(word[len(word)-1]) {
				w.add(word, list.class)
			}
		}
	}
	for _, file := range [...]string{englishWords, nameList, cueWords} {
		readWords(file, func(heading []string) func(string) {
			var c class
			for _, name := range heading {
				c |= sections[name]
			}
			return func(word string) { w.add(word, c) }
		})
	}
	return w
})

// A style is what the text as a whole says about how to read capitals.
type style struct {
	uncased  bool // all in small letters or all in capitals
	foreign  bool // not English, so an unlisted word is nothing special
	german   bool
	headline bool // most words have a capital
}

// A census counts the words of a text.
type census struct {
	shapes                 [ideograph + 1]int
	english, other, german int // words of grammar; other includes german
	listed, unlisted       int // the remaining words without a capital
}

func (c *census) style() style {
	capitals, uppers, lowers, strange := c.shapes[capitalised], c.shapes[upper], c.shapes[lower], c.other+c.unlisted
	uncased := capitals == 0 && (uppers == 0 || lowers == 0) || lowers == 0 && uppers > 2*capitals
	foreign := c.other > c.english && strange > 2*c.listed && strange > 1 || !uncased && c.unlisted > 2 && c.unlisted > 2*(c.english+c.listed)
	return style{uncased: uncased, foreign: foreign, german: foreign && c.german*2 > c.other, headline: capitals+uppers > lowers}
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
		if int(t.end-t.start) > s.size(i) && t.shape == capitalised && t.class&(foreign|proper|calendar) == 0 && s.isAccented(i) {
			t.class &^= ordinary | function | rare // Bašić is not "basic"
		}
		switch {
		case t.class&(function|foreign) == function:
			count.english++
		case t.class&(function|foreign|particle) == foreign && (t.shape == lower || t.class&(given|family|ordinary) == 0):
			count.other++
			count.german += btoi(t.class&german != 0)
		case t.class&function != 0 || t.shape == capitalised || t.shape == upper || !t.gap.has(gapBlank) && t.shape != ideograph:
		case t.class&ordinary != 0:
			count.listed++
		case t.class == 0:
			count.unlisted++
		}
	}
	s.style = count.style()
}

// isAccented reports whether token i has an accented letter, other than the final é of borrowed words such as Café.
func (s *scan) isAccented(i int) bool {
	return strings.ContainsFunc(strings.TrimSuffix(s.source(i, i+1), "é"), func(r rune) bool { return r >= 0xC0 && r < 0x370 })
}

// inflected reports whether token i looks like an English word that the lists lack.
func (s *scan) inflected(i int) bool {
	word := s.word(i)
	if len(word) < 5 {
		return false
	}
	if len(word) > 6 && hasEnding(word, 3, wordEndings) {
		return true
	}
	isWord := func(stem string) bool {
		c := lexicon().class(hashOf(stem))
		return c&(ordinary|function) == ordinary || c == rare && len(stem) > 5
	}
	if len(word) > 7 && strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed") || len(word) > 8 && strings.HasSuffix(word, "ring") {
		return true
	}
	for _, ending := range [...]string{"s", "es", "ed", "d", "ly", "ing"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) > 3 && isWord(stem) {
			return true
		}
	}
	for _, prefix := range [...]string{"re", "un", "pre", "non", "mis", "over", "under", "auto", "sub", "multi"} {
		if stem, ok := strings.CutPrefix(word, prefix); ok && len(stem) > 3 && isWord(stem) {
			return true
		}
	}
	return false
}

// hasEnding reports whether word is at least stem bytes followed by one of the endings.
func hasEnding(word string, stem int, endings []string) bool {
	for _, ending := range endings {
		if len(word) >= stem+len(ending) && word[len(word)-1] == ending[len(ending)-1] && strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}

var wordEndings = strings.Fields("tion tions sion sions ment ments ness ity ities able ible ical ally ously ous ful " +
	"less ology ised ized ising izing ated ating " +
	"cillin mycin cycline oxacin azole statin pril sartan olol dipine formin " +
	"gliptin profen azepam oxetine triptan parin xaban tidine semide umab tinib caine codone " +
	"itis osis emia aemia ectomy otomy oscopy opathy plasty algia ologist therapy " +
	"ted ded ked ped ved sed ced ged ied ive ives ism ist ists ship ance ence ancy ency ware ting ding ping cing sing ying ving")
