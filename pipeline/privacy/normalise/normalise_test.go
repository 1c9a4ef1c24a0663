package normalise_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"scrim/pipeline/privacy/normalise"
)

type form = normalise.Form

var (
	plain   = form{}
	number  = form{Number: true}
	person  = form{Namespace: normalise.PersonName}
	first   = form{Namespace: normalise.PersonFirstName}
	last    = form{Namespace: normalise.PersonLastName}
	company = form{Namespace: normalise.OrganisationName}
	address = form{Namespace: normalise.Address}
	email   = form{Namespace: normalise.Email}
	phone   = form{Namespace: normalise.Phone}
	born    = form{Namespace: normalise.DateOfBirth}
	dmy     = form{Layout: "DD/MM/YYYY"}
	mdy     = form{Layout: "mm/dd/yyyy"}
)

func phoneIn(region string) form { return form{Namespace: normalise.Phone, Region: region} }

func TestFold(t *testing.T) {
	for text, want := range map[string]string{
		"already folded":              "already folded",
		"  Two \t WORDS\u00a0\n":      "two words",
		"Straße STRAẞE Søren Łódź":    "strasse strasse soren lodz",
		"Jose\u0301 JOSÉ İı":          "jose jose ii",
		"Ｆｕｌｌ　１２ ﬁ":                   "full 12 fi",
		"in\u200bvis\u00adible\ufeff": "invisible",
		"ΝΊΚΟΣ Νίκος":                 "νικοσ νικοσ",
		"O’Brien – O´Neill":           "o'brien - o'neill",
		"10² ½ किताब":                 "10² ½ किताब",
	} {
		if got := normalise.Fold(text); got != want {
			t.Errorf("Fold(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDate(t *testing.T) {
	for _, c := range []struct{ text, layout, want string }{
		{"1990-01-02", "", "1990-01-02"},
		{"1990-01-02T23:30:00-06:00", "", "1990-01-02"},
		{"19900102", "", "1990-01-02"},
		{"2nd of January, 1990", "", "1990-01-02"},
		{"Jan 2, 1990", "", "1990-01-02"},
		{"2. März 1990", "", "1990-03-02"},
		{"02-OCT-1990 10:00", "", "1990-10-02"},
		{"the 2nd of January 1990", "", "1990-01-02"},
		{"1990 Jan 2nd", "", "1990-01-02"},
		{"1er janvier 1990", "", "1990-01-01"},
		{"2 de enero de 1990", "", "1990-01-02"},
		{"1990年1月2日", "", "1990-01-02"},
		{"13/01/1990", "", "1990-01-13"},
		{"01/13/1990", "", "1990-01-13"},
		{"5.5.1990", "", "1990-05-05"},
		{"01/02/1990", "", ""},
		{"01/02/1990", "DD/MM/YYYY", "1990-02-01"},
		{"1-2-1990", "mm/dd/yyyy", "1990-01-02"},
		{"01021990", "DDMMYYYY", "1990-02-01"},
		{"1 Feb 1990", "D MMM YYYY", "1990-02-01"},
		{"01/02/1990 09:30", "DD/MM/YYYY HH:mm", "1990-02-01"},
		{"1990-01-02", "DD/MM/YYYY", "1990-01-02"},
		{"13/01/90", "", ""},
		{"1990-02-30", "", ""},
		{"1990-13-01", "", ""},
		{"-1990-01-02", "", ""},
		{"1990-01-02 approx", "", ""},
	} {
		if got, ok := normalise.Date(c.text, form{Layout: c.layout}); got != c.want || ok != (c.want != "") {
			t.Errorf("Date(%q, %q) = %q, %v; want %q", c.text, c.layout, got, ok, c.want)
		}
	}
}

func TestChecks(t *testing.T) {
	for layout, valid := range map[string]bool{
		"": true, "DD/MM/YYYY": true, "d mmmm yyyy": true, "YYYYMMDD": true, "YYYY-MM-DDTHH:mm:ss": true, "MMM D, YYYY": true,
		"DD/MM/YY": false, "DD/MM": false, "DD/DD/YYYY": false, "02/01/2006": false, "%d/%m/%Y": false, "DD/MM/YYYY/DD": false,
	} {
		if err := normalise.CheckLayout(layout); (err == nil) != valid {
			t.Errorf("CheckLayout(%q) = %v", layout, err)
		}
	}
	for region, valid := range map[string]bool{"": true, "IE": true, "gb": true, "Ireland": false, "353": false, "XX": false} {
		if err := normalise.CheckRegion(region); (err == nil) != valid {
			t.Errorf("CheckRegion(%q) = %v", region, err)
		}
	}
}

// Tokens are made from these keys; a change here changes tokens already released.
func TestKeysAreStable(t *testing.T) {
	for _, c := range []struct {
		text string
		form form
		want string
	}{
		{"Murphy, Patrick J., Jr.", person, "patrick j murphy jr"},
		{"O'Brien-Mc Carthy", last, "obrien mccarthy"},
		{"Smith & Sons, S.A.", company, "smith and sons sa"},
		{"12 Main Street, Apt. #1-3", address, "12 main st apt 1-3"},
		{" José@Example.COM", email, "josé@example.com"},
		{"(087) 123 4567 ext. 9", phoneIn("ie"), "+353871234567x9"},
		{"087 123 4567", phone, "0871234567"},
		{"+353 87 123 4567", phone, "+353871234567"},
		{"(510) 304-1234", phone, "5103041234"},
		{"1 (510) 304-1234", phoneIn("US"), "+15103041234"},
		{"0044 (0)20 7946 0958", phoneIn("US"), "+442079460958"},
		{"020 7946 0958", phoneIn("uk"), "+442079460958"},
		{"+1 510 304 1234", phone, "+15103041234"},
		{"7 March 1984", born, "1984-03-07"},
		{"1.50e1", number, "15"},
		{"DE89 3704 0044 0532 0130 00", plain, "de89370400440532013000"},
		{"...", person, "..."},
	} {
		if got := normalise.Key(c.text, c.form); got != c.want {
			t.Errorf("Key(%q) = %q, want %q", c.text, got, c.want)
		}
	}
}

// Each pair is "a | b". Keys must differ wherever the relation is less than Reformatted.
func TestRelate(t *testing.T) {
	const different, shortened, reformatted, identical = normalise.Different, normalise.Shortened, normalise.Reformatted, normalise.Identical
	for _, c := range []struct {
		fa, fb form
		want   normalise.Relation
		pairs  []string
	}{
		{number, plain, identical, []string{"42 | 42"}},
		{number, plain, reformatted, []string{"4.2e1 | 42", "10.5 | 10.50"}},
		{number, number, different, []string{"9007199254740992 | 9007199254740993", "-5 | 5"}},
		{plain, plain, reformatted, []string{
			"Active | ACTIVE ", "123-45-6789 | 123456789", "SW1A 1AA | sw1a1aa", "1990-01-02 | 2 Jan 1990", "1990-01-02 | 1990-01-02T00:00:00Z",
			"2024-01-01T10:00:00Z | 2024-01-01T11:00:00+01:00",
		}},
		{plain, plain, different, []string{
			"-5 | 5", "1.5 | 15", "1-23 | 123", "042 | 42", "12e3 | 12000", "10² | 102", "Pat | Patrick", "new town | newtown", "A+ | A-",
			"-12345678 | 12345678", "01/02/1990 | 1990-02-01", "2024-01-01T10:00:00Z | 2024-01-01T10:00:00", "2024-01-01 10:00 | 2024-01-01 11:00",
			"1-11-1990 | 11-1-1990", "01-1-1990 | 0-11-1990", "2024-01-01T00:00:00+01:00 | 2024-01-01T00:00:00Z",
		}},
		{plain, plain, different, []string{ // codes that hold a date
			"DE20240102 | TH20240102", "DE-2024-01-02 | 2024-01-02", "20240102-ST | 20240102-RD", "2024-DE-01-02 | 2024-TH-01-02",
			"DE-02-JAN-2024 | TH-02-JAN-2024", "02JAN2024DE | 02JAN2024TH",
		}},
		{dmy, mdy, reformatted, []string{"01/02/1990 | 02/01/1990"}},
		{dmy, mdy, different, []string{"01/02/1990 | 01/02/1990"}},
		{born, born, reformatted, []string{"19840307 | 1984-03-07"}},
		{born, born, different, []string{"19840307 | 19840703", "19841307 | 19840713"}},
		{email, email, reformatted, []string{"Pat@Example.com | pat@example.com"}},
		{email, email, different, []string{"p.at@example.com | pat@example.com", "josé@example.com | jose@example.com"}},
		{phone, phone, reformatted, []string{
			"+353 87 123 4567 | 087-1234567", "+44 (0)20 7946 0958 | 0044 20 7946 0958", "+1 510 304 1234 | (510)3041234",
			"1-510-304-1234 | 510.304.1234", "+39 06 1234567 | 06 1234567", "353871234567 | +353871234567", "+7 912 345 67 89 | 8 912 345 67 89",
		}},
		{phone, phone, different, []string{
			"+353 87 123 4567 | 087 123 4568", "+353 87 123 4567 | +44 87 123 4567", "+353 87 123 4567 | 123 4567", "555 0142 x1 | 555 0142 x2",
		}},
		{phoneIn("US"), phoneIn("IE"), reformatted, []string{"011 353 87 123 4567 | 087 123 4567"}},
		{phoneIn("GB"), phoneIn("IE"), different, []string{"087 123 4567 | 087 123 4567"}},
		{form{Namespace: normalise.Phone, Number: true}, phone, reformatted, []string{"871234567 | 087 123 4567"}},
		{address, address, reformatted, []string{"12 Main Street, Cork | 12 MAIN ST. CORK", "Münchener Straße 4 | Muenchener Str. 4"}},
		{address, address, different, []string{"12 Main St | 21 Main St", "1-3 Main St | 13 Main St", "Main St | MainSt", "Stoke-on--Trent | Stoke-on-Trent"}},
		{person, person, reformatted, []string{
			"Patrick Murphy | Murphy, Patrick", "Patrick Murphy | MURPHY Patrick", "Seán O'Brien | SEAN OBRIEN", "Sean O'Brien | Sean O Brien",
			"Mary-Jane Hill | Mary Jane Hill", "P. J. Murphy | P J Murphy", "Jörg Müller | Joerg Mueller", "Ann DeLuca | Ann De Luca",
		}},
		{person, person, shortened, []string{
			"Patrick Murphy | Pat Murphy", "Patrick Murphy | P. Murphy", "Pat Murphy | P. Murphy", "Patrick Murphy | Murphy, P.",
			"Patrick Joseph Murphy | Patrick Murphy", "Patrick J. Murphy | Patrick Joseph Murphy", "Bill Gates | William Gates",
			"Patrick Murphy | Patrick M.", "Mr Patrick Murphy | Patrick Murphy", "Ana García López | Ana Garcia", "P.J. Murphy | Patrick Joseph Murphy",
		}},
		{person, person, different, []string{
			"Patrick Murphy | Siobhan Murphy", "Patrick Murphy | Patricia Murphy", "Patrick Murphy | Patrik Murphy", "Patrick Murphy | Patric Murphy",
			"Patrick Murphy | Patrick Murph", "Paul Smith | Paula Smith", "Joseph Li | Josephine Li", "John Williams | John Williamson",
			"Patrick J. Murphy | Patrick K. Murphy", "John Smith Jr | John Smith Sr", "Mr P. Murphy | Mrs P. Murphy", "James Martin | Martin James",
			"Pat rick Murphy | Patrick Murphy", "Jo hn Murphy | John Murphy", "Ann Lee | Annabel Leeson", "Alex Kim | Alexis Kimura", "王明 | 王",
			"Herr K. Meier | Frau K. Meier", "Sir P. Murphy | Dame P. Murphy",
		}},
		{first, first, shortened, []string{"Rob | Robert", "R | Robert", "Mary | Mary Jane", "Peggy | Margaret"}},
		{first, first, different, []string{"e mma | emma", "Daniel | Danielle", "Jane | Mary Jane", "Lachla | Lachlan"}},
		{last, last, different, []string{"Ellis | lEllis", "John | Johnston", "de akin | deakin", "w hite | white", "white | whi te"}},
		{company, company, reformatted, []string{"Smith & Sons, Ltd. | SMITH AND SONS LTD", "Acme S.A. | Acme SA"}},
		{company, company, shortened, []string{
			"Acme Ltd | Acme", "Acme Ltd | Acme Limited", "The Acme Co. | Acme", "IBM | International Business Machines Corp.",
			"BoI | Bank of Ireland", "Acme Intl | Acme International Inc",
		}},
		{company, company, different, []string{"Acme Ltd | Acme GmbH", "Acme Ltd | Acne Ltd", "Micro | Microsoft", "Acme Foods | Acme Motors"}},
	} {
		for _, pair := range c.pairs {
			a, b, _ := strings.Cut(pair, " | ")
			if got, back := normalise.Relate(a, c.fa, b, c.fb), normalise.Relate(b, c.fb, a, c.fa); got != c.want || back != c.want {
				t.Errorf("%s: %v and, the other way, %v; want %v", pair, got, back, c.want)
			}
			if key := normalise.Key(a, c.fa); c.want < reformatted && key == normalise.Key(b, c.fb) {
				t.Errorf("%s: both have the key %q", pair, key)
			}
		}
	}
}

func TestRelateIsSymmetricOnAnyText(t *testing.T) {
	forms := []form{plain, number, person, first, last, company, address, email, phone, phoneIn("US"), born, dmy}
	pieces := strings.Split(" | | |,|.|'|+|:|/|-|(|0|1|12|1990|87123|Mr|jr|mc|Pat|Patrick|P|PAT|de|Ltd|the|x|May|ü|字|\u200b|\xff", "|")
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 30_000 {
		shared, fa := text(), forms[random.IntN(len(forms))]
		a, b, fb := text()+shared, shared+text(), fa
		if random.IntN(4) == 0 {
			fb = forms[random.IntN(len(forms))]
		}
		if x, y := normalise.Relate(a, fa, b, fb), normalise.Relate(b, fb, a, fa); x != y {
			t.Fatalf("%q %v and %q %v: %v, but the other way %v", a, fa, b, fb, x, y)
		}
	}
}

func TestFoldingTwiceChangesNothing(t *testing.T) {
	for r := range rune(0x20000) {
		if once := normalise.Fold(string(r)); normalise.Fold(once) != once {
			t.Errorf("%U folds to %q, and then to %q", r, once, normalise.Fold(once))
		}
	}
}
