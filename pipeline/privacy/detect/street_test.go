package detect_test

import (
	"strings"
	"testing"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

func TestStreets(t *testing.T) {
	for _, want := range []string{
		"«12 Main Street», Dublin 12, Ireland", "Flat 2 «12 Main Street» Cork", "Rose Cottage\n«221B Baker St»\nLondon NW1 6XE",
		"«12-14 Grove Park Road»", "«350 5th Avenue», Suite 400, New York, NY 10118", "«1600 Amphitheatre Parkway»", "«4 The Willows», Ennis",
		"«1600 Broadway», New York 10019", "«12, rue de la Paix», 75002 Paris", "«Calle Mayor, 12», 28013 Madrid", "«Av. Paulista, 2022»",
		"«Königsallee 60» 40212 Düsseldorf", "«Theodor-Heuss-Straße 34a»", "1051 Budapest, «Nádor utca 7»", "«Damrak 12», 1012 LG Amsterdam",

		"Main Street", "Dublin 12", "75008 Paris", "8001 Zürich, Switzerland", "9000 St. Gallen", "SW1A 1AA", "London SW1A 1AA", "D02 X285", "K1A 0B1",
		"94043-1351", "Menlo Park, CA 94025", "Chapel Hill 27514", "10001 New York", "00-950 Warszawa", "114 55 Stockholm", "Stockholm 114 55",
		"1012 LG Amsterdam", "Apartment 12", "Paris Cedex 08", "United Kingdom", "",
	} {
		address := strings.NewReplacer("«", "", "»", "").Replace(want)
		got := address
		for _, street := range detect.Streets(address) {
			got = strings.Replace(got, street, "«"+street+"»", 1)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStreetIsFoundWithOrWithoutItsAbbreviation(t *testing.T) {
	var known detect.Known
	for tag, street := range []string{"4 Ash Road", "9 St Johns St", "Hauptstr. 5"} {
		known.Add(detect.Value{Text: street, Form: normalise.Form{Namespace: normalise.Address}, Tag: tag, Sensitive: true})
	}
	expect(t, scanner(t, detect.Config{}), detect.Unmistakable, &known, "At «0 4 Ash Rd»", "«1 9 St. John's Street»", "«2 Hauptstraße 5»", "Hauptstraße 51")
}

// FuzzStreets checks what validate relies on: a street is always found where it stands whole in its owner's public text.
func FuzzStreets(f *testing.F) {
	for _, address := range []string{"Flat 2, 12 Main Street, Cork", "Calle Mayor, 12", "１２ Main Street 3", "東京都 1-2 Chome Road", "4 \xff Long Road\u0301"} {
		f.Add(address)
	}
	sc := scanner(f, detect.Config{Allow: []string{"Main Street"}})
	f.Fuzz(func(t *testing.T, address string) {
		for _, street := range detect.Streets(address) {
			text := "To " + street + "."
			spans := sc.Find(nil, text, detect.Unmistakable, knowing(detect.Value{Text: street, Form: normalise.Form{Namespace: normalise.Address}, Sensitive: true}), 0)
			if !covered(spans, text, len("To "), len(text)-1, func(rune) bool { return true }) {
				t.Fatalf("%q survives in %q", street, marked(text, spans))
			}
		}
	})
}
