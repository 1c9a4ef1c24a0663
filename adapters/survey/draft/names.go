package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gobuffalo/flect"

	"scrim/adapters/survey/classify"
)

func words(name string) []string {
	var all []string
	for _, w := range classify.Split(name) {
		if _, err := strconv.Atoi(w); err == nil && all != nil && strings.Contains(strings.ToLower(name), all[len(all)-1]+w) {
			all[len(all)-1] += w // address2
		} else {
			all = append(all, strings.ToLower(w))
		}
	}
	return all
}

func snake(name string) string { return strings.Join(words(name), "_") }

// inflect changes the last word of a name.
func inflect(parts []string, change func(string) string) string {
	if last := len(parts) - 1; last >= 0 && !strings.ContainsFunc(parts[last], func(r rune) bool { return r < 'a' || r > 'z' }) {
		parts = append(slices.Clone(parts[:last]), change(parts[last]))
	}
	return strings.Join(parts, "_")
}

// singular changes only English plurals: the library would make "datum" of
// "data", and Latin of other languages' words.
func singular(word string) string {
	if word == "leaves" { // of absence
		return "leave"
	}
	if word == "people" || word == "children" || len(word) > 3 && strings.HasSuffix(word, "s") &&
		!strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") && !strings.HasSuffix(word, "is") {
		return flect.Singularize(word)
	}
	return word
}

func entityName(table string) string {
	parts := words(table)
	if len(parts) > 1 && slices.Contains([]string{"tbl", "tb", "t"}, parts[0]) {
		parts = parts[1:]
	}
	return strings.ToUpper(cmp.Or(inflect(parts, singular), "record"))
}

// plural names a relation to many of an entity, less the words that it shares
// with the entity that it starts from: an INVOICE has lines.
func plural(of, from *entity) string {
	parts := words(of.name)
	if own := words(from.name); len(parts) > len(own) && slices.Equal(parts[:len(own)], own) {
		parts = parts[len(own):]
	}
	return inflect(parts, pluralWord)
}

func pluralWord(word string) string {
	if strings.HasSuffix(word, "en") && word != "token" { // a German or Dutch plural already
		return word
	}
	if word == "staff" || word == "personnel" {
		return word
	}
	return flect.Pluralize(word)
}

var idEnding = regexp.MustCompile(`(..)(id|code|key|number)$`)

// role names a ref without its "id": support_rep for SupportRepId.
func role(column string) string {
	parts := words(column)
	name := strings.Join(slices.DeleteFunc(slices.Clone(parts), func(w string) bool { return classify.Stem(w) == "" && classify.IsID(w) }), "_")
	if len(parts) == 1 && name != "" { // supportrepid
		return idEnding.ReplaceAllString(name, "$1")
	}
	return name
}

// unique numbers a name until it is free.
func unique(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = name + "_" + strconv.Itoa(n)
	}
	return candidate
}
