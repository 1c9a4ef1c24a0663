package driver

import (
	"slices"

	"golang.org/x/text/unicode/norm"

	"scrim/pipeline/model/record"
)

// Forms returns text with each accented letter composed and decomposed: in every
// combination for up to four such letters, and beyond that all one way or the other.
func Forms(text string) []string {
	const most = 1 << 4
	if norm.NFD.IsNormalString(text) && norm.NFC.IsNormalString(text) {
		return []string{text}
	}
	all := []string{""}
	for rest := norm.NFC.String(text); rest != ""; {
		end := norm.NFC.NextBoundaryInString(rest, true)
		letter, decomposed := rest[:end], norm.NFD.String(rest[:end])
		for i, start := range all {
			all[i] = start + letter
			if decomposed != letter {
				all = append(all, start+decomposed)
			}
		}
		if rest = rest[end:]; len(all) > most {
			all = []string{norm.NFC.String(text), norm.NFD.String(text)}
			break
		}
	}
	if !slices.Contains(all, text) {
		all = append(all, text)
	}
	return all
}

// Spellings returns the texts whose record.ID is id: none, unless id is canonical.
func Spellings(id string) []string {
	switch {
	case record.ID(record.StringValue(id)) != id:
		return nil
	case record.IsUUID(id):
		return record.Spellings(id)
	}
	return Forms(id)
}
