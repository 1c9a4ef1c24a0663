package normalise

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed nicknames.txt
var nicknameList string

// A givenName is what the list says of one word.
type givenName struct {
	nicknames []string
	lines     []int // on which it stands, on either side of the colon
}

var givenNames = sync.OnceValue(func() map[string]givenName {
	names := map[string]givenName{}
	for number, line := range strings.Split(nicknameList, "\n") {
		spellings, familiar, _ := strings.Cut(line, ":")
		if strings.HasPrefix(line, "#") {
			continue
		}
		formal, nicknames := strings.Fields(spellings), strings.Fields(familiar)
		for i, word := range slices.Concat(formal, nicknames) {
			name := names[word]
			if name.lines = append(name.lines, number); i < len(formal) {
				name.nicknames = append(name.nicknames, nicknames...)
			}
			names[word] = name
		}
	}
	return names
})

// Nicknames returns the familiar forms of a folded given name. The slice must not be changed.
func Nicknames(name string) []string { return givenNames()[name].nicknames }

// OfOneName reports whether two folded given names are known spellings or nicknames of one name, as Peggy and Maggie are.
func OfOneName(a, b string) bool {
	return slices.ContainsFunc(givenNames()[a].lines, func(line int) bool { return slices.Contains(givenNames()[b].lines, line) })
}
