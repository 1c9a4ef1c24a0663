package detect_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

func value(tag int, namespace normalise.Namespace, text string) detect.Value {
	return detect.Value{Text: text, Form: normalise.Form{Namespace: namespace}, Tag: tag}
}

func knowing(values ...detect.Value) *detect.Known {
	var known detect.Known
	for _, v := range values {
		known.Add(v)
	}
	return &known
}

func murphy() *detect.Known {
	return knowing(
		value(1, normalise.PersonName, "Patrick Murphy"), value(1, normalise.PersonName, "Pat Murphy"), value(1, normalise.PersonName, "P. Murphy"),
		value(2, normalise.Email, "pat.murphy@example.com"),
		value(3, normalise.Phone, "087 123 4567"),
		value(4, normalise.DateOfBirth, "1984-03-07"),
		value(5, normalise.Address, "12 Main Street, Ballina"),
		detect.Value{Text: "12345.5", Form: normalise.Form{Number: true}, Tag: 6},
		value(7, "", "AC-99812-77"),
		value(8, "", "asthma"), value(9, "", "true"), value(9, "", "0"), value(9, "", "123"), value(9, "", "2019"),
		detect.Value{Text: "123", Key: true, Tag: 10}, detect.Value{Text: "CUST-00123", Key: true, Tag: 11},
		value(12, normalise.OrganisationName, "Quillon Freight Ltd."),
	)
}

func TestOwnValues(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, murphy(),
		"Spoke to «1 PATRICK MURPHY», and Mr «1 Murphy» again",
		"«1 Murphy, Patrick» is «1 patrick», «1 Paddy Murphy», «1 P. Murphy» and «1 Patrick Joseph Murphy».",
		"«1 Murphy»'s parcel. Thanks «1 Patrick Murphy»!",
		"«PERSON Siobhan Murphy», «PERSON Siobhan P. Murphy» and Mrs «PERSON Murphy» are relatives, as is «PERSON Patrick Kelly».",
		"The «PERSON Murphys» log in as «PERSON pmurphy».",
		"Next of kin: «KNOWN Murphy», «PERSON Siobhan». Also «PERSON Patricia Murphy» and «PERSON Paula Murphy».",
		"«2 PAT.MURPHY@example.com» but «EMAIL patrick.murphy@example.org»",
		"«3 0871234567», «3 +353 87 123 4567», «3 (087) 123-4567», «3 +353871234567», «3 00353 (0)87 1234567»",
		"«4 7 March 1984», «4 March 7th, 1984», «4 07/03/1984», «4 3/7/84», «4 19840307», but 8 March 1984",
		"Lives at «5 12 MAIN STREET BALLINA», or «5 12 Main St», «ADDRESS Mayo».",
		"Owes €«6 12,345.50», «6 12.345,50» or «6 12345.5», not 123,455.",
		"Quoted «7 ac 99812 77» and «7 AC9981277» for «11 cust-00123».",
		"Has «8 Asthma». Works at «12 Quillon Freight».",
		"It is true that quantity 123 fell to 0 in 2019.",
	)
}

func TestAnotherCountrysNumberIsNotTheSubjects(t *testing.T) {
	known := knowing(value(1, normalise.Phone, "+34 612 345 678"), value(2, normalise.Phone, "+49 5123 456789"))
	expect(t, scanner(t, detect.Config{}), detect.Personal, known,
		"Ring «1 +34 612 34 56 78» or «1 612 345 678», not «PHONE +33 6 12 34 56 78».", "Ring «PHONE +33 (0)6 12 34 56 78».",
		"Ring «2 05123 456789», not «PHONE +49 151 23456789».")
}

func TestNamesThatAreWords(t *testing.T) {
	sc := scanner(t, detect.Config{})
	expect(t, sc, detect.Personal, knowing(value(1, normalise.PersonName, "Will Long"), value(2, normalise.PersonName, "A. Round")),
		"«1 Will» will call around. Ask mr «1 long» or «1 will long».")
	expect(t, sc, detect.Personal, knowing(value(1, normalise.PersonName, "Seán O'Brien"),
		value(2, normalise.PersonName, "Jörg Müller"), value(3, normalise.PersonName, "王小明")),
		"Mr «1 O’Brien», «1 OBRIEN», «1 O Brien»; «1 Sean»; Herr «2 Mueller», «2 muller»; «UNREAD_SCRIPT 请联系»«3 王小明»«UNREAD_SCRIPT 先生»")
}

func TestAHusbandIsNotTheSubject(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, knowing(value(1, normalise.PersonName, "Susan Meier")),
		"Frau «1 Meier» called.", "Mr «PERSON Meier» called.", "Herr «PERSON Meier» called.")
}

