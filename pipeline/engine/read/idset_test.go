package read

import (
	"strings"
	"testing"
)

func TestAnIDIsNewOnce(t *testing.T) {
	for _, ids := range []string{"8 9 9 10 11 9 10", "1 10 2 3 10 1", "a ab b ab", "b a b a c", "9 10 9"} {
		set, seen := new(idSet), map[string]bool{}
		for id := range strings.FieldsSeq(ids) {
			if set.add(id) == seen[id] {
				t.Errorf("in %s, %s has come before: %t", ids, id, seen[id])
			}
			seen[id] = true
		}
	}
}
