package normalise_test

import (
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"

	"scrim/pipeline/privacy/normalise"
)

func TestDifferentPhoneNumbersHaveDifferentKeys(t *testing.T) {
	for _, pair := range []string{
		"+49 151 23456789 | +49 5123 456789", "+34 612 345 678 | +33 6 12 34 56 78", "612 345 678 | 06 12 34 56 78",
		"612 345 678 | +34 612 345 678", "0151 23456789 | 05123 456789", "+39 06 1234567 | +39 6 1234567",
		"+1 800 FLOWERS | +1 800 356 9377", "+353 87 123 4567 / 087 765 4321 | +353 87 123 4567", "+999 12345 | 999 12345",
	} {
		a, b, _ := strings.Cut(pair, " | ")
		if normalise.Key(a, phone) == normalise.Key(b, phone) {
			t.Errorf("%s share the key %s", pair, normalise.Key(a, phone))
		}
	}
}

// Tokens are made from keys, so a new version of the numbering plans must pass this too.
func TestEachWayToWriteANumberHasItsKey(t *testing.T) {
	for region := range phonenumbers.GetSupportedRegions() {
		for _, kind := range []phonenumbers.PhoneNumberType{phonenumbers.FIXED_LINE, phonenumbers.MOBILE} {
			number := phonenumbers.GetExampleNumberForType(region, kind)
			if number == nil || number.GetNationalNumber() < 10_000 { // too short to be told from an extension
				continue
			}
			want := phonenumbers.Format(number, phonenumbers.E164)
			national := phonenumbers.Format(number, phonenumbers.NATIONAL)
			international := phonenumbers.Format(number, phonenumbers.INTERNATIONAL)
			national = strings.Replace(national, "09 15-", "011 15-", 1) // the library misprints Argentina's mobiles
			for _, got := range []string{
				normalise.Key(national, phoneIn(region)), normalise.Key(international, phone), normalise.Key(international, phoneIn("DE")),
				normalise.Key("00"+international[1:], phone), normalise.Key(want, phone),
			} {
				if got != want {
					t.Errorf("%s: %s or %s has the key %s", region, national, international, got)
				}
			}
		}
	}
}

func BenchmarkPhoneKey(b *testing.B) {
	for _, c := range []struct{ name, text, region string }{
		{"international", "+353 87 123 4567", ""}, {"national", "087 123 4567", "IE"}, {"no region", "087 123 4567", ""},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				normalise.Key(c.text, phoneIn(c.region))
			}
		})
	}
}
