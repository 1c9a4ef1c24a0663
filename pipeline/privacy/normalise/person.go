package normalise

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// nameWords returns the folded words of a name, given names first.
func nameWords(text string, n Namespace) []string {
	const punctuation = `,.-_"()`
	text = strings.ReplaceAll(Fold(text), "'", "")
	family, given, inverted := strings.Cut(text, ",")
	words := splitWords(text, punctuation)
	if inverted && n == PersonName {
		rest := splitWords(given, punctuation)
		cut := len(rest)
		for cut > 0 && NameSuffix(rest[cut-1]) {
			cut--
		}
		words = slices.Concat(rest[:cut], splitWords(family, punctuation), rest[cut:])
	}
	if i := slices.Index(words, "mc"); i >= 0 && i+1 < len(words) {
		words = slices.Replace(words, i, i+2, "mc"+words[i+1])
	}
	return words
}

// Title reports whether a folded word is a form of address, such as "mrs".
func Title(word string) bool {
	switch word {
	case "mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "dame", "rev", "herr", "frau", "mme", "mlle", "sra":
		return true
	}
	return false
}

// NameSuffix reports whether a folded word follows a name without being part of it.
func NameSuffix(word string) bool {
	switch word {
	case "jr", "jnr", "sr", "snr", "ii", "iii", "iv", "phd", "md", "esq":
		return true
	}
	return false
}

// Particle reports whether a folded word only links the parts of a name, as "van" does.
func Particle(word string) bool {
	switch word {
	case "van", "von", "der", "den", "ter", "ten", "de", "del", "della", "di", "da", "das", "dos", "du", "la", "le",
		"el", "al", "bin", "ibn", "bint", "mac", "mc", "ni", "nic", "ui", "af", "zu":
		return true
	}
	return false
}

func relatePeople(a string, na Namespace, b string, nb Namespace) Relation {
	for _, respell := range [...]func(string) string{splitCompounds, Transliterate, familyLast} {
		if x := nameWords(respell(a), na); len(x) > 0 && slices.Equal(x, nameWords(respell(b), nb)) {
			return Reformatted
		}
	}
	x, y := nameWords(familyLast(a), na), nameWords(familyLast(b), nb)
	misspaced := strings.Join(x, "") == strings.Join(y, "")
	if len(x) > 0 && len(y) > 0 && !misspaced && shortenedName(x, y, na == PersonFirstName || nb == PersonFirstName) {
		return Shortened
	}
	return Different
}

// splitCompounds writes O'Brien and DeLuca as two words. A space anywhere else
// inside a word is a typing error.
func splitCompounds(name string) string {
	var out strings.Builder
	last := ' '
	for _, r := range name {
		if r == '\'' || r == '’' {
			r = ' '
		} else if unicode.IsUpper(r) && unicode.IsLower(last) {
			out.WriteByte(' ')
		}
		out.WriteRune(r)
		last = r
	}
	return out.String()
}

// familyLast reads "MURPHY Patrick" as "MURPHY, Patrick".
func familyLast(name string) string {
	family, given, _ := strings.Cut(name, " ")
	if len(family) > 2 && family == strings.ToUpper(family) && given != strings.ToUpper(given) && !strings.ContainsAny(name, ",.") {
		return family + "," + given
	}
	return name
}

// shortenedName reports whether two unequal names can be one person's.
func shortenedName(x, y []string, givenOnly bool) bool {
	x, titleX, suffixX := trimName(x)
	y, titleY, suffixY := trimName(y)
	if suffixX != "" && suffixY != "" && suffixX != suffixY || Masculine(titleX) && Feminine(titleY) || Masculine(titleY) && Feminine(titleX) {
		return false
	}
	if len(x) > len(y) {
		x, y = y, x
	}
	switch {
	case givenOnly:
		return sameGiven(x[0], y[0]) && within(x[1:], y[1:], sameGiven)
	case len(y) == 1:
		return sameFamily(x[0], y[0])
	case len(x) == 1:
		return !Particle(x[0]) && (x[0] == y[len(y)-1] || x[0] == y[0])
	case !sameGiven(x[0], y[0]):
		return false
	}
	// The family name is the last word, or the one before it in a double name.
	family, middle := x[len(x)-1], x[1:len(x)-1]
	for i := len(y) - 1; i >= max(len(x)-1, len(y)-2); i-- {
		if (family == y[i] && len(family) > 1 || i == len(y)-1 && sameFamily(family, y[i])) && within(middle, y[1:i], sameGiven) {
			return true
		}
	}
	return false
}

// Masculine reports whether a folded title addresses a man.
func Masculine(title string) bool { return title == "mr" || title == "sir" || title == "herr" }

// Feminine reports whether a folded title addresses a woman.
func Feminine(title string) bool {
	switch title {
	case "mrs", "ms", "miss", "dame", "frau", "mme", "mlle", "sra":
		return true
	}
	return false
}

func trimName(words []string) (name []string, title, suffix string) {
	for len(words) > 1 && Title(words[0]) {
		title, words = words[0], words[1:]
	}
	if last := len(words) - 1; last > 0 && NameSuffix(words[last]) {
		suffix, words = strings.ReplaceAll(words[last], "n", ""), words[:last] // jnr is jr
	}
	return words, title, suffix
}

// within reports whether each of the few words matches one of the many, in order.
func within(few, many []string, match func(a, b string) bool) bool {
	for _, word := range many {
		if len(few) > 0 && match(few[0], word) {
			few = few[1:]
		}
	}
	return len(few) == 0
}

func sameFamily(a, b string) bool { return a == b || initial(a, b) || initial(b, a) }

func initial(short, long string) bool {
	r, size := utf8.DecodeRuneInString(short)
	return size == len(short) && unicode.IsLetter(r) && !unicode.Is(unicode.Han, r) && strings.HasPrefix(long, short)
}

func sameGiven(a, b string) bool { return sameFamily(a, b) || ShortFor(a, b) || ShortFor(b, a) }

// ShortFor reports whether one folded given name is a nickname or a clipped
// form of another. A name that lacks only a letter or two is a typing error,
// and one that lacks a feminine ending is someone else.
func ShortFor(short, long string) bool {
	if slices.Contains(Nicknames(long), short) {
		return true
	}
	rest, ok := strings.CutPrefix(long, short)
	if !ok || utf8.RuneCountInString(short) < 3 || utf8.RuneCountInString(rest) < 3 {
		return false
	}
	return !slices.Contains([]string{"ine", "ina", "ette", "etta", "elle", "ella", "ica", "iana", "ana", "anna", "anne", "ita", "son"}, rest)
}
