package normalise

import (
	"strings"
	"unicode/utf8"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Relate says how closely two values agree. It is symmetric, but not
// transitive: P. is short for both Patrick and Paula.
func Relate(a string, fa Form, b string, fb Form) Relation {
	if a == b && fa == fb {
		return Identical
	}
	if fa.Namespace == "" {
		fa.Namespace = fb.Namespace
	} else if fb.Namespace == "" {
		fb.Namespace = fa.Namespace
	}
	if a == b {
		if readDifferently(a, fa, fb) {
			return Different
		}
		return Identical
	}
	if (fa.Namespace != Phone || fb.Namespace != Phone) && Key(a, fa) == Key(b, fb) {
		return Reformatted
	}
	same := false
	switch x, y := fa.Namespace, fb.Namespace; {
	case x.Person() && y.Person():
		return relatePeople(a, x, b, y)
	case x == OrganisationName && y == x:
		return relateOrganisations(a, b)
	case x == Phone && y == x:
		same = samePhone(a, fa, b, fb)
	case x == Address && y == x:
		same = Key(Transliterate(a), fa) == Key(Transliterate(b), fb)
	default:
		same = sameNumber(a, fa, b, fb) || sameInstant(a, b)
	}
	if same {
		return Reformatted
	}
	return Different
}

// readDifferently reports whether declarations give one text two meanings, as
// DD/MM/YYYY and MM/DD/YYYY do to 01/02/1990.
func readDifferently(text string, fa, fb Form) bool {
	if fa.Namespace == Phone && fa.Region != "" && fb.Region != "" {
		return !samePhone(text, fa, text, fb)
	}
	return fa.Layout != "" && fb.Layout != "" && Key(text, fa) != Key(text, fb)
}

func sameNumber(a string, fa Form, b string, fb Form) bool {
	// As text, 12e3 is more likely a code than a number.
	number := func(text string, f Form) bool {
		return record.IsNumber(text) && (f.Number || !strings.ContainsAny(text, "eE"))
	}
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	return number(a, fa) && number(b, fb) && record.CompareNumbers(a, b) == 0
}

// sameInstant compares timestamps that both have a zone, or both have none.
func sameInstant(a, b string) bool {
	s, okS := query.Instant(a)
	t, okT := query.Instant(b)
	zoned := func(text string) bool { return strings.ContainsAny(text[len("2006-01-02"):], "Z+-") }
	return okS && okT && zoned(a) == zoned(b) && s.Equal(t)
}

// Transliterate spells umlauts as German and the Nordic languages do without them: Mueller for Müller.
func Transliterate(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	return umlauts.Replace(text)
}

var umlauts = strings.NewReplacer(
	"ä", "ae", "ö", "oe", "ü", "ue", "å", "aa", "ø", "oe", "Ä", "Ae", "Ö", "Oe", "Ü", "Ue", "Å", "Aa", "Ø", "Oe",
	"\u0308", "e", "\u030a", "a")
