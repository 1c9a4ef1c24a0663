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
	g, headings := instructions(), 0
	readWords(instructionFile, func(heading []string) func(string) {
		if heading[0] == "phrases" {
			return func(string) {}
		}
		headings++
		return folded
	})
	readWords(signFile, func([]string) func(string) {
		headings++
		return func(text string) {
			for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",|^!~:0123456789", r) }) {
				if g.sets[name] == (wordSets{}) {
					t.Errorf("%s: there is no set %q", text, name)
				}
			}
		}
	})
	if headings != len(g.named)-len(g.sets) {
		t.Error("a heading is repeated")
	}
}

// A nearly full table would make each lookup of an unlisted word slow.
func TestLexiconHasRoom(t *testing.T) {
	used := 0
	for _, slot := range lexicon() {
		used += btoi(slot.key != 0)
	}
	if len(instructions().memberships) > membershipMask {
		t.Error("a slot has no room for the index of a membership")
	}
	if used < 50_000 || used > len(lexicon())*2/3 {
		t.Errorf("%d of %d slots are used", used, len(lexicon()))
	}
}