func TestGuarantorSharesTheSurname(t *testing.T) {
	known := knowing(value(1, normalise.PersonName, "Patrick Murphy"), value(2, normalise.PersonName, "Siobhan Murphy"))
	expect(t, scanner(t, detect.Config{}), detect.Personal, known,
		"«1 Patrick» and «2 Siobhan Murphy» signed; «KNOWN Murphy» paid. Mrs «2 Murphy» agreed with Mr «1 Murphy».")
}

func TestPageOfCustomers(t *testing.T) {
	known := knowing(value(0, normalise.PersonName, "Ann Kelly"), value(9000, normalise.Phone, "020 7946 0958"))
	for i, name := range []string{"Ann Kelly", "Will Price", "May Long", "Bill Box", "Zofia Wrzesień", "Tom Day", "Tom Day"} {
		known.Add(detect.Value{Text: name, Form: normalise.Form{Namespace: normalise.PersonName}, Owner: i + 1, Tag: i + 1})
	}
	for owner := 1; owner <= 1000; owner++ {
		known.Add(detect.Value{Text: fmt.Sprint(owner + 4000), Owner: owner, Tag: 100 + owner})
		known.Add(detect.Value{Text: "standard", Owner: owner, Tag: 2000 + owner})
		known.Add(detect.Value{Text: "020 7946 0958", Form: normalise.Form{Namespace: normalise.Phone}, Owner: owner, Tag: 4000 + owner})
	}
	expect(t, scanner(t, detect.Config{}), detect.Personal, known,
		"Price of the standard box may rise; the bill will take a long day. Order 4711.",
		"«0 Ann Kelly» on «9000 020 7946 0958» referred «2 Will Price», «5 zofia wrzesien» and «KNOWN Tom Day».",
		"Ask «KNOWN wrzesien».",
	)
}

func TestValuesAddedAfterAFind(t *testing.T) {
	sc, known := scanner(t, detect.Config{}), knowing(value(1, "", "first-value"))
	expect(t, sc, detect.Personal, known, "«1 first value», second value")
	known.Add(value(2, "", "second-value"))
	expect(t, sc, detect.Personal, known, "«1 first value», «2 second value»")
}

func covered(spans []detect.Span, text string, start, end int, counts func(rune) bool) bool {
	for i, r := range text[start:end] {
		inside := false
		for _, span := range spans {
			inside = inside || span.Start <= start+i && start+i < span.End
		}
		if !inside && counts(r) {
			return false
		}
	}
	return true
}

func TestNoSpellingSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	respellings := []func(string) string{
		strings.ToUpper, strings.ToLower, norm.NFD.String, normalise.Fold, width.Widen.String,
		func(s string) string {
			return strings.ReplaceAll(s, " ", pick("  ", "\u00a0", "\n", "\t", "", "-", ".", "_"))
		},
		func(s string) string {
			runes := []rune(s)
			at := 1 + random.IntN(len(runes)-1)
			return string(runes[:at]) + pick("\u200b", "\u00ad", "\u2060") + string(runes[at:])
		},
	}
	sc, notes := scanner(t, detect.Config{}), lines(t, "notes.txt")
	for range 5000 {
		first := pick("Zoë", "Łukasz", "Grace", "Søren", "Jean-Luc", "Ana María", "Дмитрий", "Νίκος", "Mark", "Li")
		last := pick("Weiß", "O'Brien", "van der Berg", "Brown", "Nguyễn", "Þórsson", "Price", "McCarthy", "Иванов")
		values := []detect.Value{
			value(0, normalise.PersonName, first+" "+last),
			value(1, normalise.Email, pick("z.w@example.com", "info+7@bücher.example")),
			value(2, normalise.Phone, pick("+44 20 7946 0958", "(510) 304 1234", "555 0142")),
			value(3, normalise.Address, pick("4 The Green", "Königsallee 60", "Rose Cottage")),
			value(4, "", pick("AB 12 34 56", "7731 0092", "type 2 diabetes", "Tromsø")),
			value(5, normalise.OrganisationName, pick("Blue & Green", "Öztürk A.Ş.")),
		}
		written := pick(first, last, values[0].Text, last+", "+first, values[1].Text, values[2].Text, values[3].Text, values[4].Text, values[5].Text)
		for range random.IntN(4) {
			written = respellings[random.IntN(len(respellings))](written)
		}
		note := strings.Fields(marks.ReplaceAllString(pick(notes...), ""))
		at := random.IntN(len(note) + 1)
		before := strings.Join(note[:at], " ") + pick(" ", " (", "\n", ": ", ` "`, " /")
		text := before + written + pick(" ", ") ", ". ", "'s ", ", ", "\n") + strings.Join(note[at:], " ")
		spans := sc.Find(nil, text, detect.Personal, knowing(values...), 0)
		if !covered(spans, text, len(before), len(before)+len(written), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			t.Fatalf("%q of %q survives in %q", written, values[0].Text, marked(text, spans))
		}
	}
}
