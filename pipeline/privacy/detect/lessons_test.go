package detect

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"scrim/test/testbed/labelled"

	"scrim/test/testbed/must"
)

// A namer gives texts other names, so that the tagger learns from what is around them.
type namer struct {
	random *rand.Rand
	pools  map[role][]string
	nouns  []string
}

type role struct{ surname, latin bool }

// isPlainName leaves out initials, titles and words such as "van".
func isPlainName(word string) bool {
	return len([]rune(word)) > 1 && !strings.ContainsAny(word, "@#.,'’-_0123456789") && lexicon().class(hashOf(squash(word)))&(title|particle|function) == 0
}

func (n *namer) add(word string, surname bool) {
	if folded := squash(word); folded != "" && startsLarge(word) && word != strings.ToUpper(word) && isPlainName(word) {
		r := role{surname, isLetter(folded[0])}
		n.pools[r] = append(n.pools[r], word)
	}
}

// replace returns the text with each word of its names changed. A name's first word is taken for a forename.
func replace(t labelled.Text, change func(word string, surname bool) string) labelled.Text {
	t = slices.Clone(t)
	for i, p := range t {
		if p.Label != labelled.Person {
			continue
		}
		words := strings.Split(p.Text, " ")
		for w, word := range words {
			if isPlainName(word) && squash(word) != "" {
				words[w] = change(word, w > 0 || i > 1 && t[i-1].Text == " " && t[i-2].Label == labelled.Person)
			}
		}
		t[i].Text = strings.Join(words, " ")
	}
	return t
}

// renamed gives a word the same new name each time, in its own letter case. Half of the names are made up, so that no list has them.
func (n *namer) renamed(t labelled.Text) labelled.Text {
	chosen := map[string]string{}
	return replace(t, func(word string, surname bool) string {
		folded := squash(word)
		if chosen[folded] == "" {
			pool := n.pools[role{surname || n.random.IntN(3) == 0, isLetter(folded[0])}]
			name, other := []rune(pool[n.random.IntN(len(pool))]), []rune(pool[n.random.IntN(len(pool))])
			if n.random.IntN(2) == 0 {
				name = append(name[:(len(name)+1)/2], other[len(other)/2:]...)
			}
			chosen[folded] = string(name)
		}
		switch word {
		case strings.ToLower(word):
			return strings.ToLower(chosen[folded])
		case strings.ToUpper(word):
			return strings.ToUpper(chosen[folded])
		}
		return chosen[folded]
	})
}

var capitalisedWord = regexp.MustCompile(`\p{Lu}\p{Ll}+`)

// otherNouns replaces the nouns of a German text by others, and by compounds.
func (n *namer) otherNouns(t labelled.Text) labelled.Text {
	noun := func() string { return n.nouns[n.random.IntN(len(n.nouns))] }
	text, _ := t.Join()
	s := newScan(text)
	defer s.release()
	s.findAllButNames(new(Scanner), Personal, nil, 0)
	for i, p := range t {
		if p.Label != "" || s.style.language != langGerman {
			continue
		}
		t[i].Text = capitalisedWord.ReplaceAllStringFunc(p.Text, func(word string) string {
			switch {
			case lexicon().class(hashOf(squash(word)))&(foreign|title|personCue|thingCue) != 0:
				return word
			case n.random.IntN(4) == 0:
				return noun() + strings.ToLower(noun())
			}
			return noun() + []string{"", "", "", "en", "s"}[n.random.IntN(5)]
		})
	}
	return t
}

func recased(t labelled.Text, change func(string) string) labelled.Text {
	t = slices.Clone(t)
	for i := range t {
		t[i].Text = change(t[i].Text)
	}
	return t
}

func ownNotes() (texts []labelled.Text) {
	for _, name := range append(must.Get(filepath.Glob("testdata/names/*.txt")), "testdata/notes.txt") {
		texts = append(texts, labelled.Parse(string(must.Get(os.ReadFile(name))))...)
	}
	return texts
}

func realTexts() (texts []labelled.Text) {
	for _, name := range must.Get(filepath.Glob(filepath.Join(*fitTo, "real-text", "train", "*.jsonl"))) {
		texts = append(texts, must.Get(labelled.Read(name))...)
	}
	return texts
}

// lessons returns the texts as they are, with other names, and in other letter cases. Our own notes are few, and so repeated.
func lessons(outside, own []labelled.Text, random *rand.Rand) (all []lesson) {
	n := namer{random, map[role][]string{}, germanNouns()}
	for _, t := range slices.Concat(outside, own) {
		replace(t, func(word string, surname bool) string { n.add(word, surname); return word })
	}
	for kind, surname := range map[string]bool{"forenames": false, "surnames": true} {
		for _, name := range commonNames(kind) {
			n.add(name, surname)
		}
	}
	for r, pool := range n.pools {
		n.pools[r] = slices.Compact(slices.Sorted(slices.Values(pool)))
	}
	for origin, t := range outside {
		all = append(all, lesson{t, 1, origin})
		if slices.ContainsFunc(t, func(p labelled.Piece) bool { return p.Label == labelled.Person }) {
			all = append(all, lesson{n.renamed(t), 0.3, origin})
		}
		if origin%4 == 0 {
			all = append(all, lesson{recased(t, strings.ToLower), 0.3, origin})
		}
	}
	for origin, t := range own {
		for range 6 {
			all = append(all, lesson{t, 1, origin}, lesson{n.renamed(t), 1, origin}, lesson{n.otherNouns(n.renamed(t)), 1, origin})
		}
		all = append(all, lesson{recased(n.renamed(t), strings.ToLower), 1, origin}, lesson{recased(n.renamed(t), strings.ToUpper), 0.5, origin})
	}
	return all
}
