package pseudonym

import (
	"slices"
	"strings"

	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// magnitudes are the default bands: 0, 10, 100 and so on up to 10^12.
var magnitudes = func() []string {
	edges := []string{"0"}
	for zeros := 1; zeros <= 12; zeros++ {
		edges = append(edges, "1"+strings.Repeat("0", zeros))
	}
	return edges
}()

// Generalise returns the band of a number or the year of a date, and Redacted
// for anything else. Each of bands starts one; without any, powers of ten do.
func Generalise(text string, form normalise.Form, bands []string) string {
	if !record.IsNumber(text) || form.Namespace == normalise.DateOfBirth || form.Layout != "" {
		if date, ok := normalise.Date(text, form); ok {
			return date[:len("2006")]
		}
		return Redacted
	}
	if len(bands) == 0 {
		bands = magnitudes
	}
	above, onEdge := slices.BinarySearchFunc(bands, text, record.CompareNumbers)
	if onEdge {
		above++
	}
	switch above {
	case 0:
		return "under " + bands[0]
	case len(bands):
		return bands[above-1] + " or more"
	}
	return bands[above-1] + " to under " + bands[above]
}
