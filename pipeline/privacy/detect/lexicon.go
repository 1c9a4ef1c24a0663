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
	rare                       // seen in English text, but perhaps as a name
	male
	female
	family
	proper // a place, a people or a brand
	calendar
	foreign // grammar and the commonest words of other languages
	german
	nordic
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
	thingCue // stands before a thing: an article, or a verb such as "installed"

	given = male | female
)

// sections names the classes in the word files.
var sections = map[string]class{
	"ordinary": ordinary, "function": function, "male": male, "female": female, "given": given,
	"family": family, "proper": proper, "calendar": calendar, "foreign": foreign, "german": german, "nordic": nordic,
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

// A wordSet is an open-addressed table of what every detector asks about a word.
type wordSet [1 << wordBits]wordSlot

type wordSlot struct {
	key   uint32 // some of the word's hash, and in the lowest bits an index into the grammar's memberships
	class class
}

const (
	wordBits       = 17
	membershipMask = 1<<10 - 1
)

func (slot wordSlot) membership() int { return int(slot.key & membershipMask) }

// slot returns a word's slot, or the empty one that it would take.
func (w *wordSet) slot(hash uint64) (_ *wordSlot, fingerprint uint32) {
	mixed := (hash ^ hash>>29) * base
	at, fingerprint := mixed>>(64-wordBits), uint32(mixed>>8)&^membershipMask|1<<31
	for w[at].key&^membershipMask != fingerprint && w[at].key != 0 {
		at = (at + 1) % uint64(len(w))
	}
	return &w[at], fingerprint
}

func (w *wordSet) class(hash uint64) class {
	slot, _ := w.slot(hash)
	return slot.class
}

func (w *wordSet) add(word string, c class) *wordSlot {
	slot, fingerprint := w.slot(hashOf(word))
	slot.key |= fingerprint
	slot.class |= c
	return slot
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
	for word, membership := range instructions().words {
		w.add(word, 0).key |= uint32(membership)
	}
	return w
})

// hasEnding reports whether word is at least stem bytes followed by one of the endings.
func hasEnding(word string, stem int, endings []string) bool {
	for _, ending := range endings {
		if len(word) >= stem+len(ending) && word[len(word)-1] == ending[len(ending)-1] && strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}
