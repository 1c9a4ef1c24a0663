package detect

import (
	"strings"
	"testing"
)

// A word that is not folded, or a name that is misspelt, would silently never match.
func TestWordFiles(t *testing.T) {
	folded := func(word string) {
		if squash(word) != word {
			t.Errorf("%q is not folded", word)
		}
	}
	for _, file := range []string{englishWords, nameList, cueWords} {
		readWords(file, func(heading []string) func(string) {
			for _, name := range heading {
				if sections[name] == 0 {
					t.Errorf("[%s] is no class", name)
				}
			}
			return folded
		})
	}
	sets := map[string]bool{}
	readWords(instructionFile, func(heading []string) func(string) {
		switch name := heading[0]; {
		case name == "phrases":
			return func(string) {}
		case name == "rules":
			return func(rule string) {
				for name := range strings.FieldsFuncSeq(rule, func(r rune) bool { return strings.ContainsRune(",|^!~:0123456789", r) }) {
					if !sets[name] {
						t.Errorf("%s: there is no set %q", rule, name)
					}
				}
			}
		case sets[name]:
			t.Errorf("[%s] is repeated", name)
		}
		sets[heading[0]] = true
		return folded
	})
}

// A nearly full table would make each lookup of an unlisted word slow.
func TestLexiconHasRoom(t *testing.T) {
	used := 0
	for _, slot := range lexicon() {
		used += btoi(slot.fingerprint != 0)
	}
	if used < 50_000 || used > len(lexicon())*2/3 {
		t.Errorf("%d of %d slots are used", used, len(lexicon()))
	}
}
