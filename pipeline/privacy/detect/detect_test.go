package detect_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

func scanner(t testing.TB, c detect.Config) *detect.Scanner {
	t.Helper()
	sc, err := detect.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return sc
}

var marks = regexp.MustCompile(`«\S+ |»`)

// marked writes each span as «KIND text», or as «tag text» when it has a tag.
func marked(text string, spans []detect.Span) string {
	var out strings.Builder
	at := 0
	for _, span := range spans {
		label := string(span.Kind)
		if span.Tag >= 0 {
			label = fmt.Sprint(span.Tag)
		}
		fmt.Fprintf(&out, "%s«%s %s»", text[at:span.Start], label, text[span.Start:span.End])
		at = span.End
	}
	return out.String() + text[at:]
}

// expect checks that each text, without its marks, gets exactly those spans for owner 0.
func expect(t *testing.T, sc *detect.Scanner, level detect.Level, known *detect.Known, texts ...string) {
	t.Helper()
	for _, want := range texts {
		text := marks.ReplaceAllString(want, "")
		if got := marked(text, sc.Find(nil, text, level, known, 0)); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func lines(t testing.TB, name string) (texts []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "# ") {
			texts = append(texts, strings.ReplaceAll(line, `\n`, "\n"))
		}
	}
	return texts
}

func TestFreeText(t *testing.T) {
	sc, notes := scanner(t, detect.Config{}), lines(t, "notes.txt")
	var group sync.WaitGroup
	for part := range 4 { // one scanner serves many goroutines
		group.Go(func() { expect(t, sc, detect.Personal, nil, notes[part*len(notes)/4:(part+1)*len(notes)/4]...) })
	}
	group.Wait()
}

func TestAValueIsFoundBesideAnotherNumber(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil,
		"Joint filers «NATIONAL_ID 123-45-6789»/«NATIONAL_ID 234-56-7890»", "«NATIONAL_ID 123-45-6789»,«NATIONAL_ID 234-56-7890»",
		"Seen from «IP_ADDRESS 10.1.2.3»,«IP_ADDRESS 10.1.2.4»",
		"Call «PHONE 087 555 0142»,«PHONE 01 234 5678»", "Call «PHONE 510-304-1234»,12 noon", "Called about 1 250 000,50 today")
}

func TestAnEmailAddressInAFileName(t *testing.T) {
	for _, level := range []detect.Level{detect.Personal, detect.Unmistakable} {
		expect(t, scanner(t, detect.Config{}), level, nil, "See «EMAIL jo.smith@example.com».pdf", "logo@2x.png", "logo@2x.min.png")
	}
}

func TestAQuotedPasswordIsTakenWhole(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil,
		`password: "«SECRET correct horse battery»" was set`, `{"password": "«SECRET Tr0ub4dor and 3»"}`, `password='«SECRET open the door»'`,
		`the "password" field is "too short"`, `key: "to be agreed later"`)
}

func TestCardsInOtherLayouts(t *testing.T) {
	for _, level := range []detect.Level{detect.Personal, detect.Unmistakable} {
		expect(t, scanner(t, detect.Config{}), level, nil,
			"1.«CARD 4111 1111 1111 1111» 2.«CARD 3782-822463-10005»", "pi is 3.1415 9265 3589 7932", "0.4111111111111111",
			"«CARD 4111\t1111\t1111\t1111»\t2027", "4100\t4200\t4300\t4401", "4111\t1111\n1111\t1111",
			"«CARD ٤١١١ ١١١١ ١١١١ ١١١١»", "«CARD ۵۵۰۰۰۰۰۰۰۰۰۰۰۰۰۴»", "«CARD ४१११ ११११ ११११ ११११»", "٢٠٢٤",
			"«CARD 4111111111111111»-«CARD 5500000000000004»", "«CARD 4111-1111-1111-1111»-«CARD 5500-0000-0000-0004»")
	}
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil,
		"Call about 01.«CARD 4111 1111 1111 1111»", "1-«CARD 4111 1111 1111 1111»", "12-3456-7890-1234-5678")
	expect(t, scanner(t, detect.Config{}), detect.Unmistakable, nil, "77-4111111111111111", "41111111\t11111111")
}

func TestPasswordsWithSymbols(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil,
		`password: «SECRET !@#$%^&*()»`, `The password is «SECRET #$%&!», she said`, `{"password":"«SECRET !@#$%»","id":5}`, `password=«SECRET $%"&!» now`,
		`password: ********`, `password: ???`, `password is :-)`, `{"password": ""}],`, `{"password": "***"},`, `forgot the password !?!?`, `key: <=>!`,
		`password: «SECRET ab"cd12» now`, `password: «SECRET !"cd12xy»`, `{"password":"«SECRET ab\",cd12»","id":5}`, `password: "«SECRET say \"hi\" twice»" now`,
		`{"note":"password: «SECRET hunter2»","id":5}`, `password: ["«SECRET hunter2»"]`, `(password: «SECRET hunter2»)`)
}

func TestAnIPv6AddressThatEndsInColons(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil,
		"«IP_ADDRESS 2001:db8::»", "from «IP_ADDRESS 2001:db8:85a3::»/48.", "at 10:30:: lunch", "step B2:: done")
}

func TestHardwareAddresses(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil,
		"device «IP_ADDRESS 00:1A:2B:3C:4D:5E»", "device «IP_ADDRESS 00-1A-2B-3C-4D-5E».", "device «IP_ADDRESS ac-de-48-00-11-22»", "part 00-1A-2B-3C-4D-5X")
}

