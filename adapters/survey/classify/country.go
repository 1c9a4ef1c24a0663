package classify

import (
	"maps"
	"slices"
	"sync"

	"github.com/nyaruka/phonenumbers"
	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"scrim/pipeline/privacy/normalise"
)

var countries = sync.OnceValue(func() map[string]string {
	found := map[string]string{"uk": "GB", normalise.Fold("United States of America"): "US"}
	for _, code := range slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions())) {
		region, err := language.ParseRegion(code)
		if err != nil {
			continue
		}
		names := []string{code, region.ISO3()}
		for _, dictionary := range []*display.Dictionary{display.English, display.German, display.French, display.Spanish} {
			names = append(names, dictionary.Regions().Name(region))
		}
		for _, name := range names {
			found[normalise.Fold(name)] = code
		}
	}
	delete(found, "")
	return found
})

// CountryOf returns the two-letter code of the country that a code or a name stands for, or "".
func CountryOf(text string) string { return countries()[normalise.Fold(text)] }
