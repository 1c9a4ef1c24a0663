package detect

import (
	"encoding/binary"
	"encoding/csv"
	"maps"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/trustelem/zxcvbn/frequency"

	"scrim/test/testbed/must"
)

func startsLarge(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first)
}

// commonNames returns the names in one file of the data folder's names.
func commonNames(kind string) (names []string) {
	text := must.Get(os.ReadFile(filepath.Join(*fitTo, "names", "common-"+kind+"-by-country.csv")))
	rows := must.Get(csv.NewReader(strings.NewReader(string(text))).ReadAll())
	for _, row := range rows[1:] {
		names = append(names, row[slices.Index(rows[0], "Localized Name")], row[slices.Index(rows[0], "Romanized Name")])
	}
	return slices.DeleteFunc(names, func(name string) bool { return !startsLarge(name) })
}

// listings holds the listing of each folded word.
type listings map[string]listing

// raise sets a field of a word's listing, unless it is higher already.
func (all listings) raise(word string, field listing, value int) {
	all[word] = all[word]&^field | max(all[word]&field, listing(value)<<bits.TrailingZeros16(uint16(field)))
}

// plainWords returns the words of a file that are made of letters alone.
func plainWords(path string) []string {
	return slices.DeleteFunc(strings.Fields(string(must.Get(os.ReadFile(path)))), func(word string) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
	})
}

// addSCOWL reads files such as british-words.35, whose number says how obscure their words are.
func (all listings) addSCOWL() {
	for _, path := range must.Get(filepath.Glob(filepath.Join(*shared, "dict", "scowl", "[abe][mrn]*.[1-8]?"))) {
		level := atoi(path[len(path)-2:])
		for _, word := range plainWords(path) {
			switch folded := squash(word); {
			case !startsLarge(word):
				all.raise(folded, englishWord, 1+btoi(level <= 55)+btoi(level <= 35))
			case word != strings.ToUpper(word):
				all[folded] &^= englishName * listing(btoi(all[folded]&englishName == englishName))
				all.raise(folded, englishName, 1+btoi(level <= 60))
			case all[folded]&englishName == 0:
				all.raise(folded, englishName, 3)
			}
		}
	}
}

// webWords returns the folded words that Tesseract knows in a language, and whether each occurs in small letters.
func webWords(t *testing.T, language string) map[string]bool {
	part := filepath.Join(t.TempDir(), language) + "."
	must.OK(t, exec.Command("combine_tessdata", "-u", filepath.Join(*shared, "tesseract-ocr", "5", "tessdata", language+".traineddata"), part).Run())
	must.OK(t, exec.Command("dawg2wordlist", part+"lstm-unicharset", part+"lstm-word-dawg", part+"txt").Run())
	small := map[string]bool{}
	for _, word := range plainWords(part + "txt") {
		if word != strings.ToUpper(word) {
			folded := squash(word)
			small[folded] = small[folded] || !startsLarge(word)
		}
	}
	return small
}

// inflectsIn reports whether a word, or the word without its last letter or two, takes several endings in small letters.
func inflectsIn(small map[string]bool, word string) bool {
	letters := []rune(word)
	for cut := 0; cut <= 2 && len(letters)-cut > 2+cut; cut++ {
		stem, found := string(letters[:len(letters)-cut]), 0
		for _, ending := range endings {
			found += btoi(small[stem+ending])
		}
		if found >= 3+cut {
			return true
		}
	}
	return false
}

var endings = strings.Fields("e en er et es em ne ene erne na arna ar a as o os ado ada ando ou ent ait ed ing ers ens " +
	"ы и у е ом ов ам ами ах ых ые ая ое ого ть ет ли ла ся ия ии")

func (all listings) addWeb(t *testing.T) {
	smalls, capitals := map[string]int{}, map[string]int{}
	for _, language := range strings.Fields("eng dan deu fra ita por rus spa swe nld") {
		words := webWords(t, language)
		for word, small := range words {
			if _, listed := all[word]; language == "nld" && !listed && len(word) > 9 { // its many compounds would fill a quarter of the table
				continue
			}
			capitals[word] += btoi(!small)
			smalls[word] += btoi(small && language != "eng")
			all.raise(word, englishWeb, btoi(small && language == "eng"))
			all.raise(word, inflects, btoi(small && inflectsIn(words, word)))
		}
		if language == "deu" {
			all.addGerman(words)
		}
	}
	for word := range capitals {
		all.raise(word, smallIn, min(bits.Len(uint(smalls[word])), 3))
		all.raise(word, capitalIn, min(bits.Len(uint(capitals[word])), 3))
	}
}

// addGerman tells nouns from names by the compounds that end in them, and by their plurals.
func (all listings) addGerman(words map[string]bool) {
	const shortest = 4
	has := func(word string) bool { _, ok := words[word]; return ok }
	uses := map[string]int{}
	for word := range words {
		for at := shortest; at <= len(word)-shortest; at++ {
			if has(word[at:]) && (has(word[:at]) || word[at-1] == 's' && has(word[:at-1])) {
				uses[word[at:]]++
			}
		}
		for _, ending := range []string{"en", "e", "n", "es"} {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) > shortest && has(stem) {
				uses[stem]++
				uses[word]++
			}
		}
	}
	for word, small := range words {
		all.raise(word, inGerman, max(1+btoi(small), 3*btoi(uses[word] > 1)))
	}
}

func germanNouns() []string {
	_, nouns, _ := strings.Cut(string(must.Get(os.ReadFile("testdata/german-nouns.txt"))), "\n")
	return strings.Fields(nouns)
}

func (all listings) addNames() {
	for kind, field := range map[string]listing{"forenames": forename, "surnames": surname} {
		for _, name := range commonNames(kind) {
			all.raise(squash(name), field, 1)
		}
	}
	for list, common := range map[string]int{"male_names": 300, "female_names": 500, "surnames": 1000} {
		for rank, name := range frequency.FrequencyLists[list] {
			all.raise(name, censusRank, 1+btoi(rank < 3*common)+btoi(rank < common))
		}
	}
}

func buildDictionary(t *testing.T) []byte {
	all := listings{}
	all.addSCOWL()
	all.addWeb(t)
	all.addNames()
	for _, noun := range germanNouns() {
		for _, ending := range []string{"", "e", "en", "n", "s", "es", "er", "ern"} {
			if word := squash(noun) + ending; all[word]&inGerman != 0 || ending == "" {
				all.raise(word, inGerman, 3)
			}
		}
	}
	table := make([]byte, len(all)*5/4*slotBytes)
	for _, word := range slices.Sorted(maps.Keys(all)) {
		at, fingerprint := slotOf(table, hashOf(word))
		binary.LittleEndian.PutUint32(table[at:], uint32(all[word])<<16|uint32(fingerprint))
	}
	return table
}

func TestTheDictionaryKnowsWordsAndNames(t *testing.T) {
	for word, field := range map[string]listing{
		"guaranty": englishWord, "derechos": smallIn, "однако": smallIn, "Überweisung": inGerman, "Francisco": forename, "Kowalski": surname,
	} {
		if got := listingOf(hashOf(squash(word))); got&field == 0 {
			t.Errorf("%s is listed as %016b, want some of %016b", word, got, field)
		}
	}
	wrong := 0
	for n := range uint64(100_000) {
		wrong += btoi(listingOf(mix(n)) != 0)
	}
	if wrong > 30 {
		t.Errorf("%d of 100,000 made-up words are listed", wrong)
	}
}
