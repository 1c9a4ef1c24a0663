package draft

import (
	"regexp"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
)

func TestRegionIsDraftedOnlyWhereTheDataTellIt(t *testing.T) {
	for rows, want := range map[string]string{
		"phone; +353 87 555 0101; 087 555 0102":                                       "IE",
		"phone,country; 020 7946 0958,United Kingdom; +33 6 12 34 56 78,France":       "GB",
		"phone; (510) 304-1234; 212-555-0142":                                         "US",
		"phone; 087 123 4567; 01 234 5678; 021 427 1234; 1800 123 456":                "IE",
		"phone,mobile; +44 20 7946 0958,+353 87 555 0101; 020 7946 0001,087 555 0102": "GB IE",
		"phone; +353 87 555 0101":                                                     "",
		"phone; 0612345678":                                                           "",
		"phone; +33 6 12 34 56 78; 612 345 678":                                       "",
		"phone,country; 612 345 678,Spain; 612 345 679,Poland":                        "",
	} {
		_, text := drafted(t, sourcetest.File(t, "customers.csv", []byte(strings.ReplaceAll(rows, "; ", "\n"))).Path)
		var got []string
		for _, match := range regexp.MustCompile(`region: (\w+)`).FindAllStringSubmatch(text, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %q", rows, got, want)
		}
	}
}
