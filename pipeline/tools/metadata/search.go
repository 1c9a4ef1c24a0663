package metadata

import (
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/normalise"
)

// How well one word of a search fits an entity.
const (
	inNothing = iota
	inField
	inMeaning
	inName
	isName
)

// matching returns the entities that have some word of a search in their name, meaning or fields.
// Those with the most words come first, and then those that have them in their names.
func matching(access *policy.Access, search string) []*policy.Entity {
	words := strings.Fields(plain(search))
	scores := map[*policy.Entity]int{}
	found := slices.DeleteFunc(access.Entities(), func(e *policy.Entity) bool {
		scores[e] = score(access.Grant(e), words)
		return scores[e] == 0
	})
	slices.SortStableFunc(found, func(a, b *policy.Entity) int { return scores[b] - scores[a] })
	return found
}

func score(grant *policy.Grant, words []string) (total int) {
	e := grant.Entity
	name, meaning, fields := plain(e.Name), plain(e.Spec.Label+" "+e.Spec.Description), plain(fieldTexts(grant))
	for _, word := range words {
		fit := inNothing
		switch stem := singular(word); {
		case singular(name) == stem:
			fit = isName
		case strings.Contains(name, stem):
			fit = inName
		case strings.Contains(meaning, stem):
			fit = inMeaning
		case strings.Contains(fields, stem):
			fit = inField
		}
		if fit != inNothing {
			total += isName*len(words) + fit
		}
	}
	return total
}

// fieldTexts joins the names and meanings of the fields that the caller may know of.
func fieldTexts(grant *policy.Grant) string {
	var texts []string
	for _, f := range grant.Entity.Fields {
		if grant.Action(f).Shown() {
			texts = append(texts, f.Leaf.Name, f.Label, f.Description)
		}
	}
	return strings.Join(texts, " ")
}

var separators = strings.NewReplacer("_", " ", "-", " ", ".", " ", ",", " ")

// plain makes INVOICE_LINE and "invoice line" the same.
func plain(text string) string { return normalise.Fold(separators.Replace(text)) }

// singular lets "invoices" find INVOICE.
func singular(word string) string {
	const shortest = 4
	if len(word) < shortest {
		return word
	}
	return strings.TrimSuffix(word, "s")
}
