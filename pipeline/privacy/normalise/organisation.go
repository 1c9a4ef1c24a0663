package normalise

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// organisationWords returns the folded words of a name, with S.A. as one word.
func organisationWords(text string) []string {
	text = strings.ReplaceAll(strings.ReplaceAll(Fold(text), "'", ""), "&", " and ")
	var words []string
	letters := false
	for _, word := range splitWords(text, `,.-"()/`) {
		single := len(word) == 1 && isLetter(word[0])
		if single && letters && len(words[len(words)-1]) < 8 {
			words[len(words)-1] += word
		} else {
			words = append(words, word)
		}
		letters = single
	}
	return words
}

// legalForms maps each way of writing a legal form to one of them.
var legalForms = map[string]string{
	"limited": "ltd", "ltd": "ltd", "incorporated": "inc", "inc": "inc", "corporation": "corp", "corp": "corp",
	"company": "co", "co": "co", "llc": "llc", "llp": "llp", "lp": "lp", "plc": "plc", "pty": "pty", "pvt": "pvt",
	"dac": "dac", "gmbh": "gmbh", "ag": "ag", "aktiengesellschaft": "ag", "kg": "kg", "se": "se", "sa": "sa",
	"sas": "sas", "sarl": "sarl", "sl": "sl", "srl": "srl", "spa": "spa", "bv": "bv", "nv": "nv", "ab": "ab",
	"as": "as", "aps": "aps", "oy": "oy", "sro": "sro", "ltda": "ltda", "lda": "lda",
}

// LegalForm reports whether a folded word is a company's legal form, such as "gmbh".
func LegalForm(word string) bool { return legalForms[word] != "" }

func relateOrganisations(a, b string) Relation {
	x, y := organisationWords(Transliterate(a)), organisationWords(Transliterate(b))
	if len(x) == 0 || len(y) == 0 {
		return Different
	}
	if slices.Equal(x, y) {
		return Reformatted
	}
	nameX, formX := cutLegalForm(organisationWords(a))
	nameY, formY := cutLegalForm(organisationWords(b))
	// Acme Ltd and Acme GmbH are two companies.
	if !strings.HasSuffix(formX, formY) && !strings.HasSuffix(formY, formX) {
		return Different
	}
	if slices.EqualFunc(nameX, nameY, sameOrClipped) ||
		acronym(nameX, nameY) || acronym(nameY, nameX) || acronym(nameX, y) || acronym(nameY, x) {
		return Shortened
	}
	return Different
}

func cutLegalForm(words []string) (name []string, form string) {
	if len(words) > 1 && words[0] == "the" {
		words = words[1:]
	}
	for len(words) > 1 {
		last := words[len(words)-1]
		if !LegalForm(last) && last != "and" {
			break
		}
		words, form = words[:len(words)-1], " "+legalForms[last]+form
	}
	return words, form
}

// organisationAbbreviations is a list, not a prefix rule: Micro is not short for Microsoft.
var organisationAbbreviations = map[string]string{
	"intl": "international", "int": "international", "natl": "national", "bros": "brothers", "mfg": "manufacturing",
	"svcs": "services", "assoc": "association", "assn": "association", "dept": "department", "univ": "university",
	"inst": "institute", "tech": "technologies technology", "mgmt": "management", "grp": "group", "eng": "engineering",
	"hldgs": "holdings", "sys": "systems", "labs": "laboratories", "st": "saint", "ins": "insurance",
}

func sameOrClipped(a, b string) bool {
	return a == b || slices.Contains(strings.Fields(organisationAbbreviations[a]), b) ||
		slices.Contains(strings.Fields(organisationAbbreviations[b]), a)
}

func acronym(short, long []string) bool {
	if len(short) != 1 || len(long) < 2 {
		return false
	}
	var all, main []rune
	for _, word := range long {
		r, _ := utf8.DecodeRuneInString(word)
		all = append(all, r)
		if !slices.Contains([]string{"of", "and", "the", "for", "de"}, word) {
			main = append(main, r)
		}
	}
	return short[0] == string(all) || len(main) > 1 && short[0] == string(main)
}
