package linkage

import (
	"slices"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// Marks are what titles and suffixes say of a person. They tell Mr J Smith from Mrs J Smith, and a father from his son.
type Marks uint8

const (
	man Marks = 1 << iota
	woman
	senior
	junior
	third
	fourth

	sexes       = man | woman
	generations = senior | junior | third | fourth
)

var generationOf = map[string]Marks{"sr": senior, "snr": senior, "jr": junior, "jnr": junior, "ii": junior, "iii": third, "iv": fourth}

// Bare returns a name in normal form without its titles and suffixes, and what they say. A lone word stays.
func Bare(name string) (bare string, marks Marks) {
	for {
		title, rest, several := strings.Cut(name, " ")
		cut := strings.LastIndexByte(name, ' ')
		switch {
		case several && normalise.Title(title):
			name, marks = rest, marks|sexOf(title)
		case several && normalise.NameSuffix(name[cut+1:]):
			name, marks = name[:cut], marks|generationOf[name[cut+1:]]
		default:
			return name, marks
		}
	}
}

func sexOf(title string) Marks {
	switch {
	case normalise.Masculine(title):
		return man
	case normalise.Feminine(title):
		return woman
	}
	return 0
}

func (m Marks) contradict(other Marks) bool {
	apart := func(kind Marks) bool { return m&kind != 0 && other&kind != 0 && m&other&kind == 0 }
	return apart(sexes) || apart(generations)
}

// compareGiven revises how the spelling of a given name compares with that of one which is no shorter.
func compareGiven(a, b *value, spelling level) level {
	switch {
	case shortFor(a, b) || shortFor(b, a):
		return near
	case spelling == near && (ofOtherSex(a.text, b.text) || ofOtherSex(b.text, a.text)), spelling < loose && normalise.OfOneName(a.text, b.text):
		return loose
	}
	return spelling
}

// shortFor reports whether a given name is the initial or a nickname of another.
func shortFor(short, long *value) bool {
	return short.length == 1 && strings.HasPrefix(long.text, short.text) || normalise.ShortFor(short.text, long.text)
}

// ofOtherSex reports whether a given name is the feminine form of another, as Paula is of Paul and Maria of Mario.
func ofOtherSex(masculine, feminine string) bool {
	stem, ok := strings.CutSuffix(feminine, "a")
	return ok && stem == strings.TrimSuffix(masculine, "o")
}

// inFull leaves out those of a group's given names that are short for another of them. Else J would join John to Jane.
func (c *column) inFull(places []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(places), func(i int32) bool {
		return slices.ContainsFunc(places, func(j int32) bool {
			return c.values[i].length < c.values[j].length && shortFor(&c.values[i], &c.values[j])
		})
	})
}

// partOfFamily reports whether a family name is one end of a longer one, or is that with an initial for its first word.
func partOfFamily(part, name string) bool {
	before, ends := strings.CutSuffix(name, part)
	after, begins := strings.CutPrefix(name, part)
	if ends && strings.HasSuffix(before, " ") || begins && strings.HasPrefix(after, " ") {
		return true
	}
	initial, rest, _ := strings.Cut(part, " ")
	middle, last, several := strings.Cut(name, " ")
	return several && rest == last && len(initial) == 1 && strings.HasPrefix(middle, initial)
}