func TestPublicFields(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Unmistakable, murphy(),
		"Gift for «1 PATRICK MURPHY»", "«1 Murphy, Patrick»", "«1 PatrickMurphy»", "For «1 P. Murphy»", "Murphy's Law", "St Patrick",
		"«2 pat.murphy@example.com»", "«EMAIL a@b.ie»", "rory.vance@example.invalid",
		"«CARD 2221000000000009»", "«CARD 6205500000000000004»", "«IBAN DE89 3704 0044 0532 0130 00» PAID", "DE89 3704 0044 0532 0130 01",
		"«SECRET ghp_16C7e42F292c6912E7710c838347Ae178B4a»", "sk-ii-facial-essence-75",
		"ACTIVE", "1748503543012", "1748503543012000", "20240318140533", "4006381333931", "4111111111111112", "0.4111111111111111",
		"41111111-1111-1111-a716-446655440000", "ORD-2024-000123", "+353 87 123 4567", "https://example.com/a", "Aoife Brennan",
	)
}

func TestPatternsAndAllowList(t *testing.T) {
	sc := scanner(t, detect.Config{
		Patterns: []detect.Pattern{
			{Name: "POLICY", Regex: `\bPOL-\d{6}\b`, Public: true},
			{Name: "BADGE", Regex: `(?i)badge (?P<value>\d+)`},
		},
		Allow: []string{"Morgan Stanley", "0800 123 4567", "@acme.example", "acme.com", "POL-000000", "Murphy's Stout", "Patrick Murphy", "Zed"},
	})
	expect(t, sc, detect.Personal, murphy(),
		"«POLICY POL-123456», not POL-000000, for badge «BADGE 77»",
		"Ask MORGAN STANLEY or «PERSON Stanley», on 0800-123-4567 or «PHONE 0800 123 4568».",
		"Mail help@acme.example, not «EMAIL help@notacme.example» or «EMAIL jo@acme.com».",
		"See https://www.acme.com but not «URL https://acme.com/users/jo».",
		"A case of Murphy's Stout for Zed.",
		"The owner «1 Patrick Murphy» cannot be allowed.",
	)
	expect(t, sc, detect.Unmistakable, nil, "«POLICY POL-123456» for badge 77")
}

func TestBadConfiguration(t *testing.T) {
	for want, c := range map[string]detect.Config{
		"patterns, entry 1: give it a name":    {Patterns: []detect.Pattern{{Name: "secret", Regex: "x"}}},
		"patterns, entry 1: the regex is not":  {Patterns: []detect.Pattern{{Name: "A", Regex: "(?=secret)"}}},
		"patterns, entry 2: the regex is miss": {Patterns: []detect.Pattern{{Name: "A", Regex: "x"}, {Name: "B", Regex: "(secret)?"}}},
		"allow, entry 2":                       {Allow: []string{"secret", " - "}},
	} {
		if _, err := detect.New(c); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q and no value", err, want)
		}
	}
}

func TestFindAppends(t *testing.T) {
	earlier := detect.Span{Start: 0, End: 100, Kind: detect.KindURL, Tag: -1}
	spans := scanner(t, detect.Config{}).Find([]detect.Span{earlier}, "a@example.com", detect.Personal, nil, 0)
	if len(spans) != 2 || spans[0] != earlier {
		t.Errorf("got %v", spans)
	}
}

func TestTextPastTheLimitIsWithheld(t *testing.T) {
	sc, text := scanner(t, detect.Config{}), strings.Repeat(" ", detect.MaxText+1)
	if spans := sc.Find(nil, text, detect.Personal, nil, 0); len(spans) != 1 || spans[0].End != len(text) || !detect.Instruction(text) {
		t.Errorf("got %v", spans)
	}
	if spans := sc.Find(nil, text[1:], detect.Unmistakable, nil, 0); len(spans) != 0 {
		t.Errorf("at the limit, got %v", spans)
	}
}

func TestAnOperatorCanReleaseUnreadScripts(t *testing.T) {
	expect(t, scanner(t, detect.Config{ReleaseUnreadScripts: true}), detect.Personal, nil, "请致电 «PHONE +353 87 123 4567»")
	expect(t, scanner(t, detect.Config{Allow: []string{"退款"}}), detect.Personal, nil, "«UNREAD_SCRIPT 李娜要求»退款")
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil, "«UNREAD_SCRIPT 请联系»«PERSON John Smith»«UNREAD_SCRIPT 先生»")
	expect(t, scanner(t, detect.Config{}), detect.Unmistakable, nil, "东京铁塔")
}

func TestTitles(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, knowing(value(1, normalise.PersonName, "Odile Roux")),
		"Le colis est chez Mme «1 Roux», et non chez «PERSON Mme Garance».", "Das Paket ist bei Frau «PERSON Tisch».",
		"Ask Mrs «PERSON Table». «PERSON Table» has the key to the table.")
}

func TestAPasswordThatIsAWord(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, nil, "The password is «SECRET snowflake»", "The password is expired")
}

func TestListedNames(t *testing.T) {
	for text, want := range map[string]bool{"Siobhan": true, "MURPHY,": true, "Zbrojewicz": true, "Brown": false, "Dublin": false, "Lámpara": false} {
		if detect.HasListedName(text) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
