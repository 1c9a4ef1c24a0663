package detect

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"scrim/pipeline/privacy/normalise"
)

// expectGone puts a value into sentences, some of which suggest another kind of number.
func expectGone(t *testing.T, sc *Scanner, value string) {
	t.Helper()
	for _, around := range []string{
		"%s", "Is it %s?", "My request: %s.", "Please move the balance %s today", "What is the amount on card #%s", "(%s)", "Name: Jo\n%s\n12 High St",
		"Call about %s, 5 times", "In 2019 %s was used", "On 3 May %s 20 were due", "Tel 555 0142\n%s", "\"%s\"",
	} {
		text, start := fmt.Sprintf(around, value), strings.Index(around, "%s")
		left := []byte(text)
		for _, span := range sc.Find(nil, text, Personal, nil, 0) {
			clear(left[span.Start:span.End])
		}
		if squash(string(left[start:start+len(value)])) != "" {
			t.Fatalf("%q leaves %q", text, left)
		}
	}
}

func TestEveryFormatIsGone(t *testing.T) {
	sc, err := New(Config{})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string, n int) string {
		out := make([]byte, n)
		for i := range out {
			out[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(out)
	}
	until := func(valid func(string) bool, next func() string) string {
		for {
			if value := next(); valid(value) {
				return value
			}
		}
	}
	inFours := func(code string) (out string) {
		for ; len(code) > 4; code = code[4:] {
			out += code[:4] + " "
		}
		return out + code
	}
	const figures = "0123456789"
	t.Run("cards", func(t *testing.T) {
		for size, prefixes := range map[int]string{
			12: "5018 5020 5038 56 57 58 6304 6390 6759 6761 6763 0604", 13: "4", 14: "300 305 36 38", 15: "34 37 1800 2131",
			16: "4 51 55 2221 2720 6011 65 35 62 2200", 19: "4 62 67",
		} {
			for prefix := range strings.FieldsSeq(strings.Repeat(prefixes+" ", 10)) {
				card := until(normalise.Luhn, func() string { return prefix + draw(figures, size-len(prefix)) })
				expectGone(t, sc, card)
				expectGone(t, sc, inFours(card))
			}
		}
	})
	t.Run("IBANs", func(t *testing.T) {
		for entry := range strings.FieldsSeq(strings.ToLower(ibanLengths)) {
			for _, alphabet := range []string{figures, figures + "abcdefghijklmnopqrstuvwxyz"} {
				iban := until(normalise.IBAN, func() string { return entry[:2] + draw(figures, 2) + draw(alphabet, atoi(entry[2:])-4) })
				for _, written := range []string{iban, strings.ToUpper(iban), inFours(iban), inFours(strings.ToUpper(iban))} {
					expectGone(t, sc, written)
				}
			}
		}
		for _, country := range []string{"fi", "ph", "ma"} { // of another length, or not in the registry
			expectGone(t, sc, until(normalise.IBAN, func() string { return country + draw(figures, 22) }))
		}
	})
	t.Run("social security numbers", func(t *testing.T) {
		for range 200 {
			alphabet := figures[:2+random.IntN(9)] // small digits look like dates
			expectGone(t, sc, draw(alphabet, 3)+"-"+draw(alphabet, 2)+"-"+draw(alphabet, 4))
		}
	})
	t.Run("e-mail addresses", func(t *testing.T) {
		for _, local := range []string{"JoSmith", "o'neil", "Åsa.Øberg", "ИванПетров", "1984", "a", "jo+tag", "jo_1-x", "May", "田中"} {
			for _, host := range []string{"example.com", "mail.example.co.uk", "ex-ample.hu", "123.example", "EXAMPLE.US"} {
				expectGone(t, sc, local+"@"+host)
			}
		}
	})
}
