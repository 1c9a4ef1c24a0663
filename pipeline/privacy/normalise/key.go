package normalise

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"scrim/pipeline/model/record"
)

// Key returns the normal form of a value: equal keys mean the same value,
// differently written. Tokens are made from keys, so changing what Key returns
// changes tokens that agents already hold.
func Key(text string, f Form) string {
	switch f.Namespace {
	case PersonName, PersonFirstName, PersonLastName:
		return wordsKey(nameWords(text, f.Namespace), text)
	case OrganisationName:
		return wordsKey(organisationWords(text), text)
	case Address:
		return wordsKey(addressWords(text), text)
	case Email:
		// Accents stay: with and without them, an address is two mailboxes.
		return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(norm.NFKC.String(text))), "mailto:")
	case Phone:
		if p, ok := ParsePhone(text, f); ok {
			return p.key()
		}
		return Fold(text)
	}
	if iso := wholeDay(text, f); iso != "" {
		return iso
	}
	if f.Number {
		return record.Reduce(text)
	}
	return withoutGrouping(Fold(text))
}

func wordsKey(words []string, text string) string {
	if len(words) == 0 {
		return Fold(text)
	}
	return strings.Join(words, " ")
}

// wholeDay returns the date of a value that says no more than a date.
func wholeDay(text string, f Form) string {
	if f.Layout == "" && f.Namespace != DateOfBirth && (f.Number || allDigits(text)) {
		return ""
	}
	iso, clock := dateAndClock(text, f)
	if strings.Trim(clock, "0:.z+ ") != "" {
		return ""
	}
	return iso
}

// splitWords splits folded text at spaces and at the given punctuation, which
// is kept where it joins two digits: 1.5 is not 15, nor 1-3 the same as 1 3.
func splitWords(text, punctuation string) []string {
	words := make([]string, 0, 4)
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && text[i] != ' ' {
			numeric := i+1 < len(text) && isDigit(text[i+1]) && (i > 0 && isDigit(text[i-1]) || i == start && text[i] == '-')
			doubled := text[i] == '-' && i > 0 && text[i-1] == '-' // a typing error
			if numeric || doubled || strings.IndexByte(punctuation, text[i]) < 0 {
				continue
			}
		}
		if i > start {
			words = append(words, text[start:i])
		}
		start = i + 1
	}
	return words
}

func addressWords(text string) []string {
	words := splitWords(strings.ReplaceAll(Fold(text), "'", ""), ",.;-#()")
	for i, word := range words {
		if short, ok := addressAbbreviations[word]; ok {
			words[i] = short
		} else if stem, ok := strings.CutSuffix(word, "strasse"); ok {
			words[i] = stem + "str"
		}
	}
	return words
}

// UnabbreviatedStreet returns the folded words of a line of an address, with the kind of street in full.
func UnabbreviatedStreet(line string) string {
	words := addressWords(line)
	for i, word := range words {
		if strings.HasSuffix(word, "str") {
			words[i] += "asse"
		}
	}
	for long, short := range addressAbbreviations {
		if last := len(words) - 1; last > 0 && words[last] == short { // an earlier St is a saint
			words[last] = long
		}
	}
	return strings.Join(words, " ")
}

var addressAbbreviations = map[string]string{
	"street": "st", "road": "rd", "avenue": "ave", "boulevard": "blvd", "drive": "dr", "lane": "ln", "court": "ct",
	"square": "sq", "highway": "hwy", "parkway": "pkwy", "apartment": "apt", "suite": "ste",
}
