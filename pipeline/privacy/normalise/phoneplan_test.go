package normalise

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

func TestPlainNumbersAreReadAsTheLibraryReadsThem(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(1, 2)), 0
	for _, region := range slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions())) {
		code := strconv.Itoa(phonenumbers.GetCountryCodeForRegion(region))
		for range 200 {
			digits := []string{"", "0", "0", "00", code, "+" + code, "+" + code + "0"}[random.IntN(7)]
			for range 5 + random.IntN(7) {
				digits += strconv.Itoa(random.IntN(10))
			}
			country, national, ok := parsePlain(digits, region)
			if !ok {
				continue
			}
			plain++
			want := parseDigits(digits, region)
			if country != strconv.Itoa(int(want.GetCountryCode())) || national != phonenumbers.GetNationalSignificantNumber(want) {
				t.Errorf("%s in %s: got +%s %s, want %v", digits, region, country, national, want)
			}
		}
	}
	if plain < 5000 {
		t.Errorf("only %d numbers were plain", plain)
	}
}
