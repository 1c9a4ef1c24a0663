package detect

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"scrim/test/testbed/must"
)

// commonNames returns the names in one file of the data folder's names.
func commonNames(kind string) (names []string) {
	text := must.Get(os.ReadFile(filepath.Join(*fitTo, "names", "common-"+kind+"-by-country.csv")))
	rows := must.Get(csv.NewReader(strings.NewReader(string(text))).ReadAll())
	for _, row := range rows[1:] {
		names = append(names, row[slices.Index(rows[0], "Localized Name")], row[slices.Index(rows[0], "Romanized Name")])
	}
	return slices.DeleteFunc(names, func(name string) bool {
		first, _ := utf8.DecodeRuneInString(name)
		return !unicode.IsUpper(first)
	})
}

// buildDictionary makes the filter from Debian's word lists and the common names.
func buildDictionary() []byte {
	filter := make([]byte, 5<<19)
	add := func(word string, l listing) {
		hash := hashOf(squash(word))
		block := filter[blockOf(hash, len(filter)):]
		for n := range listings {
			for i, bits := 0, bitsOf(hash, n); i < bitsEach; i, bits = i+1, bits>>9 {
				block[bits>>3%blockBytes] |= byte(l>>n&1) << (bits & 7)
			}
		}
	}
	for name, as := range map[string]struct{ small, capital listing }{
		"american-english": {englishWord, 0}, "british-english": {englishWord | obscureWord, 0}, "american-english-huge": {obscureWord, englishName},
		"ngerman": {otherWord, germanNoun}, "french": {otherWord, 0},
		"spanish": {otherWord, 0}, "portuguese": {otherWord, 0}, "danish": {otherWord, 0}, "swedish": {otherWord, 0},
	} {
		text := must.Get(os.ReadFile(filepath.Join(*wordLists, name)))
		if name == "swedish" {
			text = must.Get(charmap.ISO8859_1.NewDecoder().Bytes(text))
		}
		for word := range strings.FieldsSeq(string(text)) {
			switch first, _ := utf8.DecodeRuneInString(word); {
			case strings.ContainsAny(word, "'-."):
			case unicode.IsUpper(first):
				add(word, as.capital)
			case name == "spanish": // which lists no plurals
				add(word+"s", as.small)
				fallthrough
			default:
				add(word, as.small)
			}
		}
	}
	for kind, l := range map[string]listing{"forenames": forename, "surnames": surname} {
		for _, name := range commonNames(kind) {
			add(name, l)
		}
	}
	return filter
}

func TestTheDictionaryKnowsWordsAndNames(t *testing.T) {
	for word, want := range map[string]listing{
		"guaranty": englishWord, "derechos": otherWord, "Überweisung": germanNoun, "Francisco": englishName | forename, "Kowalski": surname,
	} {
		if got := lookUp(hashOf(squash(word))); got&want != want {
			t.Errorf("%s is listed as %07b, want %07b", word, got, want)
		}
	}
	wrong := 0
	for n := range uint64(10_000) {
		wrong += btoi(lookUp(mix(n))&otherWord != 0)
	}
	if wrong > 200 {
		t.Errorf("%d of 10,000 made-up words are listed", wrong)
	}
}
