package normalise

import (
	"regexp"
	"strings"
	"testing"
)

func TestEachLineOfNicknamesIsWellFormed(t *testing.T) {
	wellFormed := regexp.MustCompile(`^(|#.*|[a-z]+( [a-z]+)*:( [a-z]{2,})+)$`)
	for line := range strings.SplitSeq(nicknameList, "\n") {
		if !wellFormed.MatchString(line) {
			t.Errorf("%q", line)
		}
	}
}

func TestNicknames(t *testing.T) {
	for _, c := range []struct {
		a, b            string
		shortFor, ofOne bool
	}{
		{"peggy", "margaret", true, true},
		{"wm", "william", true, true},
		{"honza", "jan", true, true}, // from one of the name's several lines
		{"janek", "jan", true, true},
		{"margaret", "peggy", false, true},
		{"peggy", "maggie", false, true},
		{"geoffrey", "jeffrey", false, false},
		{"stephen", "steven", false, true},
		{"patrick", "patricia", false, false},
		{"english", "men", false, false}, // words of a comment
	} {
		if shortFor, ofOne := ShortFor(c.a, c.b), OfOneName(c.a, c.b); shortFor != c.shortFor || ofOne != c.ofOne {
			t.Errorf("%s and %s: ShortFor is %t, and OfOneName %t", c.a, c.b, shortFor, ofOne)
		}
	}
}
