package draft

import (
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/privacy/normalise"
)

// regions finds a region by its folded code or name, or by "+" and its calling code.
var regions = sync.OnceValue(func() map[string]string {
	// These come first because they share their calling codes with smaller regions.
	codes := strings.Fields("US GB AU IT RU NO FI MA RE GP CW")
	for n := range 26 * 26 {
		codes = append(codes, string([]byte{byte('A' + n/26), byte('A' + n%26)}))
	}
	found := map[string]string{"uk": "GB"}
	for _, code := range codes {
		region, err := language.ParseRegion(code)
		if err != nil || normalise.CheckRegion(code) != nil {
			continue
		}
		number, _ := normalise.ParsePhone("55501234", normalise.Form{Region: code})
		names := []string{"+" + number.Country, code, region.ISO3()}
		for _, dictionary := range []*display.Dictionary{display.English, display.German, display.French, display.Spanish} {
			names = append(names, dictionary.Regions().Name(region))
		}
		for _, name := range names {
			if name = normalise.Fold(name); found[name] == "" {
				found[name] = code
			}
		}
	}
	return found
})

var northAmerican = regexp.MustCompile(`^(1[ -])?(\([2-9]\d\d\) ?|[2-9]\d\d-)\d{3}-\d{4}$`)

// region returns the country of the phone numbers that have no country code, if
// there are any and nearly all the evidence points one way: the other numbers'
// codes, the countries beside them, or the North American way of writing.
func (d *draft) region() string {
	votes, total, national := map[string]int{}, 0, false
	for _, t := range d.tables {
		hasPhones := false
		for _, f := range t.fields {
			hasPhones = hasPhones || f.Spec.Namespace == normalise.Phone
		}
		for _, f := range t.fields {
			for _, v := range f.Values {
				var name string
				switch f.Spec.Namespace {
				case normalise.Phone:
					number, ok := normalise.ParsePhone(v.Reveal(), normalise.Form{})
					if national = national || ok && number.Country == ""; ok && number.Country != "" {
						name = "+" + number.Country
					} else if northAmerican.MatchString(v.Reveal()) {
						name = "+1"
					}
				case classify.Country:
					if hasPhones {
						name = normalise.Fold(v.Reveal())
					}
				}
				if name != "" {
					votes[regions()[name]]++
					total++
				}
			}
		}
	}
	for region, n := range votes {
		if national && 10*n >= 9*total {
			return region
		}
	}
	return ""
}
